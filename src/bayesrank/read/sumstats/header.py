"""Look up the columns of an association study's table by their usual names."""

import re
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bayesrank._support.errors import InputError, suggestion
from bayesrank.read.inputs.alleles import UNKNOWN

Tag = tuple[str, str]  # what stands before and after the usual name, as ("", "_EUR") in beta_EUR


def plain(name: object) -> str:
    """In lower case and without punctuation."""
    return re.sub(r"[\W_]", "", str(name).casefold())


def tag_of(name: object, usual: tuple[str, ...]) -> Tag | None:
    """None unless one of the `usual` names is a word of this one."""
    if plain(name) in usual:
        return "", ""
    word = rf"(|.*?[\W_])(?:{'|'.join(usual)})([\W_].*|)"
    match = re.fullmatch(word, str(name), re.IGNORECASE)
    return (match[1], match[2]) if match else None


@dataclass(frozen=True)
class Header:
    frame: pd.DataFrame
    names: dict[str, Any]  # the frame's, by their plain form

    @classmethod
    def of(cls, frame: pd.DataFrame, tag: Tag = ("", "")) -> "Header":
        """Of only the columns that have this tag, as if they had none."""
        before, after = tag
        names = {
            plain(str(name).removeprefix(before).removesuffix(after)): name
            for name in frame
            if str(name).startswith(before) and str(name).endswith(after)
        }
        return cls(frame, names)

    def has(self, *usual: str) -> bool:
        return set(usual) <= self.names.keys()

    def every(self, usual: tuple[str, ...]) -> list[str]:
        found = (self.names[name] for name in usual if name in self.names)
        return [name for name in found if self.frame[name].notna().any()]

    def first(self, usual: tuple[str, ...]) -> str | None:
        return next(iter(self.every(usual)), None)

    def column(self, name: str) -> pd.Series:
        if name not in self.frame:
            raise InputError(f"There is no column {name!r}. {suggestion(name, self.frame.columns)}")
        return self.frame[name]

    def numbers(self, name: str) -> pd.Series:
        if self.column(name).dtype.kind not in "iuf":
            raise InputError(f"Column {name!r} must hold numbers.")
        return self.frame[name].astype(float)

    def alleles(self, usual: str) -> pd.Series:
        """In upper case, and empty where they are not known."""
        column = self.frame[self.names[usual]]
        text = column.astype(str).str.upper()
        return text.where(column.notna() & ~text.isin(UNKNOWN), "")

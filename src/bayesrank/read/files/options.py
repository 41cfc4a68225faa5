"""What the user may say about a file."""

import re
from dataclasses import dataclass, field

from bayesrank._support.errors import InputError

SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
DECIMAL_WORDS = {".": ".", "point": ".", "dot": ".", ",": ",", "comma": ","}


@dataclass
class Habits:
    """How the data of a fit were written, which new rows must be read by."""

    na: list[str] = field(default_factory=list)
    decimal: str | None = None
    units: dict[str, str] = field(default_factory=dict)  # such as %, by column
    #: For each of the first columns, the allele that it counts and the other, joined by a space.
    alleles: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ReadOptions:
    """The reading flags as typed. None means that the file decides."""

    sheet: str | None = None
    na: tuple[str, ...] = ()
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: str | None = None
    as_text: tuple[str, ...] = ()  # columns of labels, whose cells need not be numbers
    verbatim: tuple[str, ...] = ()  # columns of IDs, which stay as written: 007 is not 7
    target: str | None = None  # helps to find the sheet and the header
    target_as_codes: bool = False  # a labelled target keeps its numbers
    transpose: bool = False
    keep_empty: bool = False  # a few new rows may all lack a column's value
    levels: dict[str, list[str]] = field(default_factory=dict)  # that a model knows, by column
    usual_decimal: str | None = None  # for a file whose own numbers do not settle it

    @property
    def separator(self) -> str | None:
        if self.sep is None:
            return None
        character = SEPARATOR_WORDS.get(self.sep.lower(), self.sep)
        if re.fullmatch(r'[^"\r\n\0\x80-\U0010ffff]', character):
            return character
        raise InputError(
            f"--sep cannot be {self.sep!r}. Give one ASCII character, "
            "or tab, space, comma or semicolon."
        )

    @property
    def decimal_mark(self) -> str | None:
        if self.decimal is None:
            return None
        if self.decimal.lower() not in DECIMAL_WORDS:
            raise InputError(f"--decimal cannot be {self.decimal!r}. Give '.' or ','.")
        return DECIMAL_WORDS[self.decimal.lower()]

    @property
    def header_line(self) -> int | None:
        """Counted from 1, or 0 for "none"."""
        if self.header is None:
            return None
        word = self.header.strip().lower()
        if word == "none":
            return 0
        if not word.isdecimal() or int(word) < 1:
            raise InputError(
                f"--header cannot be {self.header!r}. Give the line that holds the column names, "
                "counted from 1, or 'none'."
            )
        return int(word)

    @property
    def label_names(self) -> set[str]:
        return {folded(name) for name in (*self.as_text, *self.verbatim)}


def folded(name: object) -> str:
    """A column name as it is compared with the user's."""
    return " ".join(str(name).split()).casefold()

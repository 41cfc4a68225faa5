"""Which cells stand for a missing value."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np

from bayesrank._support.errors import counted
from bayesrank._support.notes import Log
from bayesrank.read.files.numbers import MARKS, mark_shown, parse_number

# What R, pandas and NumPy write. Among numbers these need no note.
STANDARD = ("", "NA", "NaN", "nan")
SHEET_ERRORS = "#N/A #NV #DIV/0! #VALUE! #NUM! #REF! #NAME? #NULL! #SPILL! #CALC!".split()  # noqa: SIM905
# Letter case matters among labels: "Na" is sodium, and "null" is a genotype.
AMONG_LABELS = frozenset(
    {*STANDARD, *SHEET_ERRORS, "?", ".", "N/A", "n/a", "<NA>", "NULL", "\\N", "#NA"}
)
# "None" and "-" are left out, because among numbers they may mean zero.
_AMONG_NUMBERS = frozenset(word.casefold() for word in AMONG_LABELS) | {"n.a.", "-nan"}
DOUBTFUL_LABELS = frozenset({"None", "null", "na", "n.a.", "-", "--"})


def is_missing_number(cell: object) -> bool:
    """Whether a cell means "missing" in a column of numbers."""
    return isinstance(cell, str) and cell.strip().casefold() in _AMONG_NUMBERS


def na_is_a_label(labels: Iterable[str]) -> bool:
    """Whether "NA" sits among two-letter codes, as North America and Namibia do."""
    others = [label for label in labels if label not in AMONG_LABELS]
    return (
        len(others) > 1
        and all(re.fullmatch("[A-Z]{2}", label) for label in others)
        and not all(re.fullmatch("[ABCGT]{2}", label) for label in others)  # genotypes
        and set(others) != {"NO", "SI"}
    )


class MissingCodes:
    """The user's --na codes, which match by spelling or by value, and a count of their matches."""

    def __init__(self, codes: Iterable[str]) -> None:
        self._codes = list(dict.fromkeys(code.strip() for code in codes))
        self._by_value: dict[float, str] = {}
        for code in self._codes:
            if (value := _plain_value(code)) is not None:
                self._by_value.setdefault(value, code)
        self._matches: Counter[str] = Counter()

    def __bool__(self) -> bool:
        return bool(self._codes)

    def claims(self, cell: object, count: int) -> bool:
        """Whether a cell that occurs `count` times is a code."""
        code = cell if isinstance(cell, str) and cell in self._codes else None
        if code is None and self._by_value:
            # "999.000" may be 999 thousand, so it waits until the decimal mark is known.
            is_ambiguous = isinstance(cell, str) and cell[-4:-3] in MARKS and not mark_shown(cell)
            value = None if is_ambiguous else _plain_value(str(cell))
            code = None if value is None else self._by_value.get(value)
        if code is not None:
            self._matches[code] += count
        return code is not None

    def blanked(self, numbers: np.ndarray) -> np.ndarray:
        """The numbers, with NaN for every code."""
        for value, code in self._by_value.items():
            # A Python float is compared in the array's precision, so 99.9 finds Stata's float32.
            if (found := numbers == value).any():
                self._matches[code] += int(found.sum())
                numbers = np.where(found, np.nan, numbers)
        return numbers

    def report(self, notes: Log) -> None:
        matched = {value for value, code in self._by_value.items() if self._matches[code]}
        for code in self._codes:
            if self._matches[code]:
                notes.add(f"Read {code!r} as missing in {counted(self._matches[code], 'cell')}.")
            elif code not in STANDARD and _plain_value(code) not in matched:
                notes.add(f"--na {code!r} matched no cell.")


def _plain_value(text: str) -> float | None:
    """The value of "-200", "-200.0" or "-200,0". "9,999" has none until the mark is known."""
    point, comma = (parse_number(text, mark) for mark in MARKS)
    number = point or comma
    return None if number is None or number.grouped or number.unit else number.value

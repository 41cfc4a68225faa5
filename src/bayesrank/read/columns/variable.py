"""One column of any type becomes numbers, or codes with their labels."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pandas.api import types

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, listing
from bayesrank._support.notes import Log, Notes
from bayesrank.read.files.missing import MissingCodes
from bayesrank.read.files.options import folded
from bayesrank.read.files.text_column import TextColumn

MANY_LABELS = 10
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(MONTHS)})[a-z]*\.?"
_TIME = r"\d{1,2}[:.]\d\d(?::\d\d(?:\.\d+)?|\.\d\d)?(?: ?[ap]m)?(?:z| ?[-+]\d\d:?\d\d)?"
_DAY = (
    rf"\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{1,4}}|\d{{4}}-\d\d|\d{{1,2}}[- ]?{_MONTH}[- ,]*\d{{2,4}}"
    rf"|{_MONTH} \d{{1,2}},? \d{{4}}"
)
_YEAR, _PART = r"[12]\d{3}", rf"[hqmw]\d\d?|{_MONTH}"
#: Such as 1980Q1, Q1 1980 and Jan 1980.
PERIOD = re.compile(rf"({_YEAR})[- :]?({_PART})|({_PART})[- /]({_YEAR})", re.IGNORECASE)
CLOCK = re.compile(r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?", re.IGNORECASE)
_DATE_OR_TIME = re.compile(rf"(?:{_DAY})(?:[ t]{_TIME})?|{_TIME}|{PERIOD.pattern}", re.IGNORECASE)


@dataclass(frozen=True)
class Suspects:
    """The values of a column that stand apart from its line, each with a term of its own."""

    cells: Array  # the whole column, as it was given
    spikes: list[float]
    #: For far values, the last ordinary one before them, and -1 or 1 for the side.
    tails: list[tuple[float, int]]


@dataclass(frozen=True)
class Variable:
    name: str
    values: Array  # floats, with NaN for missing; codes from 0 if there are levels
    levels: list[str] | None = None
    is_date: bool = False
    origin: str | None = None  # the date from which `values` count days
    date_format: str | None = None
    unit: str = ""  # such as %, if its numbers were written with one
    is_ordered: bool = False  # whether the order of its levels was given
    scale: list[str] | None = None  # the labels along which it has a trend, lowest first
    fill: float | None = None  # what its blank cells became
    censored: str | None = None  # of an event's labels, the one that was said to mean censored
    # With suspects, `values` lack `missing_codes`, and stay within the `bounds` that are not None.
    suspects: Suspects | None = None
    missing_codes: list[float] | None = None
    bounds: list[float | None] | None = None

    @property
    def seldom_repeats(self) -> bool:
        """Whether it has too many labels to be a category, as free text has."""
        return len(self.levels or ()) > max(3, np.count_nonzero(~np.isnan(self.values)) / 2)

    def on_rows(self, rows: Array | None) -> "Variable":
        """Levels that these rows lack are dropped."""
        values = self.values if rows is None else self.values[rows]
        if self.suspects is not None and rows is not None:
            suspects = replace(self.suspects, cells=self.suspects.cells[rows])
            return replace(self, values=values, suspects=suspects)
        if self.levels is None:
            return replace(self, values=values)
        codes, used = _factorised(values)
        return replace(self, values=codes, levels=[self.levels[int(code)] for code in used])

    def as_categories(self) -> "Variable":
        if self.levels is not None:
            return self
        codes, distinct = _factorised(self.values)
        return Variable(
            self.name, codes, [f"{value:.{15 if value % 1 else 17}g}" for value in distinct]
        )


def on_line(cells: Array, codes: list[float] | None, bounds: list[float | None] | None) -> Array:
    """The values that a column's line, curves and pairs see."""
    if codes:
        cells = np.where(np.isin(cells, codes), np.nan, cells)
    low, high = bounds or (None, None)
    return cells if low is None and high is None else np.clip(cells, low, high)


def check_finite(variable: Variable, place: Callable[[int], str]) -> None:
    if (infinite := np.isinf(variable.values)).any():
        raise InputError(
            f"Column {variable.name!r} has an infinite value in {place(int(infinite.argmax()))}. "
            "Correct it, or make it missing."
        )


def _factorised(values: object) -> tuple[Array, Array]:
    codes, distinct = pd.factorize(np.asarray(values), sort=True)
    return np.where(codes < 0, np.nan, codes), distinct


def plainly_spelt(label: str) -> str:
    """Without what typists vary: case, spaces, full-width letters and a closing full stop."""
    return folded(unicodedata.normalize("NFKC", label)).removesuffix(".")


def words_of(name: str) -> str:
    """In lower case, and joined by spaces."""
    return " ".join(re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name)).strip().lower()


def _case_matters(labels: list[str]) -> bool:
    """As in the genotypes AA, Aa and aa, or in issued IDs, which no typist's habit explains."""
    if all(re.fullmatch(r"([A-Za-z])/?(?i:\1)", label) for label in labels):
        return True
    if len(labels) < MANY_LABELS or any(" " in label.strip() for label in labels):
        return False
    is_odd = [not (w.islower() or w.isupper() or w == w.capitalize()) for w in labels]
    # Slips of case are rare, so they leave most labels without a twin.
    has_twins = len({label.lower() for label in labels}) < 0.6 * len(labels)
    return sum(is_odd) > len(labels) / 4 or (has_twins and all(re.search(r"\d", w) for w in labels))


def _merge_spellings(name: str, codes: Array, labels: list[str], notes: Notes) -> Variable:
    """Labels that differ only in how they were typed are one level, spelt the commonest way."""
    counts = np.bincount(codes[~np.isnan(codes)].astype(int), minlength=len(labels))
    keeps_case = _case_matters(labels)
    spellings: dict[str, list[int]] = {}
    for code, label in enumerate(labels):
        spellings.setdefault(label.strip() if keeps_case else plainly_spelt(label), []).append(code)
    if len(spellings) == len(labels):
        return Variable(name, codes, labels)
    new_codes, levels = np.full(len(labels) + 1, np.nan), []
    for level, members in enumerate(spellings.values()):
        new_codes[members] = level
        levels.append(labels[max(members, key=lambda code: counts[code])])
    example = next(members for members in spellings.values() if len(members) > 1)
    notes.add(
        "reading",
        f"Merged labels of {name!r} that differ only in case, spaces or typing, such as "
        f"{listing([labels[code] for code in example], 3)}.",
        [name],
    )
    return Variable(name, new_codes[np.nan_to_num(codes, nan=-1).astype(int)], levels)


def _as_text(column: pd.Series) -> TextColumn:
    cells = column.to_numpy(object, na_value="")
    if types.infer_dtype(cells) != "string":
        cells = np.array([str(cell) for cell in cells], object)
    return TextColumn(str(column.name), cells, MissingCodes(()))


def has_padded_codes(column: pd.Series) -> bool:
    """Whether the column is text such as 001, 002 and 010, which are not amounts."""
    return types.infer_dtype(column) == "string" and _as_text(column).has_padded_codes()


def _from_text(
    column: pd.Series, as_labels: bool, place: Callable[[int], str], notes: Notes
) -> Variable:
    name, text = str(column.name), _as_text(column)
    filled = [cell for cell in text.cells[:200] if any(map(str.isalnum, cell))]
    dated = sum(bool(_DATE_OR_TIME.fullmatch(cell)) for cell in filled) > 0.9 * len(filled)
    if not as_labels and text.holds_numbers(mark := text.best_mark()):
        # 12.50 may be a time, so it is the cells that are not numbers that decide.
        words = np.flatnonzero(text.reading(mark).words)
        if dated and len(words) and _DATE_OR_TIME.fullmatch(text.cells[words[0]]):
            return Variable(name, *_labelled(text, notes), is_date=True)
        try:
            numbers = text.numbers(mark, place, Log(notes))
        except InputError as error:
            raise InputError(f"{error} In Python, use categorical= or exclude=.") from None
        notes.about("reading", name, "Read text as numbers in")
        return Variable(name, numbers, unit=max(text.reading(mark).units, default=""))
    return replace(_merge_spellings(name, *_labelled(text, notes), notes), is_date=dated)


def _labelled(text: TextColumn, notes: Notes) -> tuple[Array, list[str]]:
    codes, labels = _factorised(text.labels(Log(notes)))
    order = sorted(range(len(labels)), key=lambda code: folded(labels[code]))
    new_codes = np.append(np.argsort(order), np.nan)
    return new_codes[np.nan_to_num(codes, nan=-1).astype(int)], list(labels[order])


def read_variable(
    column: pd.Series, as_labels: bool, place: Callable[[int], str], notes: Notes
) -> Variable:
    """With `as_labels`, text stays text even if it spells numbers."""
    name, kind = str(column.name), types.infer_dtype(column, skipna=True)
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy(float, copy=True)
        codes[codes < 0] = np.nan
        labels = [str(label) for label in column.cat.categories]
        is_ordered = bool(column.dtype.ordered)
        return replace(
            _merge_spellings(name, codes, labels, notes).on_rows(None), is_ordered=is_ordered
        )
    if kind == "complex":
        raise InputError(f"Column {name!r} holds complex numbers. Give their parts as columns.")
    if kind == "boolean":
        values = column.astype("boolean").to_numpy(float, na_value=np.nan)
        return Variable(name, values, ["False", "True"])
    if kind == "integer" and as_labels:  # a float has too few digits for a long ID
        codes, distinct = pd.factorize(column, sort=True)
        return Variable(name, np.where(codes < 0, np.nan, codes), list(map(str, distinct)))
    if kind in ("integer", "floating", "mixed-integer-float", "decimal", "empty"):
        variable = Variable(name, column.to_numpy(float, na_value=np.nan, copy=True))
        return variable.as_categories() if as_labels else variable
    if kind in ("timedelta64", "timedelta"):
        notes.about("reading", name, "Counted durations in days in")
        return Variable(name, (pd.to_timedelta(column) / pd.Timedelta(days=1)).to_numpy(float))
    return _from_text(column, as_labels, place, notes)

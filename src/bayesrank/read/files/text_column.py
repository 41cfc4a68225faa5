"""A column of text becomes numbers or labels, or is refused."""

import re
import shlex
import unicodedata
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesrank._support.errors import InputError, excerpt
from bayesrank._support.notes import Log
from bayesrank.read.files import missing
from bayesrank.read.files.numbers import MARKS, Number, are_plain, mark_shown, parse_number

FEW_WORDS = 5
MANY_WORDS = 20
MOST_TWO_DIGIT_CODES = 20  # more are ages, days or minutes, written as 05
RARE_SHARE = 0.1
MOST_NUMBERED_LABELS, MOST_STRAYS = 24, 2
# "<0.1" and "12*" are spoilt measurements, however many different ones there are.
_QUALIFIED = re.compile(r"[<>≤≥~≈(].*[0-9].*|[-+]?[0-9.,]+(?:\s*[-+*?]+|\s+\D.*)")
_LETTERED = re.compile(r"[0-9]+[A-Za-z]")  # such as 136A
_MAY_BE_NUMBER = re.compile(r"[^\w]*(?:[A-Z]{1,3}\W*)?[0-9]|[-+]?(?i:inf)")


class Reading(NamedTuple):
    """A column's distinct cells under one decimal mark."""

    values: np.ndarray  # NaN for words and missing cells
    words: np.ndarray  # True where a cell is neither a number nor missing
    units: dict[str, int]  # the first cell with each unit, "" included
    grouped: bool


class TextColumn:
    """One column, held as its distinct cells so that each is interpreted once."""

    def __init__(self, name: str, cells: np.ndarray, codes: missing.MissingCodes) -> None:
        self.name = name
        self._cell_of_row, distinct = pd.factorize(cells)
        self._counts = np.bincount(self._cell_of_row)
        self.cells: list[Any] = [
            cell.strip() if isinstance(cell, str) else cell for cell in distinct.tolist()
        ]
        if codes:
            self.cells = [
                "" if codes.claims(cell, count) else cell
                for cell, count in zip(self.cells, self._counts.tolist(), strict=True)
            ]
        self._absent = np.array(list(map(missing.is_missing_number, self.cells)))
        self._readings: dict[str, Reading] = {}

    def first_row(self, cell: int) -> int:
        return int(np.argmax(self._cell_of_row == cell))

    def reading(self, mark: str) -> Reading:
        if mark in self._readings:
            return self._readings[mark]
        values = np.full(len(self.cells), np.nan)
        present = np.flatnonzero(~self._absent).tolist()
        cells = [self.cells[index] for index in present]
        units: dict[str, int] = {}
        grouped = False
        if set(map(type, cells)) == {str} and are_plain(cells, mark):
            values[present] = [float(cell.replace(",", ".")) for cell in cells]
        else:
            for index, cell in zip(present, cells, strict=True):
                if isinstance(cell, str) and not _MAY_BE_NUMBER.match(cell):
                    continue
                number = parse_number(cell, mark) if isinstance(cell, str) else Number(cell)
                if number is not None:
                    values[index] = number.value
                    units.setdefault(number.unit, index)
                    grouped |= number.grouped
        words = np.isnan(values) & ~self._absent
        return self._readings.setdefault(mark, Reading(values, words, units, grouped))

    @cached_property
    def evidence(self) -> dict[str, int]:
        """For each decimal mark, the first cell that is a number under that mark only."""
        found: dict[str, int] = {}
        for index, cell in enumerate(self.cells):
            is_candidate = isinstance(cell, str) and _MAY_BE_NUMBER.match(cell)
            if is_candidate and (mark := mark_shown(cell)):
                found.setdefault(mark, index)
                if len(found) == len(MARKS) or not self.reading(mark).words.any():
                    break
        return found

    def best_mark(self) -> str:
        """The decimal mark that leaves the fewest words."""
        if len(self.evidence) < 2:
            return next(iter(self.evidence), ".")
        return min(MARKS, key=lambda mark: self._counts[self.reading(mark).words].sum())

    def holds_numbers(self, mark: str) -> bool:
        """Whether this is a column of numbers, perhaps with stray words."""
        values, words, _, _ = self.reading(mark)
        is_number = np.isfinite(values)  # "Inf" alone may be short for "inferior"
        if not words.any() or not is_number.any():
            return not words.any()
        word_rows, number_rows = self._counts[words].sum(), self._counts[is_number].sum()
        numbers = values[is_number]
        kinds = {self.cells[index] for index in np.flatnonzero(words)}
        # A few numbers lose little as labels, whatever the words beside them mean.
        are_few = len(numbers) <= MOST_NUMBERED_LABELS
        are_codes = not (numbers % 1).any() and all(map(_LETTERED.fullmatch, kinds))
        repeat = len(numbers) <= number_rows / 2 and (word_rows > MOST_STRAYS or len(numbers) == 1)
        if repeat and (are_few or are_codes):
            return False
        if word_rows <= RARE_SHARE * (word_rows + number_rows):
            return True
        if number_rows >= word_rows and (numbers != np.round(numbers)).any():
            return True
        kinds = {word for word in kinds if not _QUALIFIED.fullmatch(word)}
        codes = sum(any(map(str.isdigit, word)) for word in kinds)
        if len(kinds) > MANY_WORDS or codes > max(2, len(kinds) / 2):
            return False
        # Most of an assay may lie below its detection limit.
        return bool(number_rows >= word_rows or len(numbers) > FEW_WORDS >= len(kinds))

    def has_padded_codes(self) -> bool:
        """Whether all cells are digits, some with leading zeros, as sites and postcodes are."""
        cells = [str(self.cells[index]) for index in np.flatnonzero(~self._absent)]
        if not all(map(str.isdecimal, cells)) or not any(re.match("0.", cell) for cell in cells):
            return False
        return len(cells) <= MOST_TWO_DIGIT_CODES or any(re.match("0..", cell) for cell in cells)

    def spells_each_number_once(self, mark: str) -> bool:
        """Whether numbers would keep all labels apart, unlike the codes 250.1 and 250.10."""
        values, words, units, grouped = self.reading(mark)
        if words.any() or grouped or set(units) - {""}:
            return False
        spellings = {self.cells[index] for index in np.flatnonzero(~self._absent)}
        return len(spellings) == len(np.unique(values[~self._absent]))

    def numbers(self, mark: str, place: Callable[[int], str], notes: Log) -> np.ndarray:
        values, words, units, grouped = self.reading(mark)
        if words.any():
            raise self._stray_word(np.flatnonzero(words), place)
        signs = [unit for unit in units if unit]
        # A bare 0.2 beside 15% may mean 20% or 0.2%.
        if len(signs) > 1 or ("" in units and set(signs) & {"%", "‰"}):
            first, second = (
                f"{self.cells[index]!r} in {place(self.first_row(index))}"
                for index in list(units.values())[:2]
            )
            raise InputError(
                f"Column {self.name!r} mixes units: it has {first} and {second}. "
                f"Write it in one unit, or {label_flags(self.name)}."
            )
        if signs:
            notes.about(self.name, f"Removed {signs[0]!r} from the numbers in")
        if grouped:
            notes.about(self.name, "Removed thousands separators in")
        if mark == "," and any("," in cell for cell in self.cells if isinstance(cell, str)):
            notes.about(self.name, "Read commas as decimal marks in")
        absent = {self.cells[index] for index in np.flatnonzero(self._absent)}
        for word in sorted(absent.difference(missing.STANDARD)):
            notes.about(self.name, f"Read {word!r} as missing in")
        return values[self._cell_of_row]

    def _stray_word(self, words: np.ndarray, place: Callable[[int], str]) -> InputError:
        word = self.cells[words[0]]
        row = self.first_row(words[0])
        others = int(self._counts[words].sum()) - 1
        more = f" ({others:,} more of its cells are not numbers)" if others > 1 else ""
        if mark := mark_shown(word):
            cause = f"If {mark!r} is the decimal mark throughout, give --decimal {mark}. "
        elif row == 0:
            cause = "If that row holds units, delete it; if names, give its number with --header. "
        else:
            cause = ""
        return InputError(
            f"Column {self.name!r} holds numbers, but {place(row)} has {excerpt([word])}{more}. "
            f"{cause}If it means missing, give --na {shlex.quote(word[:200])}. "
            f"Otherwise correct it, or {label_flags(self.name)}."
        )

    def labels(self, notes: Log, known: list[str] | None = None) -> np.ndarray:
        """A model's `known` levels settle whether NA is one."""
        labels = [unicodedata.normalize("NFC", str(cell)) for cell in self.cells]
        absent = set(missing.AMONG_LABELS.intersection(labels))
        doubtful = set(missing.DOUBTFUL_LABELS.intersection(labels))
        if "NA" in absent and (missing.na_is_a_label(labels) if known is None else "NA" in known):
            absent.remove("NA")
            doubtful.add("NA")
        for word in sorted(absent - {""}):
            notes.about(self.name, f"Read {word!r} as missing in")
        values, words, _, _ = self.reading(".")
        if 0 < words.sum() <= MANY_WORDS and np.isfinite(values)[self._cell_of_row].mean() > 0.5:
            word = self.cells[int(words.argmax())]
            before = f"Read numbers as labels, as they stand beside {excerpt([word])}, in"
            notes.about(self.name, before, ". If that means missing, give it in --na.")
        for word in sorted(doubtful):
            remedy = f". If it means missing, give --na={word}."
            notes.about(self.name, f"Kept {word!r} as a label in", remedy)
        kept = np.array([np.nan if label in absent else label for label in labels], dtype=object)
        return kept[self._cell_of_row]


def label_flags(name: str) -> str:
    """The remedy for a column that does not hold measurements."""
    quoted = shlex.quote(name)
    return f"give --categorical {quoted} for labels or --exclude {quoted} to leave it out"

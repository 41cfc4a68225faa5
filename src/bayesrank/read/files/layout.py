"""Which rows hold a table's names and its data, and which are titles or footnotes."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from bayesrank._support.errors import InputError, counted, excerpt
from bayesrank._support.notes import Log
from bayesrank.read.files import qualtrics
from bayesrank.read.files.missing import is_missing_number
from bayesrank.read.files.numbers import is_number, parse_number
from bayesrank.read.files.options import ReadOptions, folded

SAMPLE_ROWS = 200
SAMPLE_COLUMNS = 50  # from each end of a row
MOST_FOOTNOTES = 20


class Row(NamedTuple):
    place: int  # its line in a file or its row in a sheet, counted from 1
    cells: Sequence[Any]  # "" where empty


class Layout(NamedTuple):
    header: Sequence[Any] | None
    start: int  # the first place that may hold data
    label_rows: int = 0  # from there, which describe the columns


def filled(cells: Sequence[Any]) -> list[Any]:
    return [cell for cell in cells if not isinstance(cell, str) or cell.strip()]


def extent(cells: Sequence[Any]) -> int:
    """The number of cells up to the last that is filled."""
    end = len(cells)
    while end and not str(cells[end - 1]).strip():
        end -= 1
    return end


def _skipped(rows: str, side: str, first: Sequence[Any]) -> str:
    return f"Skipped {rows} of text {side} the table, starting with {excerpt(filled(first))}."


def find_layout(rows: list[Row], options: ReadOptions, unit: str, notes: Log) -> Layout:
    """Place the header among the first rows that are not empty."""
    line = options.header_line
    if line == 0:
        return Layout(None, rows[0].place)
    if line in (None, rows[0].place) and (count := qualtrics.label_rows([r.cells for r in rows])):
        notes.add(f"Skipped {counted(count, 'row')} of Qualtrics' labels under the names.")
        return Layout(rows[0].cells, rows[0].place + 1, count)
    if line is None:
        index, has_names = _Sample(rows).first_table_row(options.target, unit, notes)
    else:
        places = [row.place for row in rows]
        if line not in places:
            raise InputError(f"--header names {unit} {line}, which is empty or past the end.")
        index = places.index(line)
        has_names = True
    if index:
        notes.add(_skipped(counted(index, unit), "above", rows[0].cells))
    first = rows[index]
    return Layout(first.cells, first.place + 1) if has_names else Layout(None, first.place)


def data_rows(
    is_empty: np.ndarray, cells_of: Callable[[int], Sequence[Any]], unit: str, notes: Log
) -> np.ndarray:
    """The indexes of the rows below the header that hold data."""
    kept = np.flatnonzero(~is_empty)
    if is_empty.any():
        notes.add(f"Dropped {counted(int(is_empty.sum()), 'empty row')}.")
    if len(kept) < 2:
        return kept
    top = cells_of(kept[0])
    if len(filled(top)) < 2:
        return kept
    end = len(kept)
    first_rows = kept[: min(10, len(kept) // 3 + 1)]
    has_numbers = all(any(map(is_number, cells_of(row))) for row in first_rows)
    is_stray = False
    for position in range(len(kept) - 1, max(0, len(kept) - 1 - MOST_FOOTNOTES), -1):
        cells = cells_of(kept[position])
        texts = filled(cells)
        is_comment = str(cells[0]).startswith("# ")
        is_prose = not any(map(is_number, texts)) and (len(texts) == 1 or has_numbers)
        has_missing = len(texts) > 1 and any(map(is_missing_number, texts))
        if not (
            is_comment or str(texts[0]).strip().endswith(":") or (is_prose and not has_missing)
        ):
            break
        # Words straight under the data may be a row with many blanks.
        # So they are notes only if they, or those below them, stray into a column of numbers.
        is_stray |= any(is_number(a) and str(b).strip() for a, b in zip(top, cells, strict=False))
        is_sparse = has_numbers and 3 * len(texts) <= len(filled(top))
        is_set_off = kept[position] > kept[position - 1] + 1
        if is_comment or is_set_off or len(cells) == 1 or (is_sparse and is_stray):
            end = position
    if end < len(kept):
        notes.add(_skipped(counted(len(kept) - end, unit), "below", cells_of(kept[end])))
    return kept[:end]


class _Sample:
    """The first rows. Names show themselves as words on top of columns of numbers."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        lower = [row.cells for row in rows[len(rows) // 2 :]]
        self.length = Counter(map(len, lower)).most_common(1)[0][0]
        ends = {*range(SAMPLE_COLUMNS), *range(self.length - SAMPLE_COLUMNS, self.length)}
        lower = [cells for cells in lower if len(cells) == self.length]
        self.used = [
            column
            for column in sorted(ends)
            if 0 <= column < self.length and filled([cells[column] for cells in lower])
        ]
        kinds = {column: Counter(_kind(cells[column]) for cells in lower) for column in self.used}
        self.numeric = [j for j, count in kinds.items() if count["number"] >= max(count["word"], 1)]

    def first_table_row(self, target: str | None, unit: str, notes: Log) -> tuple[int, bool]:
        """The index of the table's first row, and whether it holds names."""
        data = next((i for i in range(len(self.rows)) if self._is_data(i)), len(self.rows))
        above = [i for i in range(data) if self._may_be_names(i)]
        if target and (named := self._row_naming(folded(target), data, above)) is not None:
            return named, True
        if above:
            best = self._best_names(above)
            if self._kinds(best)["number"]:
                self._note_numbers_as_names(best, unit, notes)
            return best, not self._recurs_below(best)
        if data == len(self.rows):
            return 0, True
        if self._has_numbers_as_names(data, unit):
            self._note_numbers_as_names(data, unit, notes)
            return data, True
        while data and "word" not in self._kinds(data - 1) and self._fits(data - 1):
            data -= 1  # a row of data with many blanks is no title
        return data, False

    def _note_numbers_as_names(self, index: int, unit: str, notes: Log) -> None:
        notes.add(
            f"Read {unit} {self.rows[index].place} as the column names, although it has numbers. "
            "If it is data, give --header none."
        )

    def _cells(self, index: int, columns: list[int]) -> list[Any]:
        cells = self.rows[index].cells
        return [cells[column] if column < len(cells) else "" for column in columns]

    def _kinds(self, index: int) -> Counter[str]:
        return Counter(map(_kind, self._cells(index, self.numeric)))

    def _fits(self, index: int) -> bool:
        cells = self.rows[index].cells
        return extent(cells) <= self.length <= len(cells)

    def _is_comment(self, index: int) -> bool:
        first = str(self.rows[index].cells[0])
        return first.startswith("#") and not is_missing_number(first)

    def _is_data(self, index: int) -> bool:
        kinds = self._kinds(index)
        cells = filled(self._cells(index, self.used))
        return (
            kinds["number"] > kinds["word"]
            and 2 * len(cells) > len(self.used)
            and not str(cells[0]).endswith(":")  # "Year:, 2024"
            and not self._is_comment(index)
        )

    def _misfit(self, index: int) -> int:
        """How far a row is from having one name for each column. R leaves out the first."""
        cells = self.rows[index].cells
        if len(cells) == self.length - 1 and len(filled(cells)) == len(cells) > 1:
            return 0
        inner = self._cells(index, [column for column in self.used if column])
        return len(inner) - len(filled(inner)) + max(0, extent(cells) - self.length)

    def _may_be_names(self, index: int) -> bool:
        cells = self.rows[index].cells
        count = len(filled(cells))
        is_wide = count > 1 or self.length == 1 or (self.length == 2 and not self._misfit(index))
        kinds = self._kinds(index)
        has_words = not self.numeric or kinds["word"] >= max(1, kinds["number"])
        lacks_row_name = len(cells) == self.length - 1 and not any(map(is_number, cells))
        return is_wide and (has_words or lacks_row_name)

    def _row_naming(self, wanted: str, data: int, rivals: list[int]) -> int | None:
        # In a file of labels alone, a label far down may well equal the target's name.
        last = data if self.numeric else min(data, 20)
        holders = [
            index
            for index, row in enumerate(self.rows[: last + 1])
            if len(filled(row.cells)) > min(1, self.length - 2) and wanted in map(folded, row.cells)
        ]
        if not holders:
            return None
        # A title may mention the target, so the row must fit as well as any other.
        best = self._best_names(holders)
        is_beaten = any(i > best and self._misfit(i) + 1 < self._misfit(best) for i in rivals)
        return None if is_beaten and 2 * self._misfit(best) > len(self.used) else best

    def _best_names(self, candidates: list[int]) -> int:
        """The fullest row. Of equals the first wins, so that no data pass for titles."""

        def doubts(index: int) -> tuple[int, bool]:
            cells = self.rows[index].cells
            is_title = self._is_comment(index) or str(cells[0]).strip().endswith(":")
            below = self.rows[min(index + 1, len(self.rows) - 1)]
            is_set_off = bool(self.numeric) and below.place > self.rows[index].place + 1
            return self._misfit(index), is_title or is_set_off

        if not self.numeric:  # nothing marks the start of the data, so take the first wide row
            wide = [i for i in candidates if 2 * self._misfit(i) < len(self.used)]
            candidates = [i for i in wide if not self._is_comment(i)][:1] or candidates
        return min(candidates, key=doubts)

    def _recurs(self, index: int, column: int) -> bool:
        cell = self._cells(index, [column])
        return any(self._cells(i, [column]) == cell for i in range(index + 1, len(self.rows)))

    def _recurs_below(self, index: int) -> bool:
        """Whether a row of labels is data, since its labels come again further down."""
        recurring = (self._recurs(index, column) for column in self.used)
        return not self.numeric and 2 * sum(recurring) > len(self.used)

    def _has_numbers_as_names(self, index: int, unit: str) -> bool:
        """Whether a row that is mostly numbers names wavelengths, years or positions."""
        cells = self._cells(index, self.numeric)
        words = [c for c, cell in zip(self.numeric, cells, strict=True) if _kind(cell) == "word"]
        steps = _steps(cells)
        is_ordered = len(steps) > 0 and bool((steps > 0).all() or (steps < 0).all())
        if words and is_ordered and not any(self._recurs(index, column) for column in words):
            return True
        is_series = is_ordered and len(steps) > 1 and (len(steps) > 7 or np.ptp(steps) == 0)
        if is_series and index + 1 < len(self.rows):
            below = _steps(self._cells(index + 1, self.numeric))
            is_series = not (len(below) and (np.sign(below) == np.sign(steps[0])).all())
        if words or is_series:
            place = self.rows[index].place
            raise InputError(
                f"Cannot tell whether {unit} {place} ({excerpt(self.rows[index].cells)}) holds "
                f"column names or data. Give --header {place} for names, or --header none."
            )
        return False


def _kind(cell: Any) -> str:
    if is_missing_number(cell):
        return "missing"
    return "number" if is_number(cell) else "word"


def _steps(cells: list[Any]) -> np.ndarray:
    texts = [str(cell).strip() for cell in cells]
    numbers = [parse_number(text, ".") or parse_number(text, ",") for text in texts]
    return np.diff([number.value for number in numbers if number and np.isfinite(number.value)])

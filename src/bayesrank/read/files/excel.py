"""One sheet of an Excel workbook."""

import io
import math
import re
import warnings
import zipfile
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.errors import InputError, import_extra, listing
from bayesrank._support.notes import Log
from bayesrank.read.files.layout import SAMPLE_ROWS, Row, data_rows, extent, find_layout
from bayesrank.read.files.names import column_names
from bayesrank.read.files.options import ReadOptions, folded
from bayesrank.read.files.raw import RawTable, refusing_damage
from bayesrank.read.files.source import check_expanded

MOST_SHEET_CELLS = 50 * 10**6  # from A1 to the last row and column in use


def read_excel(data: bytes, kind: str, options: ReadOptions, notes: Log) -> RawTable:
    """Read an "xlsx" or "xls" workbook."""
    opening: dict[str, Any] = {"engine": "openpyxl"}
    if kind == "xls":
        import_extra("xlrd", "xls", "Reading an .xls file")
        # xlrd logs to standard output, where the results go.
        opening = {"engine": "xlrd", "engine_kwargs": {"logfile": io.StringIO()}}
    with refusing_damage("an Excel workbook"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles, which do not matter
        warnings.filterwarnings("ignore", "The xlrd engine is deprecated")
        if kind == "xlsx":
            check_expanded(sum(p.file_size for p in zipfile.ZipFile(io.BytesIO(data)).infolist()))
        with pd.ExcelFile(io.BytesIO(data), **opening) as book:
            sheet = _chosen_sheet(book, options, notes)
            grid = _grid(book, sheet)
            merged = _merged_ranges(book, sheet) if kind == "xlsx" else {}
    is_empty = np.array([not cells or extent(cells) == 0 for cells in grid], dtype=bool)
    if is_empty.all():
        raise InputError(f"Sheet {sheet!r} is empty. Name another with --sheet.")
    sampled = np.flatnonzero(~is_empty)[: SAMPLE_ROWS + (options.header_line or 0)].tolist()
    sample = [Row(index + 1, grid[index]) for index in sampled]
    header, start, label_rows = find_layout(sample, options, "row", notes)
    body = grid[start - 1 :]
    kept = data_rows(is_empty[start - 1 :], body.__getitem__, "row", notes)[label_rows:]
    rows = set((kept + start).tolist())
    if among_data := [cells for cells, row in merged.items() if row in rows]:
        notes.add(
            f"Merged cells ({listing(among_data, 3)}) give their value to the first cell only, and "
            "the rest were read as missing. If the value holds for all, unmerge and fill them."
        )
    names, unnamed = column_names(header, max(map(len, grid)), notes)
    by_column = zip(*(body[index] for index in kept), strict=True)
    columns = [np.array(cells, object if str in map(type, cells) else None) for cells in by_column]
    return RawTable(names, columns, kept + start, "row", unnamed, made_up_names=header is None)


def _chosen_sheet(book: pd.ExcelFile, options: ReadOptions, notes: Log) -> str:
    sheets = [str(name) for name in book.sheet_names]
    if options.sheet is not None:
        # Names come before numbers, since a sheet may be called "2".
        by_label = {str(number): name for number, name in enumerate(sheets, 1)}
        by_label |= {folded(name): name for name in sheets}
        if folded(options.sheet) not in by_label:
            raise InputError(
                f"There is no sheet {options.sheet!r}. Give --sheet one of "
                f"{listing(sheets, 12)}, or its number from 1 to {len(sheets)}."
            )
        return by_label[folded(options.sheet)]
    if len(sheets) == 1:
        return sheets[0]
    tops = {name: _grid(book, name, SAMPLE_ROWS) for name in sheets}
    used = [name for name in sheets if any(map(extent, tops[name]))] or sheets[:1]

    def promise(name: str) -> tuple[bool, bool, bool]:
        wide = [cells for cells in tops[name] if extent(cells) > 1]
        top = {folded(cell) for cells in wide[:10] for cell in cells}
        names_target = bool(options.target) and folded(options.target) in top
        # A code book may name the target too, but seldom holds numbers.
        has_numbers = any(not isinstance(cell, str) for cells in wide for cell in cells)
        return names_target and has_numbers, len(wide) > 1, not _is_hidden(book, name)

    chosen = max(used, key=promise)
    if others := listing([name for name in used if name != chosen], 4):
        notes.add(f"Read sheet {chosen!r}, and not {others}. --sheet picks another.")
    return chosen


def _is_hidden(book: Any, sheet: str) -> bool:
    if book.engine == "xlrd":
        return bool(book.book.sheet_by_name(sheet).visibility)
    return bool(book.book[sheet].sheet_state != "visible")


def _merged_ranges(book: Any, sheet: str) -> dict[str, int]:
    """Ranges such as A2:A5, with their first rows. openpyxl's fast reader does not give them."""
    with book.book[sheet]._get_source() as source:
        found = re.findall(rb'mergeCell ref="([A-Z]+([0-9]+):[A-Z]+[0-9]+)"', source.read())
    return {cells.decode(): int(row) for cells, row in found}


def _grid(book: Any, sheet: str, most_rows: int | None = None) -> list[list[Any]]:
    """Rows of one width, but for empty ones. pandas would fill the sheet to its furthest cell."""
    if book.engine == "xlrd":  # whose sheets are small
        cells = pd.read_excel(book, sheet, header=None, dtype="O", na_filter=False, nrows=most_rows)
        return [[_cell(value) for value in row] for row in cells.to_numpy().tolist()]
    from openpyxl.utils import get_column_letter

    book.book[sheet].reset_dimensions()  # which writers often state wrongly
    rows = []
    width = 0
    rightmost = ""
    for number, row in enumerate(islice(book.book[sheet].values, most_rows), 1):
        end = next((j for j in range(len(row), 0, -1) if row[j - 1] is not None), 0)
        if end > width:
            width = end
            rightmost = f"{get_column_letter(end)}{number}"
        if end and number * width > MOST_SHEET_CELLS:
            raise InputError(
                f"Sheet {sheet!r} reaches across to cell {rightmost} and down to row {number}, "
                f"past the limit of {MOST_SHEET_CELLS:,} cells. Delete any stray cell, or save it "
                "as CSV."
            )
        rows.append(row[:end])
    while rows and not rows[-1]:
        rows.pop()
    return [[*map(_cell, row), *[""] * (width - len(row))] if row else [] for row in rows]


def _cell(value: Any) -> Any:
    """A number or text. An error cell, such as #DIV/0!, is NaN in an .xls file."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return "#N/A" if math.isnan(value) else value
    return "" if value is None else str(value)

"""CSV, TSV and their kin, parsed by pandas once their layout is known."""

import csv
import io
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.errors import InputError, counted
from bayesrank._support.memory import require_memory, size_in_words
from bayesrank._support.notes import Log
from bayesrank.read.files import missing, records
from bayesrank.read.files.layout import Row, data_rows, extent, find_layout
from bayesrank.read.files.names import column_names
from bayesrank.read.files.numbers import is_number, mark_shown
from bayesrank.read.files.options import ReadOptions, folded
from bayesrank.read.files.raw import RawTable, is_text
from bayesrank.read.files.source import TOO_LARGE

DECLARED_SEPARATOR = re.compile(rb'"?sep=([\t -~])"?[,;\t]*', re.IGNORECASE)  # Excel's hint
# Before 3.1 pandas' default converter is inexact. From then on the argument is deprecated.
PANDAS_VERSION = tuple(map(int, re.findall(r"\d+", pd.__version__)[:2]))
EXACT_FLOATS = {"float_precision": "round_trip"} if PANDAS_VERSION < (3, 1) else {}
THREE_DECIMALS = re.compile(rb"\.[0-9]{3}")  # or a thousands separator
MOST_LINE_BYTES = 50 * 10**6
EMPTY = "The file is empty. Check that it was saved or piped in full."


@records.unlimited_fields()
def read_delimited(text: bytes, options: ReadOptions, notes: Log) -> RawTable:
    """Read UTF-8 text whose lines end in "\\n"."""
    lines, sep = _lines_and_separator(text, options)
    sample = records.first_rows(lines, sep, options.header_line or 0)
    if not sample:
        raise InputError(EMPTY)
    header, start, label_rows = find_layout(sample, options, "line", notes)
    first = _first_line_after_header(lines, sep, start) if header else start - 1
    found = records.scan(lines, sep, first)

    def cells_of(record: int) -> Sequence[str]:
        return next(records.split(lines[found.starts[record] : found.stops[record]], sep))

    kept = data_rows(found.extents == 0, cells_of, "line", notes)[label_rows:]
    if len(kept) == 0:
        return RawTable([], [], kept, "line")
    found = records.Records(*(measure[kept] for measure in found))
    header = _without_comment_mark(header, sep) if header else None
    has_row_names = _check_lengths(found, header, sep)
    if header and has_row_names:
        header = ["", *header]
    names, unnamed = column_names(header, int(found.lengths.max()), notes)
    body = _joined(lines, found)
    del lines[:]
    columns, has_points = _columns(body, sep, names, len(kept), options, sample)
    if has_row_names and pd.Series(columns[0]).duplicated().any():
        raise InputError(
            "The header has one name fewer than the rows have fields, and the first field repeats, "
            "so it is not a row name. Add the missing name, or check --sep and --header."
        )
    return RawTable(
        names,
        columns,
        found.starts + 1,
        "line",
        unnamed,
        made_up_names=not header,
        has_points=has_points,
        favours_points=sep in ", ",
    )


def _lines_and_separator(text: bytes, options: ReadOptions) -> tuple[list[bytes], str]:
    require_memory(2 * len(text) + 80 * text.count(b"\n"), "Reading the file", TOO_LARGE)
    lines = text.split(b"\n")
    longest = max(lines, key=len)
    if len(longest) > MOST_LINE_BYTES:
        raise InputError(
            f"Line {lines.index(longest) + 1} is longer than the limit of "
            f"{size_in_words(MOST_LINE_BYTES)}. If the file is a table, save it as Parquet."
        )
    sep = options.separator
    if declared := DECLARED_SEPARATOR.fullmatch(lines[0]):
        lines[0] = b""
        sep = sep or declared[1].decode()
    while lines and not lines[-1].strip(b" "):
        lines.pop()
    if not any(line.strip() for line in lines):
        raise InputError(EMPTY)
    sep = sep or records.detect_separator(lines)
    if sep == " ":
        lines = [records.spaces_tidied(line) for line in lines]
    return lines, sep


def _first_line_after_header(lines: list[bytes], sep: str, start: int) -> int:
    """A name may hold a line break, so the header may take more than its one line."""
    reader = records.split(lines[start - 2 :], sep)
    next(reader)
    if reader.line_num > 1:
        records.check_quotes(lines[start - 2 : start - 2 + reader.line_num], sep, start - 1)
    return int(start - 2 + reader.line_num)


def _without_comment_mark(header: Sequence[str], sep: str) -> Sequence[str]:
    """numpy.savetxt writes "# " before the names. In "# of visits" it is part of one."""
    if sep == " " and header[0] == "#":
        return header[1:]
    return [re.sub(r"^# (?=\S+$)", "", header[0]), *header[1:]]


def _check_lengths(found: records.Records, header: Sequence[str] | None, sep: str) -> bool:
    """Refuse ragged rows. Return whether each row starts with R's row name, which has no name."""
    usual = int(np.bincount(found.lengths).argmax())
    widest = int(found.extents.max())
    if header is None:
        fewest, most = min(usual, widest), usual
        expected = f"most lines have {usual:,}"
    else:
        is_one_short = widest - 1 == len(header) == extent(header) > 1
        if is_one_short and (found.lengths >= widest).all() and usual == widest:
            return True
        most = len(header)
        fewest = max(extent(header), min(widest, most))
        expected = f"the header has {most:,}"
    ragged = np.flatnonzero((found.lengths < fewest) | (found.extents > most))
    if len(ragged):
        fields = counted(int(found.lengths[ragged[0]]), "field")
        more = f" ({len(ragged):,} lines differ)" if len(ragged) > 1 else ""
        raise InputError(
            f"Line {found.starts[ragged[0]] + 1} has {fields}, but {expected}{more}. Fill in or "
            f"remove what is cut short, and quote any cell that holds {sep!r}. If that is not the "
            "separator, give --sep; if the names are in another line, give --header."
        )
    return False


def _joined(lines: list[bytes], found: records.Records) -> bytes:
    """The records' lines alone, so that pandas has nothing to skip."""
    breaks = np.flatnonzero(found.starts[1:] != found.stops[:-1])
    starts, stops = found.starts[np.r_[0, breaks + 1]], found.stops[np.r_[breaks, -1]]
    runs = zip(starts.tolist(), stops.tolist(), strict=True)
    return b"\n".join([line for start, stop in runs for line in lines[start:stop]] + [b""])


def _columns(
    body: bytes, sep: str, names: list[str], count: int, options: ReadOptions, sample: list[Row]
) -> tuple[list[Any], bool]:
    """Numbers where pandas' reading is beyond doubt, and the cells as written elsewhere.

    Also whether those numbers show that the decimal mark is a point.
    """
    columns = _parse(body, sep, len(names), na_values=missing.STANDARD, **EXACT_FLOATS)
    if len(columns[0]) != count:
        raise InputError("The quotation marks do not pair up. Check them, and --sep.")
    labels = options.label_names
    has_points = False
    points_are_decimal = options.decimal_mark == "."
    if not (options.decimal_mark or _may_have_decimal_commas(columns)):
        has_points = _shows_points(columns, sample)
        points_are_decimal = has_points or not THREE_DECIMALS.search(body)
    tops = {at: column[:50] for at, column in enumerate(columns) if column.dtype.kind in "iuf"}
    whole = {at for at, top in tops.items() if not (np.floor(top) < top).any()}
    escaped = re.escape(sep.encode())
    padded = rb'0(?<![^%b\n "]0)[0-9]+[%b\n "]' % (escaped, escaped)  # such as 007
    may_be_codes = whole if whole and re.search(padded, body) else set()
    doubtful = [
        position
        for position, column in enumerate(columns)
        if (labels and folded(names[position]) in labels)
        or column.dtype.kind == "b"
        or position in may_be_codes
        or (column.dtype.kind == "f" and not points_are_decimal)
        or (is_text(column) and pd.api.types.infer_dtype(column, skipna=False) != "string")
    ]
    if doubtful:
        # usecols wants a first row as wide as the names, so it comes with a header of numbers.
        numbered = sep.join(map(str, range(len(names)))).encode() + b"\n" + body
        written = _parse(numbered, sep, None, usecols=doubtful, dtype=object, na_filter=False)
        for position, cells in zip(doubtful, written, strict=True):
            columns[position] = cells
    return columns, has_points


def _may_have_decimal_commas(columns: list[Any]) -> bool:
    """Whether any text is a number such as 1,234 or 1.234.567, which puts 1.234 in doubt."""
    return any(
        isinstance(cell, str) and ("," in cell or cell.count(".") > 1) and is_number(cell)
        for column in filter(is_text, columns)
        for cell in column.tolist()
    )


def _shows_points(columns: list[Any], sample: list[Row]) -> bool:
    """Whether the first rows have a number such as 0.5, whose point must be a decimal mark."""
    floats = [position for position, column in enumerate(columns) if column.dtype.kind == "f"]
    return any(
        mark_shown(row.cells[position].strip()) == "."
        for row in sample[len(sample) // 2 :]
        for position in floats
        if position < len(row.cells)
    )


def _parse(body: bytes, sep: str, width: int | None, **reading: Any) -> list[Any]:
    try:
        frame = pd.read_csv(
            io.BytesIO(body),
            sep=sep,
            header=0 if width is None else None,
            names=None if width is None else range(width),
            index_col=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            low_memory=False,  # or each chunk of a column gets a type of its own
            **reading,
        )
    except (pd.errors.ParserError, csv.Error) as error:
        raise InputError(
            f"Cannot split the file into columns ({str(error).strip()}). "
            "Check its quotation marks, and --sep."
        ) from error
    return [column.to_numpy() for _, column in frame.items()]

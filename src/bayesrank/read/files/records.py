"""The records of delimited text: their separator, their lines and their numbers of fields."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from bayesrank._support.errors import InputError
from bayesrank.read.files.layout import SAMPLE_COLUMNS, SAMPLE_ROWS, Row, extent
from bayesrank.read.files.numbers import is_number

# Of equally good separators the first wins, because the later ones also occur inside cells.
SEPARATORS = "\t;|,"
SAMPLE_BYTES = 1_000_000
FEWEST_SAMPLE_ROWS = 12


class Records(NamedTuple):
    """One entry for each record, which a quoted line break spreads over several lines."""

    starts: np.ndarray  # index of its first line
    stops: np.ndarray  # index after its last line
    lengths: np.ndarray  # fields
    extents: np.ndarray  # fields up to the last that is filled


@contextmanager
def unlimited_fields() -> Iterator[None]:
    """Lift csv's limit on a field, which a wide line exceeds under the wrong separator."""
    previous = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(previous)


def split(lines: Iterable[bytes], sep: str, strict: bool = False) -> Any:
    """A csv reader that splits lines as pandas will."""
    texts = (line.decode() + "\n" for line in lines)
    return csv.reader(texts, delimiter=sep, skipinitialspace=True, strict=strict)


def spaces_tidied(line: bytes) -> bytes:
    return line.replace(b"\t", b" ").strip()


def first_rows(lines: Iterable[bytes], sep: str, reach: int = 0) -> list[Row]:
    """A sample of the records that are not empty, which goes at least to line `reach`."""
    rows: list[Row] = []
    reader = split(lines, sep)
    place = 1
    size = counted = 0
    for cells in reader:
        if extent(cells):
            rows.append(Row(place, cells))
            if place >= reach and not cells[0].startswith("#"):
                counted += 1
                size += len(cells) * 8
        place = reader.line_num + 1
        if counted >= SAMPLE_ROWS or (size > SAMPLE_BYTES and counted >= FEWEST_SAMPLE_ROWS):
            break
    return rows


def detect_separator(lines: list[bytes]) -> str:
    """The separator that splits the first lines most evenly, and then into the most numbers."""
    sample = list(islice((line for line in lines if line.strip()), SAMPLE_ROWS * 5))
    sample = [line for line in sample if not line.startswith(b"#")] or sample
    count = max(FEWEST_SAMPLE_ROWS, SAMPLE_BYTES // max(map(len, sample)))
    sample = sample[: min(count, SAMPLE_ROWS)]
    scores = {sep: _score(sample, sep) for sep in SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    evenness, numbers = scores[best]
    for sep, (rival_evenness, rival_numbers) in scores.items():
        # A title can make the commas of "1,5;2,5" look a little more even than the semicolons.
        if rival_evenness > 0.5 and rival_numbers == 1 > numbers:
            best, evenness, numbers = sep, rival_evenness, rival_numbers
    space_evenness, space_numbers = _score(map(spaces_tidied, sample), " ")
    if space_evenness > 0.5 and (evenness < 0.5 or (best == "," and space_numbers > numbers)):
        return " "
    return best if evenness else ","


def _score(lines: Iterable[bytes], sep: str) -> tuple[float, float]:
    rows = [row.cells for row in first_rows(lines, sep)]
    lengths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if not lengths:
        return 0, 0
    length = max(lengths, key=lambda length: (lengths[length], length))
    even = [cells for cells in rows if len(cells) == length]
    if 2 * lengths.total() < len(rows) and len(rows[-1]) == 1:
        return 0, 0  # a character in a few cells of a single column
    cells = [cell for row in even[1:][-10:] for cell in row[:SAMPLE_COLUMNS] if cell.strip()]
    short_header = len(rows[0]) == length - 1 > 1
    return (len(even) + short_header) / len(rows), sum(map(is_number, cells)) / max(1, len(cells))


def scan(lines: list[bytes], sep: str, first: int) -> Records:
    """Measure every record from line index `first`, because pandas pads short rows in silence."""
    body = lines[first:]
    if not any(b'"' in line for line in body):
        mark = sep.encode()
        lengths = np.array([line.count(mark) + 1 for line in body], dtype=int)
        extents = lengths.copy()
        visible = set(range(ord("!"), ord("~") + 1)) - set(mark)
        for index, line in enumerate(body):
            if not line or line[-1] not in visible:
                extents[index] = extent(line.decode().split(sep))
        if sep != " " or not any(b"  " in line for line in body):
            starts = np.arange(first, len(lines))
            return Records(starts, starts + 1, lengths, extents)
    reader = split(body, sep)
    measures = ((reader.line_num + first, len(cells), extent(cells)) for cells in reader)
    stops, lengths, extents = np.fromiter(measures, dtype=np.dtype((int, 3))).T
    starts = np.concatenate([[first], stops[:-1]])
    for record in np.flatnonzero(stops - starts > 1):
        check_quotes(lines[starts[record] : stops[record]], sep, starts[record] + 1)
    return Records(starts, stops, lengths, extents)


def check_quotes(lines: list[bytes], sep: str, place: int) -> None:
    """Refuse a stray quotation mark, which would swallow the rows that follow it."""
    try:
        cells = next(split(lines, sep, strict=True))
        whole_rows = all(line.count(sep.encode()) == len(cells) - 1 for line in lines)
        if len(cells) < 3 or not whole_rows:
            return
    except csv.Error:
        pass
    raise InputError(
        f'A quotation mark (") in line {place} opens a cell that the line does not close. '
        "Close it or remove it."
    )

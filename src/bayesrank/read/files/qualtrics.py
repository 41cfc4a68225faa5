"""Qualtrics' exports, which have the questions' text and their import IDs under the names."""

from collections.abc import Sequence
from typing import Any

IMPORT_ID = '{"ImportId":'
# A workbook has no import IDs, but these names above these labels.
STANDARD_FIELDS = {
    ("StartDate", "Start Date"),
    ("RecordedDate", "Recorded Date"),
    ("ResponseId", "Response ID"),
}


def label_rows(rows: Sequence[Sequence[Any]]) -> int:
    """How many rows under the first describe its columns. 0 if this is no such export."""
    for index, cells in enumerate(rows[1:3], 1):
        if any(str(cell).startswith(IMPORT_ID) for cell in cells):
            return index
    return int(len(rows) > 1 and not STANDARD_FIELDS.isdisjoint(zip(*rows[:2], strict=False)))

"""Empty rows in a table, and footnotes under it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bayesrank._errors import counted, excerpt
from bayesrank._notes import Log
from bayesrank.tables.header import filled
from bayesrank.tables.missing import is_missing_number
from bayesrank.tables.numbers import is_number

MOST_FOOTNOTES = 20


def data_rows(
    is_empty: np.ndarray, cells_of: Callable[[int], Sequence[Any]], unit: str, notes: Log
) -> np.ndarray:
    """The indexes of the rows below the header that hold data."""
    kept = np.flatnonzero(~is_empty)
    if is_empty.any():
        notes.add(f"Dropped {counted(int(is_empty.sum()), 'empty row')}.")
    if len(kept) < 2 or len(filled(cells_of(kept[0]))) < 2:
        return kept
    end, has_numbers = len(kept), any(map(is_number, cells_of(kept[0])))
    for position in range(len(kept) - 1, max(0, len(kept) - 1 - MOST_FOOTNOTES), -1):
        cells = cells_of(kept[position])
        texts = filled(cells)
        is_comment = str(cells[0]).startswith("# ")
        is_prose = not any(map(is_number, texts)) and (len(texts) == 1 or has_numbers)
        has_gaps = len(texts) > 1 and any(is_missing_number(str(text).strip()) for text in texts)
        if not (is_comment or str(texts[0]).strip().endswith(":") or (is_prose and not has_gaps)):
            break
        # Words straight under the data may be a row with many blanks.
        if is_comment or kept[position] > kept[position - 1] + 1 or len(cells) == 1:
            end = position
    if end < len(kept):
        notes.add(
            f"Skipped {counted(len(kept) - end, unit)} of text below the table, starting with "
            f"{excerpt(filled(cells_of(kept[end])))}."
        )
    return kept[:end]

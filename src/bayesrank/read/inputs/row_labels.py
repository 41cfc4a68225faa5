"""Rows are paired by position, so a vector whose labels say otherwise must not pass unnoticed."""

import pandas as pd

ROWS_A_STRAY = 20


def is_reordered(labels: pd.Index, index: pd.Index) -> bool:
    """Whether the two have the same labels, but for a few strays, and in different orders."""
    first, second = (each.to_flat_index().drop_duplicates(keep=False) for each in (labels, index))
    first, second = first[first.isin(second)], second[second.isin(first)]
    # A stray that repeats another label costs both.
    allowed = len(index) // ROWS_A_STRAY + (2 if len(index) >= 10 else 1)
    return len(index) - len(first) <= allowed and not first.equals(second)

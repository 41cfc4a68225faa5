"""Read `adjust`, which holds columns' names or positions, or values for each row."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bayesrank.read.inputs.frames import as_pandas
from bayesrank.read.inputs.source import Source

UNNAMED = "adjust"


def _holds_values(given: Any, source: Source) -> bool:
    """As many names or positions as there are rows could never be adjusted for."""
    if isinstance(given, str) or not hasattr(given, "__len__"):
        return False
    if len(getattr(given, "shape", ())) == 2:
        return True
    items = list(given)
    if not items or any(np.ndim(item) for item in items):
        return False
    if all(isinstance(item, str) and item in source.by_name for item in items):
        return False
    # No one repeats a position in an array, so these are values of the wrong length.
    repeats = hasattr(given, "dtype") and len(set(map(str, items))) < len(items)
    return len(items) == source.n_rows or repeats


def value_columns(given: Any, source: Source) -> list[pd.Series]:
    """One value a row, or a frame or array of several, as named columns."""
    if isinstance(given, pd.DataFrame):
        parts = [given.iloc[:, j] for j in range(given.shape[1])]
    elif isinstance(frame := as_pandas(given), pd.DataFrame):  # whose rows have no labels
        return [source.vector(frame[name].array, "adjuster")[0].rename(str(name)) for name in frame]
    elif len(getattr(given, "shape", ())) == 2:
        parts = list(np.asarray(given).T)
        return [
            source.vector(v, "adjuster")[0].rename(f"{UNNAMED}{j}") for j, v in enumerate(parts)
        ]
    else:
        parts = [given]
    columns = [source.vector(part, "adjuster")[0] for part in parts]
    names = [getattr(part, "name", None) for part in parts]
    return [
        c.rename(UNNAMED) if n in (None, "") else c for c, n in zip(columns, names, strict=True)
    ]


def _column_of(values: pd.Series, source: Source) -> int:
    """Values that were taken from X mean that column of X, which is then not ranked."""
    j = source.column_equal_to(values)
    return source.add(values) if j is None else j


def adjusted_columns(source: Source, given: Any) -> list[int]:
    """Their numbers. Values are added to `source` as columns."""
    if given is None:
        return []
    if _holds_values(given, source):
        found = [_column_of(column, source) for column in value_columns(given, source)]
    elif isinstance(given, Iterable) and not isinstance(given, str):
        found = []
        for item in given:  # a tuple is the name of a column in a frame with several header rows
            is_name = isinstance(item, tuple) and str(item) in source.by_name
            found += [source.by_name[str(item)]] if is_name else adjusted_columns(source, item)
    else:
        found = [source.find(given, "adjust")]
    return list(dict.fromkeys(found))

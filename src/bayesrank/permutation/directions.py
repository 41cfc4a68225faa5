"""Which way a feature moves a model's predictions."""

from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank.design.blocks import as_dense

BINS = 6
RAREST = 0.03  # the least share of rows in a level that is named
MOST_DESCRIBED = 200  # features
STEADY = 0.6  # the change from end to end, over the sum of all changes


def _direction(column: pd.Series, influences: Array) -> tuple[int, list[str]]:
    if column.dtype.kind not in "biuf":
        groups = pd.Series(influences).groupby(column.astype(str).to_numpy())
        means = groups.mean()[groups.size() >= RAREST * len(influences)]
        if len(means) < 2:
            return 0, []
        return 0, [f"“{means.idxmin()}”", f"“{means.idxmax()}”"]
    values = column.to_numpy(float, na_value=np.nan)
    frame = pd.DataFrame({"x": values, "influence": influences}).dropna()
    bins = frame["x"]
    if bins.nunique() > 2:
        bins = (bins.rank(pct=True) * BINS - 1e-9) // 1
    # Given one of the frame's own columns, pandas would leave it out of the means.
    places, heights = frame.groupby(bins.to_numpy()).mean().to_numpy().T
    if len(heights) < 2:
        return 0, []
    change = heights[-1] - heights[0]
    if abs(change) > STEADY * np.abs(np.diff(heights)).sum():
        return int(np.sign(change)), []
    extremes = places[[heights.argmin(), heights.argmax()]]
    return 0, [f"near {float(f'{place:.3g}'):g}" for place in extremes]


def directions(
    X: Any, features: dict[str, list[int]], influences: Array, importances: Array
) -> tuple[Array, dict[str, list[str]]]:
    """1 or -1 for a steady rise or fall. For others, where predictions are lowest and highest."""
    signs = np.zeros(len(features), np.int64)
    extremes = {}
    listed = list(features.items())
    for f in np.argsort(-importances)[:MOST_DESCRIBED]:
        name, columns = listed[f]
        if importances[f] > 0:  # a group goes by its first column
            if isinstance(X, pd.DataFrame):
                column = X.iloc[:, columns[0]]
            else:
                column = pd.Series(as_dense(X[:, columns[:1]])[:, 0]).infer_objects()
            signs[f], extremes[name] = _direction(column, influences[f])
    return signs, {name: ends for name, ends in extremes.items() if ends}

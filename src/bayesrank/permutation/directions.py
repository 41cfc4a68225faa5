"""Which way a feature moves a model's predictions."""

from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank.design.blocks import as_dense

BINS, RAREST, MOST_DESCRIBED = 6, 0.03, 200
STEADY = 0.6  # the change from end to end, over the sum of all changes


def _way(column: pd.Series, pulls: Array) -> tuple[int, list[str]]:
    if column.dtype.kind not in "biuf":
        groups = pd.Series(pulls).groupby(column.astype(str).to_numpy())
        means = groups.mean()[groups.size() >= RAREST * len(pulls)]
        return 0, [f"“{means.idxmin()}”", f"“{means.idxmax()}”"] if len(means) > 1 else []
    frame = pd.DataFrame({"x": column.to_numpy(float, na_value=np.nan), "pull": pulls}).dropna()
    bins = (
        frame["x"] if frame["x"].nunique() <= 2 else (frame["x"].rank(pct=True) * BINS - 1e-9) // 1
    )
    places, heights = frame.groupby(bins).mean().to_numpy().T
    if len(heights) < 2:
        return 0, []
    if abs(change := heights[-1] - heights[0]) > STEADY * np.abs(np.diff(heights)).sum():
        return int(np.sign(change)), []
    return 0, [
        f"near {float(f'{places[at]:.3g}'):g}" for at in (heights.argmin(), heights.argmax())
    ]


def ways(
    X: Any, features: dict[str, list[int]], pulls: Array, importances: Array
) -> tuple[Array, dict[str, list[str]]]:
    """1 or -1 for a steady rise or fall. For others, where predictions are lowest and highest."""
    signs, extremes, listed = np.zeros(len(features), np.int64), {}, list(features.items())
    for f in np.argsort(-importances)[:MOST_DESCRIBED]:
        name, (j, *others) = listed[f]
        if not others and importances[f] > 0:
            is_frame = isinstance(X, pd.DataFrame)
            column = (
                X.iloc[:, j] if is_frame else pd.Series(as_dense(X[:, [j]])[:, 0]).infer_objects()
            )
            signs[f], extremes[name] = _way(column, pulls[f])
    return signs, {name: ends for name, ends in extremes.items() if ends}

"""Natural cubic splines, and where their knots go."""

import numpy as np

from bayesrank._support.arrays import Array

SKEWED = 1.0  # a column with more skewness gets a logarithm, and knots that are even on its scale
TAIL = 0.04  # of the rows lie beyond each outer knot of a chosen curve


def bumps(knots: Array, values: Array) -> Array:
    """(value, inner knot): splines that are 1 at one inner knot and 0 at every other knot.

    Beyond the outer knots they go on as straight lines.
    """
    if len(knots) < 3:
        return np.empty((len(values), 0))
    steps, heights = np.diff(knots) / (knots[-1] - knots[0]), np.eye(len(knots))[:, 1:-1]
    slopes = np.diff(heights, axis=0) / steps[:, None]
    bands = (
        np.diag(2 * (steps[:-1] + steps[1:])) + np.diag(steps[1:-1], 1) + np.diag(steps[1:-1], -1)
    )
    bends = np.pad(np.linalg.solve(bands, np.diff(slopes, axis=0)), ((1, 1), (0, 0)))
    at = np.clip(np.searchsorted(knots, values) - 1, 0, len(steps) - 1)
    right = (values - knots[at]) / np.diff(knots)[at]
    inside, squares = np.clip(right, 0, 1), steps[at] ** 2
    rest = 1 - inside
    # Each value's weights on the heights and the bends at the two knots around it.
    weights, places = np.zeros((2, len(knots), len(values))), np.arange(len(values))
    weights[0, at, places], weights[0, at + 1, places] = 1 - right, right
    weights[1, at, places] = (rest * rest * rest - 1 + right) * squares
    weights[1, at + 1, places] = (inside * inside * inside - right) * squares
    return (np.vstack([heights, bends]).T @ weights.reshape(2 * len(knots), -1)).T


def _quantiles(distinct: Array, counts: Array, levels: Array) -> Array:
    """For whole counts, those of the ascending values repeated that often."""
    ends, places = np.cumsum(counts), levels * (counts.sum() - 1)
    below, above = (
        distinct[np.minimum(np.searchsorted(ends, places // 1 + step, "right"), len(ends) - 1)]
        for step in (0, 1)
    )
    return below + (above - below) * (places % 1)


def quartile_knots(distinct: Array, counts: Array) -> Array:
    """At the ends and the quartiles, unless a pile of ties, such as zeros, would swallow some."""
    levels = np.linspace(0, 1, 5)
    knots = np.unique([distinct[0], *_quantiles(distinct, counts, levels[1:-1]), distinct[-1]])
    return knots if len(knots) == len(levels) else np.quantile(distinct, levels)


def _skewness(values: Array, counts: Array) -> Array:
    shares = counts / counts.sum()
    centred = values - (values @ shares)[..., None]
    centred = centred / np.abs(centred).max(axis=-1, keepdims=True)
    return (centred**2 * centred) @ shares / (centred**2 @ shares) ** 1.5


def is_skewed_right(distinct: Array, counts: Array) -> bool:
    return bool(_skewness(distinct, counts) >= SKEWED)


def pole_of(distinct: Array, counts: Array) -> float | None:
    """For a skewed column, the point beside its values whose log distance is the most symmetric."""
    if abs(skewness := float(_skewness(distinct, counts))) < SKEWED:
        return None
    edge, sign = (distinct[0], 1) if skewness > 0 else (distinct[-1], -1)
    distances, counts = np.abs(distinct - edge)[::sign], counts[::sign]
    nearest = _quantiles(distances[1:], counts[1:], np.array([TAIL / 4]))[0]
    offsets = np.geomspace(max(nearest / 2, 1e-9 * abs(edge)), distances[-1], 12)
    best = np.abs(_skewness(np.log(distances + offsets[:, None]), counts)).argmin()
    return float(edge - sign * offsets[best])


def even_knots(
    distinct: Array, counts: Array, count: int, pole: float | None, tail: float
) -> Array:
    """Half way between the quantiles and even steps, on the scale of the logarithm if there is one.

    Those for 3, 5 and 9 knots are nested.
    """
    side = 1 if pole is None or pole < distinct[0] else -1
    scaled = distinct if pole is None else side * np.log(np.abs(distinct - pole))
    quantiles = _quantiles(scaled, counts, np.linspace(tail, 1 - tail, count))
    if quantiles[-1] - quantiles[0] < 1e-3 * (scaled[-1] - scaled[0]):  # nearly all rows are alike
        quantiles[[0, -1]] = scaled[[0, -1]]
    knots = (quantiles + np.linspace(quantiles[0], quantiles[-1], count)) / 2
    return knots if pole is None else pole + side * np.exp(side * knots)

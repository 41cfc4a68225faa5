"""Score tests for dependence among the errors of a quick fit."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr

from bayesrank._support.arrays import Array
from bayesrank._support.means import group_means
from bayesrank.study.series import Timeline

# Among thousands of clusters, less would be a flaw of the test, and could not change an interval.
LEAST_EXCESS = 1.1
REACH = 3.5  # standard deviations, within which errors are held so that no row decides a test


class Excess(NamedTuple):
    p_value: float = 1.0
    ratio: float = 1.0  # the variance of the units' sums, over that for independent rows


def held(errors: Array) -> Array:
    """Centred (predictor, row)."""
    reach = REACH * errors.std(axis=-1, keepdims=True)
    errors = np.clip(errors, -reach, reach)
    return errors - errors.mean(axis=-1, keepdims=True)


def within_units(scores: Array, codes: Array) -> Excess:
    """Whether (predictor, row) scores are correlated within units, and not of random signs."""
    sums, squares, fourths = (
        np.array([np.bincount(codes, each**power) for each in scores]) for power in (1, 2, 4)
    )
    mean, variance = squares.sum(), 2 * (squares**2 - fourths).sum()
    if not variance > 0:
        return Excess()
    # The predictors of K classes have only K - 1 free ones.
    degrees = 2 * mean**2 / variance * (1 - 1 / len(scores) if len(scores) > 1 else 1)
    ratio = float((sums**2).sum() / mean)
    return Excess(float(chdtrc(degrees, degrees * ratio)), ratio)


def between_slopes(column: Array, errors: Array, codes: Array) -> float:
    """The p-value for all clusters having one slope. Both arrays are free of the clusters' levels.

    Each cluster's score is compared with its variance, which is the larger of two estimates.
    """
    sums, sizes = np.bincount(codes, column * errors), np.bincount(codes, column**2)
    sums = sums - sizes * sums.sum() / sizes.sum()
    usual = errors @ errors / max(len(errors) - len(sizes), 1)
    noise = max(usual, (column * errors) @ (column * errors) / sizes.sum())
    shares = sizes * (1 - sizes / sizes.sum())
    degrees = shares.sum() ** 2 / (shares @ shares) * (1 - 1 / len(sizes))
    ratio = sums @ sums / (noise * shares.sum() + 1e-300)
    return float(chdtrc(degrees, degrees * ratio)) if ratio > LEAST_EXCESS else 1.0


def serial(errors: Array, timeline: Timeline, lag: int, distances: Array | None = None) -> float:
    """The z-score of the correlation at this lag, whatever level each unit has.

    If the rows are a sample, their `distances` from the start say which pairs were close.
    """
    units, (later, earlier) = timeline.units, timeline.pairs(lag)
    sizes = np.maximum(np.bincount(units), 1)
    weights = (
        1.0 if distances is None else lag / np.maximum(distances[later] - distances[earlier], lag)
    )
    total = variance = 0.0
    for each in errors:
        each = each - group_means(each, units)
        expected = -np.bincount(units, each**2) / np.maximum(sizes * (sizes - 1), 1)
        products = weights * (each[later] * each[earlier] - expected[units[later]])
        total, variance = total + products.sum(), variance + products @ products
    variance /= 1 - 1 / len(errors) if len(errors) > 1 else 1
    return total / variance**0.5 if variance > 1e-20 * (errors**2).sum() ** 2 else 0.0


def two_sided(z: float) -> float:
    return float(2 * ndtr(-abs(z)))

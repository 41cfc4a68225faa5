"""What every ranking method returns, and how it is judged."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayesrank._support.errors import InputError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Seed = int | np.random.SeedSequence | np.random.Generator | None


@dataclass(frozen=True, eq=False)
class Scores:
    """One method's verdict on each column, in column order."""

    score: Floats
    """Higher is better. Equal scores mean that the method cannot tell the columns apart."""
    rank_low: Integers | None = None
    rank_high: Integers | None = None
    """The ends of 95% rank intervals, for a method that has them."""
    converged: bool = True
    seconds: float = float("nan")


def ranks_of(score: ArrayLike, rng: Seed = None) -> Integers:
    """Rank 1 for the highest score. Ties fall at random, so that position earns nothing."""
    values = np.asarray(score, dtype=float)
    if values.ndim != 1 or np.isnan(values).any():
        raise InputError("score must hold one number for each feature, and no NaN.")
    best_first = np.lexsort((np.random.default_rng(rng).random(values.size), -values))
    return np.argsort(best_first) + 1


def top_x(score: ArrayLike, true: ArrayLike, *, rng: Seed = None) -> int:
    """The worst rank of any true feature, with ties broken at random.

    `score` has one value a column, higher for better (negate ranks), and `true` holds the
    indices of the true columns. The best possible TopX is `len(true)`.
    """
    ranks = ranks_of(score, rng)
    columns = np.asarray(true)
    are_indices = columns.size > 0 and columns.dtype.kind in "iu"
    if not are_indices or columns.min() < 0 or columns.max() >= ranks.size:
        raise InputError(f"true must hold one or more column indices from 0 to {ranks.size - 1}.")
    return int(ranks[columns].max())


def unit_columns(values: Floats) -> Floats:
    """Centre each column and scale it to unit length. A constant column becomes zeros."""
    varies = np.ptp(values, axis=0) > 0
    centred = (values - values.mean(axis=0)) * varies
    return centred / np.where(varies, np.linalg.norm(centred, axis=0), 1.0)

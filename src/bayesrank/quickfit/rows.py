"""A weighted sample of the rows, which is enough for a quick fit of a tall table."""

import math

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.design import Design
from bayesrank.families import Response

SAMPLED_ROWS = 6000
# Of a taller and narrow table, more are worth their cost.
MOST_ROWS, MOST_SHARE, MOST_CELLS = 40_000, 1 / 8, 1e6
FEWEST_ROWS, REMOTE_SHARE = 300, 12
STRETCHES = 40  # of consecutive rows, in a sample of a long series


def spread_rows(count: int, wanted: float) -> Array:
    """About so many, or all. Steps of an irrational size fall in with no period of the rows."""
    return np.flatnonzero(np.arange(count) * math.sqrt(2) % 1 < wanted / count)


def probabilities_for(sizes: Array, count: float) -> Array:
    """In proportion to `sizes` and at most one, with a sum of about `count`."""
    factor = count / sizes.sum()
    for _ in range(6):
        is_sure = factor * sizes >= 1
        factor = (count - is_sure.sum()) / max(sizes @ ~is_sure, 1e-300)
    return np.minimum(factor * sizes, 1)


def _spread_along_target(response: Response, count: int) -> tuple[Array, Array]:
    """Rows that an empty model fits badly say the most, such as those of a rare class."""
    n, family = len(response.y), response.family
    # Ties are shuffled, or the steps below would make neighbouring rows look related.
    shuffled = np.random.default_rng(0).permutation(n)
    order = shuffled[np.argsort(response.y[shuffled], kind="stable")]
    if family.has_classes or family.target == "times":
        scores = response.scores - response.scores.mean(axis=1, keepdims=True)
        sizes = np.sqrt((scores**2).sum(axis=0))
        probabilities = probabilities_for(sizes + sizes.mean() / 4 + 1e-300, count)
    else:  # the families of a number share their rows, on which they are compared
        probabilities = np.full(n, count / n)
        ends = count // 100 + 3
        probabilities[order[np.r_[:ends, -ends:0]]] = 1
    # Steps of an irrational size cannot fall in with any period of the rows.
    rows = np.sort(order[np.arange(n) * math.sqrt(2) % 1 < probabilities[order]])
    counts = 1 / probabilities[rows]
    is_sure = counts == 1
    counts[~is_sure] *= (n - is_sure.sum()) / counts[~is_sure].sum()
    return rows, response.weights[rows] * counts


def sample_of_rows(design: Design, response: Response) -> tuple[Array, Array]:
    """Some rows and their weights. All are needed if they come in clusters or strata."""
    n, study = design.n_rows, response.study
    affordable = min(MOST_SHARE * n, MOST_CELLS / design.n_columns / response.n_predictors)
    count = int(np.clip(affordable, SAMPLED_ROWS, MOST_ROWS))
    if response.family.is_gaussian:  # its fit reads the rows only once, so this would cost the most
        count = SAMPLED_ROWS
    if design.matrix.is_remote:  # little of it is to be fetched
        count = min(count, n // REMOTE_SHARE)
    is_plain = not study.random_effects
    is_plain &= study.strata is None or response.family.has_noise
    if not (is_plain and n > 1.5 * count > FEWEST_ROWS):
        return np.arange(n), response.weights
    if (covariance := study.covariance) is None:
        return _spread_along_target(response, count)
    if covariance.series is None or study.is_weighted:
        return np.arange(n), response.weights
    starts = np.linspace(0, n - count // STRETCHES, STRETCHES).astype(int)
    rows = covariance.series.timeline.order[starts[:, None] + np.arange(count // STRETCHES)]
    return np.sort(rows.ravel()), np.full(rows.size, n / rows.size)

"""Score every candidate with a few matrix products, so that only the best need a careful test."""

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.quickfit.score_test import ScoreTest
from bayesrank.terms.encoding import orthonormal

DEGREE, REACH = 4, 3.0  # of the polynomials in a column's ranks, and of a side, in deviations
GRID = np.linspace(0, 1, 17)


def approximate_minus_log_p(squares: Array, degrees: Array | int) -> Array:
    """Of χ² statistics, by the cube-root approximation of Wilson and Hilferty."""
    spread = np.float32(2 / 9) / degrees
    return np.maximum(np.cbrt(squares / degrees) - 1 + spread, 0) ** 2 / (2 * spread)


def standardised(terms: Array) -> Array:
    """Uncorrelated (column, row) with unit variance, from centred (row, term)."""
    basis = orthonormal(terms)[0]
    return (basis.T if basis.shape[1] else 0 * terms.T[:1]).astype(np.float32) * len(terms) ** 0.5


def polynomials(columns: Array) -> Array:
    """(column, 1 + DEGREE, row): each standardised column, then powers of its rough ranks."""
    some = np.sort(columns[:, :: columns.shape[1] // 20_000 + 1], axis=1)
    edges = some[:, (GRID * (some.shape[1] - 1)).astype(int)]
    terms = np.empty((len(columns), 1 + DEGREE, columns.shape[1]), np.float32)
    for own, values, points in zip(terms, columns, edges, strict=True):
        distinct = np.unique([values.min(), *points, values.max()])
        own[0], own[1] = values, np.interp(values, distinct, np.linspace(-1, 1, len(distinct)))
    for power in range(2, 1 + DEGREE):  # Chebyshev's, which are far from dependent
        before = terms[:, power - 2] if power > 2 else 1
        terms[:, power] = 2 * terms[:, 1] * terms[:, power - 1] - before
    return terms


def _free(test: ScoreTest) -> int:
    return test.model.response.n_free


def bend_scores(terms: Array, test: ScoreTest) -> Array:
    """The `approximate_minus_log_p` of each column's `polynomials`."""
    chi_squares = test.rough_chi_squares(terms)
    beyond_slope = np.maximum(chi_squares[:, -1] - chi_squares[:, 0], 0)
    return approximate_minus_log_p(beyond_slope, (DEGREE - 1) * _free(test))


def pair_scores(sides: list[Array], test: ScoreTest) -> Array:
    """The `approximate_minus_log_p` of the product of each two standardised (column, row)."""
    slopes, weights = test.slopes, test.curvatures.sum(axis=0)
    scale = np.sqrt(np.maximum((slopes**2 / test.copies).sum(axis=1, keepdims=True), 1e-150))
    # Each row of these has a sum of squares of one, or a sum of one.
    slopes = (slopes / scale).astype(np.float32)
    weights = (weights / weights.sum()).astype(np.float32)
    values, widths = np.clip(np.vstack(sides), -REACH, REACH), np.array(list(map(len, sides)))
    values -= (values @ weights)[:, None]
    rooted, squares = values * values * np.sqrt(weights), np.zeros((len(values),) * 2, np.float32)
    for each in slopes:
        squares += ((values * each) @ values.T) ** 2
    squares *= test.model.class_share / (rooted @ rooted.T + np.float32(1e-6))
    if len(values) > len(sides):
        for axis in (0, 1):
            squares = np.add.reduceat(squares, np.cumsum(widths) - widths, axis=axis)
    return approximate_minus_log_p(
        squares, np.outer(widths, widths).astype(np.float32) * _free(test)
    )


def missing_scores(is_missing: Array, test: ScoreTest) -> Array:
    """The `approximate_minus_log_p` of each (column, row) of indicators."""
    chi_squares = test.rough_chi_squares(is_missing[:, None].astype(np.float32))
    return approximate_minus_log_p(chi_squares[:, 0], _free(test))

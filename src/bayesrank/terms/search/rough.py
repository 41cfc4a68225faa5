"""Score every candidate with a few matrix products, so that only the best need a careful test."""

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.quickfit.residuals import Residuals
from bayesrank.terms.encoding import orthonormal

DEGREE, REACH = 4, 3.0  # of the polynomials in a column's ranks, and of a side, in deviations
GRID = np.linspace(0, 1, 17)


def surprise(squares: Array, degrees: Array | int) -> Array:
    """Roughly minus the log of the chance of so large a χ², by the cube-root approximation."""
    spread = np.float32(2 / 9) / degrees
    return np.maximum(np.cbrt(squares / degrees) - 1 + spread, 0) ** 2 / (2 * spread)


def standardised(terms: Array) -> Array:
    """Uncorrelated (column, row) with unit variance, from centred (row, term)."""
    basis = orthonormal(terms)[0]
    return (basis.T if basis.shape[1] else 0 * terms.T[:1]).astype(np.float32) * len(terms) ** 0.5


def polynomials(columns: Array) -> Array:
    """(column, 1 + DEGREE, row): each standardised column, then powers of its rough ranks."""
    some = np.sort(columns[:, :: columns.shape[1] // 2000 + 1], axis=1)
    edges = some[:, (GRID * (some.shape[1] - 1)).astype(int)]
    terms = np.empty((len(columns), 1 + DEGREE, columns.shape[1]), np.float32)
    for own, values, points in zip(terms, columns, edges, strict=True):
        distinct = np.unique([values.min(), *points, values.max()])
        own[0], own[1] = values, np.interp(values, distinct, np.linspace(-1, 1, len(distinct)))
    for power in range(2, 1 + DEGREE):  # Chebyshev's, which are far from dependent
        terms[:, power] = 2 * terms[:, 1] * terms[:, power - 1] - (
            terms[:, power - 2] if power > 2 else 1
        )
    return terms


def _free(residuals: Residuals) -> int:
    return max(len(residuals.errors) - 1, 1)


def bend_scores(terms: Array, residuals: Residuals) -> Array:
    """The `surprise` at each column's `polynomials`."""
    squares, shape = np.zeros(len(terms)), (len(terms), terms.shape[1], -1)
    for k, (basis, errors) in enumerate(zip(residuals.bases, residuals.errors, strict=True)):
        white = residuals.whitened(terms.reshape(-1, terms.shape[2]), k).astype(
            np.float32, copy=False
        )
        known = (white @ basis.T.astype(np.float32)).reshape(shape)
        scores, white = (white @ errors.astype(np.float32)).reshape(shape), white.reshape(shape)
        grams = white @ white.transpose(0, 2, 1)
        ridge = 1e-4 * grams * np.eye(terms.shape[1]) + 1e-20 * np.eye(terms.shape[1])
        grams = grams + ridge - known @ known.transpose(0, 2, 1)
        squares += (scores * np.linalg.solve(grams, scores)).sum(axis=(1, 2))
        squares -= scores[:, 0, 0] ** 2 / grams[:, 0, 0]  # the slope is no bend
    squares *= residuals.model.class_share / residuals.dispersion(residuals.errors, 0)
    return surprise(np.maximum(squares, 0), (DEGREE - 1) * _free(residuals))


def pair_scores(sides: list[Array], residuals: Residuals) -> Array:
    """The `surprise` at the product of every two standardised (column, row), as a square."""
    slopes, weights = residuals.slopes, residuals.curvatures.sum(axis=0)
    scale = np.sqrt(np.maximum((slopes**2 / residuals.copies).sum(axis=1, keepdims=True), 1e-150))
    # Each row of these has a sum of squares of one, or a sum of one.
    slopes, weights = (
        (slopes / scale).astype(np.float32),
        (weights / weights.sum()).astype(np.float32),
    )
    values, widths = np.clip(np.vstack(sides), -REACH, REACH), np.array(list(map(len, sides)))
    values -= (values @ weights)[:, None]
    rooted, squares = values * values * np.sqrt(weights), np.zeros((len(values),) * 2, np.float32)
    for each in slopes:
        squares += ((values * each) @ values.T) ** 2
    squares *= residuals.model.class_share / (rooted @ rooted.T + np.float32(1e-6))
    for axis in (0, 1) if len(values) > len(sides) else ():
        squares = np.add.reduceat(squares, np.cumsum(widths) - widths, axis=axis)
    return surprise(squares, np.outer(widths, widths).astype(np.float32) * _free(residuals))


def gap_scores(gaps: Array, residuals: Residuals) -> Array:
    """The `surprise` at each (column, row) of gaps."""
    curvatures = residuals.curvatures @ gaps.T
    variances = curvatures * (1 - curvatures / residuals.curvatures.sum(axis=1, keepdims=True))
    squares = ((residuals.slopes @ gaps.T) ** 2 / np.maximum(variances, 1e-300)).sum(axis=0)
    squares *= residuals.model.class_share / residuals.dispersion(residuals.errors, 0)
    return surprise(squares, _free(residuals))

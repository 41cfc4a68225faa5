"""Hall and Miller (2009): generalised correlation, ranked again on bootstrap resamples."""

import numpy as np
from scipy.stats import rankdata

from bayesrank.experiments._scores import Floats, Scores, unit_columns

RESAMPLES = 1000
_BLOCK = 128  # features at a time, to bound the memory of their Gram matrices


def hall_miller(X: Floats, y: Floats, rng: np.random.Generator, *, spline: bool) -> Scores:
    """Order the features by the upper end of the 95% percentile interval of their rank."""
    n, p = X.shape
    weights = rng.multinomial(n, np.full(n, 1 / n), size=RESAMPLES) / n
    X, y = unit_columns(X), unit_columns(y)
    explained = np.empty((RESAMPLES, p))
    for start in range(0, p, _BLOCK):
        block = X[:, start : start + _BLOCK]
        basis = spline_basis(block) if spline else block[:, :, None]
        explained[:, start : start + _BLOCK] = explained_variance(basis, y, weights)
    # Rounding keeps identical columns tied, wherever they sit in a matrix product.
    ranks = rankdata(-np.round(explained * n, 10), axis=1)
    low, high = np.quantile(ranks, [0.025, 0.975], axis=0, method="inverted_cdf")
    # Upper ends often tie. The mean rank settles that, scaled so that it does nothing else.
    score = -(high + ranks.mean(axis=0) / (2 * p + 1))
    return Scores(score, np.floor(low).astype(np.int64), np.ceil(high).astype(np.int64))


def spline_basis(X: Floats) -> Floats:
    """Natural cubic splines with three inner knots, as orthonormal (row, feature, term) columns."""
    # Quartiles of the distinct values keep the knots apart when a feature has few values.
    knots = np.array([np.quantile(np.unique(x), np.linspace(0, 1, 5)) for x in X.T])
    cubes = np.maximum(X[:, :, None] - knots[:, :-1], 0) ** 3
    spans = knots[:, -1:] - knots[:, :-1]
    cubes /= np.where(spans > 0, spans, 1.0)
    terms = np.concatenate([X[:, :, None], cubes[:, :, :-1] - cubes[:, :, -1:]], axis=2)
    terms -= terms.mean(axis=0)
    directions, sizes, _ = np.linalg.svd(terms.transpose(1, 0, 2), full_matrices=False)
    independent = sizes > 1e-9 * sizes[:, :1]
    return (directions * independent[:, None, :]).transpose(1, 0, 2)


def explained_variance(basis: Floats, y: Floats, weights: Floats) -> Floats:
    """The variance of y that each feature's basis explains, as (resample, feature).

    Within one resample this orders the features as their best correlation with y does.
    A resample is a row of weights that sum to 1, so every moment is one matrix product.
    """
    n = len(y)

    def mean(values: Floats) -> Floats:
        return (weights @ values.reshape(n, -1)).reshape(-1, *values.shape[1:])

    terms = [basis[:, :, k] for k in range(basis.shape[2])] + [y[:, None]]
    centres = [mean(term) for term in terms]
    last = len(terms) - 1
    covariance = {
        (i, j): mean(terms[i] * terms[j]) - centres[i] * centres[j]
        for i in range(last)
        for j in range(i, last + 1)
    }
    # Gaussian elimination on all resamples and features at once, passing over any term that a
    # resample leaves redundant.
    explained = np.zeros((len(weights), basis.shape[1]))
    for k in range(last):
        pivot = np.where(covariance[k, k] > 1e-12 / n, covariance[k, k], np.inf)
        explained += covariance[k, last] ** 2 / pivot
        for i in range(k + 1, last):
            factor = covariance[k, i] / pivot
            for j in range(i, last + 1):
                covariance[i, j] -= factor * covariance[k, j]
    return explained

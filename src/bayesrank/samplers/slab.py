"""The step in each feature for which the slab caps the effect."""

import numpy as np
from scipy.special import ndtri

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers, spans
from bayesrank.design import Design

HEAVY_TAILED = 6.0  # a kurtosis
BULK = 5.0  # typical steps from the median
LEVEL = 0.01  # the probability that the slab is widened for any feature without an effect
NORMAL_MAD = 0.6745
CHUNK_CELLS = 1 << 20


def _bulk(values: Array, scores: Array) -> tuple[Array, Array]:
    """For each (column, row), the typical step from its median, and the z² of the rows nearby."""
    n_rows = values.shape[1]
    values = values - np.partition(values, n_rows // 2, axis=1)[:, [n_rows // 2]]
    distances = np.sort(np.abs(values), axis=1)
    middles = (n_rows + (distances == 0).sum(axis=1, keepdims=True) - 1) // 2  # ties aside
    steps = np.take_along_axis(distances, middles, axis=1) / NORMAL_MAD
    near = (np.abs(values) <= BULK * steps).astype(float)
    counts = near.sum(axis=1, keepdims=True)
    values = near * (values - (near * values).sum(axis=1, keepdims=True) / counts)
    means = near @ scores.T / counts
    squares = values**2
    variances = squares @ scores.T**2 - 2 * means * (squares @ scores.T)
    variances += means**2 * squares.sum(axis=1, keepdims=True)
    return steps[:, 0], ((values @ scores.T) ** 2 / np.maximum(variances, 1e-300)).max(axis=1)


def squared_steps(
    design: Design, scores: Array, workers: Workers, are_indicators: Array | bool = False
) -> Array:
    """In each feature's variances. `scores` are the family's, as (predictor, row).

    A rare variant's standard deviation is far less than its step of one copy. Capped for that,
    three carriers with one outcome would have the largest effect in the data. So the step grows
    with the kurtosis.

    A skewed exposure has a high kurtosis too, but most of its rows differ by far less than its
    standard deviation. If those rows show an effect by themselves, the step is theirs. Not so for
    added indicators, whose other rows differ only through being made orthogonal to a line.
    """
    kurtosis = design.kurtosis(workers)
    squares = np.maximum(kurtosis / 3, 1)
    heavy = np.flatnonzero((kurtosis > HEAVY_TAILED) & np.logical_not(are_indicators))
    n_observed = design.weighted(np.ones(design.n_rows)).sum()
    least = ndtri(LEVEL / 2 / design.n_features / len(scores)) ** 2
    for span in spans(len(heavy), max(CHUNK_CELLS // design.n_rows, 1)):
        features = heavy[span]
        values = design.read(design.starts[features])
        steps, evidence = _bulk(values, scores)
        for at in np.flatnonzero(evidence > least):
            f, width = features[at], design.widths[features[at]]
            if width == 1 or len(np.unique(values[at].round(12))) > 2 * (width + 1):  # no factor
                squares[f] = min(squares[f], steps[at] ** 2 * n_observed * width)
    return squares

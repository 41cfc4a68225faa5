"""Keep a few rows whose class is beyond doubt from deciding the order.

Where a part of the fit separates some rows, only the prior bounds their log odds. So no row counts
for more than `LOG_ODDS`, or than `TIMES` what most rows stay within. Nor does one class in a row,
or a rare one would lead through the rows that are nowhere near it.
"""

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.design import Design
from bayesrank.families import Response

LOG_ODDS, TIMES, MOST_ROWS = 3.0, 2.0, 0.9
SEARCHED_DRAWS, SAMPLED_ROWS = 50, 100
NEGLIGIBLE = 0.01  # of the largest part's importance


def _excess(design: Design, coefs: Array, limits: Array) -> Array | float:
    """For the design of one part, and its (draw, contrast, column).

    `limits` are the shares of the cap that each contrast may take.
    """
    some = coefs[:: len(coefs) // SEARCHED_DRAWS + 1].reshape(-1, design.n_columns)
    moments = some.T @ some * (coefs.shape[1] / len(some))
    typical, weights = design.forms(moments), design.weighted(np.ones(design.n_rows))
    if typical.max() < LOG_ODDS**2 * limits.min() / 4:
        return 0.0
    most = np.quantile(typical, MOST_ROWS, weights=weights, method="inverted_cdf")
    cap = max(LOG_ODDS**2, TIMES**2 * most)
    rows = np.flatnonzero(typical > cap * limits.min() / 4)
    if not len(rows):
        return 0.0
    rows, counts = rows[np.argsort(typical[rows])], weights
    if len(rows) > SAMPLED_ROWS:  # in proportion to what they hold
        ends = np.cumsum(typical[rows] * weights[rows])
        rows = rows[
            np.searchsorted(ends, (np.arange(SAMPLED_ROWS) + 0.5) / SAMPLED_ROWS * ends[-1])
        ]
        counts = ends[-1] / SAMPLED_ROWS / np.maximum(typical, 1e-300)
    values = design.on_rows(rows).read(np.arange(design.n_columns)).astype(np.float32)
    total, capped = np.zeros((2, len(coefs), len(rows)), np.float32)
    for contrast, limit in zip(coefs.astype(np.float32).swapaxes(0, 1), limits, strict=True):
        squares = np.square(np.dot(contrast, values))
        total += squares
        capped += np.minimum(squares, np.float32(cap * limit))
    return (total - np.minimum(capped, np.float32(cap))) @ counts[rows]


def separated(designs: list[Design], coefs: Array, importances: Array, response: Response) -> Array:
    """What the cap takes from each importance. The first arguments are those of `cancelled`."""
    excess, means = np.zeros(importances.shape), importances.mean(axis=(0, 1))
    limits = np.minimum(response.contrast_weights, 1)
    for part in np.flatnonzero(means > NEGLIGIBLE * means.max(initial=0)):
        columns = designs[0].columns_of(np.array([part]))
        for m, design in enumerate(designs):
            own = design.of_features(np.array([part]))
            excess[m, :, part] = _excess(own, coefs[m][..., columns], limits)
    return np.minimum(excess, 0.99 * importances)

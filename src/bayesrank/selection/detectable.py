"""The size of effect that these data would probably have found.

It is the effect that would put a feature on the shortlist with probability `POWER`, on average over
the features that are not on it. Such a feature must stand out from the noise, given the leaders,
and also fit better than its closest neighbour, or the crowd of all others, would.
"""

import numpy as np
from scipy.special import ndtr

from bayesrank._support.arrays import Array
from bayesrank._support.defaults import FDR
from bayesrank._support.workers import Workers
from bayesrank.design import Design
from bayesrank.quickfit.model import QuickModel
from bayesrank.quickfit.ridge import RidgePath, principal_components
from bayesrank.quickfit.whitened import PenalisedFit
from bayesrank.selection.answer import Answer
from bayesrank.selection.marks import LEAST_LISTED
from bayesrank.study import Whitening

POWER, MOST_FEATURES = 0.8, 24
SIZES = np.geomspace(1, 1000, 400)  # in standard errors
BASE = 4.2  # the squared z-score that is needed before any price for the number of features
CROWD = 150  # columns
AHEAD = 1.0  # of the neighbour, in standard errors of their difference


def _needed(probabilities: Array) -> float:
    """The z-score that brings a feature onto the list, which is higher if few others matter."""
    count = float((probabilities > 0.5).sum())
    least = max(1 - FDR * (count + 1), LEAST_LISTED)  # sure features leave room under the rate
    return float(
        np.sqrt(BASE + 2 * np.log((1 + len(probabilities) / (count + 1)) * least / (1 - least)))
    )


def _beyond_the_crowd(design: Design, values: Array, columns: Array, squares: Array) -> Array:
    """The deviance that effects gain, less what many small ones on other columns would gain.

    `squares` are their (size, feature) squared z-scores. Features that share a few large patterns,
    as genes do, are easily mimicked.
    """
    n = design.n_rows
    gains = n * np.log1p(squares / n)
    if design.n_columns < CROWD or design.matrix.is_remote:
        return gains
    others = design.read(
        np.setdiff1d(np.linspace(0, design.n_columns - 1, CROWD * 2).astype(int), columns)
    )
    sizes, axes = principal_components(others, 1e-6)
    along = (values @ others.T @ axes) ** 2 / sizes / (values**2).sum(axis=1, keepdims=True)
    path = RidgePath(n * sizes / sizes.sum(), np.geomspace(0.01, 10, 10))
    squares = squares[..., None]
    fitted = (path.fitted.sum(axis=1) + squares * (along @ path.fitted.T)) / (n + squares)
    deviances = path.deviances(np.maximum(1 - fitted, 1e-9), n)
    return np.maximum(gains + np.minimum(deviances.min(axis=-1), 0), 0)


def detectable(design: Design, model: QuickModel, answer: Answer, workers: Workers) -> float | None:
    """On the scale of the draws. `model` has the leaders. None if no feature is one column."""
    probabilities, standing = answer.prob_matters, answer.standing
    lone = np.flatnonzero(design.widths[: len(probabilities)] == 1)
    lone = lone[probabilities[lone] < 0.9] if (probabilities[lone] < 0.9).any() else lone
    if not len(lone):
        return None
    lone = lone[np.unique(np.linspace(0, len(lone) - 1, MOST_FEATURES).astype(int))]
    design = design if len(model.rows) == design.n_rows else design.on_rows(model.rows)
    values = design.read(design.starts[lone])
    whitening, precisions = Whitening(model.weights), standing.noise * model.precisions + 1e-9
    fit = PenalisedFit.at_mode(whitening, model.columns, np.zeros(design.n_rows), precisions)
    whitened = whitening(values)
    left = (whitened * fit.projected_out(whitened)).sum(axis=1)
    for at, own in zip(*np.nonzero(design.starts[lone, None] == model.origins), strict=True):
        # It does not compete with itself.
        left[at] += (whitened[at] @ fit.sensitivities[own]) ** 2 / fit.covariance[own, own]
    closest = np.zeros(len(lone))
    if not design.matrix.is_remote and len(model.rows) == len(model.response.y):
        shared = design.overlaps(lone, workers)
        shared[np.arange(len(lone)), lone] = 0
        closest = shared.max(axis=1)
    z = SIZES[:, None] / np.sqrt(standing.inflation[lone])
    gains = _beyond_the_crowd(design, values, design.starts[lone], z**2 * np.maximum(left, 0))
    clear = np.sqrt(gains) - _needed(probabilities)
    apart = z * np.sqrt(np.maximum(1 - closest, 0))
    power = np.minimum(ndtr(clear), ndtr(apart - 2 * AHEAD)).mean(axis=1)
    if not power[-1] >= POWER:
        return None
    return float(SIZES[np.argmax(power >= POWER)] * standing.noise**0.5)

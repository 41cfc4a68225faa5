"""The size of effect that these data would probably have found.

It is the effect that would put a feature on the shortlist with a chance of `POWER`, on average over
the features that are not on it. Such a feature must stand out from the noise, given the leaders,
and also fit better than its closest neighbour would.
"""

import numpy as np
from scipy.special import ndtr

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.design import Design
from bayesrank.quickfit.model import QuickModel
from bayesrank.ranking.answer import Answer

POWER, MOST_FEATURES = 0.8, 24
SIZES = np.geomspace(1, 1000, 400)  # in standard errors
AHEAD = 1.0  # of the neighbour, in standard errors of their difference


def _needed(chances: Array) -> float:
    """The z-score that brings a feature onto the list, which is higher if few others matter."""
    count = float((chances > 0.5).sum())
    return float(np.sqrt(BASE + 2 * np.log1p(len(chances) / (count + 1))))


BASE = 5.5


def detectable(design: Design, model: QuickModel, answer: Answer, workers: Workers) -> float | None:
    """On the scale of the draws. `model` has the leaders. None if no feature is one column."""
    chances, standing = answer.prob_matters, answer.standing
    lone = np.flatnonzero(design.widths[: len(chances)] == 1)
    lone = lone[chances[lone] < 0.9] if (chances[lone] < 0.9).any() else lone
    if not len(lone):
        return None
    lone = lone[np.unique(np.linspace(0, len(lone) - 1, MOST_FEATURES).astype(int))]
    design = design if len(model.rows) == design.n_rows else design.on_rows(model.rows)
    values = design.read(design.starts[lone])
    overlaps = values * model.weights @ model.columns.T
    gram = model.columns * model.weights @ model.columns.T
    inverse = np.linalg.inv(gram + np.diag(standing.noise * model.precisions + 1e-9))
    weights = overlaps @ inverse
    left = values**2 @ model.weights - (weights * overlaps).sum(axis=1)
    for at, own in zip(*np.nonzero(design.starts[lone, None] == model.origins), strict=True):
        left[at] += weights[at, own] ** 2 / inverse[own, own]  # it does not compete with itself
    closest = np.zeros(len(lone))
    if not design.matrix.is_remote and len(model.rows) == len(model.family.y):
        shared = design.overlaps(lone, workers)
        shared[np.arange(len(lone)), lone] = 0
        closest = shared.max(axis=1)
    z = SIZES[:, None] / np.sqrt(standing.inflation[lone])
    clear = z * np.sqrt(np.maximum(left, 0)) - _needed(chances)
    apart = z * np.sqrt(np.maximum(1 - closest, 0))
    power = np.minimum(ndtr(clear), ndtr(apart - 2 * AHEAD)).mean(axis=1)
    return (
        float(SIZES[np.argmax(power >= POWER)] * standing.noise**0.5)
        if power[-1] >= POWER
        else None
    )

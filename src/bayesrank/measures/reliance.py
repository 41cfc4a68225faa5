"""Importance as the rise in a model's loss, on rows it has not seen, when a feature is shuffled.

It is a share of the loss of a constant prediction, so for a number it is the fall in R².
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_ndtr

from bayesrank._support.arrays import Array
from bayesrank.measures.base import Measure, Measured
from bayesrank.study.resampling import Resampling

DRAWS, MOST_BUNDLES = 4000, 1000
FIT_ERROR = 2.5  # times the variance, as a model fitted to other rows would differ
REAL_EFFECT = 16.0  # the prior variance of a real importance, in squared standard errors


@dataclass
class Shuffled:
    """The rows of one fold. In each shuffle, a row takes a feature's values from its donor."""

    rows: Array
    donors: Array  # (shuffle, row), as places in `rows`
    rises: Array  # (feature, shuffle, row), in the loss


def measure_reliance(
    folds: list[Shuffled],
    constant_losses: Array,
    weights: Array,
    units: Array | None,
    is_refitted: bool,
    rng: np.random.Generator,
) -> Measured:
    """A row moves the mean rise both when it takes values and when it gives them."""
    totals, pairs = np.zeros((len(folds[0].rises), len(weights))), np.zeros(len(weights))
    for fold in folds:
        own = weights[fold.rows]
        for donors, rises in zip(fold.donors, fold.rises.swapaxes(0, 1), strict=True):
            for rows in (fold.rows, fold.rows[donors]):
                totals[:, rows] += rises * own * own[donors]
                pairs[rows] += own * own[donors]
    scale = np.average(constant_losses, weights=weights)
    rises = totals.sum(axis=1, keepdims=True) / pairs.sum()
    influences = 2 * (totals - rises * pairs) / pairs.sum() / scale
    influences -= rises / scale * weights * (constant_losses / scale - 1) / weights.sum()
    resampling = Resampling(units, np.ones(len(weights)), MOST_BUNDLES, rng)
    influences = np.array([np.bincount(resampling.bundles, each) for each in influences])
    degrees = resampling.count - 1
    spreads = (FIT_ERROR if is_refitted else 1) * resampling.count / rng.chisquare(degrees, DRAWS)
    draws = rises.T / scale + np.sqrt(spreads)[:, None] * (resampling.weights(DRAWS) @ influences.T)
    return Measured(np.arange(len(rises)), draws[None], rises.T / scale)


def prob_relied_on(measured: Measured) -> Array:
    """That each importance is not zero, with the share of such features learned from them all."""
    z = measured.means[0] / np.maximum(measured.importances[0].std(axis=0), 1e-300)
    kept = REAL_EFFECT / (1 + REAL_EFFECT)
    evidence = np.log(2 * (1 - kept) ** 0.5) + kept * z**2 / 2 + log_ndtr(kept**0.5 * z)
    probabilities = expit(evidence)
    for _ in range(50):
        others = probabilities.sum() - probabilities
        probabilities = expit(evidence + np.log((others + 0.5) / (len(z) - others + 0.5)))
    return np.asarray(probabilities)


RELIANCE = Measure(
    "reliance",
    title="Fall in R²",
    heading="fall in R2",
    suffix="of the outcome's variation at stake",
    meaning="How much less of the outcome's variation the model explains in new rows, when the "
    "feature is shuffled. Features that act together each count that part.",
    definition="that rise",
    is_fraction=True,
)

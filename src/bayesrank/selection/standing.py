"""Which features stand out from the noise, and which of those are interchangeable."""

from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from bayesrank._support.arrays import Array
from bayesrank._support.thresholds import FALSE_ALARM, NEAR_COPY
from bayesrank._support.workers import Workers
from bayesrank.design import Design
from bayesrank.posterior.posterior import Posterior
from bayesrank.selection.views import View

CELLS_JUDGED = 1 << 21
LEADERS = 20
MOST_COPIES = 200
# Using one copy for all may cost this much deviance, and the data still cannot say.
INDISTINGUISHABLE = 6.0
# The size of the copies' joint effect, over the sum of their sizes. Below this they cancel.
LEAST_AGREEMENT = 2 / 3


class Standing(NamedTuple):
    view: View
    passed: Array  # (some draws, tracked feature): whether it stands out
    noise: float  # the sampling variance of a lone coefficient, counting small features as noise
    thresholds: Array  # for each feature, on importance / noise
    inflation: Array  # of each feature's noise by clusters. The thresholds include it


def stand_out(posterior: Posterior, view: View, by_design: Array) -> Standing:
    """In a draw, a feature stands out if its importance would pass a Bonferroni test."""
    draws, n_rows = posterior.draws, posterior.models[0].n_rows
    inflation = by_design * view.widening
    distinct, inverse = np.unique(posterior.degrees, return_inverse=True)
    thresholds = chdtri(distinct, FALSE_ALARM / len(inverse))[inverse] * inflation * view.relief
    step = max(1, min(draws.count * len(draws.tracked) // CELLS_JUDGED, draws.count // 200))
    squares = view.effects[::step].astype(float) ** 2
    # What the study's design leaves in doubt is no noise to the other features.
    as_noise, importance = squares / inflation[draws.tracked], view.importance / inflation
    untracked = max(importance.sum() - importance[draws.tracked].sum(), 0)
    noise = floor = view.noise[::step, None] + untracked / n_rows
    for _ in range(30):  # what does not stand out is noise too, which raises the threshold
        passed = squares > noise * thresholds[draws.tracked]
        previous, noise = noise, floor + as_noise.sum(1, where=~passed, keepdims=True) / n_rows
        if np.allclose(previous, noise, rtol=0.01, atol=0):
            break
    return Standing(view, passed, float(np.median(noise)), thresholds, inflation)


def count_standing(standings: list[Standing]) -> int:
    """The posterior median number of features that stand out in any view."""
    passed = np.any([each.passed for each in standings], axis=0)
    return int(np.quantile(passed.sum(axis=1), 0.5, method="inverted_cdf"))


def _interchangeable(
    design: Design, means: Array, members: Array, noise: float
) -> tuple[Array, float]:
    """Which members would fit as well alone as all do together, and that fit's squared length."""
    columns, widths = design.columns_of(members), design.widths[members]
    values, firsts = design.read(columns), np.cumsum(widths) - widths
    fit = means[:, columns] @ values
    total = float(design.weighted(fit**2).sum())
    sizes = np.sqrt(np.add.reduceat((means[:, columns] ** 2).sum(axis=0), firsts) / widths)
    # Opposed effects mean that their difference matters. Shrinkage hides that from the deviance.
    if total < (LEAST_AGREEMENT * sizes.sum()) ** 2:
        return np.zeros(len(members), bool), total
    shares = ((design.weighted(fit) @ values.T) ** 2).sum(axis=0) * design.column_widths[columns]
    return total - np.add.reduceat(shares, firsts) < INDISTINGUISHABLE * noise, total


def near_copies(
    designs: list[Design], means: list[Array], order: Array, standing: Standing, workers: Workers
) -> list[Array]:
    """Sets of features with a joint effect, where any one of them would fit as well.

    The lists have an entry for each imputation, and a set must hold in all of them. `means` are
    the posterior mean coefficients, as (predictor, column).
    """
    leaders = order[:LEADERS]
    overlaps = reduce(np.minimum, (design.overlaps(leaders, workers) for design in designs))
    position = np.argsort(order)
    taken, found = np.zeros(len(order), bool), []
    for leader, overlap in zip(leaders, overlaps, strict=True):
        members = np.flatnonzero((overlap >= NEAR_COPY**2) & ~taken)
        if taken[leader] or len(members) < 2:
            continue
        members = members[np.argsort(position[members])][:MOST_COPIES]
        pairs = zip(designs, means, strict=True)
        each = [_interchangeable(*pair, members, standing.noise) for pair in pairs]
        members = members[np.all([alike for alike, _ in each], axis=0)]
        # A posterior mean is shrunk, so half of the threshold for a single draw is enough.
        threshold = standing.thresholds[leader] * standing.noise / 2
        if len(members) > 1 and min(total for _, total in each) > threshold:
            taken[members] = True
            found.append(members)
    return found

"""Find how far z-scores and correlations disagree, and which variants disagree most.

The scores have the mean R λ for a few real effects λ, and the covariance φ (C + s I). C is R, but
for differing numbers of rows. With the study's own R, φ is 1 and s is 0. A panel's error raises φ
by about Σz² over the panel's size, and s allows for directions in which the panel does not vary.
"""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.quickfit.forward import ForwardSelection

ZERO = 1e-11  # an eigenvalue
INFLATIONS = np.geomspace(1, 3000, 60)
FLOORS = np.append(0, np.geomspace(1e-8, 0.3, 24))
BACKGROUNDS = np.append(0, np.geomspace(0.01, 1e4, 7))  # for many effects that are too small to see
LEAST_GAIN = 3.0  # in log likelihood, for any disagreement to be believed
LEAST_FLOOR = 1e-4  # in the search, as rounding would otherwise make strays
USUAL_PANEL, USUAL_FLOOR, ROUNDS = 500, 0.01, 3
FALSE_ALARM, STRAY_PENALTY = 0.01, 16.0  # a stray costs this much deviance more than an effect
MOST_PICKS, LOOK_AHEAD = 120, 4


@dataclass(frozen=True)
class Mismatch:
    inflation: float = 1.0  # φ
    floor: float = 0.0  # s
    #: By variant, the part of its score that neither its neighbours nor any effect explains.
    strays: dict[int, float] = field(default_factory=dict)


class Rotated(NamedTuple):
    """In the directions in which the scores' errors are independent."""

    sizes: Array  # the eigenvalues of C
    axes: Array  # (direction, variant)
    effects: Array  # (direction, variant): what an effect adds to the scores


def rotate(ld: Array, counts: Array) -> Rotated:
    """It is not known whether variants lack the same people, so the errors allow for both ways."""
    lack = counts.max() / counts
    sizes, axes = np.linalg.eigh(ld * np.minimum.outer(lack, lack) + np.diag(lack - 1))
    return Rotated(np.where(sizes > ZERO, sizes, 0), axes.T, axes.T @ ld)


def scores_of(z: Array, counts: Array) -> Array:
    """Each variant's correlation with the trait, times the root of the largest count."""
    return z / np.hypot(z, np.sqrt(counts - 2)) * math.sqrt(counts.max())


def _picks(columns: Array, target: Array, penalties: Array) -> tuple[list[int], float]:
    """Forward selection, with its penalised deviance. Opposed effects may pay off only together."""
    selection, costs = ForwardSelection(columns.T, target), [float(target @ target)]
    most = min(MOST_PICKS, len(target) // 2)
    while len(selection.chosen) < min(int(np.argmin(costs)) + LOOK_AHEAD, most):
        if not selection.is_available.any():
            break
        gains = np.where(selection.is_available, selection.gains(), -np.inf) - penalties
        selection.add(int(gains.argmax()))
        costs.append(costs[-1] - gains.max())
    return selection.chosen[: np.argmin(costs)], min(costs)


def _effect_penalty(count: int) -> float:
    return 2 * math.log(count / FALSE_ALARM) - 4


def _usual_panel(scores: Array) -> Mismatch:
    return Mismatch(1 + float((scores**2).max()) / USUAL_PANEL, USUAL_FLOOR)


def deviance(rotated: Rotated, scores: Array, floor: float = USUAL_FLOOR) -> float:
    """Of the best few effects, with their penalty, if the correlations are from a usual panel."""
    roots = np.sqrt(_usual_panel(scores).inflation * (rotated.sizes + floor))
    penalties = np.full(len(scores), _effect_penalty(len(scores)))
    return _picks(rotated.effects / roots[:, None], rotated.axes @ scores / roots, penalties)[1]


def advantage(better: float, worse: float, count: int) -> float:
    """Of one deviance over another. Where even the better fits poorly, it counts for less."""
    return (worse - better) / max(better / count, 1)


def _fitted(rotated: Rotated, scores: Array, guess: Mismatch) -> tuple[Array, dict[int, float]]:
    """The residuals of the best few effects and strays, and those strays."""
    count, both = len(scores), np.hstack([rotated.effects, rotated.axes])
    roots = np.sqrt(guess.inflation * (rotated.sizes + max(guess.floor, LEAST_FLOOR)))
    columns, target = both / roots[:, None], rotated.axes @ scores / roots
    penalties = _effect_penalty(count) + np.repeat([0, STRAY_PENALTY], count)
    tries = (_picks(columns[:, :end], target, penalties[:end]) for end in (count, 2 * count))
    picks = min(tries, key=lambda each: each[1])[0]
    sizes = np.linalg.lstsq(columns[:, picks], target, rcond=None)[0]
    strays = {j - count: size for j, size in zip(picks, sizes.tolist(), strict=True) if j >= count}
    return (target - columns[:, picks] @ sizes) * roots, strays


def _likeliest(rotated: Rotated, residuals: Array) -> Mismatch:
    reach, best = (rotated.effects**2).sum(axis=1), {}
    for floor in FLOORS:
        variances = rotated.sizes + floor + BACKGROUNDS[:, None] * reach + ZERO
        deviances = np.log(variances).sum(axis=1)[:, None] + len(residuals) * np.log(INFLATIONS)
        deviances += (residuals**2 / variances).sum(axis=1)[:, None] / INFLATIONS
        best[floor] = deviances.min(axis=0)
    floor = min(best, key=lambda each: best[each].min())
    exact = min(best, key=lambda each: best[each][0])
    if best[exact][0] - best[floor].min() < 2 * LEAST_GAIN:
        needs_floor = best[0][0] - best[exact][0] > 2 * LEAST_GAIN
        return Mismatch(1.0, exact if needs_floor else 0.0)
    # Too little allowance makes false signals, so take the most that the data bear.
    likely = np.flatnonzero(best[floor] <= best[floor].min() + 2)
    return Mismatch(float(INFLATIONS[likely[-1]]), floor)


def find_mismatch(rotated: Rotated, scores: Array) -> Mismatch:
    found = _usual_panel(scores)
    for _ in range(ROUNDS):
        residuals, strays = _fitted(rotated, scores, found)
        found = _likeliest(rotated, residuals)
    return replace(found, strays=strays)

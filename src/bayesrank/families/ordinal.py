"""Proportional odds: P(y ≤ k) = expit(cut k − η).

A row's probability is expit(upper − η) expit(η − lower) (1 − exp(lower − upper)), for the cut
points on either side of its level. A weighted mean of the cut points stays at 0, since the
intercept does its work. Its weights make the intercept nearly independent of their spacing.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from bayesrank._native.kernel import kernel
from bayesrank._native.memory import cells_at, clear, copy
from bayesrank._native.random import Random, accepts, normal, uniform
from bayesrank._native.structs import Floats, padded
from bayesrank._native.vector_math import exp, single_exp, single_softplus, softplus
from bayesrank._support.arrays import Array
from bayesrank.families.base import Family, Likelihood, Target, log_likelihood
from bayesrank.families.concordance import concordance_of_levels
from bayesrank.families.links import CumulativeLogit
from bayesrank.study import Study

# Rows of `numbers`. Level k lies between EDGES k and k + 1, and its gap is their distance.
LOWER, UPPER, ABOVE, BELOW, EDGES, POWERS, LOG_GAPS, SAVED, MOMENTA, SLOPES, SHARES, RATE = range(
    12
)
LEVELS, SIZES = range(2)  # rows of `indices`; the second has the count of levels
FAR = 1e6  # the outer edges
LEAPS = 2


@kernel
def _log_likelihood(rows: Likelihood, eta: Floats) -> float:
    offset, weights, total = rows.offset, rows.weights, 0.0
    tails = cells_at(rows.singles, np.float32)
    for side in range(LOWER, UPPER + 1):
        bounds, sign = rows.numbers[side], 1.0 if side == UPPER else -1.0
        for i in range(rows.size):
            beyond = sign * (eta[i] + offset[i] - bounds[i])
            total, tails[i] = total - weights[i] * (beyond if beyond > 0 else 0.0), -abs(beyond)
        single_softplus(rows.singles, rows.size)
        for i in range(rows.size):
            total -= weights[i] * tails[i]
    return total


@kernel
def _precise_log_likelihood(rows: Likelihood, eta: Floats) -> float:
    offset = rows.offset
    lower, upper, weights, total = rows.numbers[LOWER], rows.numbers[UPPER], rows.weights, 0.0
    for i in range(rows.size):
        place = eta[i] + offset[i]
        total -= weights[i] * (softplus(place - upper[i]) + softplus(lower[i] - place))
    return total


@kernel
def _fill_tails(rows: Likelihood, eta: Floats, bounds: Floats, sign: float, out: Floats) -> None:
    """Each row's probability of a level above its own, or with a negative sign below it."""
    offset, odds = rows.offset, cells_at(rows.singles, np.float32)
    for i in range(rows.size):
        out[i] = log_odds = sign * (eta[i] + offset[i] - bounds[i])
        odds[i] = -abs(log_odds)
    single_exp(rows.singles, rows.size)
    for i in range(rows.size):
        out[i] = (np.float32(1) if out[i] > 0 else odds[i]) / (np.float32(1) + odds[i])


@kernel
def _derivatives(rows: Likelihood, eta: Floats, slopes: Floats, curvatures: Floats) -> None:
    _fill_tails(rows, eta, rows.numbers[UPPER], 1.0, slopes)
    _fill_tails(rows, eta, rows.numbers[LOWER], -1.0, curvatures)
    weights = rows.weights
    for i in range(rows.size):
        above, below = slopes[i], curvatures[i]
        slopes[i] = weights[i] * (below - above)
        curvatures[i] = weights[i] * (above * (1 - above) + below * (1 - below))


@kernel
def _place_edges(rows: Likelihood) -> float:
    """From LOG_GAPS. Gives the terms of their log posterior that are free of η."""
    numbers, levels, total = rows.numbers, rows.indices[LEVELS], 0.0
    edges, count, shift = numbers[EDGES], rows.indices[SIZES][0], 0.0
    edges[1] = 0.0
    for k in range(1, count - 1):
        log_gap = numbers[LOG_GAPS][k]
        gap = exp(log_gap)
        edges[k + 1] = edges[k] + gap
        shift += numbers[SHARES][k + 1] * edges[k + 1]
        total += numbers[POWERS][k] * math.log(-math.expm1(-gap))
        total += numbers[RATE][1] * log_gap - numbers[RATE][0] * gap
    for k in range(1, count):
        edges[k] -= shift
    lower, upper = numbers[LOWER], numbers[UPPER]
    for i in range(rows.size):
        lower[i], upper[i] = edges[levels[i]], edges[levels[i] + 1]
    return total


@kernel
def _push(rows: Likelihood, eta: Floats, step: float) -> None:
    """Add the log posterior's slope in each log gap, over the root of its mass, to the momenta."""
    numbers, levels, weights = rows.numbers, rows.indices[LEVELS], rows.weights
    slopes, count, total, outward = numbers[SLOPES], rows.indices[SIZES][0], 0.0, 0.0
    above, below = numbers[ABOVE], numbers[BELOW]
    _fill_tails(rows, eta, numbers[UPPER], 1.0, above)
    _fill_tails(rows, eta, numbers[LOWER], -1.0, below)
    clear(slopes, count + 1)
    for i in range(rows.size):
        slopes[levels[i] + 1] += weights[i] * above[i]
        slopes[levels[i]] -= weights[i] * below[i]
    for k in range(1, count):
        total += slopes[k]
    for k in range(count - 2, 0, -1):  # a gap raises the edges above it, and their mean is undone
        outward += slopes[k + 1] - numbers[SHARES][k + 1] * total
        gap = exp(numbers[LOG_GAPS][k])
        slope = gap * (outward + numbers[POWERS][k] / math.expm1(gap) - numbers[RATE][0])
        numbers[MOMENTA][k] += step * (slope + numbers[RATE][1]) / math.sqrt(numbers[POWERS][k] + 1)


@kernel
def _update(rows: Likelihood, random: Random, eta: Floats) -> None:
    """A Hamiltonian path in the log gaps, which are nearly independent however many they are."""
    numbers, count = rows.numbers, rows.indices[SIZES][0]
    if count < 3:
        return
    log_gaps, momenta = numbers[LOG_GAPS], numbers[MOMENTA]
    copy(numbers[SAVED], log_gaps, count)
    gain = -_place_edges(rows) - log_likelihood(rows.log_likelihood, rows, eta)
    for k in range(1, count - 1):
        momenta[k] = normal(random)
        gain += momenta[k] * momenta[k] / 2
    step, own = 0.9 * math.exp(-3 * uniform(random) ** 3), 0.0
    _push(rows, eta, step / 2)
    for leap in range(LEAPS):
        for k in range(1, count - 1):
            log_gaps[k] += step * momenta[k] / math.sqrt(numbers[POWERS][k] + 1)
        own = _place_edges(rows)
        _push(rows, eta, step if leap < LEAPS - 1 else step / 2)
    gain += own + log_likelihood(rows.log_likelihood, rows, eta)
    for k in range(1, count - 1):
        gain -= momenta[k] * momenta[k] / 2
    if not accepts(random, gain):
        copy(log_gaps, numbers[SAVED], count)
        _place_edges(rows)
    for k in range(1, count):
        rows.parameters[k - 1] = numbers[EDGES][k]


def _marginal_cuts(target: Target, study: Study) -> tuple[Array, Array]:
    """Without features, and each one's share of the mean that stays at 0."""
    counts = np.bincount(target.y, study.weights, target.n_classes) + 0.01
    cuts = logit(np.cumsum(counts)[:-1] / counts.sum())
    shares = expit(cuts) * expit(-cuts) * (counts[:-1] + counts[1:])
    return cuts, shares / shares.sum()


def gap_shape(n_levels: int) -> float:
    return min(1.0, 3 / max(n_levels - 2, 1))


@dataclass(frozen=True)
class Ordinal(Family):
    """The gaps between cut points have independent gamma priors.

    Their shapes add up to at most 3, so that many thin levels do not stretch the scale.
    """

    name = "ordinal"
    description = "proportional odds regression"
    target = "ordered"
    link = CumulativeLogit()
    ratio = "odds_ratio"
    default_slab = 5.0
    is_separable = True
    latent_variance = math.pi**2 / 3
    kernels = {"log_likelihood": _log_likelihood, "derivatives": _derivatives, "update": _update}
    precise_log_likelihood = _precise_log_likelihood
    gap_rate: float = 0.1

    def parameter_names(self, target: Target) -> tuple[str, ...]:
        return tuple(f"cut_{k}" for k in range(1, target.n_classes))

    def likelihood(self, target: Target, study: Study, parameters: Array) -> Likelihood:
        y, n, count = target.y, len(target.y), target.n_classes
        indices = np.zeros((2, n), np.int64)
        indices[LEVELS] = y
        indices[SIZES, 0] = count
        edges = np.array([-FAR, *parameters, FAR])
        numbers = padded(RATE + 1, n + count + 1)
        numbers[SHARES, 1:count] = _marginal_cuts(target, study)[1]
        numbers[EDGES, : count + 1] = edges
        numbers[LOWER, :n], numbers[UPPER, :n] = edges[[y, y + 1]]
        numbers[POWERS, :count] = np.bincount(y, study.weights, count)
        numbers[LOG_GAPS, 1 : count - 1] = np.log(np.maximum(np.diff(parameters), 1e-100))
        numbers[RATE, :2] = self.gap_rate, gap_shape(count)
        rows = super().likelihood(target, study, parameters)
        return replace(rows, numbers=numbers, indices=indices)

    def empty_parameters(self, target: Target, study: Study) -> Array:
        cuts, shares = _marginal_cuts(target, study)
        return np.asarray(cuts - cuts @ shares)

    def free_directions(self, target: Target, study: Study) -> Array:
        shares = _marginal_cuts(target, study)[1]
        return (np.eye(len(shares)) - shares[:, None])[np.arange(len(shares)) != shares.argmax()]

    def log_posterior(self, target: Target, study: Study, eta: Array, parameters: Array) -> float:
        if ((gaps := np.diff(parameters)) <= 0).any():
            return -math.inf
        counts = np.bincount(target.y, study.weights, target.n_classes)[1:-1]
        prior = (gap_shape(target.n_classes) - 1) * np.log(gaps) - self.gap_rate * gaps
        own = counts @ np.log(-np.expm1(-gaps)) + prior.sum()
        rows = self.likelihood(target, study, parameters)
        return float(own + rows.log_likelihood(rows, np.ascontiguousarray(eta[0])))

    def fitted_parameters(
        self, target: Target, study: Study, eta: Array, parameters: Array
    ) -> Array:
        """A Newton step towards the cuts below which as many rows are expected as were seen."""
        below, weights = expit(parameters[:, None] - eta - target.offset), study.weights
        seen = np.cumsum(np.bincount(target.y, weights, target.n_classes))[:-1]
        steps = (seen - below @ weights) / ((below * (1 - below)) @ weights + 1e-9)
        return np.sort(parameters + np.clip(steps, -2, 2))

    def expected_curvatures(
        self, target: Target, study: Study, eta: Array, parameters: Array
    ) -> Array:
        probabilities = self.link.mean((eta + target.offset)[None], parameters[None])[0]
        return study.weights * (1 - (probabilities**3).sum(axis=0)) / 3

    def first_parameters(self, rng: np.random.Generator, target: Target, study: Study) -> Array:
        return self.empty_parameters(target, study) * rng.uniform(0.8, 1.6)

    def intercepts(self, target: Target, study: Study) -> Array:
        cuts, shares = _marginal_cuts(target, study)
        return np.array([-cuts @ shares - study.average(target.offset)])

    def simulate(
        self, rng: np.random.Generator, target: Target, study: Study, eta: Array, parameters: Array
    ) -> Target:
        latent = rng.logistic(eta[0] + target.offset)
        return replace(target, y=np.searchsorted(parameters, latent))

    def heldout_score(
        self, target: Target, study: Study, rows: Array, weights: Array, predicted: Array
    ) -> float:
        expected = np.arange(target.n_classes) @ predicted
        return concordance_of_levels(expected, target.y[rows], np.zeros(len(rows)), weights)

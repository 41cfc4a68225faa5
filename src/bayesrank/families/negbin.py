import math
from dataclasses import replace

import numpy as np

from bayesrank._native.kernel import kernel
from bayesrank._native.random import Random, accepts, normal, uniform
from bayesrank._native.structs import Floats
from bayesrank._native.vector_math import exp, softplus
from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note
from bayesrank.families.base import Likelihood, Target
from bayesrank.families.counts import Counts
from bayesrank.study import Study

STEPS = 3
STIRLING_ABOVE = 1e5  # a size at which a difference of log gammas starts to lose digits


@kernel
def _log_likelihood(rows: Likelihood, eta: Floats) -> float:
    y, offset, weights, total = rows.y, rows.offset, rows.weights, 0.0
    log_size, size = rows.parameters[0], math.exp(rows.parameters[0])
    for i in range(rows.size):
        log_odds = eta[i] + offset[i] - log_size
        tail = (y[i] + size) * softplus(-abs(log_odds))
        total -= weights[i] * (tail + log_odds * (size if log_odds > 0 else -y[i]))
    return total


@kernel
def _derivatives(rows: Likelihood, eta: Floats, slopes: Floats, curvatures: Floats) -> None:
    y, offset, weights, spread = rows.y, rows.offset, rows.weights, math.exp(-rows.parameters[0])
    for i in range(rows.size):
        mean = exp(eta[i] + offset[i])
        share = 1 / (1 + mean * spread)
        slopes[i] = weights[i] * (y[i] - mean) * share
        curvatures[i] = weights[i] * mean * (1 + y[i] * spread) * share * share


@kernel
def _log_posterior(rows: Likelihood, eta: Floats) -> float:
    """Of the log size. `numbers` holds the distinct counts, and the weight of each."""
    log_size, size = rows.parameters[0], math.exp(rows.parameters[0])
    total, base = -log_size / 2 - math.exp(-log_size / 2), math.lgamma(size)
    for at in range(rows.indices[0][0]):
        count = rows.numbers[0][at]
        ways = math.lgamma(size + count) - base
        if size > STIRLING_ABOVE:
            ways = (size + count - 0.5) * math.log1p(count / size) + count * (log_size - 1)
        total += rows.numbers[1][at] * ways
    return total + _log_likelihood(rows, eta)


@kernel
def _update(rows: Likelihood, random: Random, eta: Floats) -> None:
    """Steps of every length between the best that these rows allow and the prior's own."""
    height = _log_posterior(rows, eta)
    for _ in range(STEPS):
        now = rows.parameters[0]
        rows.parameters[0] += 4 * normal(random) * rows.size ** (-uniform(random) / 2)
        value = _log_posterior(rows, eta)
        if accepts(random, value - height):
            height = value
        else:
            rows.parameters[0] = now


class NegativeBinomial(Counts):
    """Variance μ + μ²/size. The extra-Poisson spread 1/√size has an exponential(1) prior."""

    name = "negbin"
    description = "negative binomial regression"
    kernels = {"log_likelihood": _log_likelihood, "derivatives": _derivatives, "update": _update}

    def parameter_names(self, target: Target) -> tuple[str, ...]:
        return ("log_size",)

    def error_variance(self, target: Target, study: Study, parameters: Array) -> Array:
        poisson = super().error_variance(target, study, parameters)
        return np.log(np.exp(poisson) + np.exp(-parameters[:, 0]))

    def likelihood(self, target: Target, study: Study, parameters: Array) -> Likelihood:
        counts, which = np.unique(target.y, return_inverse=True)
        tally = np.array([counts, np.bincount(which, study.weights)], float)
        sizes = np.array([[len(counts)]], np.int64)
        return replace(super().likelihood(target, study, parameters), numbers=tally, indices=sizes)

    def fitted_parameters(
        self, target: Target, study: Study, eta: Array, parameters: Array
    ) -> Array:
        """By moments, with each row weighted by the inverse of its squared error's variance."""
        mean = self.link.mean(eta + target.offset, parameters)[0]
        weights = study.weights / (1 + mean * math.exp(-parameters[0])) ** 2
        excess = weights @ ((target.y - mean) ** 2 - mean) / (weights @ mean**2)
        return -np.log(np.clip([excess], 1e-6, 100))

    def expected_curvatures(
        self, target: Target, study: Study, eta: Array, parameters: Array
    ) -> Array:
        mean = self.link.mean(eta + target.offset, parameters)[0]
        return study.weights * mean / (1 + mean * math.exp(-parameters[0]))

    def first_parameters(self, rng: np.random.Generator, target: Target, study: Study) -> Array:
        return -2 * np.log(rng.standard_exponential(1))

    def simulate(
        self, rng: np.random.Generator, target: Target, study: Study, eta: Array, parameters: Array
    ) -> Target:
        size = math.exp(parameters[0])
        rates = rng.gamma(size, np.exp(eta[0] + target.offset) / size)
        return replace(target, y=rng.poisson(rates).astype(float))

    def remarks(self, target: Target, study: Study, etas: Array, parameters: Array) -> list[Note]:
        size = math.exp(parameters[:, 0].mean())
        text = f"The dispersion was learned: variance = mean + mean² / {size:.3g}."
        return [Note("dispersion", text)]

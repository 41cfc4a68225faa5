import math
from dataclasses import replace

import numpy as np
from scipy.special import betainc, expit

from bayesrank._native.kernel import kernel
from bayesrank._native.structs import Floats
from bayesrank._native.vector_math import exp, softplus
from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note
from bayesrank.families.base import Likelihood, Target
from bayesrank.families.counts import Counts
from bayesrank.families.dispersed import Dispersed, log_prior, update
from bayesrank.study import Study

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
def log_ways(rows: Likelihood) -> float:
    """The terms that are free of η. `numbers` starts with a `tally` of the counts."""
    log_size, size = rows.parameters[0], math.exp(rows.parameters[0])
    total, base = 0.0, math.lgamma(size)
    for at in range(rows.indices[0][0]):
        count = rows.numbers[0][at]
        ways = math.lgamma(size + count) - base
        if size > STIRLING_ABOVE:
            ways = (size + count - 0.5) * math.log1p(count / size) + count * (log_size - 1)
        total += rows.numbers[1][at] * ways
    return total


@kernel
def _log_posterior(rows: Likelihood, eta: Floats) -> float:
    return log_prior(rows.parameters[0]) + log_ways(rows) + _log_likelihood(rows, eta)


def tally(y: Array, weights: Array) -> Array:
    """The distinct counts, and the weight of each."""
    counts, which = np.unique(y, return_inverse=True)
    return np.array([counts, np.bincount(which, weights)], float)


def count_cdf(values: Array, log_means: Array, log_size: float) -> Array:
    return betainc(math.exp(log_size), np.floor(values) + 1, expit(log_size - log_means))


class NegativeBinomial(Counts, Dispersed):
    """Variance μ + μ²/size."""

    name = "negbin"
    description = "negative binomial regression"
    kernels = {
        "log_likelihood": _log_likelihood,
        "derivatives": _derivatives,
        "log_posterior": _log_posterior,
        "update": update,
    }

    def parameter_names(self, target: Target) -> tuple[str, ...]:
        return ("log_size",)

    def error_variance(self, target: Target, study: Study, parameters: Array) -> Array:
        poisson = super().error_variance(target, study, parameters)
        return np.log(np.exp(poisson) + np.exp(-parameters[:, 0]))

    def likelihood(self, target: Target, study: Study, parameters: Array) -> Likelihood:
        counts = tally(target.y, study.weights)
        sizes = np.array([[counts.shape[1]]], np.int64)
        return replace(super().likelihood(target, study, parameters), numbers=counts, indices=sizes)

    def cdf(self, values: Array, eta: Array, parameters: Array) -> Array:
        return count_cdf(values, eta[0], parameters[0])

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

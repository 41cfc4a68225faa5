"""Negative binomial counts, given that they are not zero: the second part of a hurdle.

With few large counts, such rows tell only the product μ(1 + 1/size), and not μ or the size. So η is
the logarithm of that product. That moves the intercept alone, which can then mix freely.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.special import expit

from bayesrank._native.compile import inlined
from bayesrank._native.kernel import kernel
from bayesrank._native.structs import Floats
from bayesrank._native.vector_math import exp, log, softplus
from bayesrank._support.arrays import Array
from bayesrank.families.base import Likelihood, Target
from bayesrank.families.dispersed import Dispersed, log_prior, update
from bayesrank.families.links import Log
from bayesrank.families.negbin import NegativeBinomial, count_cdf, log_ways
from bayesrank.study import Study

SERIES_BELOW = 1e-4  # where 1 − exp(−x) would lose its digits
LEAST_CURVATURE = 0.1  # of the expected one
LOG_SIZES = np.linspace(-4, 8, 49)


@inlined
def _chance_of_any(log_odds: float, size: float) -> float:
    x = size * softplus(log_odds)
    return x * (1 - x / 2 + x * x / 6) if x < SERIES_BELOW else 1 - exp(-x)


@kernel
def _log_likelihood(rows: Likelihood, eta: Floats) -> float:
    y, offset, weights, total = rows.y, rows.offset, rows.weights, 0.0
    size = math.exp(rows.parameters[0])
    shift = math.log1p(size)
    for i in range(rows.size):
        log_odds = eta[i] + offset[i] - shift
        tail = (y[i] + size) * softplus(-abs(log_odds))
        untruncated = tail + log_odds * (size if log_odds > 0 else -y[i])
        total -= weights[i] * (untruncated + log(_chance_of_any(log_odds, size)))
    return total


@kernel
def _derivatives(rows: Likelihood, eta: Floats, slopes: Floats, curvatures: Floats) -> None:
    y, offset, weights, size = rows.y, rows.offset, rows.weights, math.exp(rows.parameters[0])
    shift = math.log1p(size)
    for i in range(rows.size):
        log_odds = eta[i] + offset[i] - shift
        odds = exp(log_odds)
        mean, share = size * odds / _chance_of_any(log_odds, size), 1 / (1 + odds)
        variance = mean * abs(1 + odds * (1 + size) - mean)
        observed = variance + (y[i] - mean) * odds
        least = LEAST_CURVATURE * variance
        slopes[i] = weights[i] * share * (y[i] - mean)
        curvatures[i] = weights[i] * share * share * (observed if observed > least else least)


@kernel
def _log_posterior(rows: Likelihood, eta: Floats) -> float:
    return log_prior(rows.parameters[0]) + log_ways(rows) + _log_likelihood(rows, eta)


def _untruncated(eta: Array, log_size: Array) -> tuple[Array, Array]:
    """The log mean, and the probability of a count above zero."""
    log_odds = np.clip(eta - np.logaddexp(0, log_size), -300, 300)
    return log_odds + log_size, -np.expm1(-np.exp(log_size) * np.logaddexp(0, log_odds))


class TruncatedLog(Log):
    def mean(self, eta: Array, parameters: Array) -> Array:
        log_mean, chance = _untruncated(eta, parameters[..., None])
        return np.exp(log_mean) / chance


class Truncated(NegativeBinomial):
    link = TruncatedLog()
    kernels = {
        "log_likelihood": _log_likelihood,
        "derivatives": _derivatives,
        "log_posterior": _log_posterior,
        "update": update,
    }
    fitted_parameters = Dispersed.fitted_parameters

    def intercepts(self, target: Target, study: Study) -> Array:
        """By a ratio of moments that zeros do not change."""
        pairs = study.average(target.y * (target.y - 1)) + 0.5 / study.weights.sum()
        return np.log([pairs / study.average(target.y)])

    def empty_parameters(self, target: Target, study: Study) -> Array:
        """The size that then gives the right mean."""
        means = self.link.mean(self.intercepts(target, study), LOG_SIZES)[:, 0]
        return LOG_SIZES[[np.abs(means - study.average(target.y)).argmin()]]

    def scores(self, target: Target, study: Study) -> Array:
        roots = np.sqrt(target.y)
        return (roots - study.average(roots))[None]

    def cdf(self, values: Array, eta: Array, parameters: Array) -> Array:
        log_means, chance = _untruncated(eta[0], parameters)
        return 1 - (1 - count_cdf(values, log_means, parameters[0])) / chance

    def simulate(
        self, rng: np.random.Generator, target: Target, study: Study, eta: Array, parameters: Array
    ) -> Target:
        from scipy.stats import nbinom  # slow to import, and seldom needed

        log_means, chance = _untruncated(eta[0], parameters)
        tails = chance * (1 - rng.random(len(chance)))
        counts = nbinom.isf(tails, np.exp(parameters), expit(parameters - log_means))
        return replace(target, y=np.maximum(counts, 1))

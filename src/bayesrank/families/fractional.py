"""The logistic log likelihood times a precision, for proportions that may be 0 or 1.

Only the mean is assumed (Papke and Wooldridge 1996). The precision is learned from the deviance, as
in the extended quasi-likelihood of Nelder and Pregibon (1987).
"""

import math
from dataclasses import replace

import numpy as np
from scipy.special import betainc, expit, logit, xlogy

from bayesrank._native.kernel import kernel
from bayesrank._native.structs import Floats
from bayesrank._native.vector_math import exp, softplus
from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note
from bayesrank.families.base import Likelihood, Target
from bayesrank.families.dispersed import LEAST_DEVIANCE, Dispersed, log_prior, total_weight, update
from bayesrank.families.links import Proportion
from bayesrank.study import Study

LEAST_CONCENTRATION = 0.2  # of a beta distribution


@kernel
def _log_likelihood(rows: Likelihood, eta: Floats) -> float:
    """`numbers` holds each row's at a perfect fit."""
    y, offset, weights, perfect, total = rows.y, rows.offset, rows.weights, rows.numbers[0], 0.0
    for i in range(rows.size):
        log_odds = eta[i] + offset[i]
        total += weights[i] * (y[i] * log_odds - softplus(log_odds) - perfect[i])
    return total * math.exp(rows.parameters[0])


@kernel
def _derivatives(rows: Likelihood, eta: Floats, slopes: Floats, curvatures: Floats) -> None:
    y, offset, weights, precision = rows.y, rows.offset, rows.weights, math.exp(rows.parameters[0])
    for i in range(rows.size):
        odds_against = exp(-eta[i] - offset[i])
        mean = 1 / (1 + odds_against)
        slopes[i] = weights[i] * precision * (y[i] - mean)
        curvatures[i] = weights[i] * precision * mean * mean * odds_against


@kernel
def _log_posterior(rows: Likelihood, eta: Floats) -> float:
    log_precision = rows.parameters[0]
    each = (log_precision - math.exp(log_precision) * LEAST_DEVIANCE) / 2
    return log_prior(log_precision) + total_weight(rows) * each + _log_likelihood(rows, eta)


def _beta_shapes(eta: Array, parameters: Array) -> tuple[Array, Array]:
    """Of the beta distribution that has the model's mean and variance."""
    concentration = max(math.expm1(parameters[0]), LEAST_CONCENTRATION)
    return concentration * expit(eta), concentration * expit(-eta)


class Fractional(Dispersed):
    """Variance μ(1 − μ)/precision."""

    name = "fractional"
    description = "fractional logit regression"
    target = "proportions"
    link = Proportion()
    ratio = "odds_ratio"
    default_slab = 5.0
    kernels = {
        "log_likelihood": _log_likelihood,
        "derivatives": _derivatives,
        "log_posterior": _log_posterior,
        "update": update,
    }

    def parameter_names(self, target: Target) -> tuple[str, ...]:
        return ("log_precision",)

    def likelihood(self, target: Target, study: Study, parameters: Array) -> Likelihood:
        perfect = xlogy(target.y, target.y) + xlogy(1 - target.y, 1 - target.y)
        return replace(super().likelihood(target, study, parameters), numbers=perfect[None])

    def intercepts(self, target: Target, study: Study) -> Array:
        return np.array([logit(study.average(target.y)) - study.average(target.offset)])

    def error_variance(self, target: Target, study: Study, parameters: Array) -> Array:
        mean = study.average(target.y)
        return np.exp(-parameters[:, 0]) / (mean * (1 - mean))

    def scores(self, target: Target, study: Study) -> Array:
        # Angles even out the variance.
        expected = expit(self.intercepts(target, study)[0] + target.offset)
        angles = np.arcsin(np.sqrt(target.y)) - np.arcsin(np.sqrt(expected))
        return (angles - study.average(angles))[None]

    def cdf(self, values: Array, eta: Array, parameters: Array) -> Array:
        return betainc(*_beta_shapes(eta[0], parameters), values)

    def simulate(
        self, rng: np.random.Generator, target: Target, study: Study, eta: Array, parameters: Array
    ) -> Target:
        return replace(target, y=rng.beta(*_beta_shapes(eta[0] + target.offset, parameters)))

    def remarks(self, target: Target, study: Study, etas: Array, parameters: Array) -> list[Note]:
        precision = math.exp(parameters[:, 0].mean())
        text = f"The dispersion was learned: variance = mean × (1 − mean) / {precision:.3g}."
        return [Note("dispersion", text)]

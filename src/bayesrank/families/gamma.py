import math
from dataclasses import replace

import numpy as np
from scipy.special import gammainc, polygamma

from bayesrank._native.kernel import kernel
from bayesrank._native.structs import Floats
from bayesrank._native.vector_math import exp
from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note
from bayesrank.families.base import Likelihood, Target
from bayesrank.families.dispersed import LEAST_DEVIANCE, Dispersed, log_prior, total_weight, update
from bayesrank.families.links import Log
from bayesrank.study import Study

STIRLING_ABOVE = 100.0  # a shape


@kernel
def _log_likelihood(rows: Likelihood, eta: Floats) -> float:
    """`y` holds logarithms."""
    y, offset, weights, total = rows.y, rows.offset, rows.weights, 0.0
    for i in range(rows.size):
        error = y[i] - eta[i] - offset[i]
        total -= weights[i] * (exp(error) - error - 1)
    return total * math.exp(rows.parameters[0])


@kernel
def _derivatives(rows: Likelihood, eta: Floats, slopes: Floats, curvatures: Floats) -> None:
    y, offset, weights, shape = rows.y, rows.offset, rows.weights, math.exp(rows.parameters[0])
    for i in range(rows.size):
        ratio = exp(y[i] - eta[i] - offset[i])
        slopes[i], curvatures[i] = weights[i] * shape * (ratio - 1), weights[i] * shape * ratio


@kernel
def _log_posterior(rows: Likelihood, eta: Floats) -> float:
    log_shape, shape = rows.parameters[0], math.exp(rows.parameters[0])
    each = shape * (log_shape - 1) - math.lgamma(shape)
    if shape > STIRLING_ABOVE:
        each = (log_shape - math.log(2 * math.pi)) / 2 - 1 / (12 * shape)
    each -= shape * LEAST_DEVIANCE / 2
    return log_prior(log_shape) + total_weight(rows) * each + _log_likelihood(rows, eta)


class Gamma(Dispersed):
    """Variance μ²/shape."""

    name = "gamma"
    description = "gamma regression with a log link"
    target = "amounts"
    link = Log()
    ratio = "mean_ratio"
    default_slab = 5.0
    kernels = {
        "log_likelihood": _log_likelihood,
        "derivatives": _derivatives,
        "log_posterior": _log_posterior,
        "update": update,
    }

    def parameter_names(self, target: Target) -> tuple[str, ...]:
        return ("log_shape",)

    def likelihood(self, target: Target, study: Study, parameters: Array) -> Likelihood:
        return super().likelihood(replace(target, y=np.log(target.y)), study, parameters)

    def derivatives(
        self, target: Target, study: Study, eta: Array, parameters: Array
    ) -> tuple[Array, Array]:
        """Halfway to the expected curvature, since tiny ones would become divisors."""
        slopes, observed = super().derivatives(target, study, eta, parameters)
        return slopes, (observed + self.expected_curvatures(target, study, eta, parameters)) / 2

    def expected_curvatures(
        self, target: Target, study: Study, eta: Array, parameters: Array
    ) -> Array:
        return study.weights * math.exp(parameters[0])

    def intercepts(self, target: Target, study: Study) -> Array:
        return np.log([study.average(target.y * np.exp(-target.offset))])

    def error_variance(self, target: Target, study: Study, parameters: Array) -> Array:
        return polygamma(1, np.exp(parameters[:, 0]))

    def scores(self, target: Target, study: Study) -> Array:
        # Logarithms, so that a few large amounts do not decide.
        logs = np.log(target.y) - target.offset
        return (logs - study.average(logs))[None]

    def cdf(self, values: Array, eta: Array, parameters: Array) -> Array:
        return gammainc(math.exp(parameters[0]), values * np.exp(parameters[0] - eta[0]))

    def simulate(
        self, rng: np.random.Generator, target: Target, study: Study, eta: Array, parameters: Array
    ) -> Target:
        shape = math.exp(parameters[0])
        amounts = rng.gamma(shape, np.exp(eta[0] + target.offset) / shape)
        return replace(target, y=np.maximum(amounts, np.finfo(float).tiny))

    def remarks(self, target: Target, study: Study, etas: Array, parameters: Array) -> list[Note]:
        shape = math.exp(parameters[:, 0].mean())
        return [Note("dispersion", f"The dispersion was learned: variance = mean² / {shape:.3g}.")]

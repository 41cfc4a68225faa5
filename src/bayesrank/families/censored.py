"""Normal errors, where a target at a limit is known only to lie at it or beyond (Tobin 1958)."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import log_ndtr, ndtr

from bayesrank._native.kernel import kernel
from bayesrank._native.structs import Floats
from bayesrank._support.arrays import Array
from bayesrank.families.base import Likelihood, Target
from bayesrank.families.dispersed import LEAST_DEVIANCE, Dispersed, log_prior, update
from bayesrank.families.links import Uncensored
from bayesrank.study import Study

# Rows of `numbers`: -1 at the lower limit and 1 at the upper, and the weights of the other rows.
SIDES, EXACT = range(2)
CENSORED, COUNT = range(2)  # rows of `indices`
FAR = -25.0  # standard deviations, below which the normal tail needs its series
LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


@kernel
def _log_tail(z: float) -> float:
    """log Φ(z)"""
    if z > FAR:
        return math.log(math.erfc(-z / math.sqrt(2)) / 2)
    return -z * z / 2 - LOG_ROOT_TWO_PI - math.log(-z) + math.log1p((3 / z**2 - 1) / z**2)


@kernel
def _log_likelihood(rows: Likelihood, eta: Floats) -> float:
    y, offset, exact, total = rows.y, rows.offset, rows.numbers[EXACT], 0.0
    for i in range(rows.size):
        error = y[i] - eta[i] - offset[i]
        total -= exact[i] * error * error
    root = math.exp(rows.parameters[0] / 2)
    total *= root * root / 2
    for at in range(rows.indices[COUNT][0]):
        i = rows.indices[CENSORED][at]
        beyond = rows.numbers[SIDES][i] * (eta[i] + offset[i] - y[i]) * root
        total += rows.weights[i] * _log_tail(beyond)
    return total


@kernel
def _derivatives(rows: Likelihood, eta: Floats, slopes: Floats, curvatures: Floats) -> None:
    y, offset, weights, root = rows.y, rows.offset, rows.weights, math.exp(rows.parameters[0] / 2)
    for i in range(rows.size):
        curvatures[i] = weights[i] * root * root
        slopes[i] = curvatures[i] * (y[i] - eta[i] - offset[i])
    for at in range(rows.indices[COUNT][0]):
        i = rows.indices[CENSORED][at]
        side = rows.numbers[SIDES][i]
        beyond = side * (eta[i] + offset[i] - y[i]) * root
        if beyond < FAR:
            hazard = -beyond - 1 / beyond
        else:
            hazard = math.exp(-beyond * beyond / 2 - LOG_ROOT_TWO_PI - _log_tail(beyond))
        slopes[i] = weights[i] * side * root * hazard
        curvatures[i] *= hazard * (hazard + beyond)


@kernel
def _log_posterior(rows: Likelihood, eta: Floats) -> float:
    exact, log_precision, count = rows.numbers[EXACT], rows.parameters[0], 0.0
    for i in range(rows.size):
        count += exact[i]
    each = (log_precision - math.exp(log_precision) * LEAST_DEVIANCE) / 2
    return log_prior(log_precision) + count * each + _log_likelihood(rows, eta)


class Censored(Dispersed):
    """The target is standardised, and so are its limits."""

    name = "censored"
    description = "censored (tobit) regression with Gaussian errors"
    target = "censored"
    link = Uncensored()
    # Nothing else bounds the effect of a rare feature whose rows are all at a limit.
    default_slab = 10.0
    kernels = {
        "log_likelihood": _log_likelihood,
        "derivatives": _derivatives,
        "log_posterior": _log_posterior,
        "update": update,
    }

    def parameter_names(self, target: Target) -> tuple[str, ...]:
        return ("log_precision",)

    def likelihood(self, target: Target, study: Study, parameters: Array) -> Likelihood:
        lower, upper = target.limits
        sides = (target.y >= upper).astype(float) - (target.y <= lower)
        censored, indices = np.flatnonzero(sides), np.zeros((2, len(sides)), np.int64)
        indices[CENSORED, : len(censored)], indices[COUNT, 0] = censored, len(censored)
        numbers = np.array([sides, study.weights * (sides == 0)])
        rows = super().likelihood(target, study, parameters)
        return replace(rows, numbers=numbers, indices=indices)

    def expected_curvatures(
        self, target: Target, study: Study, eta: Array, parameters: Array
    ) -> Array:
        precision, share = math.exp(parameters[0]), np.ones(len(target.y))
        for side, limit in zip((-1, 1), target.limits, strict=True):
            if math.isfinite(limit):
                beyond = side * (eta[0] + target.offset - limit) * precision**0.5
                log_density = -(beyond**2) / 2 - LOG_ROOT_TWO_PI
                hazard = np.exp(log_density - log_ndtr(beyond))
                share += np.exp(log_density) * (hazard + beyond) - ndtr(beyond)
        return study.weights * precision * np.maximum(share, 0)

    def unit_of_eta(self, parameters: Array) -> float:
        return math.exp(-parameters[0] / 2) / 2

    def error_variance(self, target: Target, study: Study, parameters: Array) -> Array:
        return np.exp(-parameters[:, 0])

    def scores(self, target: Target, study: Study) -> Array:
        return (target.y - target.offset)[None]

    def heldout_score(
        self, target: Target, study: Study, rows: Array, weights: Array, predicted: Array
    ) -> float:
        """Of what can be observed."""
        return super().heldout_score(target, study, rows, weights, predicted.clip(*target.limits))

    def simulate(
        self, rng: np.random.Generator, target: Target, study: Study, eta: Array, parameters: Array
    ) -> Target:
        values = rng.normal(eta[0] + target.offset, math.exp(-parameters[0] / 2))
        return replace(target, y=values.clip(*target.limits))

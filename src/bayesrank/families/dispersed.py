"""What the families share whose one parameter says how closely rows keep to their mean.

The parameter is the logarithm of a precision, such as a size or a shape. One over the root of that
precision is a spread, and has an exponential(1) prior.
"""

import math

import numpy as np

from bayesrank._native.kernel import kernel
from bayesrank._native.random import Random, accepts, normal, uniform
from bayesrank._native.structs import Floats
from bayesrank._support.arrays import Array
from bayesrank.families.base import Family, Likelihood, Target, log_posterior
from bayesrank.study import Study

STEPS = 3
#: A perfect fit has no proper posterior, so each row is taken to have at least this deviance.
LEAST_DEVIANCE = 1e-8
MOST_NEWTON_STEPS, LONGEST_STEP, NUDGE = 12, 2.0, 0.05


@kernel
def log_prior(log_precision: float) -> float:
    return -log_precision / 2 - math.exp(-log_precision / 2)


@kernel
def update(rows: Likelihood, random: Random, eta: Floats) -> None:
    """Steps of every length between the best that these rows allow and the prior's own."""
    rows.parameters[0] = min(rows.parameters[0], rows.ceiling)  # a chain may start above it
    height = log_posterior(rows.log_posterior, rows, eta)
    for _ in range(STEPS):
        now = rows.parameters[0]
        rows.parameters[0] += 4 * normal(random) * rows.size ** (-uniform(random) / 2)
        value = log_posterior(rows.log_posterior, rows, eta)
        if accepts(random, value - height) and rows.parameters[0] <= rows.ceiling:
            height = value
        else:
            rows.parameters[0] = now


@kernel
def total_weight(rows: Likelihood) -> float:
    weights, total = rows.weights, 0.0
    for i in range(rows.size):
        total += weights[i]
    return total


class Dispersed(Family):
    """Its kernels include `update`, and a `log_posterior` of the parameter."""

    has_precision = True

    def first_parameters(self, rng: np.random.Generator, target: Target, study: Study) -> Array:
        return -2 * np.log(rng.standard_exponential(1))

    def log_posterior(self, target: Target, study: Study, eta: Array, parameters: Array) -> float:
        rows = self.likelihood(target, study, parameters)
        return float(rows.log_posterior(rows, np.ascontiguousarray(eta[-1])))

    def fitted_parameters(
        self, target: Target, study: Study, eta: Array, parameters: Array
    ) -> Array:
        """The posterior mode given η, by Newton's method on differences."""
        rows, last = self.likelihood(target, study, parameters), np.ascontiguousarray(eta[-1])

        def height(value: float) -> float:
            rows.parameters[0] = value
            return float(rows.log_posterior(rows, last))

        mode = float(parameters[0])
        for _ in range(MOST_NEWTON_STEPS):
            below, here, above = (height(mode + side * NUDGE) for side in (-1, 0, 1))
            slope, curvature = (above - below) / 2, 2 * here - above - below
            step = NUDGE * slope / max(curvature, NUDGE * abs(slope) / LONGEST_STEP, 1e-300)
            mode += step
            if abs(step) < NUDGE:
                break
        return np.array([mode])

import math
from dataclasses import replace

import numpy as np

from bayesrank._native.kernel import kernel
from bayesrank._native.random import Random, gamma
from bayesrank._native.structs import Floats
from bayesrank._support.arrays import Array
from bayesrank.families.base import Likelihood, Target
from bayesrank.families.robust import Robust
from bayesrank.study import Study

DEGREES = 5


@kernel
def _draw_weights(rows: Likelihood, random: Random, eta: Floats, noise: float, out: Floats) -> None:
    for i in range(rows.size):
        error = rows.y[i] - eta[i]
        shape = rows.weights[i] * (DEGREES + 1) / 2
        out[i] = 2 * gamma(random, shape) / (DEGREES + error * error / noise)


class StudentT(Robust):
    """Errors with five degrees of freedom and scale σ: normal, with gamma precisions."""

    name = "student_t"
    description = "linear regression with Student t errors"
    kernels = {"draw_weights": _draw_weights}
    information = (DEGREES + 1) / (DEGREES + 3)

    def error_variance(self, target: Target, study: Study, parameters: Array) -> Array:
        return parameters[:, 0] * DEGREES / (DEGREES - 2)

    def simulate(
        self, rng: np.random.Generator, target: Target, study: Study, eta: Array, parameters: Array
    ) -> Target:
        errors = math.sqrt(parameters[0]) * rng.standard_t(DEGREES, eta.shape[1])
        return replace(target, y=eta[0] + errors)

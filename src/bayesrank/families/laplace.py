import math
from dataclasses import replace

import numpy as np

from bayesrank._native.kernel import kernel
from bayesrank._native.random import Random, normal, uniform
from bayesrank._native.structs import Floats
from bayesrank._support.arrays import Array
from bayesrank.families.base import Likelihood, Target
from bayesrank.families.robust import Robust
from bayesrank.study import Study


@kernel
def _draw_weights(rows: Likelihood, random: Random, eta: Floats, noise: float, out: Floats) -> None:
    # Precisions are inverse Gaussian with mean 1/size and shape 2. Drawn as variances, they need
    # no subtraction, which fails when a residual is near zero.
    for i in range(rows.size):
        weight = rows.weights[i]
        size, half = weight * abs(rows.y[i] - eta[i]) / math.sqrt(2 * noise), normal(random) / 2
        larger = size + half * half + abs(half) * math.sqrt(half * half + 2 * size)
        variance = larger if uniform(random) * (larger + size) <= larger else size * size / larger
        out[i] = weight * weight / variance


class Laplace(Robust):
    """Errors with variance σ²: normal, with exponential variances."""

    name = "laplace"
    description = "linear regression with Laplace errors"
    kernels = {"draw_weights": _draw_weights}
    information = 2.0

    def simulate(
        self, rng: np.random.Generator, target: Target, study: Study, eta: Array, parameters: Array
    ) -> Target:
        return replace(target, y=rng.laplace(eta[0], math.sqrt(parameters[0] / 2)))

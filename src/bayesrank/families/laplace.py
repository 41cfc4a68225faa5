import math

import numpy as np

from bayesrank._arrays import Array
from bayesrank.families.base import Working
from bayesrank.families.robust import Robust


class Laplace(Robust):
    """Errors with variance σ²: normal, with exponential variances."""

    name = "laplace"
    description = "linear regression with Laplace errors"

    def log_likelihood(self, eta: Array, noise: float) -> float:
        misfit = float(np.abs(self.y - eta[0]).sum())
        return -0.5 * len(self.y) * math.log(noise) - misfit * math.sqrt(2 / noise)

    def linearise(self, rng: np.random.Generator, eta: Array, k: int, noise: float) -> Working:
        # Precisions are inverse Gaussian with mean 1/size and shape 2. Drawn as variances, they
        # need no subtraction, which fails when a residual is near zero.
        size = np.abs(self.y - eta[0]) / math.sqrt(2 * noise)
        quarter = rng.standard_normal(len(size)) ** 2 / 4
        larger = size + quarter + np.sqrt(quarter * (quarter + 2 * size))
        keep = rng.random(len(size)) * (larger + size) <= larger
        return Working(self.y, 1 / np.where(keep, larger, size**2 / larger))

    def information(self, eta: Array, noise: float) -> float:
        return 2 / noise

    def simulate(self, rng: np.random.Generator, eta: Array, noise: float) -> Array:
        return rng.laplace(eta[0], math.sqrt(noise / 2))

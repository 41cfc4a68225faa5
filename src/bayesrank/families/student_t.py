import math

import numpy as np

from bayesrank._arrays import Array
from bayesrank.families.base import Working
from bayesrank.families.robust import Robust

DEGREES = 5


class StudentT(Robust):
    """Errors with five degrees of freedom and scale σ: normal, with gamma precisions."""

    name = "student_t"
    description = "linear regression with Student t errors"

    def log_likelihood(self, eta: Array, noise: float) -> float:
        misfit = np.log1p((self.y - eta[0]) ** 2 / (DEGREES * noise)).sum()
        return -0.5 * (len(self.y) * math.log(noise) + (DEGREES + 1) * float(misfit))

    def linearise(self, rng: np.random.Generator, eta: Array, k: int, noise: float) -> Working:
        squares = (self.y - eta[0]) ** 2 / noise
        return Working(self.y, rng.chisquare(DEGREES + 1, len(self.y)) / (DEGREES + squares))

    def information(self, eta: Array, noise: float) -> float:
        return (DEGREES + 1) / (DEGREES + 3) / noise

    def simulate(self, rng: np.random.Generator, eta: Array, noise: float) -> Array:
        return eta[0] + math.sqrt(noise) * rng.standard_t(DEGREES, eta.shape[1])

import math
from typing import Self

import numpy as np

from bayesrank._arrays import Array
from bayesrank._notes import Note, warning
from bayesrank.families.counts import Counts


def _mean(log_mean: Array) -> Array:
    return np.exp(np.minimum(log_mean, 300))


class Poisson(Counts):
    name = "poisson"
    description = "Poisson regression"

    _dispersion_sum = 0.0
    _observed = 0

    def log_likelihood(self, eta: Array, noise: float) -> float:
        log_mean = eta[0] + self.offset
        return float(self.y.dot(log_mean) - _mean(log_mean).sum())

    def derivatives(self, log_mean: Array) -> tuple[Array, Array]:
        mean = _mean(log_mean)
        return self.y - mean, mean

    def simulate(self, rng: np.random.Generator, eta: Array, noise: float) -> Array:
        return rng.poisson(_mean(eta[0] + self.offset)).astype(float)

    def observe(self, eta: Array) -> None:
        # Pearson's statistic, padded so that one count at a tiny mean cannot dominate.
        mean = _mean(eta[0] + self.offset)
        weight = 1 / (mean + 0.5)
        self._dispersion_sum += float(weight.dot((self.y - mean) ** 2) / weight.dot(mean))
        self._observed += 1

    @classmethod
    def remarks(cls, copies: list[Self]) -> list[Note]:
        dispersion = sum(c._dispersion_sum for c in copies) / sum(c._observed for c in copies)
        if dispersion < 1 + max(0.2, 3.5 * math.sqrt(2 / len(copies[0].y))):
            return []
        text = (
            f"The counts are overdispersed: they vary {dispersion:.1f} times as much as a Poisson "
            "model allows, so these ranks look surer than they are. Use family='negbin' "
            "(--family negbin)."
        )
        return [warning("overdispersion", text)]

import math
from typing import Self

import numpy as np
from scipy.special import betaln, expit

from bayesrank._arrays import Array
from bayesrank._notes import Note
from bayesrank._slice import slice_step
from bayesrank.families.counts import Counts
from bayesrank.families.logistic import softplus


class NegativeBinomial(Counts):
    """Variance μ + μ²/size. The extra-Poisson spread 1/√size has an exponential(1) prior."""

    name = "negbin"
    description = "negative binomial regression"

    log_size = 0.0
    _log_size_sum = 0.0
    _observed = 0

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return ("log_size",)

    def parameters(self, noise: float) -> tuple[float, ...]:
        return (self.log_size,)

    def _log_likelihood(self, log_mean: Array, log_size: float) -> float:
        log_odds = log_mean - log_size
        misses = math.exp(log_size) * softplus(log_odds).sum()
        return -float(self.y.dot(softplus(-log_odds)) + misses)

    def log_likelihood(self, eta: Array, noise: float) -> float:
        return self._log_likelihood(eta[0] + self.offset, self.log_size)

    def derivatives(self, log_mean: Array) -> tuple[Array, Array]:
        trials = self.y + math.exp(self.log_size)
        expected = trials * expit(log_mean - self.log_size)
        return self.y - expected, expected * expit(self.log_size - log_mean)

    def start(self, rng: np.random.Generator) -> None:
        self.log_size = -2 * math.log(rng.standard_exponential())

    def update(self, rng: np.random.Generator, eta: Array) -> None:
        log_mean = eta[0] + self.offset
        counts, repeats = np.unique(self.y, return_counts=True)

        def log_density(log_size: float) -> float:
            size = math.exp(log_size)
            ways = -repeats.dot(betaln(size, counts + 1) + np.log(size + counts))
            prior = -log_size / 2 - math.exp(-log_size / 2)
            return self._log_likelihood(log_mean, log_size) + ways + prior

        self.log_size = slice_step(rng, log_density, self.log_size, 1.5)

    def simulate(self, rng: np.random.Generator, eta: Array, noise: float) -> Array:
        size = math.exp(self.log_size)
        return rng.poisson(rng.gamma(size, np.exp(eta[0] + self.offset) / size)).astype(float)

    def observe(self, eta: Array) -> None:
        self._log_size_sum += self.log_size
        self._observed += 1

    @classmethod
    def remarks(cls, copies: list[Self]) -> list[Note]:
        size = math.exp(sum(c._log_size_sum for c in copies) / sum(c._observed for c in copies))
        return [
            Note("dispersion", f"The dispersion was learned: variance = mean + mean² / {size:.3g}.")
        ]

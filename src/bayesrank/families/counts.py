"""Count likelihoods, which no latent variable makes Gaussian and keeps efficient.

They are expanded to second order instead, and Metropolis–Hastings corrects for the difference.
Where the expansion is poor (small counts), an auxiliary ξ ~ N(η, 1/damping) shortens the moves
and pulls the point of expansion towards the current η, so some moves are always accepted.
"""

import math
from abc import abstractmethod

import numpy as np

from bayesrank._arrays import Array
from bayesrank.families.base import Direct, Family, Working
from bayesrank.families.links import Log

SETTLING_ITERATIONS = 30
TARGET_ACCEPTANCE = 0.6
LEAST_CURVATURE = 1e-6


class Counts(Family):
    target = "counts"
    link = Log()
    ratio = "rate_ratio"
    # Nothing else bounds the effect of a rare feature whose rows all count zero.
    default_slab = 2.5

    log_size = math.inf

    def __init__(self, y: Array, offset: Array | float = 0.0) -> None:
        super().__init__(y, offset)
        # Warm-up moves these to the posterior mean and variance of η.
        self.anchor = np.log(y + 0.5) - offset
        self.spread = 1 / (y + 0.5)
        self.damping = 0.1
        self.tuned = 0

    @abstractmethod
    def derivatives(self, log_mean: Array) -> tuple[Array, Array]:
        """Each row's slope, and its curvature with the sign reversed."""

    def linearise(self, rng: np.random.Generator, eta: Array, k: int, noise: float) -> Working:
        slope, curvature = self.derivatives(self.anchor + self.offset)
        curvature = np.maximum(curvature, LEAST_CURVATURE)
        if self.tuned < SETTLING_ITERATIONS:
            # Far from the posterior nothing would be accepted, so warm-up starts uncorrected.
            return Working(self.anchor + slope / curvature, curvature)
        pull = curvature * (self.damping * math.exp(1.5 * rng.standard_normal()))
        auxiliary = eta[0] + rng.standard_normal(len(pull)) / np.sqrt(pull)
        point = self.anchor + (auxiliary - self.anchor) * pull / (pull + 1 / self.spread)
        slope, curvature = self.derivatives(point + self.offset)

        def excess(predictor: Array) -> float:
            step = predictor - point
            expansion = float(step.dot(slope - curvature * step / 2))
            return self.log_likelihood(predictor[None], noise) - expansion

        weights = curvature + pull
        response = point + (slope + pull * (auxiliary - point)) / weights
        return Working(response, weights, excess, self._direct(curvature))

    def _direct(self, curvatures: Array) -> Direct | None:
        """Only a zero's likelihood flattens out, where an expansion would hold η back."""
        return None if self.y.all() else Direct(self.y, self.offset, curvatures, self.log_size)

    def tune(self, eta: Array, accepted: bool) -> None:
        self.tuned += 1
        settling = self.tuned <= SETTLING_ITERATIONS
        rate = 0.3 if settling else 4 / (self.tuned - SETTLING_ITERATIONS + 20)
        step = np.clip(eta[0] - self.anchor, -2, 2)
        self.anchor = self.anchor + rate * step
        self.spread = self.spread + rate * (step**2 - self.spread)
        if not settling:
            change = math.exp(2 * math.sqrt(rate) * (TARGET_ACCEPTANCE - accepted))
            self.damping = min(max(self.damping * change, 1e-3), 1e3)

    def information(self, eta: Array, noise: float) -> float:
        return float(self.derivatives(eta[0] + self.offset)[1].mean())

    def intercepts(self) -> Array:
        exposure = np.mean(np.exp(self.offset))
        return np.array([math.log((self.y.sum() + 0.5) / len(self.y) / exposure)])

    def scores(self) -> Array:
        # Square roots even out the variance, so that a few large counts do not decide.
        expected = np.exp(self.intercepts()[0] + self.offset)
        return (np.sqrt(self.y + 0.375) - np.sqrt(expected + 0.375))[None]

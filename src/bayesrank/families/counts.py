"""What the families for counts share."""

import math

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.families.base import Family
from bayesrank.families.links import Log


class Counts(Family):
    target = "counts"
    link = Log()
    ratio = "rate_ratio"
    # Nothing else bounds the effect of a rare feature whose rows all count zero.
    default_slab = 2.5

    def intercepts(self) -> Array:
        mean = self.average(self.y) + 0.5 / self.weights.sum()
        return np.array([math.log(mean / self.average(np.exp(self.offset)))])

    def error_variance(self, parameters: Array) -> Array:
        """Of a lognormal variable that varies as much as the mean count (Nakagawa et al. 2017)."""
        return np.full(len(parameters), math.log1p(1 / self.average(self.y)))

    def scores(self) -> Array:
        # Square roots even out the variance, so that a few large counts do not decide.
        expected = np.exp(self.intercepts()[0] + self.offset)
        return (np.sqrt(self.y + 0.375) - np.sqrt(expected + 0.375))[None]

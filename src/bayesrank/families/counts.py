"""What the families for counts share."""

import math

import numpy as np

from bayesrank._arrays import Array
from bayesrank.families.base import Family
from bayesrank.families.links import Log


class Counts(Family):
    target = "counts"
    link = Log()
    ratio = "rate_ratio"
    # Nothing else bounds the effect of a rare feature whose rows all count zero.
    default_slab = 2.5

    def intercepts(self) -> Array:
        exposure = np.mean(np.exp(self.offset))
        return np.array([math.log((self.y.sum() + 0.5) / len(self.y) / exposure)])

    def scores(self) -> Array:
        # Square roots even out the variance, so that a few large counts do not decide.
        expected = np.exp(self.intercepts()[0] + self.offset)
        return (np.sqrt(self.y + 0.375) - np.sqrt(expected + 0.375))[None]

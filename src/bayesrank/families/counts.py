"""What the families for counts share."""

import math
from typing import ClassVar

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.families.base import Family, Target
from bayesrank.families.links import Link, LogRate
from bayesrank.study import Study


class Counts(Family):
    target = "counts"
    link: ClassVar[Link] = LogRate()
    ratio = "rate_ratio"
    # Nothing else bounds the effect of a rare feature whose rows all count zero.
    default_slab = 2.5

    def intercepts(self, target: Target, study: Study) -> Array:
        mean = study.average(target.y) + 0.5 / study.weights.sum()
        return np.array([math.log(mean / study.average(np.exp(target.offset)))])

    def error_variance(self, target: Target, study: Study, parameters: Array) -> Array:
        """Of a lognormal variable that varies as much as the mean count (Nakagawa et al. 2017)."""
        return np.full(len(parameters), math.log1p(1 / study.average(target.y)))

    def scores(self, target: Target, study: Study) -> Array:
        # Square roots even out the variance, so that a few large counts do not decide.
        expected = np.exp(self.intercepts(target, study)[0] + target.offset)
        return (np.sqrt(target.y + 0.375) - np.sqrt(expected + 0.375))[None]

"""What the families for targets with outliers share."""

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.families.base import Family
from bayesrank.families.links import Identity


class Robust(Family):
    target = "numbers"
    link = Identity()

    @staticmethod
    def typical(y: Array) -> Array:
        """Pull in the values beyond Tukey's fences."""
        low, high = np.quantile(y, [0.25, 0.75])
        reach = 1.5 * (high - low)
        return np.clip(y, low - reach, high + reach) if reach else y

"""What the families that condition their baseline away share."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.families.base import Family


class Conditional(Family):
    """Adding a constant to η changes nothing, so there is no intercept to learn.

    The sampler needs one all the same, to centre its Gaussian surrogate. A penalty on a weighted
    mean of η holds it in place, and integrates to a constant whatever the coefficients are.
    """

    has_intercept = False
    is_separable = True
    #: The penalty's strength, relative to that of a real intercept's likelihood.
    pin = 1.0
    #: What a stratum without information has, in words.
    lacks: ClassVar[str]

    def __init__(self, y: Array, offset: Array | float = 0.0, strata: Array | None = None) -> None:
        super().__init__(y, offset)
        self.strata = strata

    @property
    def stratum_codes(self) -> Array:
        return np.zeros(len(self.y), np.int64) if self.strata is None else self.strata

    @abstractmethod
    def informative_strata(self) -> Array:
        """For each stratum, whether its likelihood depends on η."""

    def scores(self) -> Array:
        """Observed less expected events, without any feature."""
        eta = np.full((1, len(self.y)), self.intercepts()[0])
        return self.derivatives(eta, self.empty_parameters())[0] / self.weights

"""What the families that condition their baseline away share."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from bayesrank._support.arrays import Array
from bayesrank.families.base import Family, Target
from bayesrank.study import Study


@dataclass(frozen=True)
class Conditional(Family):
    """Adding a constant to η changes nothing, so there is no intercept to learn.

    The sampler needs one all the same, to centre its Gaussian surrogate. A penalty on a weighted
    mean of η holds it in place, and integrates to a constant whatever the coefficients are.
    """

    has_intercept = False
    is_separable = True
    #: The penalty's strength, relative to that of a real intercept's likelihood.
    pin: float = 1.0
    #: What a stratum without information has, in words.
    lacks: ClassVar[str]

    @abstractmethod
    def informative_strata(self, target: Target, study: Study) -> Array:
        """For each stratum, whether its likelihood depends on η."""

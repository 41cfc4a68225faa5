"""What every measure gives: draws of some features' importances, of which higher is better."""

from dataclasses import dataclass, field

from bayesrank._support.arrays import Array


@dataclass
class Measured:
    features: Array  # ascending
    importances: Array  # (imputation, draw, feature)
    #: (imputation, feature), for all features. The list is in their order.
    means: Array
    #: For all features, the error of a mean beyond that of having only so many draws.
    errors: Array | float = 0.0
    #: Sets of features whose parts nearly undo each other.
    cancelling: list[list[int]] = field(default_factory=list)

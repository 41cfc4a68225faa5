"""What a measure of importance declares, and what it gives."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note
from bayesrank._support.workers import Workers
from bayesrank.draws.kept import interval_ends
from bayesrank.draws.ranks import rank_rows
from bayesrank.posterior.posterior import Posterior


@dataclass(frozen=True)
class Measured:
    """Draws of some features' importances, of which higher is better."""

    features: Array  # ascending. Any other feature keeps its squared effect
    importances: Array  # (imputation, draw, feature)
    #: (imputation, feature), for all features. The list is in their order.
    means: Array
    #: For all features, the error of a mean beyond that of having only so many draws.
    errors: Array | float = 0.0
    notes: tuple[Note, ...] = ()

    def rank_intervals(self, level: float, workers: Workers) -> Array:
        """(low | high, feature), among `features`."""
        ranks = rank_rows(self.importances.reshape(-1, len(self.features)), workers=workers)
        return np.quantile(ranks, interval_ends(level), axis=0, method="inverted_cdf")


@dataclass(frozen=True)
class Measure:
    """A kind of importance. Results show it as a percentage, which these words describe."""

    name: str
    title: str  # of that column in the report, and of a plot's axis
    heading: str  # of that column in the terminal, or "" for none
    suffix: str  # follows a percentage in a sentence
    meaning: str  # of the percentage, as a sentence
    #: Of a feature's importance, in a methods paragraph. Without one, the family's link says it.
    definition: str = ""
    #: None if the importances do not come from a regression's posterior.
    compute: Callable[[Posterior, np.random.Generator, Workers], Measured] | None = None
    #: Whether an importance is a fraction already. If not, its percentage is of all importance.
    is_fraction: bool = False
    #: Whether importances are the squares of the draws' effects, and so are in their unit. Signals
    #: and the check for influence are about those. Other importances are in their final unit.
    is_squared_effect: bool = False

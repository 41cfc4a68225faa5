"""Everything that a ranking holds, which is also everything that is saved."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bayesrank._arrays import Array
from bayesrank._version import __version__
from bayesrank.features.dataset import Curves, Terms
from bayesrank.ranking.draws import Draws, find


@dataclass
class Facts:
    """How a ranking was made. None means that it does not apply, as for `rank_draws`."""

    order: str
    level: float
    converged: bool
    notes: list[str]
    version: str = __version__
    target: str | None = None
    classes: list[str] | None = None
    n_rows: int | None = None
    family: str | None = None
    prior: str | None = None
    prior_settings: dict[str, float] = field(default_factory=dict)
    adjusted: list[str] = field(default_factory=list)
    imputations: int = 1
    seed: int | None = None
    #: Whether draws are independent, so that there was nothing to converge.
    exact: bool = False
    #: Whether there is evidence that any feature matters.
    evidence: bool | None = None
    #: The posterior median number of features that stand out from the noise.
    standing_out: int | None = None
    near_copies: list[list[str]] = field(default_factory=list)


@dataclass
class Contents:
    table: pd.DataFrame  # best first
    order: Array  # the feature number of each row of the table
    draws: Draws
    effect_unit: float  # (effect * effect_unit)² is importance
    terms: Terms
    curves: Curves
    facts: Facts

    def term_draws(self, terms: Array) -> Array | None:
        """(chain, draw, term) in the data's units, or None if any of them was not kept."""
        draws, source = self.draws, self.terms.source[terms]
        values = np.zeros((*draws.ranks.shape[:2], len(terms)))
        for chosen, ids, kept, first in (
            ((source >= 0) & (source < draws.n_features), draws.tracked, draws.effects, 0),
            (source >= draws.n_features, draws.extra_ids, draws.extras, draws.n_features),
        ):
            slots = find(ids, source[chosen] - first)
            if (slots < 0).any():
                return None
            for chain, recorded in zip(values, kept, strict=True):
                chain[:, chosen] = recorded[:, slots]
        values *= self.terms.unit[terms]
        return values

"""All that sampling gave, in the form that the answer and the checks read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.design import Credit
from bayesrank.draws.kept import Draws
from bayesrank.measures.effect import importance_of
from bayesrank.samplers.model import Batch, Model
from bayesrank.samplers.outcome import Sampled


@dataclass
class Posterior:
    models: list[Model]  # one for each imputation. Their rows may be compressed
    credit: Credit
    sampled: Sampled
    draws: Draws
    whole_draws: Callable[[int], Batch]  # a few draws of every coefficient, for one imputation
    #: Of each feature's sampling variance, beyond what the model believes.
    inflation: Array | float = 1.0

    @cached_property
    def importances(self) -> Array:
        """(imputation, feature): posterior means, on the scale of `draws`."""
        pairs = zip(self.models, self.sampled.squares, strict=True)
        return np.array([importance_of(m.design, self.credit, squares) for m, squares in pairs])

    @cached_property
    def importance(self) -> Array:
        return self.importances.mean(axis=0)

    @cached_property
    def degrees(self) -> Array:
        """How many free coefficients each feature has."""
        model = self.models[0]
        return self.credit.totals(model.design.widths) * max(model.family.n_predictors - 1, 1)

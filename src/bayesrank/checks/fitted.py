"""What a check may read. What several checks need is worked out once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesrank._arrays import Array
from bayesrank._workers import Workers
from bayesrank.checks.independent import variance_inflation
from bayesrank.checks.screen import Screen
from bayesrank.features.prepare import Prepared
from bayesrank.ranking.draws import Draws
from bayesrank.ranking.marks import Marks, find_marks
from bayesrank.ranking.standing import Standing, near_copies, stand_out
from bayesrank.samplers.model import Batch, Model, class_contrasts
from bayesrank.samplers.outcome import Sampled


@dataclass
class Fitted:
    """Features go by number. `models` may be compressed, but `data` has every row."""

    data: Prepared
    models: list[Model]  # one for each imputation
    sampled: Sampled
    draws: Draws
    importance: Array  # on the scale of `draws`
    order: Array  # best first
    rng: np.random.Generator
    workers: Workers
    whole_draws: Callable[[int], Batch]  # a few draws of every coefficient, for one imputation

    @property
    def names(self) -> Array:
        return self.data.dataset.names

    @cached_property
    def degrees(self) -> Array:
        """How many free coefficients each feature has."""
        return self.models[0].design.widths * max(self.models[0].family.n_predictors - 1, 1)

    @cached_property
    def screen(self) -> Screen:
        """Of the first imputation."""
        return Screen(self.models[0], self.workers, "weights" in self.data.rows.outcome)

    @cached_property
    def has_evidence(self) -> bool:
        return self.screen.has_evidence(self.sampled.squares[0], self.rng)

    @cached_property
    def standing(self) -> Standing:
        model = self.models[0]
        inflation = variance_inflation(model, self.draws, self.workers)
        return stand_out(self.draws, self.degrees, self.importance, model.n_rows, inflation)

    @cached_property
    def _marked(self) -> tuple[Marks, Array]:
        sizes = self.importance, self.degrees, self.standing
        return find_marks(self.models, self.draws, self.whole_draws, *sizes, self.workers)

    @property
    def marks(self) -> Marks:
        return self._marked[0]

    @property
    def prob_matters(self) -> Array:
        return self._marked[1]

    @cached_property
    def near_copies(self) -> list[Array]:
        if not self.has_evidence:
            return []
        designs, means = [m.design for m in self.models], map(class_contrasts, self.sampled.means)
        return near_copies(designs, list(means), self.order, self.standing, self.workers)

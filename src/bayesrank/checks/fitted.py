"""What a check may read. What several checks need is worked out once."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesrank._arrays import Array
from bayesrank._workers import Workers
from bayesrank.checks.independent import independent, variance_inflation, without_rows
from bayesrank.checks.repeats import repeated_rows
from bayesrank.checks.residuals import Residuals
from bayesrank.checks.screen import Screen
from bayesrank.checks.small_model import SmallModel, small_model
from bayesrank.features.pairs import feature_terms
from bayesrank.features.prepare import Prepared
from bayesrank.ranking.draws import Draws
from bayesrank.ranking.marks import Marks, find_marks
from bayesrank.ranking.standing import Standing, near_copies, stand_out
from bayesrank.samplers.model import NOISE_FLOOR, Batch, Model, class_contrasts
from bayesrank.samplers.outcome import Sampled

# A term that the model lacks is worth a warning at this share of the greatest importance.
WORTH_SAYING = 0.05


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
    reads_every_row: bool = False  # even where a sample would do for a check
    #: The verdict from before a search for pairs, whose picks would pass for evidence.
    evidence: bool | None = None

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
        return Screen(
            independent(self.models[0]), self.workers, "weights" in self.data.rows.outcome
        )

    @cached_property
    def has_evidence(self) -> bool:
        if self.evidence is not None:
            return self.evidence
        screen, copies = self.screen, self.repeats[0]
        if len(copies):
            data, family = self.data.dataset.imputed[0], self.data.dataset.outcome.family
            whole = replace(self.models[0], design=data.design, fixed=data.fixed, family=family)
            distinct = without_rows(independent(whole), copies, self.workers)
            screen = Screen(distinct, self.workers, screen.has_sampling_weights)
        return screen.has_evidence(self.sampled.squares[0], self.rng)

    @cached_property
    def repeats(self) -> tuple[Array, Array]:
        """Rows that are copies, and the rows that they copy."""
        return repeated_rows(self.data)

    @cached_property
    def small_model(self) -> SmallModel:
        """Of the first imputation."""
        data, sampled = self.data.dataset, self.sampled
        sampling = None if self.reads_every_row else self.rng.spawn(1)[0]
        posterior = sampled, self.whole_draws(0), self.order
        return small_model(data.imputed[0], data.outcome.family, *posterior, sampling, self.workers)

    def values_of(self, features: Array) -> list[Array]:
        """Each one's (column, row) on the small model's rows, and not centred within strata."""
        design = self.small_model.design
        if self.small_model.family.strata is not None:
            return [feature_terms(self.data, feature).T for feature in features]
        values = design.read(design.columns_of(features))
        return np.split(values, np.cumsum(design.widths[features])[:-1])

    @cached_property
    def residuals(self) -> Residuals:
        return Residuals(self.small_model)

    @cached_property
    def inflation(self) -> Array:
        """How many times as uncertain clusters make each feature's coefficient."""
        return variance_inflation(self.models[0], self.draws, self.workers)

    @cached_property
    def noise(self) -> Array:
        """Each feature's sampling variance if it were alone, counting small features as noise."""
        model = self.small_model
        by_curvature = model.weights.sum() / max(model.derivatives()[1].mean(0).sum(), 1e-300)
        return max(float(np.median(self.draws.monitors[..., 1])), by_curvature) * self.inflation

    @cached_property
    def is_perfect(self) -> bool:
        """Whether the fit leaves no noise."""
        variance = np.median(self.draws.monitors[..., 1])
        return self.models[0].family.has_noise and bool(variance < 100 * NOISE_FLOOR)

    @cached_property
    def is_clear(self) -> Array:
        """Whether each feature has more importance than the best of them would by chance."""
        return self.importance > self.noise * (self.degrees + 2 * math.log(2 * len(self.order)))

    def would_matter(self, importance: float) -> bool:
        return bool(importance > WORTH_SAYING * self.importance.max())

    def place_of(self, importance: float) -> int:
        """The rank that one more feature would take."""
        return 1 + int((self.importance > importance).sum())

    def places(self, rows: Array) -> str:
        """A few rows as the user would look them up."""
        *others, last = map(self.data.rows.place, rows)
        return f"{', '.join(others)} and {last}" if others else last

    @cached_property
    def standing(self) -> Standing:
        n_rows = self.models[0].n_rows
        return stand_out(self.draws, self.degrees, self.importance, n_rows, self.inflation)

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

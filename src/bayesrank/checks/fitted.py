"""What a check may read. What several checks need is worked out once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.measures import Measure
from bayesrank.posterior.posterior import Posterior
from bayesrank.quickfit.model import QuickModel
from bayesrank.read.table import Table
from bayesrank.samplers.model import noise_floor
from bayesrank.selection.answer import Answer
from bayesrank.terms.dataset import Dataset
from bayesrank.terms.prepare import Prepared


@dataclass(frozen=True)
class Fitted:
    """Features go by number. The posterior's models may be compressed, but `data` has every row."""

    prepared: Prepared
    posterior: Posterior
    measure: Measure
    answer: Answer
    small_model: QuickModel  # of the first imputation
    workers: Workers

    @property
    def table(self) -> Table:
        """Its rows are those of `data`."""
        return self.prepared.fitted_table

    @property
    def data(self) -> Dataset:
        return self.posterior.data

    @cached_property
    def noise(self) -> Array:
        """Each feature's sampling variance if it were alone, counting small features as noise."""
        model, monitors = self.small_model, self.posterior.draws.monitors
        by_curvature = model.weights.sum() / max(model.derivatives()[1].mean(0).sum(), 1e-300)
        return (
            max(float(np.median(monitors[..., 1])), by_curvature) * self.answer.standing.inflation
        )

    @cached_property
    def is_perfect(self) -> bool:
        """Whether the fit leaves no noise."""
        variance = np.median(self.posterior.draws.monitors[..., 1])
        outcome = self.table.outcome
        return outcome.family.has_noise and bool(variance < 100 * noise_floor(outcome.study))

    def places(self, rows: Array) -> str:
        """A few rows as the user would look them up."""
        *others, last = map(self.table.rows.place, rows)
        return f"{', '.join(others)} and {last}" if others else last

"""A tall table's random effects, as columns that a summary can hold."""

from dataclasses import replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.posterior.whole import WholeDraws
from bayesrank.samplers.effects import coefs_of_clusters
from bayesrank.samplers.model import Batch, Model

MOST_COLUMNS, MOST_CELLS = 400, 60_000_000


def count_columns(model: Model) -> float:
    """Infinite if they would be too many."""
    count = sum(effect.n_clusters for effect in model.study.random_effects)
    return count if count <= min(MOST_COLUMNS, MOST_CELLS / model.design.n_rows) else np.inf


def with_independent_rows(model: Model) -> Model:
    """Given its random effects, which join the unshrunk columns."""
    study = replace(model.study, random_effects=(), covariance=None)
    widened = model.with_random_columns(model.study.random_effects)
    return replace(widened, response=replace(model.response, study=study))


class RandomColumns:
    """Takes them out of each batch again, and keeps a few draws that still have them."""

    def __init__(self, models: list[Model]) -> None:
        self._effects, self._first = models[0].study.random_effects, len(models[0].fixed)
        self._sums: list[Array] = [np.zeros(1) for _ in models]
        self._counts = [0] * len(models)
        self.whole = WholeDraws(len(models), models[0])

    def without(self, imputation: int, batch: Batch) -> Batch:
        self.whole.add(imputation, batch)
        own = batch.fixed[:, 0, self._first :]
        self._sums[imputation] = self._sums[imputation] + own.sum(axis=0)
        self._counts[imputation] += len(own)
        return batch._replace(fixed=batch.fixed[..., : self._first])

    @property
    def means(self) -> list[list[Array]]:
        """As `Sampled.random_means`."""
        pairs = zip(self._sums, self._counts, strict=True)
        return [coefs_of_clusters(self._effects, sums / count) for sums, count in pairs]

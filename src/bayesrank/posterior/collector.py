"""Turn a sampler's coefficients into each feature's effect, and record them."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers, spans
from bayesrank.draws.kept import Draws, by_imputation
from bayesrank.draws.recorder import Recorder
from bayesrank.posterior.effects import effects_of
from bayesrank.posterior.leading import Leading, leading_parts
from bayesrank.posterior.whole import WholeDraws
from bayesrank.samplers.model import Batch, Model, storage_type
from bayesrank.terms.dataset import Dataset

DENSE_ABOVE = 0.03  # of a matrix's cells
CONVERTED_CELLS = 1 << 25  # at a time, since that copies them


class Recorded(NamedTuple):
    """A batch in the form in which `Draws` holds it."""

    effects: Array
    extras: Array
    intercepts: Array


class Collector(Recorder):
    """A `Sink`, for one model of each of the data's imputations."""

    def __init__(self, models: list[Model], data: Dataset, n_chains: int, workers: Workers) -> None:
        model, n_streams = models[0], n_chains * len(models)
        p = model.design.n_columns
        dtype = storage_type(p)
        widths = {
            "intercepts": model.response.n_reported if model.family.has_intercept else 0,
            "parameters": len(model.response.parameter_names),
            "variances": len(model.study.random_effects),
        }
        indicators = model.prior._has_indicators
        super().__init__(
            n_streams, data.credit.n_features, data.extra_owners, dtype, workers, widths, indicators
        )
        self.models, self.credit = models, data.credit
        self.whole = WholeDraws(n_streams, model)
        self._shifts = [each.shift for each in data.imputed]
        self._maps = [(for_products(e.to_extras[:p], dtype), e.to_extras[p:]) for e in data.imputed]
        self._parts = self._columns = np.empty(0, int)

    def converted(self, imputation: int, batch: Batch) -> Recorded:
        model, (of_columns, of_adjusters) = self.models[imputation], self._maps[imputation]
        count, n_predictors, p = batch.coefs.shape
        extras = batch.coefs.reshape(-1, p) @ of_columns if of_columns.shape[1] else np.empty(0)
        extras = extras.reshape(count * n_predictors, of_columns.shape[1])
        if of_adjusters.shape[0]:
            extras += batch.fixed[..., 1:].reshape(len(extras), -1) @ of_adjusters
        shifts = np.einsum("ij,j->i", extras, self._shifts[imputation]).reshape(count, -1, 1)
        intercepts = batch.fixed[..., :1] / math.sqrt(model.n_rows) + shifts
        extras = model.response.reported(extras.reshape(count, n_predictors, -1))
        intercepts = model.response.reported(intercepts)
        extras = np.ascontiguousarray(extras.transpose(0, 2, 1)).reshape(count, -1)
        effects = effects_of(model.design, self.credit, model.response.contrasts(batch.coefs))
        intercepts = intercepts[..., : int(model.family.has_intercept)]
        return Recorded(effects, extras, intercepts.reshape(count, -1))

    def add(self, stream: int, batch: Batch) -> None:
        for span in spans(len(batch.coefs), CONVERTED_CELLS // batch.coefs[0].size):
            self._add(stream, batch.at(span))

    def _add(self, stream: int, batch: Batch) -> None:
        effects, extras, intercepts = self.converted(stream % len(self.models), batch)
        shared = {
            "intercepts": intercepts,
            "parameters": batch.parameters,
            "variances": batch.variances,
        }
        leading = np.concatenate([batch.fixed[..., 1:], batch.coefs[..., self._columns]], axis=2)
        shared["leading"] = leading.reshape(len(leading), -1)
        included = None if batch.included is None else self.credit.totals(batch.included)
        self.record(stream, effects, extras, batch.monitors, shared, included)
        self.whole.add(stream, batch)

    def reserve(self, draws: int, importance: Array) -> None:
        if "leading" not in self.kept.shared:
            design, count = self.models[0].design, self.models[0].n_predictors
            self._parts = leading_parts(design, importance, count)
            self._columns = design.columns_of(self._parts)
            width = count * (len(self.models[0].fixed) - 1 + len(self._columns))
            self.kept.shared["leading"] = np.empty(
                (len(self.filled), 0, width), self.kept.effects.dtype
            )
        super().reserve(draws, self.credit.totals(importance))

    def traces(self, importance: Array) -> Array:
        return super().traces(self.credit.totals(importance))

    def finished(self, n_chains: int) -> tuple[Draws, Leading]:
        draws = self.finish(n_chains)
        shared = dict(draws.shared)
        coefs = by_imputation(shared.pop("leading"), len(self.models))
        coefs = coefs.reshape(*coefs.shape[:2], self.models[0].n_predictors, -1)
        coefs = self.models[0].response.identified(coefs)
        return replace(draws, shared=shared), Leading(self._parts, self._columns, coefs)


def for_products(matrix: Any, dtype: Any) -> Any:
    """The matrix is sparse, but with categories of many levels BLAS is much the faster."""
    matrix = matrix.astype(dtype)
    return matrix.toarray() if matrix.nnz > DENSE_ABOVE * math.prod(matrix.shape) else matrix

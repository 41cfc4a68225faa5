"""Turn a sampler's coefficients into each feature's effect, and record them."""

import math
from typing import Any, NamedTuple

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.design import Credit
from bayesrank.measure.effect import effects_of
from bayesrank.ranking.recorder import Recorder
from bayesrank.sample.whole import WholeDraws
from bayesrank.samplers.model import Batch, Model, storage_type


class Recorded(NamedTuple):
    """A batch in the form in which `Draws` holds it."""

    effects: Array
    extras: Array
    intercepts: Array


class Collector(Recorder):
    """A `Sink`. The lists have an entry for each imputation.

    `to_extras` maps [β, adjusters' γ] to the extra coefficients. Each imputation centres its
    columns a little differently, and `shifts` @ extras moves its intercept to their common centre.
    """

    def __init__(
        self,
        models: list[Model],
        credit: Credit,
        to_extras: list[Any],
        shifts: list[Array],
        owners: Array,
        n_chains: int,
        workers: Workers,
    ) -> None:
        design, family, n_streams = models[0].design, models[0].family, n_chains * len(models)
        dtype, n_intercepts = (
            storage_type(design.n_columns),
            family.n_predictors * family.has_intercept,
        )
        widths = {"intercepts": n_intercepts, "parameters": len(family.parameter_names)}
        indicators = models[0].prior._has_indicators
        super().__init__(n_streams, credit.n_features, owners, dtype, workers, widths, indicators)
        self.models, self.to_extras, self.shifts = models, to_extras, shifts
        self.credit, self.whole = credit, WholeDraws(n_streams, models[0])

    def converted(self, imputation: int, batch: Batch) -> Recorded:
        model, to_extras = self.models[imputation], self.to_extras[imputation]
        count, n_predictors, p = batch.coefs.shape
        extras = batch.fixed[..., 1:].reshape(count * n_predictors, -1) @ to_extras[p:]
        if to_extras[:p].nnz:
            extras = extras + batch.coefs.reshape(-1, p) @ to_extras[:p]
        extras = extras.reshape(count, n_predictors, -1)
        intercepts = batch.fixed[..., :1] / math.sqrt(model.n_rows)
        intercepts = intercepts + (extras * self.shifts[imputation]).sum(axis=2, keepdims=True)
        if n_predictors > 1:
            extras = extras - extras.mean(axis=1, keepdims=True)
            intercepts = intercepts - intercepts.mean(axis=1, keepdims=True)
        extras = np.ascontiguousarray(extras.transpose(0, 2, 1)).reshape(count, -1)
        effects = effects_of(model.design, self.credit, batch.coefs)
        intercepts = intercepts[..., : int(model.family.has_intercept)]
        return Recorded(effects, extras, intercepts.reshape(count, -1))

    def add(self, stream: int, batch: Batch) -> None:
        effects, extras, intercepts = self.converted(stream % len(self.models), batch)
        shared = {"intercepts": intercepts, "parameters": batch.parameters}
        included = None if batch.included is None else self.credit.totals(batch.included)
        self.record(stream, effects, extras, batch.monitors, shared, included)
        self.whole.add(stream, batch)

    def reserve(self, draws: int, importance: Array) -> None:
        super().reserve(draws, self.credit.totals(importance))

    def traces(self, importance: Array) -> Array:
        return super().traces(self.credit.totals(importance))

    def whole_draws(self, imputation: int) -> Batch:
        return self.whole.of(slice(imputation, None, len(self.models)))

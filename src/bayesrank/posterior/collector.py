"""Turn a sampler's coefficients into each feature's effect, and record them."""

import math
from typing import Any, NamedTuple

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers, spans
from bayesrank.design import Credit
from bayesrank.draws.kept import Draws
from bayesrank.draws.recorder import Recorder
from bayesrank.measures.effect import effects_of
from bayesrank.posterior.leading import Leading, leading_parts
from bayesrank.posterior.whole import WholeDraws
from bayesrank.samplers.model import Batch, Model, class_contrasts, storage_type

DENSE_ABOVE = 0.03  # of a matrix's cells
CONVERTED_CELLS = 1 << 25  # at a time, since that copies them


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
        self._parts = self._columns = np.empty(0, int)
        p = design.n_columns
        self._maps = [(_for_products(each[:p], dtype), each[p:]) for each in to_extras]

    def converted(self, imputation: int, batch: Batch) -> Recorded:
        model, (of_columns, of_adjusters) = self.models[imputation], self._maps[imputation]
        count, n_predictors, p = batch.coefs.shape
        extras = batch.coefs.reshape(-1, p) @ of_columns if of_columns.shape[1] else np.empty(0)
        extras = extras.reshape(count * n_predictors, of_columns.shape[1])
        if of_adjusters.shape[0]:
            extras += batch.fixed[..., 1:].reshape(len(extras), -1) @ of_adjusters
        shifts = np.einsum("ij,j->i", extras, self.shifts[imputation]).reshape(count, -1, 1)
        intercepts = batch.fixed[..., :1] / math.sqrt(model.n_rows) + shifts
        extras = extras.reshape(count, n_predictors, -1)
        if n_predictors > 1:
            extras -= extras.mean(axis=1, keepdims=True)
            intercepts = intercepts - intercepts.mean(axis=1, keepdims=True)
        extras = np.ascontiguousarray(extras.transpose(0, 2, 1)).reshape(count, -1)
        effects = effects_of(model.design, self.credit, batch.coefs)
        intercepts = intercepts[..., : int(model.family.has_intercept)]
        return Recorded(effects, extras, intercepts.reshape(count, -1))

    def add(self, stream: int, batch: Batch) -> None:
        for span in spans(len(batch.coefs), CONVERTED_CELLS // batch.coefs[0].size):
            self._add(stream, Batch._make(None if part is None else part[span] for part in batch))

    def _add(self, stream: int, batch: Batch) -> None:
        effects, extras, intercepts = self.converted(stream % len(self.models), batch)
        shared = {"intercepts": intercepts, "parameters": batch.parameters}
        leading = np.concatenate([batch.fixed[..., 1:], batch.coefs[..., self._columns]], axis=2)
        shared["leading"] = leading.reshape(len(leading), -1)
        included = None if batch.included is None else self.credit.totals(batch.included)
        self.record(stream, effects, extras, batch.monitors, shared, included)
        self.whole.add(stream, batch)

    def reserve(self, draws: int, importance: Array) -> None:
        if "leading" not in self.draws.shared:
            design, count = self.models[0].design, self.models[0].family.n_predictors
            self._parts = leading_parts(design, importance, count)
            self._columns = design.columns_of(self._parts)
            width = count * (len(self.models[0].fixed) - 1 + len(self._columns))
            self.draws.shared["leading"] = np.empty(
                (len(self.filled), 0, width), self.draws.effects.dtype
            )
        super().reserve(draws, self.credit.totals(importance))

    def traces(self, importance: Array) -> Array:
        return super().traces(self.credit.totals(importance))

    def whole_draws(self, imputation: int) -> Batch:
        return self.whole.of(imputation, len(self.models))

    def take_leading(self, draws: Draws) -> Leading:
        """Out of the finished draws."""
        coefs = by_imputation(draws.shared.pop("leading"), len(self.models))
        coefs = coefs.reshape(*coefs.shape[:2], self.models[0].family.n_predictors, -1)
        if coefs.shape[2] > 1:
            coefs = coefs - coefs.mean(axis=2, keepdims=True)
        return Leading(self._parts, self._columns, coefs)

    def put_leading(self, draws: Draws, old: Leading, new: Leading, features: Array) -> None:
        """Moves the extras, and the effects of these tracked features."""
        design, n_chains = self.models[0].design.of_features(old.parts), len(draws.effects)
        owners = [self.credit.features_of(part) for part in old.parts.tolist()]
        members = np.array([np.isin(features, each) for each in owners], float).reshape(
            len(owners), -1
        )
        slots, n_predictors = np.searchsorted(draws.tracked, features), old.coefs.shape[2]
        is_lone = (self.models[0].design.widths[features] == 1) & (n_predictors == 1)
        is_lone &= ~np.isin(features, self.credit.extended)
        lone = design.starts[np.searchsorted(old.parts, features[is_lone])]
        draws.effects[..., slots[is_lone]] = by_chain(new.shrunk[:, :, 0, lone], n_chains)
        if not is_lone.all():
            before, after = (class_contrasts(each.shrunk).astype(float) ** 2 for each in (old, new))
            growth = design.importance((after - before).sum(axis=2)) @ members[:, ~is_lone]
            squares = draws.effects[..., slots[~is_lone]].astype(float) ** 2 + by_chain(
                growth, n_chains
            )
            draws.effects[..., slots[~is_lone]] = np.sqrt(np.maximum(squares, 0))
        rows = np.append(self.models[0].design.n_columns + np.arange(old.n_adjusters), old.columns)
        ids, steps = draws.extra_ids[::n_predictors] // n_predictors, new.coefs - old.coefs
        steps -= steps.mean(axis=2, keepdims=True) * (n_predictors > 1)
        if len(moved := np.unique(self.to_extras[0][rows][:, ids].nonzero()[1])):
            moves = [
                step.reshape(-1, len(rows)) @ _for_products(each[rows][:, ids[moved]], step.dtype)
                for step, each in zip(steps, self.to_extras, strict=True)
            ]
            by_class = np.reshape(moves, (*steps.shape[:3], -1)).swapaxes(2, 3)
            places = (moved[:, None] * n_predictors + np.arange(n_predictors)).ravel()
            draws.extras[..., places] += by_chain(by_class.reshape(*steps.shape[:2], -1), n_chains)


def _for_products(matrix: Any, dtype: Any) -> Any:
    """The matrix is sparse, but with categories of many levels BLAS is much the faster."""
    matrix = matrix.astype(dtype)
    return matrix.toarray() if matrix.nnz > DENSE_ABOVE * math.prod(matrix.shape) else matrix


def by_imputation(values: Array, count: int) -> Array:
    """From (chain, draw, k), where each chain has the draws of one imputation after another."""
    n_chains, length, width = values.shape
    split = values.reshape(n_chains, count, length // count, width)
    return split.swapaxes(0, 1).reshape(count, n_chains * length // count, width)


def by_chain(values: Array, n_chains: int) -> Array:
    """The reverse of `by_imputation`."""
    return by_imputation(values, n_chains)

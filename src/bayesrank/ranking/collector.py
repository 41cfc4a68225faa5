"""Turn a sampler's coefficients into each feature's effect, and record them."""

from typing import Any

import numpy as np

from bayesrank._arrays import Array
from bayesrank._workers import Workers
from bayesrank.design import Design
from bayesrank.ranking.recorder import Recorder
from bayesrank.samplers.model import Batch, class_contrasts, storage_type


def effects_of(design: Design, coefs: Array) -> Array:
    """(draw, feature) from (draw, predictor, column): √importance, signed for a lone column."""
    if coefs.shape[1] == 1 and not design.has_groups:
        return coefs[:, 0]
    effects = np.sqrt(design.importance((class_contrasts(coefs) ** 2).sum(axis=1)))
    if coefs.shape[1] == 1:
        effects = np.where(design.widths == 1, coefs[:, 0, design.starts[:-1]], effects)
    return effects.astype(coefs.dtype)


class Collector(Recorder):
    """A `Sink`. For each imputation, `to_extras` maps [β, adjusters' γ] to extra coefficients."""

    def __init__(
        self,
        designs: list[Design],
        to_extras: list[Any],
        owners: Array,
        n_chains: int,
        workers: Workers,
    ) -> None:
        n_streams, dtype = n_chains * len(designs), storage_type(designs[0].n_columns)
        super().__init__(n_streams, designs[0].n_features, owners, dtype, workers)
        self.designs, self.to_extras = designs, to_extras

    def add(self, stream: int, batch: Batch) -> None:
        version = stream % len(self.designs)
        design, to_extras = self.designs[version], self.to_extras[version]
        count, n_predictors, p = batch.coefs.shape
        extras = batch.fixed[..., 1:].reshape(count * n_predictors, -1) @ to_extras[p:]
        if to_extras[:p].nnz:
            extras = extras + batch.coefs.reshape(-1, p) @ to_extras[:p]
        extras = extras.reshape(count, n_predictors, -1)
        if n_predictors > 1:
            extras = extras - extras.mean(axis=1, keepdims=True)
        extras = np.ascontiguousarray(extras.transpose(0, 2, 1)).reshape(count, -1)
        self.record(stream, effects_of(design, batch.coefs), extras, batch.monitors)

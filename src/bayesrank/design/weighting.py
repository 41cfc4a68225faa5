"""Means and lengths of columns when rows have weights, or fall into strata."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from bayesrank._support.arrays import Array
from bayesrank._support.memory import require_memory
from bayesrank._support.workers import SERIAL, Workers
from bayesrank.design.blocks import Block
from bayesrank.design.design import CACHED_CELLS, Design
from bayesrank.design.matrix import DenseMatrix


@dataclass
class Weighting:
    """Values are (row, column). None means that rows count alike, or that there are no strata."""

    weights: Array | None = None
    strata: Array | None = None

    @cached_property
    def roots(self) -> Any:
        """Rows that are multiplied by these have ordinary inner products."""
        return 1.0 if self.weights is None else np.sqrt(self.weights)[:, None]

    @cached_property
    def _averager(self) -> Any:
        assert self.strata is not None
        weights = np.ones(len(self.strata)) if self.weights is None else self.weights
        shares = weights / np.bincount(self.strata, weights)[self.strata]
        return sparse.csr_array((shares, (self.strata, np.arange(len(shares)))))

    def mean(self, values: Array) -> Array:
        if self.weights is None:
            return values.mean(axis=0)
        return self.weights @ values / self.weights.sum()

    def stratum_means(self, values: Array) -> Array:
        """(stratum, column)"""
        return np.asarray(self._averager @ values)

    def centred(self, values: Array) -> Array:
        """Within each stratum."""
        if self.strata is None:
            return values - self.mean(values)
        return values - self.stratum_means(values)[self.strata]


def require_memory_to_copy(n_rows: int, n_columns: int) -> None:
    require_memory(
        8.0 * n_rows * n_columns,
        f"Copying {n_rows:,} rows and {n_columns:,} columns",
        "Weights, strata and clusters need a dense copy of the data. Use fewer columns.",
    )


def copied(
    design: Design, change: Callable[[Array], Array], workers: Workers = SERIAL, n_rows: int = 0
) -> Array:
    """A dense (row, column) copy, with `change` made to a few columns at a time."""
    shape = n_rows or design.n_rows, design.n_columns
    require_memory_to_copy(*shape)
    values = np.empty(
        shape, np.float64 if shape[0] * shape[1] <= CACHED_CELLS else np.float32, order="F"
    )

    def copy(span: slice) -> None:
        values[:, span] = change(design.read(np.arange(span.start, span.stop)).T)

    workers.each(copy, design.spans)
    return values


def _moments(block: Block, weighting: Weighting) -> Array:
    values = block.dense()
    squares = ((weighting.centred(values) * weighting.roots) ** 2).sum(axis=0)
    return np.array([weighting.mean(values), squares])


def restandardised(
    design: Design, weighting: Weighting, workers: Workers = SERIAL
) -> tuple[Design, Array]:
    """Lone columns, centred and of unit length under the weighting, and their raw means."""
    if weighting.weights is None and weighting.strata is None:
        return design, design.centre
    means, squares = np.hstack(list(design.map_columns(_moments, lambda _: (weighting,), workers)))
    centre, scale = design.centre + means / design.scale, design.scale / np.sqrt(squares)
    parts = design.matrix, design.columns, centre
    if weighting.strata is not None:
        values = copied(design, weighting.centred)
        values /= design.scale
        parts = DenseMatrix(values), np.arange(design.n_columns), np.zeros(design.n_columns)
    return Design(*parts, scale, design.starts, weighting.weights), centre

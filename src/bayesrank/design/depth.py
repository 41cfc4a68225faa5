"""How the size of a row of counts is measured, in the fit and in new rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from bayesrank._support.arrays import Array
from bayesrank._support.workers import SERIAL, Workers
from bayesrank.design.matrix import Matrix


def split_missing(cells: Any) -> tuple[Any, Any]:
    """As floats with zero for a missing cell, and then with one for only those."""
    values = cells.astype(float)
    if not sparse.issparse(values):
        is_missing = np.isnan(values)
        values[is_missing] = 0
        return values, sparse.csc_array(
            is_missing if is_missing.any() else values.shape, dtype=float
        )
    missing = values.copy()
    missing.data = np.isnan(values.data) * 1.0
    values.data[missing.data > 0] = 0
    return values, missing


def _totals(cells: Any, weights: Array, means: Array) -> Array:
    values, missing = split_missing(cells)
    expected = weights * means[:, None]
    return np.array([values @ weights, expected.sum(axis=0) - missing @ expected])


def weighted_totals(
    matrix: Matrix, slots: Array, weights: Array, means: Array, workers: Workers = SERIAL
) -> Array:
    """(2, row, k): the sums of the known cells by (slot, k) `weights`, and those of their means."""
    spans = matrix.column_spans(slots)
    tiles = [(slice(None), slots[span]) for span in spans]
    parts = matrix.map(_totals, tiles, lambda i: (weights[spans[i]], means[spans[i]]), workers)
    return sum(parts, np.zeros((2, matrix.shape[0], weights.shape[1])))


@dataclass(frozen=True)
class Depth:
    """A row's size is its weighted total of counts, over that of a row of size one."""

    column: int  # the one that holds the size's logarithm
    counts: Array  # the numbers of the columns of counts, ascending
    weights: Array
    means: Array  # in a row of size one
    least: float  # the size of a row with no counts

    def sizes(self, totals: Array) -> Array:
        """From `weighted_totals`. A row with no known count has the usual size."""
        seen, expected = totals[..., 0]
        is_known = expected > 1e-9 * (self.weights @ self.means)
        return np.maximum(
            np.divide(seen, expected, out=np.ones(len(seen)), where=is_known), self.least
        )

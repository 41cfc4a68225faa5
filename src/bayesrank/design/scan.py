"""One pass over a matrix for each column's mean, spread and faults."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bayesrank._support.arrays import Array
from bayesrank._support.workers import SERIAL, Workers
from bayesrank.design.matrix import Matrix


class ColumnStats(NamedTuple):
    """Of each column's values that are not missing."""

    present: Array
    mean: Array
    squares: Array  # about the mean
    low: Array
    high: Array

    @property
    def infinite(self) -> Array:
        return (self.present > 0) & (np.isinf(self.low) | np.isinf(self.high))

    @property
    def constant(self) -> Array:
        # Values a few units apart in the last place differ by rounding alone.
        with np.errstate(invalid="ignore"):
            return ~(self.high - self.low > 4 * np.spacing(np.abs(self.high)))


def _sparse_stats(cells: Any) -> ColumnStats:
    n_rows, n_columns = cells.shape
    stored = np.diff(cells.indptr)
    column = np.repeat(np.arange(n_columns), stored)
    if np.isnan(cells.data).any():
        return _dense_stats(cells.toarray())
    mean = np.bincount(column, cells.data, n_columns) / n_rows
    squares = np.bincount(column, (cells.data - mean[column]) ** 2, n_columns)
    low, high = (bound(axis=0).toarray().ravel() for bound in (cells.min, cells.max))
    present = np.full(n_columns, n_rows)
    return ColumnStats(present, mean, squares + (n_rows - stored) * mean**2, low, high)


def _dense_stats(cells: Array) -> ColumnStats:
    low = np.fmin.reduce(cells, axis=0).astype(np.float64)
    high = np.fmax.reduce(cells, axis=0).astype(np.float64)
    origin = np.nan_to_num(low)
    values = np.subtract(cells, origin, dtype=np.float64)
    present = np.full(cells.shape[1], len(cells))
    total = values.sum(axis=0)
    missing = np.isnan(values) if np.isnan(total).any() else None
    if missing is not None:
        present -= missing.sum(axis=0)
        total = np.nansum(values, axis=0)
    mean = total / np.maximum(present, 1)
    values -= mean
    if missing is not None:
        values[missing] = 0
    return ColumnStats(present, mean + origin, np.einsum("ij,ij->j", values, values), low, high)


def _tile_stats(cells: Any) -> ColumnStats:
    with np.errstate(invalid="ignore", over="ignore"):
        return _sparse_stats(cells) if sparse.issparse(cells) else _dense_stats(cells)


def _pool(a: ColumnStats, b: ColumnStats) -> ColumnStats:
    present = a.present + b.present
    share = b.present / np.maximum(present, 1)
    with np.errstate(invalid="ignore", over="ignore"):
        step = b.mean - a.mean
        squares = a.squares + b.squares + step**2 * a.present * share
        mean = a.mean + step * share
    return ColumnStats(present, mean, squares, np.fmin(a.low, b.low), np.fmax(a.high, b.high))


def scan(matrix: Matrix, workers: Workers = SERIAL) -> ColumnStats:
    n_rows, n_columns = matrix.shape
    if not n_columns:
        return _dense_stats(np.empty((1, 0)))
    columns = np.arange(n_columns)
    tall = n_rows > n_columns
    if tall:
        tiles = [(rows, columns) for rows in matrix.row_spans(n_columns)]
    else:
        tiles = [(slice(None), columns[span]) for span in matrix.column_spans(columns)]
    parts = matrix.map(_tile_stats, tiles, lambda _: (), workers)
    if tall:
        return reduce(_pool, parts)
    return ColumnStats(*map(np.concatenate, zip(*parts, strict=True)))

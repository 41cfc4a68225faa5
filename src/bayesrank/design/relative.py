"""Counts as logarithms relative to their row's size. A zero stays a zero."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.design.matrix import Matrix, Result, Tile
from bayesrank.design.sparse import SparseMatrix


def relative_logs(cells: Any, sizes: Array, is_count: Array) -> Any:
    """log(1 + count / size) for those of the (row, column) `cells` that are counts."""
    if not sparse.issparse(cells):
        values = cells / np.where(is_count, sizes[:, None], 1.0)
        return np.log1p(values, out=values, where=is_count)
    cells = sparse.csc_array(cells)
    values, counted = cells.data.astype(float), np.repeat(is_count, np.diff(cells.indptr))
    np.divide(values, sizes[cells.indices], out=values, where=counted)
    np.log1p(values, out=values, where=counted)
    return sparse.csc_array((values, cells.indices, cells.indptr), cells.shape)


def _on_logs(cells: Any, sizes: Array, is_count: Array, task: Any, *arguments: Any) -> Any:
    return task(relative_logs(cells, sizes, is_count), *arguments)


class RelativeMatrix(Matrix):
    """Works them out as they are read, so the counts stay where they are."""

    holds_measurements = False

    def __init__(self, counts: Matrix, sizes: Array, is_count: Array) -> None:
        self.counts, self.sizes, self.is_count = counts, sizes, is_count
        self.shape, self.is_remote = counts.shape, counts.is_remote

    def read(self, rows: slice, columns: Array) -> Any:
        cells = self.counts.read(rows, columns)
        return relative_logs(cells, self.sizes[rows], self.is_count[columns])

    def keep_rows(self, rows: Array) -> "RelativeMatrix":
        return RelativeMatrix(self.counts.keep_rows(rows), self.sizes[rows], self.is_count)

    def row_spans(self, n_columns: int) -> list[slice]:
        return self.counts.row_spans(n_columns)

    def column_spans(self, columns: Array) -> list[slice]:
        return self.counts.column_spans(columns)

    def map(
        self,
        task: Callable[..., Result],
        tiles: list[Tile],
        arguments: Callable[[int], tuple[Any, ...]],
        workers: Workers,
    ) -> Iterator[Result]:
        def extras(i: int) -> tuple[Any, ...]:
            rows, columns = tiles[i]
            return self.sizes[rows], self.is_count[columns], task, *arguments(i)

        return self.counts.map(_on_logs, tiles, extras, workers)


def relative_matrix(counts: Matrix, sizes: Array, is_count: Array) -> Matrix:
    if isinstance(counts, SparseMatrix):  # its kernels read the stored values
        return SparseMatrix(relative_logs(counts.values, sizes, is_count))
    return RelativeMatrix(counts, sizes, is_count)

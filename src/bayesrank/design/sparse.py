"""SciPy sparse matrices, held by column."""

from typing import Any

import numpy as np
from scipy import sparse

from bayesrank._support.arrays import Array
from bayesrank._support.workers import spans
from bayesrank.design.matrix import TILE_CELLS, Matrix, as_slice
from bayesrank.design.stores import Store, sparse_store


class SparseMatrix(Matrix):
    holds_measurements = False

    def __init__(self, values: Any) -> None:
        self.values = sparse.csc_array(values)
        if not self.values.has_canonical_format:
            self.values = self.values.copy()  # the next step works in place
            self.values.sum_duplicates()
        self.shape = self.values.shape

    def read(self, rows: slice, columns: Array) -> Any:
        chosen = self.values[:, as_slice(columns)]
        whole = rows.indices(self.shape[0]) == (0, self.shape[0], 1)
        return (chosen if whole else chosen[rows]).astype(np.float64)

    def keep_rows(self, rows: Array) -> "SparseMatrix":
        return SparseMatrix(self.values[rows])

    def n_stored(self) -> int:
        return int(self.values.nnz)

    def _cells_a_tile(self) -> int:
        density = self.values.nnz / max(1, self.shape[0] * self.shape[1])
        return TILE_CELLS * (1 if density > 0.02 else 16)

    def row_spans(self, n_columns: int) -> list[slice]:
        # Each cut by rows passes over all the non-zeros, so there are few.
        return spans(self.shape[0], max(self.shape[0] // 64, 4 * TILE_CELLS // max(1, n_columns)))

    def column_spans(self, columns: Array) -> list[slice]:
        return spans(len(columns), max(32, min(self._cells_a_tile() // self.shape[0], 4096)))

    def store(self, columns: Array, centre: Array, scale: Array) -> Store:
        values = self.values.data.astype(np.float64, copy=False)
        starts = self.values.indptr
        # A column without zeros is centred now, or a large mean would swallow its spread.
        is_full = np.diff(starts)[columns] == self.shape[0]
        if is_full.any():
            values = values.copy()
            for j, mean in zip(columns[is_full], centre[is_full], strict=True):
                values[starts[j] : starts[j + 1]] -= mean
            centre = np.where(is_full, 0, centre)
        return sparse_store(self.values, values, columns, centre, scale)

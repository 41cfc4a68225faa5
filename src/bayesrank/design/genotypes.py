"""Genotypes that a reader decodes on demand, as allele counts."""

from collections.abc import Callable

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.design.matrix import NATIVE_COPY_BYTES, Matrix
from bayesrank.design.stores import Store, dense_store

MISSING_GENOTYPE = -127


class GenotypeMatrix(Matrix):
    """`decode(rows, columns)` gives int8 counts, with -127 for a missing call."""

    mean_fills_missing = True
    holds_measurements = False

    def __init__(
        self, decode: Callable[[Array, Array], Array], rows: Array, n_columns: int
    ) -> None:
        self.decode = decode
        self.rows = rows
        self.shape = (len(rows), n_columns)

    def read(self, rows: slice, columns: Array) -> Array:
        counts = self.decode(self.rows[rows], columns)
        missing = counts == MISSING_GENOTYPE
        return np.where(missing, np.float32("nan"), counts) if missing.any() else counts

    def keep_rows(self, rows: Array) -> "GenotypeMatrix":
        return GenotypeMatrix(self.decode, self.rows[rows], self.shape[1])

    def store(self, columns: Array, centre: Array, scale: Array) -> Store | None:
        if self.shape[0] * len(columns) > NATIVE_COPY_BYTES:
            return None
        counts = np.ascontiguousarray(self.decode(self.rows, columns).T)
        return dense_store(counts, np.arange(len(columns)), centre, scale, MISSING_GENOTYPE)

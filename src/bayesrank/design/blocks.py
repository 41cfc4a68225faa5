"""A standardised piece of a matrix, and the products that samplers need from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from bayesrank._support.arrays import Array


@dataclass
class DenseBlock:
    values: Array  # (row, column)

    def dense(self) -> Array:
        return self.values

    def combine(self, coefs: Array) -> Array:
        """X β for each row β of `coefs`."""
        return coefs @ self.values.T

    def correlate(self, vectors: Array) -> Array:
        """X'v for each row v of `vectors`."""
        return vectors @ self.values

    def correlate_squares(self, vectors: Array) -> Array:
        """The same with every cell squared."""
        return vectors @ self.values**2

    def row_gram(self, variances: Array | None = None) -> Array:
        """X diag(variances) X'."""
        scaled = self.values if variances is None else self.values * np.sqrt(variances)
        return scaled @ scaled.T

    def column_gram(self, weights: Array | None = None) -> Array:
        """X' diag(weights) X."""
        return (self.values.T if weights is None else self.values.T * weights) @ self.values

    def fourth_powers(self) -> Array:
        """Each column's sum of them."""
        squares = self.values**2
        return np.einsum("ij,ij->j", squares, squares)


@dataclass
class SparseBlock:
    """`values - shift`, with the subtraction left undone so that zeros stay unstored."""

    values: Any
    shift: Array

    def dense(self) -> Array:
        return self.values.toarray() - self.shift

    def combine(self, coefs: Array) -> Array:
        return (self.values @ coefs.T - self.shift @ coefs.T).T

    def correlate(self, vectors: Array) -> Array:
        return vectors @ self.values - vectors.sum(axis=-1, keepdims=True) * self.shift

    def correlate_squares(self, vectors: Array) -> Array:
        stored = vectors @ self.values.power(2) - 2 * self.shift * (vectors @ self.values)
        return stored + vectors.sum(axis=-1, keepdims=True) * self.shift**2

    def row_gram(self, variances: Array | None = None) -> Array:
        weights = np.ones_like(self.shift) if variances is None else variances
        cross = self.values @ (weights * self.shift)
        gram = (self.values @ sparse.diags_array(weights) @ self.values.T).toarray()
        return gram - cross - cross[:, None] + weights @ self.shift**2

    def column_gram(self, weights: Array | None = None) -> Array:
        weights = np.ones(self.values.shape[0]) if weights is None else weights
        cross = np.outer(weights @ self.values, self.shift)
        gram = (self.values.T @ sparse.diags_array(weights) @ self.values).toarray()
        return gram - cross - cross.T + weights.sum() * np.outer(self.shift, self.shift)

    def fourth_powers(self) -> Array:
        cells = self.values.tocoo()
        zeros = self.shift**4
        change = (cells.data - self.shift[cells.col]) ** 4 - zeros[cells.col]
        return np.bincount(cells.col, change, len(zeros)) + cells.shape[0] * zeros


Block = DenseBlock | SparseBlock

# Above this share of non-zeros, dense products are faster and centring loses fewer digits.
DENSE_ENOUGH = 0.05


def as_dense(cells: Any) -> Array:
    return cells.toarray() if sparse.issparse(cells) else cells


def _centre_full_columns(raw: Any, centre: Array) -> tuple[Any, Array]:
    """A column with few zeros can have a mean that swallows its spread, so it cannot wait."""
    is_full = np.diff(raw.indptr) > raw.shape[0] / 2
    if not is_full.any():
        return raw, centre
    means = sparse.csc_array(np.where(is_full, centre, 0)[None])
    return raw - sparse.csc_array(np.ones((raw.shape[0], 1))) @ means, np.where(is_full, 0, centre)


def standardise(raw: Any, centre: Array, scale: Array, dtype: Any, fills: bool = False) -> Block:
    """(raw - centre) * scale as a block. With `fills`, a NaN becomes the column's mean."""
    if sparse.issparse(raw):
        if raw.nnz < DENSE_ENOUGH * raw.shape[0] * raw.shape[1]:
            raw, centre = _centre_full_columns(raw, centre)
            scaled = (raw @ sparse.diags_array(scale)).astype(dtype)
            return SparseBlock(scaled, (centre * scale).astype(dtype))
        raw = raw.toarray()
    if raw.dtype == dtype == np.float32 and not (fills or centre.any() or (scale != 1).any()):
        return DenseBlock(raw)  # such a block only takes part in products
    # Wide types are centred in double precision, or a large mean would swallow the spread.
    precision = dtype if raw.dtype.itemsize == 1 else np.float64
    if raw.dtype == precision:
        values = raw - centre.astype(precision)
    else:  # faster than converting within the subtraction
        values = raw.astype(precision)
        values -= centre.astype(precision)
    values *= scale.astype(precision)
    if fills:
        values[np.isnan(values)] = 0
    return DenseBlock(values.astype(dtype, copy=False))

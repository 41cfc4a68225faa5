"""Linear maps that each take one kind of dependence out of the rows. They act on the last axis."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from bayesrank._support.arrays import Array


class Step(Protocol):
    @property
    def log_determinant(self) -> float:
        """Of the covariance that it turns into the identity."""

    def __call__(self, values: Array) -> Array: ...

    def transposed(self, values: Array) -> Array: ...


@dataclass(frozen=True)
class Triangular:
    """Each row becomes a sum of itself and earlier ones."""

    matrix: Any  # sparse

    @property
    def log_determinant(self) -> float:
        return float(-2 * np.log(self.matrix.diagonal()).sum())

    def __call__(self, values: Array) -> Array:
        return (self.matrix @ values.T).T

    def transposed(self, values: Array) -> Array:
        return (self.matrix.T @ values.T).T


@dataclass(frozen=True)
class Scaling:
    """For `size` rows that all have this variance."""

    variance: float
    size: int

    @property
    def log_determinant(self) -> float:
        return self.size * float(np.log(self.variance))

    def __call__(self, values: Array) -> Array:
        return values / self.variance**0.5

    transposed = __call__


@dataclass(frozen=True)
class Deflation:
    """For the covariance I + axes diag(sizes) axes'. It is symmetric, so rows keep their places."""

    axes: Any  # orthonormal (row, direction), dense or sparse
    sizes: Array

    @classmethod
    def of_columns(cls, columns: Array) -> "Deflation":
        """For the covariance I + columns' columns."""
        sizes, axes = np.linalg.eigh(columns @ columns.T)
        is_kept = sizes > 1e-12 * max(sizes[-1], 1)
        return cls(columns.T @ (axes[:, is_kept] / np.sqrt(sizes[is_kept])), sizes[is_kept])

    @classmethod
    def by_cluster(cls, columns: Array, codes: Array) -> "Deflation":
        """The same, when each cluster has its own coefficients for these few (column, row)."""
        width, count = len(columns), int(codes.max()) + 1
        grams = np.array([[np.bincount(codes, a * b) for a in columns] for b in columns]).T
        sizes, axes = np.linalg.eigh(grams)
        is_kept = sizes > 1e-12 * np.maximum(sizes[:, -1:], 1)
        axes = axes * (is_kept / np.sqrt(np.where(is_kept, sizes, 1)))[:, None]
        cells = np.einsum("ji,ijk->ik", columns, axes[codes])
        places = codes[:, None] * width + np.arange(width)
        starts = np.arange(0, cells.size + 1, width)
        basis = sparse.csr_array(
            (cells.ravel(), places.ravel(), starts), (len(codes), count * width)
        )
        return cls(basis, (sizes * is_kept).ravel())

    @property
    def log_determinant(self) -> float:
        return float(np.log1p(self.sizes).sum())

    def __call__(self, values: Array) -> Array:
        along = values @ self.axes * (1 - (1 + self.sizes) ** -0.5)
        return values - along @ self.axes.T

    transposed = __call__

"""Forward selection for least squares: add one column at a time, and see what each other gains."""

import numpy as np

from bayesrank._support.arrays import Array


class ForwardSelection:
    """`columns` are (column, row), and `targets` are (row) or (target, row).

    If some orthonormal (direction, row) `basis` is in the fit already, the targets must be free of
    it. A column of which less than the share `least_new` is left gains nothing.
    """

    def __init__(
        self,
        columns: Array,
        targets: Array,
        basis: Array | None = None,
        least_new: float = 1e-6,
    ) -> None:
        self.chosen: list[int] = []
        self._columns = columns
        self._scores = targets @ columns.T
        lengths = np.einsum("ij,ij->i", columns, columns)
        self._least = least_new * lengths + np.finfo(columns.dtype).tiny
        # The rows of a Cholesky factor of the Gram matrix, for the directions that are in the fit.
        self._factor = (columns[:0] if basis is None else basis) @ columns.T
        self._lengths = lengths - (self._factor**2).sum(axis=0)

    @property
    def is_available(self) -> Array:
        return self._lengths > self._least

    def gains(self) -> Array:
        """The fall in each target's sum of squares, for each column that could come next."""
        squares = np.where(self.is_available, self._scores**2, 0)
        return squares / np.maximum(self._lengths, self._least)

    def add(self, j: int) -> None:
        """Column j must be available."""
        products = self._columns @ self._columns[j] - self._factor[:, j] @ self._factor
        length = np.sqrt(self._lengths[j])
        row = products / length
        self._scores = self._scores - self._scores[..., j, None] / length * row
        self._lengths = self._lengths - row**2
        self._lengths[j] = 0
        self._factor = np.vstack([self._factor, row])
        self.chosen.append(j)

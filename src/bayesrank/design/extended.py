"""A design with a few more columns, which leaves the user's matrix where it is."""

import numpy as np

from bayesrank._arrays import Array
from bayesrank.design.blocks import as_dense
from bayesrank.design.design import Design
from bayesrank.design.matrix import Matrix


class ExtendedMatrix(Matrix):
    """The columns of `matrix`, then those of `more`."""

    def __init__(self, matrix: Matrix, more: Array) -> None:
        self.matrix, self.more = matrix, more
        self.shape = (len(more), matrix.shape[1] + more.shape[1])
        self.mean_fills_gaps = matrix.mean_fills_gaps

    def read(self, rows: slice, columns: Array) -> Array:
        more, is_more = self.more[rows], columns >= self.matrix.shape[1]
        cells = np.empty((len(more), len(columns)), order="F")
        if not is_more.all():
            cells[:, ~is_more] = as_dense(self.matrix.read(rows, columns[~is_more]))
        cells[:, is_more] = more[:, columns[is_more] - self.matrix.shape[1]]
        return cells

    def keep_rows(self, rows: Array) -> "ExtendedMatrix":
        return ExtendedMatrix(self.matrix.keep_rows(rows), self.more[rows])


def extended(design: Design, features: list[Array]) -> Design:
    """With these features last. Each is (row, column), and standardised already."""
    more = np.hstack(features)
    count, widths = more.shape[1], [each.shape[1] for each in features]
    return Design(
        ExtendedMatrix(design.matrix, more),
        np.append(design.columns, design.matrix.shape[1] + np.arange(count)),
        np.append(design.centre, np.zeros(count)),
        np.append(design.scale, np.ones(count)),
        np.append(design.starts, design.n_columns + np.cumsum(widths)),
        design.weights,
    )

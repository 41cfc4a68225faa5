"""Read every column in use."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank._support.memory import require_memory
from bayesrank._support.notes import Notes
from bayesrank.design import DenseMatrix, Matrix, SparseMatrix
from bayesrank.design.blocks import as_dense
from bayesrank.read.columns.dates import days_from_dates, is_shift
from bayesrank.read.columns.variable import Variable, has_padded_codes, read_variable
from bayesrank.read.inputs.roles import Roles
from bayesrank.read.inputs.source import Source


@dataclass(frozen=True)
class Columns:
    """Columns in use, by their numbers in the source. Plain numbers stay in one matrix."""

    matrix: Matrix
    plain: Array  # ascending
    slots: Array  # where each of those is in the matrix
    others: dict[int, Variable]

    def on_rows(self, rows: Array) -> "Columns":
        others = {j: variable.on_rows(rows) for j, variable in self.others.items()}
        return Columns(self.matrix.keep_rows(rows), self.plain, self.slots, others)

    def without(self, numbers: Array | list[int]) -> "Columns":
        kept, gone = ~np.isin(self.plain, numbers), set(np.asarray(numbers).tolist())
        others = {j: variable for j, variable in self.others.items() if j not in gone}
        return Columns(self.matrix, self.plain[kept], self.slots[kept], others)

    def with_variables(self, variables: dict[int, Variable]) -> "Columns":
        """In place of the columns with these numbers."""
        rest = self.without(list(variables))
        others = dict(sorted((rest.others | variables).items()))
        return Columns(self.matrix, rest.plain, rest.slots, others)

    def variable(self, j: int, name: str) -> Variable:
        return self.others.get(j) or Variable(name, dense_values(self, np.array([j]))[:, 0])


def matrix_of_frame(frame: Any) -> Matrix:
    """Columns of numbers, without a copy where their types allow."""
    kinds = set(frame.dtypes)
    if kinds and all(isinstance(k, pd.SparseDtype) and k.fill_value == 0 for k in kinds):
        return SparseMatrix(frame.sparse.to_coo())
    if len(kinds) == 1 and isinstance(next(iter(kinds)), np.dtype):
        return DenseMatrix(frame.to_numpy())
    remedy = "Give its columns one narrow type, such as float32 or int8."
    require_memory(8.0 * frame.size, "Converting the table to numbers", remedy)
    return DenseMatrix(frame.to_numpy(float, na_value=np.nan))


def _read_other(source: Source, j: int, roles: Roles, notes: Notes) -> Variable:
    column = source.series(j)
    as_labels = j in roles.categorical or has_padded_codes(column)
    variable = read_variable(column, as_labels, source.place, notes)
    if not variable.is_date or j in roles.categorical or is_shift(variable):
        return variable
    try:
        return days_from_dates(variable, notes=notes)
    except InputError:
        if j in roles.wanted and variable.seldom_repeats:
            raise
        return variable  # as labels


def read_columns(source: Source, roles: Roles, notes: Notes) -> Columns:
    in_use = np.ones(len(source.names), bool)
    in_use[list(roles.unused)] = False
    is_plain = in_use.copy()
    is_plain[[*roles.adjust, *roles.categorical]] = False
    if (matrix := source.matrix) is not None:
        is_plain[source.n_in_matrix :] = False
        plain = slots = np.flatnonzero(is_plain)
    else:
        kinds = [getattr(dtype, "kind", "O") for dtype in source.frame.dtypes]
        is_plain[len(kinds) :] = False
        is_plain[: len(kinds)] &= np.isin(kinds, list("iuf"))
        plain = np.flatnonzero(is_plain)
        matrix, slots = matrix_of_frame(source.frame.iloc[:, plain]), np.arange(len(plain))
    others = np.flatnonzero(in_use & ~is_plain).tolist()
    return Columns(matrix, plain, slots, {j: _read_other(source, j, roles, notes) for j in others})


def dense_values(columns: Columns, numbers: Array) -> Array:
    """(row, column) floats for these columns, with codes for categories."""
    values = np.empty((columns.matrix.shape[0], len(numbers)), order="F")
    is_plain = np.array([j not in columns.others for j in numbers.tolist()], bool)
    places = np.flatnonzero(is_plain)
    slots = columns.slots[np.searchsorted(columns.plain, numbers[places])]
    for span in columns.matrix.column_spans(slots) if len(slots) else ():
        values[:, places[span]] = as_dense(columns.matrix.read(slice(None), slots[span]))
    for place in np.flatnonzero(~is_plain):
        values[:, place] = columns.others[numbers[place]].values
    return values

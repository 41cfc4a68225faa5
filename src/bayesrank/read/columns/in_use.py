"""Read every column in use, and set aside those that are not measurements."""

import re
from contextlib import suppress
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
from bayesrank.read.columns.dates import days_from_dates
from bayesrank.read.columns.levels import with_rare_levels_pooled
from bayesrank.read.columns.variable import Variable, has_padded_codes, read_variable, words_of
from bayesrank.read.inputs.roles import Roles
from bayesrank.read.inputs.source import Source

MANY_LEVELS = 200
# Of a category with more, the commonest levels stay apart, as far as these allow.
MOST_LEVELS, FEWEST_LEVELS, MOST_CELLS = 600, 20, 20_000_000
LEAST_ROWS_TO_GUESS = 10
MOST_NAMES_READ = 5000  # a wider table holds only data
LONG_COUNT = 50  # a shorter run from 20, say, may be the settings of an experiment
ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|[efip]id|u?subj?id|pa?tid)|^(index|row|rownames?|unnamed: \d+))$"
    r"|[a-z]I[dD]$"
    r"|(?i:^(patient|subject|participant|sample|record|case|serial|row)[\W_]?(id|no|nr|number)\.?$)"
)
UNIT_NAME = re.compile(
    r"(subject|subj|patient|participant|person|individual|animal|mouse|rat|litter|herd|household"
    r"|cluster|psu|stratum|strata|pair|matched set|match)( ?(id|no|nr|num|number|code))?"
)
PHONE_NAME = re.compile(r"\b((tele|cell)?phone|tel|telefon|mobile|fax|msisdn)\b")
KEEP = ". To rank such a column, name it in keep (--keep)."


@dataclass
class Columns:
    """Columns in use, by their numbers in the source. Plain numbers stay in one matrix."""

    matrix: Matrix
    plain: Array  # ascending
    slots: Array  # where each of those is in the matrix
    others: dict[int, Variable]

    def on_rows(self, rows: Array) -> "Columns":
        others = {j: variable.on_rows(rows) for j, variable in self.others.items()}
        return Columns(self.matrix.keep_rows(rows), self.plain, self.slots, others)

    def copy(self) -> "Columns":
        return Columns(self.matrix, self.plain, self.slots, dict(self.others))

    def variable(self, j: int, name: str) -> Variable:
        return self.others.get(j) or Variable(name, dense_values(self, np.array([j]))[:, 0])

    def keep_plain(self, kept: Array) -> None:
        self.plain, self.slots = self.plain[kept], self.slots[kept]


def names_units(name: str) -> bool:
    return bool(ID_NAME.search(name) or UNIT_NAME.fullmatch(words_of(name)))


def _is_identifier(name: str, values: Array) -> bool:
    present = values[~np.isnan(values)]
    if name == "row_name":
        return True
    if len(present) < LEAST_ROWS_TO_GUESS or (present != np.round(present)).any():
        return False
    if (present[0] in (0, 1) or len(present) >= LONG_COUNT) and (np.diff(present) == 1).all():
        return True
    distinct, digits = np.unique(present), np.log10(np.maximum(np.abs(present), 1)) // 1 + 1
    if len(distinct) > len(present) / 2 and digits.min() >= 7:
        is_clock = (
            (distinct // 10 ** (digits[0] - 1) == 1) & (digits[0] in (10, 13, 16, 19))
        ).all()
        is_dialled = (
            np.ptp(digits) == 0 and digits[0] >= 10 and not is_clock and (distinct % 10).any()
        )
        if is_dialled or PHONE_NAME.search(words_of(name)):  # amounts vary in length, or are round
            return True
    return names_units(name) and len(np.unique(present)) >= LEAST_ROWS_TO_GUESS


def _reason_to_set_aside(variable: Variable) -> str | None:
    if variable.is_date:
        return "Set aside times, or dates that cannot be read as 2024-02-01 can, in"
    if variable.origin is not None:
        return None
    if variable.levels is None:
        is_identifier = _is_identifier(variable.name, variable.values)
        return "Set aside IDs or row numbers in" if is_identifier else None
    present = int((~np.isnan(variable.values)).sum())
    if variable.name == "row_name" or len(variable.levels) > max(3, present / 2):
        return "Set aside IDs or free text (few values repeat) in"
    if len(variable.levels) >= LEAST_ROWS_TO_GUESS and names_units(variable.name):
        return "Set aside IDs or row numbers in"
    return None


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


def _numbers_of_frame(source: Source, numeric: Array, roles: Roles, notes: Notes) -> Columns:
    matrix = matrix_of_frame(source.frame.iloc[:, numeric])
    columns = Columns(matrix, numeric, np.arange(len(numeric)), {})
    if not isinstance(matrix, DenseMatrix):
        return columns
    values = matrix.values
    counts_up = values[-1] == values[0].astype(float) + (len(values) - 1)
    kept = np.ones(len(numeric), bool)
    for slot, j in enumerate(numeric):
        name = source.names[j]
        suspect = (
            counts_up[slot]
            or (values[0, slot] >= 1e6 and len(numeric) < MOST_NAMES_READ)
            or name == "row_name"
            or (len(numeric) < MOST_NAMES_READ and names_units(name))
            or ID_NAME.search(name)
        )
        if suspect and j not in roles.wanted and _is_identifier(name, values[:, slot] * 1.0):
            notes.about("set_aside", name, "Set aside IDs or row numbers in", KEEP)
            kept[slot] = False
    columns.keep_plain(kept)
    return columns


def read_columns(source: Source, roles: Roles, notes: Notes) -> Columns:
    in_use = np.ones(len(source.names), bool)
    in_use[list(roles.unused)] = False
    is_plain = in_use.copy()
    is_plain[[*roles.adjust, *roles.categorical]] = False
    if source.matrix is not None:
        is_plain[source.n_in_matrix :] = False
        plain = np.flatnonzero(is_plain)
        columns = Columns(source.matrix, plain, plain, {})
    else:
        kinds = [getattr(dtype, "kind", "O") for dtype in source.frame.dtypes]
        is_plain[: len(kinds)] &= np.isin(kinds, list("iuf"))
        columns = _numbers_of_frame(source, np.flatnonzero(is_plain), roles, notes)
    for j in map(int, np.flatnonzero(in_use & ~is_plain)):
        column = source.series(j)
        as_labels = j in roles.categorical or has_padded_codes(column)
        variable = read_variable(column, as_labels, source.place, notes)
        if variable.is_date and j not in roles.categorical:
            with suppress(*[InputError] * (j not in roles.wanted)):
                variable = days_from_dates(variable)
        if j in roles.wanted:
            if j in roles.adjust and variable.levels is None and ID_NAME.search(variable.name):
                remedy = ". If its values are labels, name it in categorical (--categorical) too."
                before = "Adjusted for the size of the numbers in"
                notes.about("labels_as_numbers", variable.name, before, remedy, "warning")
            columns.others[j] = variable
        elif reason := _reason_to_set_aside(variable):
            notes.about("set_aside", variable.name, reason, KEEP)
        elif len(variable.levels or ()) > MANY_LEVELS:
            most = int(np.clip(MOST_CELLS // source.n_rows, FEWEST_LEVELS, MOST_LEVELS))
            columns.others[j] = with_rare_levels_pooled(variable, most, notes)
        else:
            columns.others[j] = variable
    return columns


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

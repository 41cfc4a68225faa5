"""The columns of labels or codes that could name units."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.thresholds import MOST_NAMES_READ
from bayesrank.read.guesses.identifiers import names_units
from bayesrank.read.order import index_columns, is_named_time
from bayesrank.read.table import Table
from bayesrank.terms.variables import Variables

MOST_COLUMNS = 100  # of numbers, in which to look for codes
LEAST_REPEATED = 0.05  # of the rows


@dataclass(frozen=True)
class Labels:
    column: int  # or -1 for a level of the index
    name: str
    codes: Array  # a row without a label stands alone
    count: int  # of labels
    is_in_model: bool
    is_numeric: bool


def _codes(values: pd.Series | Array) -> tuple[Array, int]:
    codes, distinct = pd.factorize(values, sort=isinstance(values, np.ndarray))
    is_missing = codes < 0
    codes[is_missing] = len(distinct) + np.arange(is_missing.sum())
    return codes, len(distinct)


def _repeating(table: Table, found: list[Labels]) -> list[Labels]:
    most = (1 - LEAST_REPEATED) * np.count_nonzero(np.bincount(table.rows.numbers))
    return [each for each in found if each.count > 1 and each.codes.max() < most]


def set_aside_labels(table: Table) -> list[Labels]:
    """A column that the user excluded may follow from the target, so only IDs among those count."""
    rows, source, found = table.rows, table.rows.source, []
    first = source.n_in_matrix if source.n_in_matrix > MOST_NAMES_READ else 0
    in_use = [*rows.outcome_columns, *table.profile.numbers]
    for j in np.setdiff1d(np.arange(first, source.n_in_x), in_use).tolist():
        if names_units(source.names[j]) or (j not in rows.roles.unused and j >= source.n_in_matrix):
            column = source.series(j).iloc[rows.numbers]
            if column.dtype.kind != "f" or not (column.dropna() % 1).any():
                found.append(Labels(j, source.names[j], *_codes(column), False, False))
    for level in index_columns(source):
        if level.dtype.kind not in "fM" and not is_named_time(name := str(level.name)):
            found.append(Labels(-1, name, *_codes(level.iloc[rows.numbers]), False, False))
    return _repeating(table, found)


def labelled_columns(variables: Variables) -> list[Labels]:
    table, profile, found = variables.table, variables.table.profile, []
    low, high = profile.stats.low, profile.stats.high
    may_be_whole = (low % 1 == 0) & (high % 1 == 0)
    if len(profile.numbers) > MOST_COLUMNS:
        may_be_whole &= np.isin(profile.numbers, list(table.rows.columns.others))
    for j, values in variables.given(profile.numbers[may_be_whole].tolist()).items():
        if not (values > np.floor(values)).any():
            is_numeric = variables.expansion(j).levels is None
            found.append(Labels(j, variables.names[j], *_codes(values), True, is_numeric))
    return set_aside_labels(table) + _repeating(table, found)

"""Refuse or drop the rows with missing values, where the user asks for that."""

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, counted
from bayesrank._support.notes import Notes
from bayesrank.design.blocks import as_dense
from bayesrank.read.rows import Rows
from bayesrank.read.usable import Usable


def describe_missing(names: Array, n_missing: Array, n_rows: int) -> str:
    """Such as "180 missing values in 2 columns (most in 'Age', 20%, and 'Port', 0.3%)"."""
    worst = [j for j in np.argsort(-n_missing, kind="stable")[:3] if n_missing[j]]
    shares = "; ".join(f"{names[j]!r}: {100 * n_missing[j] / n_rows:.2g}%" for j in worst)
    n_columns = int((n_missing > 0).sum())
    return (
        f"{counted(n_missing.sum(), 'missing value')} in {counted(n_columns, 'column')} "
        f"({'most in ' if n_columns > len(worst) else ''}{shares.replace('1e+02', '100')})"
    )


def refuse_missing(data: Usable) -> None:
    n_missing = data.profile.n_missing
    variable = data.variable(data.profile.numbers[n_missing > 0][0])
    raise InputError(
        f"Column {variable.name!r} has a missing value in "
        f"{data.rows.place(int(np.isnan(variable.values).argmax()))}, and the table has "
        f"{counted(n_missing.sum(), 'missing value')} in all. Use missing='impute' or 'drop' "
        "(--missing)."
    )


def complete_rows(data: Usable, notes: Notes) -> Rows:
    """A column whose missing values are marked costs no row."""
    rows, columns = data.rows, data.rows.columns
    profile = data.profile.without(list(rows.marked))
    incomplete = profile.numbers[profile.n_missing > 0]
    is_incomplete = np.zeros(profile.n_rows, bool)
    slots = columns.slots[np.isin(columns.plain, incomplete)]
    for span in columns.matrix.column_spans(slots) if len(slots) else ():
        cells = as_dense(columns.matrix.read(slice(None), slots[span]))
        is_incomplete |= np.isnan(cells).any(axis=1)
    for j in columns.others.keys() - rows.marked:
        is_incomplete |= np.isnan(columns.others[j].values)
    names = rows.source.names[profile.numbers]
    reason = f"for {describe_missing(names, profile.n_missing, profile.n_rows)}"
    return rows.without_others(np.flatnonzero(~is_incomplete), reason, notes)

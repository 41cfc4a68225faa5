"""Find an ID that repeats, such as a patient's over several visits."""

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Notes, warning
from bayesrank.families import Family
from bayesrank.read.columns import LEAST_ROWS_TO_GUESS, MOST_NAMES_READ, names_units
from bayesrank.read.rows import Rows

LEAST_REPEATED = 0.05  # of the rows
ENOUGH_UNITS = 20


def _codes(rows: Rows, j: int) -> Array | None:
    column = rows.source.series(j).iloc[rows.numbers]
    if column.dtype.kind == "f" and (column.dropna() % 1 != 0).any():
        return None
    codes = pd.factorize(column)[0]
    is_gap, count = codes < 0, codes.max() + 1
    codes[is_gap] = count + np.arange(is_gap.sum())  # a row without an ID stands alone
    n_rows = len(np.unique(rows.numbers))
    return (
        codes
        if count >= LEAST_ROWS_TO_GUESS and codes.max() < (1 - LEAST_REPEATED) * n_rows
        else None
    )


def repeating_id(rows: Rows, family: Family, is_robust: bool, notes: Notes) -> Array | None:
    """Codes for its values. Of several IDs, the coarsest that still has enough values."""
    if family.related is not None or ("strata" in rows.outcome and family.has_classes):
        return family.units
    source = rows.source
    first = source.n_in_matrix if source.n_in_matrix > MOST_NAMES_READ else 0
    in_use = [*rows.outcome_columns, *rows.columns.plain, *rows.columns.others]
    unused = np.setdiff1d(np.arange(first, source.n_in_x), in_use).tolist()
    candidates = {source.names[j]: _codes(rows, j) for j in unused if names_units(source.names[j])}
    if not (found := {name: codes for name, codes in candidates.items() if codes is not None}):
        return None
    counts = {name: int(codes.max()) + 1 for name, codes in found.items()}
    name = min(
        found, key=lambda name: (counts[name] < ENOUGH_UNITS, abs(counts[name] - ENOUGH_UNITS))
    )
    text = f"{name!r} looks like an ID, and its {counts[name]:,} values repeat."
    if not is_robust:
        text += (
            " If rows that share one are related, these ranks look surer than they are: use "
            f"cluster={name!r} (--cluster)."
        )
        notes.extend([warning("repeated_ids", text, [name])])
        return None
    matched = f" If they are matched sets, use strata={name!r} (--strata)."
    text += (
        " Rows that share one count as one unit in every interval. For a random intercept, use "
        f"cluster={name!r} (--cluster).{matched * (family.target == 'binary')}"
    )
    notes.add("repeated_ids", text, [name])
    return found[name]

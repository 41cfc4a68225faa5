"""Find an ID that repeats, such as a patient's over several visits."""

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Notes, warning
from bayesrank.families import Family
from bayesrank.read.columns.in_use import LEAST_ROWS_TO_GUESS, MOST_NAMES_READ, names_units
from bayesrank.read.columns.variable import read_variable
from bayesrank.read.rows import Rows

LEAST_REPEATED = 0.05  # of the rows
ENOUGH_UNITS, UNITS_A_COLUMN = 20, 10
MOST_CELLS = 1e8  # as a model of the units needs a dense copy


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


def _repeating_id(rows: Rows) -> tuple[str, Array] | None:
    """Of several IDs, the coarsest that still has enough values."""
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
    return name, found[name]


def _likeness(family: Family, codes: Array) -> float:
    """The correlation between the targets of two rows of one unit."""
    scores, sizes = family.scores(), np.bincount(codes)
    scores = scores - scores.mean(axis=1, keepdims=True)
    within = sum(((each - (np.bincount(codes, each) / sizes)[codes]) ** 2).sum() for each in scores)
    return float(max(1 - within / (len(codes) - len(sizes)) / scores.var(axis=1).sum(), 0))


def allow_for_repeated_id(
    rows: Rows, n_columns: int, family: Family, is_robust: bool, notes: Notes
) -> None:
    """Changes the family, and may add a cluster to `rows.outcome`.

    Wider intervals are enough while the columns are few. Many could fit each unit's own level of
    the target and leave no errors to widen them by, so the model must then know of the units.
    """
    is_matched = "strata" in rows.outcome and family.has_classes
    if family.related is not None or is_matched or (found := _repeating_id(rows)) is None:
        return
    (name, codes), sizes = found, np.bincount(found[1])
    text = f"{name!r} looks like an ID, and its {len(sizes):,} values repeat."
    if not is_robust:
        text += (
            " If rows that share one are related, these ranks look surer than they are: use "
            f"cluster={name!r} (--cluster)."
        )
        notes.extend([warning("repeated_ids", text, [name])])
        return
    text += " Rows that share one count as one unit in every interval."
    is_crowded = len(sizes) / UNITS_A_COLUMN < n_columns < MOST_CELLS / len(codes)
    likeness = _likeness(family, codes) if is_crowded else 0.0
    takes_intercepts = family.target not in ("classes", "times") and "weights" not in rows.outcome
    labels = None
    if 0 < likeness < 0.999 and takes_intercepts:
        column = rows.source.series(rows.source.by_name[name])
        labels = read_variable(column, True, rows.source.place, Notes()).on_rows(rows.numbers)
    if labels is not None and not np.isnan(labels.values).any():
        rows.outcome["cluster"] = labels
        family.clusters = labels.values.astype(np.int64)
    else:
        family.units = codes
        family.weights = family.weights / (1 + (sizes[codes] - 1) * likeness)
        text += f" For a random intercept, use cluster={name!r} (--cluster)." * (not likeness)
    if family.target == "binary":
        text += f" If they are matched sets, use strata={name!r} (--strata)."
    notes.add("repeated_ids", text, [name])

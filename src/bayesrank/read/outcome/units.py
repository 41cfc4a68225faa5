"""Find an ID that repeats, such as a patient's over several visits."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Notes, warning
from bayesrank._support.thresholds import MOST_NAMES_READ
from bayesrank.families import Response
from bayesrank.read.columns.variable import read_variable
from bayesrank.read.guesses.identifiers import FEWEST_UNITS, names_units
from bayesrank.read.outcome.design import study_of
from bayesrank.read.outcome.target import Outcome
from bayesrank.read.rows import Rows

LEAST_REPEATED = 0.05  # of the rows
ENOUGH_UNITS, UNITS_A_COLUMN = 20, 10
MOST_COPIED_CELLS = 1e8  # as a model of the units needs a dense copy


def _codes(rows: Rows, j: int) -> Array | None:
    column = rows.source.series(j).iloc[rows.numbers]
    if column.dtype.kind == "f" and (column.dropna() % 1 != 0).any():
        return None
    codes = pd.factorize(column)[0]
    is_missing, count = codes < 0, codes.max() + 1
    codes[is_missing] = count + np.arange(is_missing.sum())  # a row without an ID stands alone
    n_rows = len(np.unique(rows.numbers))
    repeats = codes.max() + 1 <= (1 - LEAST_REPEATED) * n_rows
    return codes if count >= FEWEST_UNITS and repeats else None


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


def _intraclass_correlation(response: Response, codes: Array) -> float:
    """Between the targets of two rows of one unit."""
    sizes = np.bincount(codes)
    scores = response.scores - response.scores.mean(axis=1, keepdims=True)
    within = sum(((each - (np.bincount(codes, each) / sizes)[codes]) ** 2).sum() for each in scores)
    return float(max(1 - within / (len(codes) - len(sizes)) / scores.var(axis=1).sum(), 0))


def with_repeated_id(
    outcome: Outcome, rows: Rows, n_columns: int, is_robust: bool, notes: Notes
) -> Outcome:
    """With a study that allows for it.

    Wider intervals are enough while the columns are few. Many could fit each unit's own level of
    the target and leave no errors to widen them by, so the model must then know of the units.
    """
    family, study = outcome.family, outcome.study
    is_matched = study.strata is not None and family.has_classes
    if study.related is not None or is_matched or (found := _repeating_id(rows)) is None:
        return outcome
    name, codes = found
    sizes = np.bincount(codes)
    text = f"{name!r} looks like an ID, and its {len(sizes):,} values repeat."
    if not is_robust:
        text += (
            " If rows that share one are related, these ranks look surer than they are: use "
            f"cluster={name!r} (--cluster)."
        )
        notes.extend([warning("repeated_ids", text, [name])])
        return outcome
    text += " Rows that share one count as one unit in every interval."
    is_crowded = len(sizes) / UNITS_A_COLUMN < n_columns < MOST_COPIED_CELLS / len(codes)
    correlation = _intraclass_correlation(outcome.response, codes) if is_crowded else 0.0
    takes_intercepts = family.target not in ("classes", "times") and "weights" not in rows.outcome
    columns, labels = outcome.columns, None
    if 0 < correlation < 0.999 and takes_intercepts:
        column = rows.source.series(rows.source.by_name[name])
        labels = read_variable(column, True, rows.source.place, Notes()).on_rows(rows.numbers)
    if labels is not None and not np.isnan(labels.values).any():
        columns = columns | {"cluster": labels}
        study = study_of(columns, rows.covariate, notes)
    else:
        design_effects = 1 + (sizes[codes] - 1) * correlation
        study = replace(study, units=codes, weights=study.weights / design_effects)
        if not correlation:
            text += f" For a random intercept, use cluster={name!r} (--cluster)."
    if family.target == "binary":
        text += f" If they are matched sets, use strata={name!r} (--strata)."
    notes.add("repeated_ids", text, [name])
    return replace(outcome, columns=columns, response=replace(outcome.response, study=study))

"""Signs that the study has a design which the model was not told about."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from bayesrank._support.notes import Note, warning
from bayesrank.checks.fitted import Fitted
from bayesrank.read.columns.variable import words_of
from bayesrank.read.outcome.survival import STATUS, TIME
from bayesrank.read.rows import Rows

MANY_LEVELS, FEW_ROWS = 8, 10
LEAST_GAIN = 10.0  # in log likelihood, from taking the logarithm of an offset
MOST_NAMED = 3

# These match a name's words, in lower case and joined by spaces.
_FREQUENCY = re.compile(r"freq|frequency|fweight|count|counts|n|n obs")
_WEIGHT = re.compile(
    r"weights|w|wts|wgt|wght|pw|ipw|iptw|ipcw|sw|pweight|wt(mec|int|saf).*"
    r"|\w*(final|per|llcp)wg?t"
    r"|(sampling|sample|survey|design|case|person|final|ipw?|iptw|svy|samp) ?(weights?|wg?t)"
)


def _candidates(rows: Rows) -> dict[int, str]:
    """Columns that are no part of the outcome, with their words. Huge matrices hold only data."""
    source = rows.source
    first = source.n_in_matrix if source.n_in_matrix > 5000 else 0
    numbers = [j for j in range(first, source.n_in_x) if j not in rows.outcome_columns]
    return {j: words_of(source.names[j]) for j in numbers}


def _values(rows: Rows, j: int) -> pd.Series:
    """One for each row in use, however often its frequency repeats it."""
    values = rows.source.series(j).iloc[np.unique(rows.numbers)].dropna()
    # Plain numbers, whether they were held as objects, by Arrow or with a mask.
    return pd.Series(values.to_numpy(), values.index).infer_objects()


def _time_and_status(fitted: Fitted, names: dict[int, str]) -> Iterator[Note]:
    rows, target = fitted.table.rows, fitted.table.rows.outcome["target"]
    if {"event", "exposure", "offset", "trials"} & set(rows.outcome):
        return
    count = len(np.unique(target.values))
    is_time = bool(TIME.fullmatch(words_of(target.name))) and count > 4 and target.levels is None
    if not is_time and not (STATUS.fullmatch(words_of(target.name)) and count <= 4):
        return
    for j, words in names.items():
        if j in rows.roles.kept or not (STATUS if is_time else TIME).fullmatch(words):
            continue
        values, name = _values(rows, j), rows.source.names[j]
        count = values.nunique()
        if 2 <= count <= 4 if is_time else count > 4 and values.dtype.kind in "iufm":
            time, status = (target.name, name) if is_time else (name, target.name)
            text = (
                f"{time!r} and {status!r} look like a survival time and its event. If so, this "
                f"ranking ignores censoring, and neither is a cause of the other: make {time!r} "
                f"the target, with event={status!r} (--event)."
            )
            yield warning("survival_ignored", text, [time, status])
            return


def _weight_columns(fitted: Fitted, names: dict[int, str]) -> Iterator[Note]:
    rows = fitted.table.rows
    if {"weights", "frequency"} & set(rows.outcome):
        return
    for j, words in names.items():
        is_plain = words in ("weight", "wt", "w")
        if not (is_plain or _WEIGHT.fullmatch(words) or _FREQUENCY.fullmatch(words)):
            continue
        values, name = _values(rows, j), rows.source.names[j]
        is_chosen = j in rows.roles.unused and j not in rows.source.annotations
        if is_chosen or values.dtype.kind not in "iuf" or values.min() < 0 or values.nunique() < 2:
            continue
        # Bodies and cars vary less in weight than sampling weights do.
        is_uneven = values.std() > values.mean() / 3 or 0.5 < values.mean() < 2
        if is_plain and (not is_uneven or any("height" in each for each in names.values())):
            continue
        is_frequency = _FREQUENCY.fullmatch(words) and not (values % 1 != 0).any()
        if is_frequency or not _FREQUENCY.fullmatch(words):
            role, meaning = ("frequency", "counts identical rows")
            if not is_frequency:
                role, meaning = ("weights", "holds sampling weights")
            text = (
                f"Every row counted once, but {name!r} is named as if it {meaning}. If it does, "
                f"use {role}={name!r} (--{role})."
            )
            yield warning("weights_ignored", text, [name])


def _thin_levels(fitted: Fitted) -> Iterator[Note]:
    rows, family = fitted.table.rows, fitted.table.outcome.family
    is_collapsible = family.is_continuous or family.target == "counts"
    for j in rows.roles.adjust:
        variable = rows.columns.others.get(j)
        count = 0 if variable is None else len(variable.levels or ())
        each = fitted.table.outcome.study.weights.sum() / max(count, 1)
        if variable is not None and count >= MANY_LEVELS and each < FEW_ROWS:
            name = variable.name
            harm = "inflates the other effects"
            if is_collapsible:
                harm = "leaves only the differences within them"
            remedy = f"cluster={name!r} (--cluster)"
            if j in rows.outcome_columns:  # as a cluster, so fixed effects were meant
                if is_collapsible:
                    continue
                remedy = "cluster without adjust"
            if family.target in ("binary", "times"):
                remedy = f"strata={name!r} (--strata) for matched sets, or {remedy}"
            text = (
                f"Adjusted for {count:,} levels of {name!r}, with about {each:.0f} rows each. A "
                f"coefficient for each {harm}. Use {remedy} instead."
            )
            yield warning("thin_levels", text, [name])


def _unlogged_offset(fitted: Fitted) -> Iterator[Note]:
    outcome = fitted.table.outcome
    family, column = outcome.family, outcome.columns.get("offset")
    if column is None or not family.link.is_unbounded or column.values.min() <= 0:
        return
    counts, values = outcome.response.y * outcome.study.weights, column.values
    given, logged = (
        counts @ offset - counts.sum() * logsumexp(offset, b=outcome.study.weights)
        for offset in (outcome.offset, outcome.offset - values + np.log(values))
    )
    is_whole = not (values % 1).any() and len(np.unique(values)) > 2
    if is_whole or logged - given > LEAST_GAIN:
        sign = "holds whole numbers" if is_whole else "would fit better as its logarithm"
        text = (
            f"The offset {column.name!r} {sign}, but it was added on the log scale as it is. If it "
            f"is a time or a population, use exposure={column.name!r} (--exposure) instead."
        )
        yield warning("offset_not_logged", text, [column.name])


def check(fitted: Fitted) -> Iterator[Note]:
    names = _candidates(fitted.table.rows)
    yield from _time_and_status(fitted, names)
    yield from list(_weight_columns(fitted, names))[:MOST_NAMED]
    yield from _thin_levels(fitted)
    yield from _unlogged_offset(fitted)

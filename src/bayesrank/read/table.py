"""The end of reading: the rows and columns that can be used, and the outcome."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, listing
from bayesrank._support.memory import require_memory
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.families import Family
from bayesrank.read import cleaning, strata, study
from bayesrank.read.levels import with_reference
from bayesrank.read.one_class import set_aside_one_class
from bayesrank.read.outcome import Outcome, make_outcome
from bayesrank.read.repeats import counts_are_copies, repeated_rows
from bayesrank.read.roles import Request
from bayesrank.read.rows import Rows

NOTHING = 1e-9  # a weight. Zero could not be divided by


@dataclass
class Table:
    rows: Rows  # those that were kept, with the columns that were kept
    survey: cleaning.Survey
    outcome: Outcome

    @cached_property
    def repeats(self) -> tuple[Array, Array]:
        """Rows that are copies, and the rows that they copy."""
        return repeated_rows(self.rows, self.survey)

    def family_without_copies(self) -> Family:
        """In which an observation that was entered several times counts once."""
        family, shares = copy.copy(self.outcome.family), np.ones(self.survey.n_rows)
        shares[self.repeats[0]] = NOTHING
        if "frequency" in self.rows.outcome and counts_are_copies(self.rows, self.survey):
            shares = np.where(np.diff(self.rows.numbers, prepend=-1), 1 / family.copies, NOTHING)
        family.weights, family.copies = family.weights * shares, family.copies * shares
        return family


def _with_whole_outcome(rows: Rows, missing: str, notes: Notes) -> Rows:
    for role, variable in rows.outcome.items():
        if role not in ("target", "event", *study.LABEL_ROLES) and variable.levels is not None:
            raise InputError(f"The {role} must be numbers, not {listing(variable.levels[:3])}.")
        cleaning.check_finite(variable, rows.place)
        refused = missing == "error" if role == "target" else missing != "drop"
        if refused and (gaps := np.isnan(variable.values)).any():
            place = rows.place(int(gaps.argmax()))
            raise InputError(
                f"Column {variable.name!r} has a missing value in {place}. "
                "Fill it in, or use missing='drop' (--missing drop)."
            )
    for role in list(rows.outcome):
        variable = rows.outcome[role]
        reason = f"with no value of {variable.name!r}" if role == "target" else f"with no {role}"
        rows = rows.without_others(np.flatnonzero(~np.isnan(variable.values)), reason, notes)
    is_empty, reason = study.empty_rows(rows.outcome, rows.place)
    return rows.without_others(np.flatnonzero(~is_empty), reason, notes)


def _expanded(rows: Rows, purpose: str) -> Rows:
    """With each row repeated as often as its frequency says."""
    frequency = rows.outcome["frequency"]
    require_memory(
        100.0 * frequency.values.sum() * (len(rows.source.names) + 1),
        f"Repeating the rows as {frequency.name!r} says, {purpose},",
        "Use fewer rows, or missing='drop' (--missing drop).",
    )
    rows = rows.on_rows(np.repeat(np.arange(len(rows.numbers)), frequency.values.astype(int)))
    rows.outcome["frequency"] = replace(frequency, values=np.ones(len(rows.numbers)))
    return rows


def _survey(rows: Rows, workers: Workers, notes: Notes) -> cleaning.Survey:
    survey = cleaning.Survey(rows.columns, workers)
    cleaning.drop_unusable(rows.columns, survey, rows.source.names, rows.place, notes)
    return survey


def _cleaned(
    rows: Rows, request: Request, workers: Workers, notes: Notes
) -> tuple[Rows, cleaning.Survey]:
    missing = request.missing
    # Cleaning drops columns in place, and the caller's rows serve the folds too.
    rows = _with_whole_outcome(replace(rows, columns=rows.columns.copy()), missing, notes)
    names, survey = rows.source.names, _survey(rows, workers, notes)
    if survey.gaps.any() and missing == "error":
        cleaning.refuse_gaps(rows.columns, survey, names, rows.place)
    set_aside_one_class(rows, survey, notes)
    if survey.gaps.any() and missing == "drop":
        gaps = cleaning.describe_gaps(names[survey.numbers], survey.gaps, survey.n_rows)
        complete = cleaning.complete_rows(rows.columns, survey)
        rows = rows.without_others(complete, f"for {gaps}", notes)
        survey = _survey(rows, workers, notes)
    before, is_matched = rows, "strata" in rows.outcome and "event" not in rows.outcome
    if "frequency" in rows.outcome and (is_matched or (survey.gaps.any() and missing == "impute")):
        rows = _expanded(rows, "for matching" if is_matched else "to impute each")
    if "strata" in rows.outcome:
        outcome = make_outcome(rows.outcome, request.family, request.positive, rows.place, Notes())
        rows = strata.with_informative_strata(rows, outcome.family, notes)
    survey = survey if rows is before else _survey(rows, workers, notes)
    if (codes := study.codes(rows.outcome, "strata")) is not None:
        strata.drop_constant_within(rows, survey, codes, notes)
    if missing != "indicator":
        cleaning.screen_mostly_missing(rows.columns, survey, names, rows.roles.wanted, notes)
    for j, level in rows.roles.references.items():
        if j in rows.columns.others:
            rows.columns.others[j] = with_reference(rows.columns.others[j], level)
    return rows, survey


def clean(rows: Rows, request: Request, workers: Workers, notes: Notes) -> Table:
    rows, survey = _cleaned(rows, request, workers, notes)
    outcome = make_outcome(rows.outcome, request.family, request.positive, rows.place, notes)
    return Table(rows, survey, outcome)

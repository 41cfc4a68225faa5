"""The end of reading: the rows and columns that can be used, and the outcome."""

import copy
from dataclasses import dataclass, replace

import numpy as np

from bayesrank._support.errors import InputError, listing
from bayesrank._support.memory import require_memory
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.families import Response
from bayesrank.read.columns.levels import with_common_reference, with_reference
from bayesrank.read.inputs.roles import Request
from bayesrank.read.outcome import design, strata
from bayesrank.read.outcome.target import Outcome, make_outcome
from bayesrank.read.outcome.units import with_repeated_id
from bayesrank.read.repairs import cleaning
from bayesrank.read.repairs.class_codes import feature_out_of_order
from bayesrank.read.repairs.far_values import without_far_values
from bayesrank.read.repairs.missing_codes import blank_missing_codes, without_codes
from bayesrank.read.repairs.one_class import set_aside_one_class
from bayesrank.read.repairs.repeats import counts_are_copies, repeated_rows, without_copies
from bayesrank.read.rows import Rows

NOTHING = 1e-9  # a weight. Zero could not be divided by


@dataclass(frozen=True)
class Table:
    rows: Rows  # those that were kept, with the columns that were kept
    profile: cleaning.Profile
    outcome: Outcome

    def without(self, numbers: list[int]) -> "Table":
        """Without these columns."""
        rows = replace(self.rows, columns=self.rows.columns.copy())
        profile = copy.copy(self.profile)
        profile.keep(~np.isin(profile.numbers, numbers), rows.columns)
        return replace(self, rows=rows, profile=profile)

    def response_without_copies(self, may_have_copies: bool) -> Response:
        """In which an observation that was entered several times counts once."""
        study, shares = self.outcome.study, np.ones(self.profile.n_rows)
        if may_have_copies:
            shares[repeated_rows(self.rows, self.profile)[0]] = NOTHING
        if "frequency" in self.rows.outcome and counts_are_copies(self.rows, self.profile):
            shares = np.where(np.diff(self.rows.numbers, prepend=-1), 1 / study.copies, NOTHING)
        study = replace(study, weights=study.weights * shares, copies=study.copies * shares)
        return replace(self.outcome.response, study=study)


def _with_whole_outcome(rows: Rows, missing: str, notes: Notes) -> Rows:
    for role, variable in rows.outcome.items():
        if role not in ("target", "event", *design.LABEL_ROLES) and variable.levels is not None:
            raise InputError(f"The {role} must be numbers, not {listing(variable.levels[:3])}.")
        cleaning.check_finite(variable, rows.place)
        refused = missing == "error" if role == "target" else missing != "drop"
        if refused and (is_missing := np.isnan(variable.values)).any():
            place = rows.place(int(is_missing.argmax()))
            raise InputError(
                f"Column {variable.name!r} has a missing value in {place}. "
                "Fill it in, or use missing='drop' (--missing drop)."
            )
    for role in list(rows.outcome):
        variable = rows.outcome[role]
        reason = f"with no value of {variable.name!r}" if role == "target" else f"with no {role}"
        rows = rows.without_others(np.flatnonzero(~np.isnan(variable.values)), reason, notes)
    is_empty, reason = design.empty_rows(rows.outcome, rows.place)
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


def _profile(rows: Rows, workers: Workers, notes: Notes) -> cleaning.Profile:
    profile = cleaning.Profile(rows.columns, workers)
    cleaning.drop_unusable(rows.columns, profile, rows.source.names, rows.place, notes)
    return profile


def _outcome(rows: Rows, family: str, request: Request, notes: Notes) -> Outcome:
    study = design.study_of(rows.outcome, rows.covariate, notes)
    study = replace(study, summarised_rows=request.summarised_rows)
    return make_outcome(rows.outcome, study, family, request.positive, rows.place, notes)


def _cleaned(
    rows: Rows, request: Request, workers: Workers, notes: Notes
) -> tuple[Rows, cleaning.Profile]:
    missing = request.missing
    # Cleaning drops columns in place, and the caller's rows serve the folds too.
    rows, names = (
        replace(rows, columns=rows.columns.copy(), outcome=dict(rows.outcome)),
        rows.source.names,
    )
    if (
        request.robust  # the only way to keep a target that was given as values
        and "event" not in rows.outcome
        and rows.outcome["target"].name not in names[list(rows.roles.kept)]
    ):
        rows.outcome["target"] = without_codes(
            rows.outcome["target"], missing, notes, ", or use robust=False (--no-robust)"
        )
    rows = _with_whole_outcome(rows, missing, notes)
    profile = _profile(rows, workers, notes)
    if blank_missing_codes(rows, profile, missing, notes):
        profile = _profile(rows, workers, notes)
    if (
        request.robust
        and (near := without_far_values(rows, profile, request.family, notes)) is not rows
    ):
        rows, profile = near, _profile(near, workers, notes)
    if profile.n_missing.any() and missing == "error":
        cleaning.refuse_missing(rows.columns, profile, names, rows.place)
    set_aside_one_class(rows, profile, notes)
    if profile.n_missing.any() and missing == "drop":
        described = cleaning.describe_missing(
            names[profile.numbers], profile.n_missing, profile.n_rows
        )
        complete = cleaning.complete_rows(rows.columns, profile)
        rows = rows.without_others(complete, f"for {described}", notes)
        profile = _profile(rows, workers, notes)
    if (distinct := without_copies(rows, profile, request.robust, notes)) is not rows:
        rows, profile = distinct, _profile(distinct, workers, notes)
    before, is_matched = rows, "strata" in rows.outcome and "event" not in rows.outcome
    if "frequency" in rows.outcome and (
        is_matched or (profile.n_missing.any() and missing == "impute")
    ):
        rows = _expanded(rows, "for matching" if is_matched else "to impute each")
    if "strata" in rows.outcome:
        outcome = _outcome(rows, request.family, request, Notes())
        rows = strata.with_informative_strata(rows, outcome.response, notes)
    profile = profile if rows is before else _profile(rows, workers, notes)
    if (codes := design.codes(rows.outcome, "strata")) is not None:
        strata.drop_constant_within(rows, profile, codes, notes)
    if missing != "indicator":
        cleaning.screen_mostly_missing(rows.columns, profile, names, rows.roles.wanted, notes)
    for j, variable in rows.columns.others.items():
        if j in rows.roles.references:
            rows.columns.others[j] = with_reference(variable, rows.roles.references[j])
        elif (common := with_common_reference(variable)) is not variable:
            rows.columns.others[j] = common
            start = "As the first level is rare, the commonest is the reference in"
            notes.about(
                "reference", variable.name, start, ". To choose one, use reference (--reference)."
            )
    return rows, profile


def clean(rows: Rows, request: Request, workers: Workers, notes: Notes) -> Table:
    rows, profile = _cleaned(rows, request, workers, notes)
    family = request.family
    if family == "auto" and (name := feature_out_of_order(rows, profile)):
        family, target = "multinomial", rows.outcome["target"].name
        text = (
            f"Used the multinomial family, as the whole numbers of {target!r} look like codes for "
            f"classes: {name!r} neither rises nor falls with them. If they are amounts or grades, "
            "use family='gaussian' or 'ordinal' (--family)."
        )
        notes.add("family", text, [target])
    outcome = _outcome(rows, family, request, notes)
    outcome = with_repeated_id(outcome, rows, len(profile.numbers), request.robust, notes)
    if "weights" in rows.outcome:
        name, weights = rows.outcome["weights"].name, outcome.study.weights
        allowed = "allow for that" if request.robust else "take the weights for counts of rows"
        text = (
            f"Weighted the rows by {name!r}, so that they count as about "
            f"{len(weights) ** 2 / (weights @ weights):,.0f} equal ones. Intervals {allowed}."
        )
        notes.add("weights", text, [name])
    return Table(rows, profile, outcome)

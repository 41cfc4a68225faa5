"""The end of reading: the rows and columns that are fitted, and the outcome."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.memory import require_memory
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.families import Response
from bayesrank.read.columns.in_use import dense_values
from bayesrank.read.columns.levels import with_common_reference, with_reference
from bayesrank.read.guesses.class_codes import family_of_codes
from bayesrank.read.guesses.copies import counts_are_copies, repeated_rows
from bayesrank.read.incomplete import complete_rows, refuse_missing
from bayesrank.read.inputs.roles import Request
from bayesrank.read.outcome import design, strata
from bayesrank.read.outcome.clusters import with_cluster_units
from bayesrank.read.outcome.subgroup import with_empty_units
from bayesrank.read.outcome.target import Outcome, make_outcome
from bayesrank.read.rows import Rows
from bayesrank.read.usable import Usable, profiled

NOTHING = 1e-9  # a weight. Zero could not be divided by
SORTED_COLUMNS = 30  # enough to tell rows apart


@dataclass(frozen=True)
class Table(Usable):
    outcome: Outcome

    def without(self, numbers: Array | list[int]) -> "Table":
        data = super().without(numbers)
        return Table(data.rows, data.profile, self.outcome)

    def response_without_copies(self, may_have_copies: bool) -> Response:
        """In which an observation that was entered several times counts once."""
        study, shares = self.outcome.study, np.ones(self.profile.n_rows)
        if may_have_copies:
            shares[repeated_rows(self)[0]] = NOTHING
        if "frequency" in self.rows.outcome and counts_are_copies(self):
            is_repeat = pd.Index(self.rows.numbers).duplicated()
            shares = np.where(is_repeat, NOTHING, 1 / study.copies)
        study = replace(study, weights=study.weights * shares, copies=study.copies * shares)
        return replace(self.outcome.response, study=study)


def _expanded(rows: Rows, purpose: str) -> Rows:
    """With each row repeated as often as its frequency says."""
    frequency = rows.outcome["frequency"]
    require_memory(
        100.0 * frequency.values.sum() * (len(rows.source.names) + 1),
        f"Repeating the rows as {frequency.name!r} says, {purpose},",
        "Use fewer rows, or missing='drop' (--missing drop).",
    )
    rows = rows.on_rows(np.repeat(np.arange(len(rows.numbers)), frequency.values.astype(int)))
    ones = replace(frequency, values=np.ones(len(rows.numbers)))
    return replace(rows, outcome=rows.outcome | {"frequency": ones})


def _in_own_order(data: Usable) -> Usable:
    """Imputation draws numbers row by row, and its result must not depend on how they came."""
    outcome = [variable.values for variable in data.rows.outcome.values()]
    columns = dense_values(data.rows.columns, data.profile.numbers[:SORTED_COLUMNS]).T
    order = np.lexsort([*columns, *outcome[::-1]])
    return Usable(data.rows.on_rows(np.random.default_rng(0).permutation(order)), data.profile)


def _outcome(rows: Rows, family: str, request: Request, notes: Notes) -> Outcome:
    study = design.study_of(rows.outcome, rows.covariate, notes)
    study = replace(study, summarised_rows=request.summarised_rows)
    outcome = make_outcome(rows.outcome, study, family, request, rows.place, notes)
    study = with_empty_units(outcome.study, outcome.columns, rows.survey_units)
    return replace(outcome, response=replace(outcome.response, study=study))


def _with_references(data: Usable, notes: Notes) -> Usable:
    references, changed = data.rows.roles.references, {}
    for j, variable in data.rows.columns.others.items():
        if j in references:
            changed[j] = with_reference(variable, references[j])
        elif (common := with_common_reference(variable)) is not variable:
            changed[j] = common
            start = "As the first level is rare, the commonest is the reference in"
            end = ". To choose one, use reference (--reference)."
            notes.about("reference", variable.name, start, end)
    return data.with_variables(changed)


def _fitted_part(data: Usable, request: Request, workers: Workers, notes: Notes) -> Usable:
    if data.profile.n_missing.any() and request.missing == "error":
        refuse_missing(data)
    if data.profile.n_missing.any() and request.missing == "drop":
        data = profiled(complete_rows(data, notes), workers, notes)
    imputes = data.profile.n_missing.any() and request.missing == "impute"
    if imputes and data.is_cheap_to_copy:
        data = _in_own_order(data)
    rows = data.rows
    is_matched = "strata" in rows.outcome and "event" not in rows.outcome
    if "frequency" in rows.outcome and (is_matched or imputes):
        rows = _expanded(rows, "for matching" if is_matched else "to impute each")
    if "strata" in rows.outcome:
        outcome = _outcome(rows, request.family, request, Notes())
        rows = strata.with_informative_strata(rows, outcome.response, notes)
    if rows is not data.rows:
        data = profiled(rows, workers, notes)
    if (codes := design.codes(rows.outcome, "strata")) is not None:
        data = strata.varying_within(data, codes, notes)
    return _with_references(data, notes)


def make_table(data: Usable, request: Request, workers: Workers, notes: Notes) -> Table:
    data = _fitted_part(data, request, workers, notes)
    rows, family = data.rows, request.family
    if family == "auto" and request.limits is None:
        family = family_of_codes(data, notes) or family
    outcome = _outcome(rows, family, request, notes)
    if "weights" in rows.outcome:
        name, weights = rows.outcome["weights"].name, outcome.study.weights
        allowed = "allow for that" if request.robust else "take the weights for counts of rows"
        text = (
            f"Weighted the rows by {name!r}, so that they count as about "
            f"{len(weights) ** 2 / (weights @ weights):,.0f} equal ones. Intervals {allowed}."
        )
        notes.add("weights", text, [name])
    return Table(rows, data.profile, with_cluster_units(outcome, rows, request.robust, notes))


def with_family(table: Table, name: str, request: Request, notes: Notes) -> Table:
    """Its clusters get no second note, unless this family must treat them otherwise."""
    outcome, own_notes = _outcome(table.rows, name, request, Notes()), Notes()
    outcome = with_cluster_units(outcome, table.rows, request.robust, own_notes)
    if table.outcome.study.random_effects and not outcome.study.random_effects:
        notes.extend(own_notes)
    return replace(table, outcome=replace(outcome, is_family_chosen=True))

"""From typed columns to a `Dataset`, with a note for everything done on the way."""

from dataclasses import dataclass, replace

import numpy as np

from bayesrank._arrays import Array
from bayesrank._errors import InputError, counted, listing
from bayesrank._memory import require_memory
from bayesrank._notes import Notes
from bayesrank._workers import Workers
from bayesrank.design.weighting import Weighting
from bayesrank.features import cleaning, strata, study
from bayesrank.features.assembly import Assembly
from bayesrank.features.columns import Columns
from bayesrank.features.dataset import Dataset
from bayesrank.features.design_effect import allow_for_design
from bayesrank.features.levels import with_reference
from bayesrank.features.one_class import set_aside_one_class
from bayesrank.features.outcome import make_outcome
from bayesrank.features.roles import Request
from bayesrank.features.rows import LEAST_ROWS, Rows

# With less than this share of its variance left by the adjusters, a feature's effect is so
# uncertain that doubt alone would give it a high mean importance. Its prior odds fall in step.
LITTLE_LEFT = 0.2


@dataclass
class Prepared:
    dataset: Dataset
    rows: Rows  # those that were kept, with the columns that were kept
    survey: cleaning.Survey
    left_by_adjusters: Array  # the share of each feature's variance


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


def _note_variables(columns: Columns, adjusted: list[str], notes: Notes) -> None:
    described = {
        v.name: f"{v.name!r} ({v.levels[1]!r} against {v.levels[0]!r})"
        if len(v.levels) == 2
        else f"{v.name!r} ({len(v.levels):,} levels)"
        for v in columns.others.values()
        if v.levels is not None
    }
    if described:
        first = ", ".join(list(described.values())[:12])
        more = f" and {len(described) - 12:,} more" if len(described) > 12 else ""
        notes.add("categories", f"Treated as categories: {first}{more}.", described)
    if adjusted:
        text = f"Adjusted for {listing(adjusted, 12)}: in the model, but not ranked."
        notes.add("adjusted", text, adjusted)


def _left_by_adjusters(dataset: Dataset, workers: Workers) -> Array:
    design, adjusters = dataset.imputed[0].design, dataset.imputed[0].adjusters
    if not len(adjusters):
        return np.ones(design.n_features)
    along = design.correlate(design.weighted(adjusters), workers)
    return 1 - design.per_feature((along**2).sum(axis=0))


def prepare(
    rows: Rows, request: Request, seed: np.random.SeedSequence, workers: Workers, notes: Notes
) -> Prepared:
    rows, survey = _cleaned(rows, request, workers, notes)
    source, roles = rows.source, rows.roles
    outcome = make_outcome(rows.outcome, request.family, request.positive, rows.place, notes)
    omitted = sorted({*rows.outcome_columns, *roles.unused.intersection(source.annotations)})
    family = outcome.family
    weighting = Weighting(family.weights if family.is_weighted else None, family.strata)
    n_observed = round(family.weights.sum())
    while True:
        if np.isin(survey.numbers, roles.adjust).all():
            causes = [
                note.text for note in notes if note.kind in ("left_out", "set_aside", "one_class")
            ]
            raise InputError(" ".join(["There are no features to rank.", *causes]))
        assembly = Assembly(rows.columns, survey, roles, source, request, weighting)
        building_notes = Notes()
        dataset = assembly.build(outcome, omitted, seed, workers, building_notes)
        n_adjusters = len(dataset.imputed[0].adjusters)
        if n_observed < LEAST_ROWS + n_adjusters:
            raise InputError(
                f"Too few rows: adjusting for {counted(n_adjusters, 'column')} needs at least "
                f"{LEAST_ROWS + n_adjusters:,}, and there are {n_observed:,}. Adjust for fewer."
            )
        # The data say nothing about such a feature, so its prior alone would rank it.
        left = _left_by_adjusters(dataset, workers)
        explained = dataset.names[left < 1e-9]
        if not len(explained):
            break
        gone = [j for name in explained for j in roles.groups.get(name) or [source.find(name, "")]]
        for name in source.names[gone]:
            notes.about("left_out", name, "Left out", ", which the adjusted columns determine.")
        survey.keep(~np.isin(survey.numbers, gone), rows.columns)
    _note_variables(rows.columns, dataset.adjusted, notes)
    notes.extend(building_notes)
    if "weights" in outcome.columns and family.is_weighted:
        allow_for_design(dataset, LEAST_ROWS + n_adjusters, workers, notes)
    odds = np.minimum(left / LITTLE_LEFT, 1)
    return Prepared(replace(dataset, prior_odds=odds), rows, survey, left)

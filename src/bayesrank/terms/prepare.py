"""From a clean table to a `Dataset`, with a note for everything done on the way."""

from dataclasses import dataclass, replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, counted, listing
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.read.columns.in_use import Columns
from bayesrank.read.inputs.roles import Request
from bayesrank.read.rows import LEAST_ROWS
from bayesrank.read.table import Table
from bayesrank.terms.asked import asked_terms
from bayesrank.terms.assembly import Assembly
from bayesrank.terms.count_family import choose_count_family
from bayesrank.terms.dataset import Dataset
from bayesrank.terms.impute.compatible import allow_for_terms
from bayesrank.terms.search.result import choose_terms
from bayesrank.terms.search.study import changing_effects, cluster_means
from bayesrank.terms.variables import Variables

# With less than this share of its variance left by the adjusters, a feature's effect is so
# uncertain that doubt alone would give it a high mean importance. Its prior odds fall in step.
LITTLE_LEFT = 0.2


@dataclass
class Prepared:
    table: Table
    dataset: Dataset
    left_by_adjusters: Array  # the share of each feature's variance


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


def _without_determined(variables: Variables, left: Array, notes: Notes) -> bool:
    """Were there any? The data say nothing about such a feature, so its prior would rank it."""
    table, features = variables.table, np.flatnonzero(left[: len(variables.feature_names)] < 1e-9)
    gone = [j for feature in features.tolist() for j in variables.columns_of(feature)]
    for name in variables.names[gone]:
        notes.about("left_out", name, "Left out", ", which the adjusted columns determine.")
    if gone:
        table.survey.keep(~np.isin(table.survey.numbers, gone), table.rows.columns)
    return bool(gone)


def _checked(dataset: Dataset) -> Dataset:
    n_adjusters, n_observed = (
        len(dataset.imputed[0].adjusters),
        round(dataset.outcome.family.weights.sum()),
    )
    if n_observed < LEAST_ROWS + n_adjusters:
        raise InputError(
            f"Too few rows: adjusting for {counted(n_adjusters, 'column')} needs at least "
            f"{LEAST_ROWS + n_adjusters:,}, and there are {n_observed:,}. Adjust for fewer."
        )
    return dataset


def _with_terms(
    variables: Variables,
    request: Request,
    seed: np.random.SeedSequence,
    workers: Workers,
    notes: Notes,
) -> tuple[Table, Dataset]:
    """The table is that of the dataset's rows, which are spells if an effect changes with time."""
    variables.impute(seed, workers, notes)
    asked, rng = asked_terms(variables, request), np.random.default_rng(seed.spawn(1)[0])
    dataset = _checked(Assembly(variables, asked).dataset())
    if request.family == "auto" and "exposure" in dataset.outcome.columns:
        choose_count_family(dataset, workers, notes)
    chosen = choose_terms(variables, dataset, asked, request, workers, notes)
    if chosen.added:
        del dataset  # before its successor takes as much memory
        dataset = Assembly(variables, asked + chosen.added).dataset()
    if allow_for_terms(variables, dataset, rng):
        del dataset
        dataset = Assembly(variables, asked + chosen.added).dataset()
    added, periods = asked + chosen.added, None
    if request.nonlinear in ("auto", True):
        if means := cluster_means(variables, dataset, workers):
            dataset = Assembly(variables, added := added + means).dataset()
        changing, spells = changing_effects(variables, dataset, workers, notes)
        if spells is not None:
            variables, periods = spells.variables(variables, workers), spells.periods
            dataset = Assembly(variables, added + changing).dataset()
    return variables.table, replace(
        _checked(dataset), has_evident_terms=chosen.is_evident, periods=periods
    )


def prepare(
    table: Table, request: Request, seed: np.random.SeedSequence, workers: Workers, notes: Notes
) -> Prepared:
    while True:
        if np.isin(table.survey.numbers, table.rows.roles.adjust).all():
            causes = [
                note.text for note in notes if note.kind in ("left_out", "set_aside", "one_class")
            ]
            raise InputError(" ".join(["There are no features to rank.", *causes]))
        building_notes = Notes()
        variables = Variables(table, request.missing == "indicator", workers, building_notes)
        fitted_table, dataset = _with_terms(variables, request, seed, workers, building_notes)
        left = _left_by_adjusters(dataset, workers)
        if not _without_determined(variables, left, notes):
            break
    _note_variables(table.rows.columns, dataset.adjusted, notes)
    notes.extend(building_notes)
    odds = dataset.prior_odds * np.clip(left / LITTLE_LEFT, 1e-9, 1)
    return Prepared(fitted_table, replace(dataset, prior_odds=odds), left[: len(dataset.names)])

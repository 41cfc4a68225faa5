"""From a clean table to a `Dataset`, with a note for everything done on the way."""

from dataclasses import dataclass, replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, listing
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.design import DaskMatrix
from bayesrank.read.columns.in_use import Columns
from bayesrank.read.inputs.roles import Request
from bayesrank.read.table import Table
from bayesrank.terms.dataset import Dataset
from bayesrank.terms.dependence.find import (
    settled,
)
from bayesrank.terms.dependence.time import Ordering
from bayesrank.terms.dependence.wording import described
from bayesrank.terms.impute.compatible import imputed_again
from bayesrank.terms.search.study import changing_effects, cluster_means
from bayesrank.terms.searched import assembled, search, with_study_of
from bayesrank.terms.term import Levels
from bayesrank.terms.variables import Variables

# With less than this share of its variance left by the adjusters, a feature's effect is so
# uncertain that doubt alone would give it a high mean importance. Its prior odds fall in step.
LITTLE_LEFT = 0.2


@dataclass(frozen=True)
class Prepared:
    table: Table  # with the columns and the family that the model has
    fitted_table: Table  # the same, but its rows are spells if an effect changes with time
    dataset: Dataset
    left_by_adjusters: Array  # the share of each feature's variance
    ordering: Ordering | None  # if the errors depend on earlier ones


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


def _determined(variables: Variables, left: Array, notes: Notes) -> list[int]:
    """The data say nothing about the features of these columns, so the prior would rank them."""
    features = np.flatnonzero(left[: len(variables.feature_names)] < 1e-9)
    columns = [j for feature in features.tolist() for j in variables.columns_of(feature)]
    for name in variables.names[columns]:
        notes.about("left_out", name, "Left out", ", which the adjusted columns determine.")
    return columns


def _with_terms(
    table: Table, request: Request, seed: np.random.SeedSequence, workers: Workers, notes: Notes
) -> tuple[Prepared, Variables]:
    searched = search(table, request, seed, workers)
    found = searched.found
    variables, dataset, chosen = searched.variables, searched.straight, searched.chosen
    terms = [each for each in searched.terms if each not in chosen.replaced]
    terms += chosen.added + chosen.doubtful
    rng = np.random.default_rng(seed.spawn(1)[0])
    notes.extend(searched.notes)
    del searched
    if chosen.added or chosen.doubtful:
        del dataset  # before its successor takes as much memory
        dataset = assembled(variables, terms, workers)
        found = settled(found, dataset, workers, is_new=False)
        variables, dataset = with_study_of(variables, dataset, found.outcome)
    elif len(variables.fills) > 1:
        dataset = assembled(variables, terms, workers)
    notes.extend(described(found))
    if (again := imputed_again(variables, dataset, rng, workers)) is not None:
        del dataset
        variables, dataset = again, assembled(again, terms, workers)
    fitted = variables
    if request.nonlinear in ("auto", True):
        if means := cluster_means(variables, dataset, workers):
            terms = terms + means
            dataset = assembled(variables, terms, workers)
        changing, spells = changing_effects(variables, dataset, workers, notes)
        if spells is not None:
            fitted = spells.variables(variables, workers)
            dataset = replace(assembled(fitted, terms + changing, workers), periods=spells.periods)
    left = _left_by_adjusters(dataset, workers)
    odds = dataset.prior_odds * np.clip(left / LITTLE_LEFT, 1e-9, 1)
    is_evident = chosen.is_evident or any(isinstance(each, Levels) for each in found.terms)
    dataset = replace(dataset, prior_odds=odds, has_evident_terms=is_evident)
    left = left[: len(dataset.names)]
    return Prepared(variables.table, fitted.table, dataset, left, found.ordering), variables


def prepare(
    table: Table, request: Request, seed: np.random.SeedSequence, workers: Workers, notes: Notes
) -> Prepared:
    if np.isin(table.profile.numbers, table.rows.roles.adjust).all():
        causes = [each.text for each in notes if each.kind in ("left_out", "set_aside")]
        raise InputError(" ".join(["There are no features to rank.", *causes]))
    own_notes = Notes()
    prepared, variables = _with_terms(table, request, seed, workers, own_notes)
    if determined := _determined(variables, prepared.left_by_adjusters, notes):
        del prepared, variables
        return prepare(table.without(determined), request, seed, workers, notes)
    _note_variables(table.rows.columns, prepared.dataset.adjusted, notes)
    notes.extend(own_notes)
    was_remote = isinstance(table.rows.source.matrix, DaskMatrix)
    if was_remote and not prepared.dataset.design.matrix.is_remote:
        notes.add(
            "gathered",
            "X was gathered in this process, because groups, categories and imputation need a "
            "dense copy. Plain numbers, with missing='drop', stay where they are.",
        )
    return prepared

"""From a clean table to a `Dataset`, with a note for everything done on the way."""

from dataclasses import dataclass, replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, counted, listing
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.design import DaskMatrix
from bayesrank.read.columns.in_use import Columns
from bayesrank.read.inputs.roles import Request
from bayesrank.read.outcome.target import Outcome
from bayesrank.read.rows import LEAST_ROWS
from bayesrank.read.table import Table
from bayesrank.terms.asked import asked_terms
from bayesrank.terms.assembly import Assembly
from bayesrank.terms.count_family import count_response
from bayesrank.terms.dataset import Dataset
from bayesrank.terms.dependence.find import (
    Dependence,
    as_given,
    described,
    find_dependence,
    settled,
)
from bayesrank.terms.dependence.time import Ordering, has_own_lags
from bayesrank.terms.impute.compatible import imputed_again
from bayesrank.terms.search.result import Chosen, choose_terms
from bayesrank.terms.search.study import changing_effects, cluster_means
from bayesrank.terms.term import Cycle, Levels, Term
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


def _assembled(variables: Variables, terms: list[Term]) -> Dataset:
    dataset = Assembly(variables, terms).dataset()
    n_adjusters = len(dataset.imputed[0].adjusters)
    n_observed = round(dataset.response.weights.sum())
    if n_observed < LEAST_ROWS + n_adjusters:
        raise InputError(
            f"Too few rows: adjusting for {counted(n_adjusters, 'column')} needs at least "
            f"{LEAST_ROWS + n_adjusters:,}, and there are {n_observed:,}. Adjust for fewer."
        )
    return dataset


@dataclass(frozen=True)
class _Searched:
    variables: Variables
    terms: list[Term]  # from before the search
    straight: Dataset  # with only those
    chosen: Chosen
    found: Dependence
    notes: Notes


def _with_outcome(
    variables: Variables, data: Dataset, outcome: Outcome
) -> tuple[Variables, Dataset]:
    return variables.with_outcome(outcome), replace(data, response=outcome.response)


def _searched(
    table: Table,
    request: Request,
    found: Dependence | None,
    seed: np.random.SeedSequence,
    workers: Workers,
) -> _Searched:
    """Impute, and choose the terms. The first time, nothing has been `found` of the study yet."""
    notes = Notes()
    variables = Variables(table, request.missing == "indicator", workers, notes)
    variables.impute(seed, workers, notes)
    terms = asked_terms(variables, request) + (found.terms if found else [])
    dataset, outcome = _assembled(variables, terms), table.outcome
    if found is None:
        if request.family == "auto" and outcome.family.name == "poisson":
            response = count_response(dataset, outcome.name, workers, notes)
            variables = variables.with_outcome(replace(outcome, response=response))
        found = Dependence(as_given(variables, request))
    found = settled(found, dataset, workers, is_new=not has_own_lags(variables))
    variables, dataset = _with_outcome(variables, dataset, found.outcome)
    chosen = choose_terms(variables, dataset, terms, request, workers, notes)
    return _Searched(variables, terms, dataset, chosen, found, notes)


def _with_dependence(
    table: Table, request: Request, seed: np.random.SeedSequence, workers: Workers
) -> _Searched:
    """Terms that were chosen as if the rows were independent are chosen again, if they are not."""
    first = _searched(table, request, None, seed, workers)
    variables, chosen = first.variables, first.chosen
    found = find_dependence(variables, first.straight, chosen, request, workers)
    if found.outcome is variables.table.outcome and not found.terms:
        return replace(first, found=found)
    # A series could absorb a season, which is the better account.
    cycles: list[Term] = [each for each in chosen.added if isinstance(each, Cycle)]
    family = [note for note in first.notes if note.kind == "family"]
    found = replace(found, terms=found.terms + cycles, notes=family + found.notes)
    del first, variables, chosen
    return _searched(replace(table, outcome=found.outcome), request, found, seed, workers)


def _with_terms(
    table: Table, request: Request, seed: np.random.SeedSequence, workers: Workers, notes: Notes
) -> tuple[Prepared, Variables]:
    searched = _with_dependence(table, request, seed, workers)
    found = searched.found
    variables, dataset, chosen = searched.variables, searched.straight, searched.chosen
    terms, rng = searched.terms + chosen.added, np.random.default_rng(seed.spawn(1)[0])
    notes.extend(searched.notes)
    del searched
    if chosen.added:
        del dataset  # before its successor takes as much memory
        dataset = _assembled(variables, terms)
        found = settled(found, dataset, workers, is_new=False)
        variables, dataset = _with_outcome(variables, dataset, found.outcome)
    notes.extend(described(found))
    if (again := imputed_again(variables, dataset, rng)) is not None:
        del dataset
        variables, dataset = again, _assembled(again, terms)
    fitted = variables
    if request.nonlinear in ("auto", True):
        if means := cluster_means(variables, dataset, workers):
            terms = terms + means
            dataset = _assembled(variables, terms)
        changing, spells = changing_effects(variables, dataset, workers, notes)
        if spells is not None:
            fitted = spells.variables(variables, workers)
            dataset = replace(_assembled(fitted, terms + changing), periods=spells.periods)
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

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
from bayesrank.read.rows import LEAST_ROWS
from bayesrank.read.table import Table
from bayesrank.terms.asked import asked_terms
from bayesrank.terms.assembly import Assembly
from bayesrank.terms.count_family import count_response
from bayesrank.terms.dataset import Dataset
from bayesrank.terms.impute.compatible import imputed_again
from bayesrank.terms.search.result import choose_terms
from bayesrank.terms.search.study import changing_effects, cluster_means
from bayesrank.terms.term import Term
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


def _with_terms(
    variables: Variables,
    request: Request,
    seed: np.random.SeedSequence,
    workers: Workers,
    notes: Notes,
) -> Prepared:
    variables.impute(seed, workers, notes)
    terms, rng = asked_terms(variables, request), np.random.default_rng(seed.spawn(1)[0])
    dataset, outcome = _assembled(variables, terms), variables.table.outcome
    if request.family == "auto" and outcome.family.name == "poisson":
        dataset = replace(dataset, response=count_response(dataset, outcome.name, workers, notes))
        variables = variables.with_response(dataset.response)
    chosen = choose_terms(variables, dataset, terms, request, workers, notes)
    terms = terms + chosen.added
    if chosen.added:
        del dataset  # before its successor takes as much memory
        dataset = _assembled(variables, terms)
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
    dataset = replace(dataset, prior_odds=odds, has_evident_terms=chosen.is_evident)
    return Prepared(variables.table, fitted.table, dataset, left[: len(dataset.names)])


def prepare(
    table: Table, request: Request, seed: np.random.SeedSequence, workers: Workers, notes: Notes
) -> Prepared:
    if np.isin(table.profile.numbers, table.rows.roles.adjust).all():
        causes = [each.text for each in notes if each.kind in ("left_out", "set_aside")]
        raise InputError(" ".join(["There are no features to rank.", *causes]))
    own_notes = Notes()
    variables = Variables(table, request.missing == "indicator", workers, own_notes)
    prepared = _with_terms(variables, request, seed, workers, own_notes)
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

"""Impute and choose the terms. Do both again for a better family, or for rows that are related."""

from dataclasses import dataclass, replace

import numpy as np

from bayesrank._support.errors import InputError, counted
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.read.inputs.roles import Request
from bayesrank.read.outcome.target import Outcome
from bayesrank.read.rows import LEAST_ROWS
from bayesrank.read.table import Table, with_family
from bayesrank.terms.asked import asked_terms
from bayesrank.terms.assembly import Assembly
from bayesrank.terms.coded import is_tall
from bayesrank.terms.count_family import count_response
from bayesrank.terms.dataset import Dataset
from bayesrank.terms.dependence.find import (
    Dependence,
    as_given,
    find_dependence,
    settled,
)
from bayesrank.terms.dependence.time import has_own_lags
from bayesrank.terms.logarithms import leading_logarithms
from bayesrank.terms.numeric_family import challenger, family_note, is_better
from bayesrank.terms.search.result import Chosen, choose_terms
from bayesrank.terms.term import Cycle, Term
from bayesrank.terms.variables import Variables

_OF_FAMILY = ("family", "cluster_units", "few_clusters", "clusters_ignored")  # kinds of note
LASTING = 0.8  # the correlation of neighbours' errors


def assembled(
    variables: Variables, terms: list[Term], workers: Workers, is_for_search: bool = False
) -> Dataset:
    """The search reads only the first imputation."""
    count = 1 if is_for_search else len(variables.fills)
    dataset = Assembly(variables, terms, workers).dataset(count)
    n_adjusters = len(dataset.imputed[0].adjusters)
    n_observed = round(dataset.response.weights.sum())
    if n_observed < LEAST_ROWS + n_adjusters:
        raise InputError(
            f"Too few rows: adjusting for {counted(n_adjusters, 'column')} needs at least "
            f"{LEAST_ROWS + n_adjusters:,}, and there are {n_observed:,}. Adjust for fewer."
        )
    return dataset


@dataclass(frozen=True)
class Searched:
    variables: Variables
    terms: list[Term]  # from before the search
    straight: Dataset  # with only those, and the first imputation
    chosen: Chosen
    found: Dependence
    notes: Notes


def with_study_of(
    variables: Variables, data: Dataset, outcome: Outcome
) -> tuple[Variables, Dataset]:
    return variables.with_outcome(outcome), replace(data, response=outcome.response)


def _searched(
    table: Table,
    request: Request,
    found: Dependence | None,
    seed: np.random.SeedSequence,
    workers: Workers,
) -> Searched:
    """Impute, and choose the terms. The first time, nothing has been `found` of the study yet."""
    notes = Notes()
    variables = Variables(table, request.missing == "indicator", workers, notes)
    variables.impute(seed, workers, notes)
    terms = asked_terms(variables, request) + (found.terms if found else [])
    dataset, outcome = assembled(variables, terms, workers, is_for_search=True), table.outcome
    if found is None:
        if request.family == "auto" and outcome.family.name == "poisson":
            response = count_response(dataset, outcome.name, workers, notes)
            variables = variables.with_outcome(replace(outcome, response=response))
        found = Dependence(as_given(variables, request))
    found = settled(found, dataset, workers, is_new=not has_own_lags(variables))
    variables, dataset = with_study_of(variables, dataset, found.outcome)
    if logarithms := leading_logarithms(variables, dataset, request, workers, notes):
        del dataset  # before its successor takes as much memory
        terms = terms + logarithms
        dataset = assembled(variables, terms, workers, is_for_search=True)
    chosen = choose_terms(variables, dataset, terms, request, workers, notes)
    return Searched(variables, terms, dataset, chosen, found, notes)


def _in_best_family(
    table: Table, request: Request, seed: np.random.SeedSequence, workers: Workers, is_open: bool
) -> Searched:
    plain, outcome = _searched(table, request, None, seed, workers), table.outcome
    if request.family != "auto" or not outcome.family.is_gaussian:
        return plain
    notes, model = Notes(), plain.chosen.after.model
    # An offset is on the scale of one family. Only Gaussian chains leave a wide X on its cluster.
    design = plain.straight.design
    is_pinned = design.matrix.is_remote and not is_tall(design.n_rows, design.n_columns)
    is_open &= not ("offset" in outcome.columns or is_pinned)
    # Two predictors take no random effects, and leave clusters to the robust intervals.
    has_parts = not model.study.covariance and (request.robust or not model.study.random_effects)
    best = plain
    if is_open and not request.summarised_rows and (name := challenger(outcome, model, has_parts)):
        own_notes = Notes()
        other = _searched(
            with_family(table, name, request, own_notes), request, None, seed, workers
        )
        if is_better(other.chosen.after.model, model, outcome):
            best, notes = other, own_notes
    notes.extend([family_note(best.variables.table.outcome), *best.notes])
    return replace(best, notes=notes)


def _with_dependence(
    table: Table, request: Request, seed: np.random.SeedSequence, workers: Workers, is_open: bool
) -> Searched:
    """Terms that were chosen as if the rows were independent are chosen again, if they are not.

    `is_open` says whether a number may leave the Gaussian family.
    """
    first = _in_best_family(table, request, seed, workers, is_open)
    variables, chosen = first.variables, first.chosen
    found = find_dependence(variables, first.straight, chosen, request, workers)
    if found.outcome is variables.table.outcome and not found.terms:
        return replace(first, found=found)
    # A series could absorb a season, which is the better account.
    cycles: list[Term] = [each for each in chosen.added if isinstance(each, Cycle)]
    family = [note for note in first.notes if note.kind in _OF_FAMILY]
    found = replace(found, terms=found.terms + cycles, notes=family + found.notes)
    del first, variables, chosen
    return _searched(replace(table, outcome=found.outcome), request, found, seed, workers)


def search(
    table: Table, request: Request, seed: np.random.SeedSequence, workers: Workers
) -> Searched:
    """Other families only approximate a series, and poorly if its errors last."""
    best = _with_dependence(table, request, seed, workers, is_open=True)
    outcome = best.variables.table.outcome
    series = outcome.study.covariance and outcome.study.covariance.series
    has_left = table.outcome.family.is_gaussian and not outcome.family.is_gaussian
    if not (has_left and series and series.correlation > LASTING):
        return best
    del best
    return _with_dependence(table, request, seed, workers, is_open=False)

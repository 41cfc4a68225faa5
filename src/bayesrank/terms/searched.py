"""Impute and choose the terms, and do both again if the rows turn out to depend on each other."""

from dataclasses import dataclass, replace

import numpy as np

from bayesrank._support.errors import InputError, counted
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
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
    find_dependence,
    settled,
)
from bayesrank.terms.dependence.time import has_own_lags
from bayesrank.terms.logarithms import leading_logarithms
from bayesrank.terms.search.result import Chosen, choose_terms
from bayesrank.terms.term import Cycle, Term
from bayesrank.terms.variables import Variables


def assembled(variables: Variables, terms: list[Term]) -> Dataset:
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
class Searched:
    variables: Variables
    terms: list[Term]  # from before the search
    straight: Dataset  # with only those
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
    dataset, outcome = assembled(variables, terms), table.outcome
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
        dataset = assembled(variables, terms)
    chosen = choose_terms(variables, dataset, terms, request, workers, notes)
    return Searched(variables, terms, dataset, chosen, found, notes)


def search(
    table: Table, request: Request, seed: np.random.SeedSequence, workers: Workers
) -> Searched:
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

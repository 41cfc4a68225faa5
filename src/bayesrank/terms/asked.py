"""The terms that a model has whatever its target: those asked for, and those of suspect values."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank._support.thresholds import CHUNK_CELLS
from bayesrank._support.workers import spans
from bayesrank.read.columns.in_use import dense_values
from bayesrank.read.inputs.roles import Request
from bayesrank.terms.splines import quartile_knots
from bayesrank.terms.term import Contrasts, Curve, FarTail, Levels, Missing, Pair, Spike, Term
from bayesrank.terms.variables import Variables

LEAST_DISTINCT = 10  # for a column to count as continuous
MOST_MODIFIERS = 1000
FEWEST_TELLING = 3  # rows
BEYOND_TREND = 0.5  # the prior odds of levels that depart from their trend
PLOTTED_QUANTILES = np.linspace(0.02, 0.98, 25)


def tally(values: Array, weights: Array) -> tuple[Array, Array]:
    """The distinct values, ascending, and the weight of each."""
    is_present = ~np.isnan(values)
    distinct, codes = np.unique(values[is_present], return_inverse=True)
    return distinct, np.bincount(codes, weights[is_present])


def levels_of(column: int, distinct: Array, counts: Array) -> Levels:
    """The commonest value is the reference."""
    first = int(counts.argmax())
    return Levels(column, [float(distinct[first]), *np.delete(distinct, first).tolist()])


def pair_of(variables: Variables, names: list[str], sides: list[list[int]]) -> Pair:
    shown: list[list[float]] = [[], []]
    for values, (j, *others) in zip(shown, sides, strict=True):
        if not others and variables.expansion(j).levels is None:
            column = variables.given([j])[j]
            values += np.nanquantile(column, PLOTTED_QUANTILES, method="nearest").tolist()
            if values[0] == values[-1]:  # a rare exposure
                values[0], values[-1] = float(np.nanmin(column)), float(np.nanmax(column))
    name, rows = " × ".join(names), variables.table.rows
    while name in rows.source.by_name or name in rows.roles.groups:
        name += " (pair)"
    return Pair(name, sides, shown)


def _in_model(variables: Variables, columns: list[int], name: str, option: str) -> list[int]:
    if not (used := [j for j in columns if j in variables.table.profile.numbers]):
        raise InputError(
            f"{option} names {name!r}, which is not in the model: it is part of the outcome, or "
            "was excluded or set aside."
        )
    return used


def _named_pairs(variables: Variables, given: Iterable[tuple[Any, ...]]) -> list[Pair]:
    """A side is a group, or any column of the model, even an adjusted one."""
    source, groups = variables.table.rows.source, variables.table.rows.roles.groups
    pairs: dict[frozenset[str], Pair] = {}
    for two in given:
        sides = [groups.get(str(side)) or [source.find(side, "interactions")] for side in two]
        names = [
            str(side) if str(side) in groups else source.names[columns[0]]
            for side, columns in zip(two, sides, strict=True)
        ]
        if set(sides[0]) & set(sides[1]):
            raise InputError(
                f"interactions pairs {names[0]!r} with itself. For a curve, name it in nonlinear "
                "(--curve)."
            )
        sides = [
            _in_model(variables, *each, "interactions") for each in zip(sides, names, strict=True)
        ]
        pairs.setdefault(frozenset(names), pair_of(variables, names, sides))
    return list(pairs.values())


def _with_each_feature(variables: Variables, column: Any) -> list[Pair]:
    j, names = variables.table.rows.source.find(column, "modifiers_of"), variables.feature_names
    _in_model(variables, [j], variables.names[j], "modifiers_of")
    if len(names) > MOST_MODIFIERS:
        raise InputError(
            f"modifiers_of takes up to {MOST_MODIFIERS:,} features, and there are {len(names):,}. "
            "Choose the candidates first, or put them in groups."
        )
    return [
        pair_of(variables, [variables.names[j], name], [[j], variables.columns_of(feature)])
        for feature, name in enumerate(names)
    ]


def _curves(variables: Variables, nonlinear: Any) -> Iterator[Term]:
    """A named column of few values gets a term for each."""
    table, is_named = variables.table, nonlinear is not True
    numbers = table.profile.numbers
    if is_named:
        numbers = np.sort(table.rows.source.find_all(nonlinear, "nonlinear")).astype(int)
        for j in numbers:
            _in_model(variables, [j], variables.names[j], "nonlinear")
    for span in spans(len(numbers), CHUNK_CELLS // variables.n_rows):
        columns = dense_values(table.rows.columns, numbers[span]).T
        for j, values in zip(numbers[span].tolist(), columns, strict=True):
            distinct, counts = tally(values, table.outcome.study.weights)
            can_bend = len(distinct) > 2 and variables.expansion(j).levels is None
            if can_bend and len(distinct) >= LEAST_DISTINCT:
                yield Curve(j, quartile_knots(distinct, counts).tolist())
            elif can_bend and is_named:
                yield levels_of(j, distinct, counts)
            elif is_named:
                raise InputError(
                    f"nonlinear names {variables.names[j]!r}, which has labels or only two values, "
                    "and so cannot bend. Leave it out."
                )


def _of_suspects(variables: Variables) -> Iterator[Term]:
    for j, variable in variables.table.rows.columns.others.items():
        if (suspects := variable.suspects) is None:
            continue
        spikes = [Spike(j, value) for value in suspects.spikes]
        tails = [FarTail(j, edge, side, suspects.spikes) for edge, side in suspects.tails]
        for term in (*spikes, *tails):
            count = np.count_nonzero(term.at(variable.values, {j: suspects.cells}))
            if not count:  # its rows were dropped or held out
                continue
            # Any row could have been hit, so one or two must show more than a feature needs to.
            yield term if count >= FEWEST_TELLING else replace(term, odds=1 / variables.n_rows)


def _contrasts(variables: Variables) -> Iterator[Term]:
    for j in variables.table.rows.columns.others:
        if (expansion := variables.expansion(j)).scores:
            yield Contrasts(j, expansion.scores, expansion.levels or [], odds=BEYOND_TREND)


def asked_terms(variables: Variables, request: Request) -> list[Term]:
    added: list[Term] = []
    if request.nonlinear not in ("auto", False):
        added += _curves(variables, request.nonlinear)
    added += [Missing(j) for j in variables.dense[variables.is_marked].tolist()]
    added += _contrasts(variables)
    if isinstance(request.interactions, list):
        added += _named_pairs(variables, request.interactions)
    if request.modifiers_of is not None:
        added += _with_each_feature(variables, request.modifiers_of)
    return [*added, *_of_suspects(variables)]

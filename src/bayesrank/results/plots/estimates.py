"""A feature's effects and coefficients, with their credible intervals."""

from typing import NamedTuple

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.text import number
from bayesrank.draws.kept import find
from bayesrank.results.contents import Contents
from bayesrank.results.ratios import ratio_column, ratio_number
from bayesrank.terms.term import Curve, Levels, Pair


class Estimate(NamedTuple):
    centre: float
    low: float
    high: float


def estimate(values: Array, level: float) -> Estimate:
    low, high = np.quantile(values, [(1 - level) / 2, (1 + level) / 2])
    return Estimate(float(values.mean(dtype=float)), float(low), float(high))


def class_count(contents: Contents) -> int:
    """How many of a term's coefficients count towards importance. They come first."""
    return len(contents.facts.classes or ()) if contents.facts.per_class else 1


def coefficient_count(contents: Contents) -> int:
    """How many each term has."""
    return class_count(contents) + len(contents.facts.parts)


def terms_of(contents: Contents, feature: int) -> Array:
    """Without those that the data added."""
    return np.flatnonzero((contents.terms.feature == feature) & ~contents.terms.is_added)


def added_levels(contents: Contents, feature: int) -> Array:
    """The terms that the data gave to the levels of a feature's numbers."""
    terms = np.flatnonzero(contents.terms.feature == feature)
    levels = [term for each in contents.added if isinstance(each, Levels) for term in each.terms]
    own, k = np.divmod(terms, coefficient_count(contents))
    return terms[np.isin(own, levels) & (k < class_count(contents)) & ~contents.is_doubtful[terms]]


def without_splines(contents: Contents, terms: Array) -> Array:
    """The coefficients of a curve's pieces mean nothing one at a time, nor do their products.

    Beside a curve that the data added, the column's own term is its average slope, and stays.
    """
    pieces = set(contents.curves.terms.ravel().tolist())
    count = coefficient_count(contents)
    for each in contents.added:
        if isinstance(each, Pair):
            bends = [t for curve in contents.added if isinstance(curve, Curve) for t in curve.terms]
            if np.isin(np.concatenate(each.side_terms), bends).any():
                pieces.update(each.terms)
        elif isinstance(each, Levels):
            pieces.difference_update(each.terms)
    for own in contents.curves.terms:
        if contents.terms.is_added[own[1] * count]:
            pieces.discard(own[0])
    return terms[~np.isin(terms // count, list(pieces)) & ~contents.is_doubtful[terms]]


def standard_effects(contents: Contents, feature: int) -> Array | None:
    """(chain, draw): a lone column's effect per standard deviation, or else √importance."""
    (slot,) = find(contents.draws.tracked, np.array([feature]))
    if slot < 0:
        return None
    terms = terms_of(contents, feature)
    if len(terms) != 1:
        return np.abs(contents.draws.effects[..., slot].astype(float)) * contents.effect_unit
    values = contents.term_draws(terms)
    assert values is not None
    return values[..., 0] * (contents.effect_unit / contents.terms.unit[terms[0]])


def size_of(contents: Contents, place: int) -> float:
    """The standard deviation of a kept feature's part of the fit."""
    if contents.facts.importance.is_squared_effect:
        return float(contents.table["importance"].iloc[place] ** 0.5)
    effects = contents.draws.effects[..., find(contents.draws.tracked, contents.order[[place]])]
    return float(np.mean(effects.astype(float) ** 2) ** 0.5 * contents.effect_unit)


def centred(contents: Contents, values: Array) -> Estimate:
    """A ratio's centre is the median, since exp(mean) can miss its interval."""
    result = estimate(values, contents.facts.level)
    return result._replace(centre=float(np.median(values))) if ratio_column(contents) else result


def coefficient(contents: Contents, term: int) -> Estimate | None:
    """In the data's units."""
    values = contents.term_draws(np.array([term]))
    return None if values is None else centred(contents, values)


def printed(contents: Contents, values: Estimate) -> list[str]:
    """As an odds or rate ratio, where the family has one."""
    if ratio_column(contents) is None:
        return [number(value) for value in values]
    with np.errstate(over="ignore"):
        return [ratio_number(value) for value in np.exp(values)]

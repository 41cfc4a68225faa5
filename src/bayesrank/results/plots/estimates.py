"""A feature's effects and coefficients, with their credible intervals."""

from typing import NamedTuple

import numpy as np

from bayesrank._arrays import Array
from bayesrank._text import number
from bayesrank.ranking.draws import find
from bayesrank.results.contents import Contents
from bayesrank.results.ratios import ratio_column, ratio_number


class Estimate(NamedTuple):
    centre: float
    low: float
    high: float


def estimate(values: Array, level: float) -> Estimate:
    low, high = np.quantile(values, [(1 - level) / 2, (1 + level) / 2])
    return Estimate(float(values.mean(dtype=float)), float(low), float(high))


def class_count(contents: Contents) -> int:
    """How many coefficients each column has."""
    return len(contents.facts.classes or ()) if contents.facts.per_class else 1


def terms_of(contents: Contents, feature: int) -> Array:
    return np.flatnonzero(contents.terms.feature == feature)


def without_splines(contents: Contents, terms: Array) -> Array:
    """The coefficients of a curve's pieces mean nothing one at a time."""
    pieces = contents.curves.first_term[:, None] + np.arange(contents.curves.basis.shape[2])
    return terms[~np.isin(terms // class_count(contents), pieces)]


def standard_effects(contents: Contents, feature: int) -> Array | None:
    """(chain, draw): a lone column's effect per standard deviation, or else √importance."""
    (slot,) = find(contents.draws.tracked, np.array([feature]))
    if slot < 0:
        return None
    values = contents.draws.effects[..., slot].astype(float) * contents.effect_unit
    return values if len(terms_of(contents, feature)) == 1 else np.abs(values)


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

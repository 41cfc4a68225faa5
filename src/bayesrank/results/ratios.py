"""Odds and rate ratios: their intervals, and a form that can be read."""

import math
from typing import NamedTuple

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.text import number
from bayesrank._support.workers import SERIAL, Workers, spans
from bayesrank.draws.kept import Draws
from bayesrank.posterior.effects import term_draws
from bayesrank.results.contents import Contents
from bayesrank.terms.dataset import TermTable

LARGEST_PER_UNIT = 1e4  # beyond this a smaller step is used, if the feature's spread has one
SMALLEST_PER_UNIT = 0.02  # a log ratio, below which a larger step is used likewise
LARGEST_SHOWN = 1e6


class Ratio(NamedTuple):
    """As text. `step` is the increase in the feature that it is for."""

    median: str
    low: str
    high: str
    step: str


def ratio_column(contents: Contents) -> str | None:
    return next((str(name) for name in contents.table if str(name).endswith("_ratio")), None)


def ratio_number(value: float) -> str:
    """With enough digits to show on which side of 1 it is, unless it is all but 1."""
    if value > LARGEST_SHOWN or value < 1 / LARGEST_SHOWN:
        return f">{LARGEST_SHOWN:,.0f}" if value > 1 else f"<{1 / LARGEST_SHOWN:f}"
    distance = abs(value - 1)
    if not 1e-4 < distance < 0.1:
        return number(value)
    return f"{value:.{min(1 - math.floor(math.log10(distance)), 4)}f}"


def coefficient_quantiles(
    draws: Draws, terms: TermTable, features: Array, levels: list[float], workers: Workers = SERIAL
) -> Array:
    """(level, feature). NaN for a feature with several terms, or whose draws were not kept."""
    lone = terms.lone(draws.n_features)[features]
    result = np.full((len(levels), len(features)), np.nan)
    rows = np.flatnonzero((lone >= 0) & np.isin(features, draws.tracked))
    places = np.multiply(levels, draws.count - 1)
    below, above = np.floor(places).astype(int), np.ceil(places).astype(int)

    def of_span(span: slice) -> None:
        values = term_draws(draws, terms, lone[rows[span]])
        assert values is not None
        ordered = values.reshape(draws.count, -1).T.copy()
        ordered.sort(axis=1)  # several times as fast as np.quantile's selection
        low, high = ordered[:, below], ordered[:, above]
        result[:, rows[span]] = (low + (places - below) * (high - low)).T

    workers.each(of_span, spans(len(rows), (1 << 18) // draws.count))
    return result


def readable(contents: Contents, count: int) -> list[Ratio]:
    """The first rows' ratios, for one unit unless the feature varies by far more or far less.

    The step is then the power of ten nearest to the feature's standard deviation.
    """
    shown, tail = contents.table.head(count), (1 - contents.facts.level) / 2
    levels = [0.5, tail, 1 - tail]
    logs = coefficient_quantiles(contents.draws, contents.terms, contents.order[:count], levels)
    terms = contents.terms.lone(len(contents.table))[contents.order[:count]]
    is_level = contents.terms.names[terms] != shown.index.to_numpy()
    is_level |= contents.terms.is_yes_no[terms]
    is_extreme = (np.abs(logs) > math.log(LARGEST_PER_UNIT)).any(axis=0)
    with np.errstate(all="ignore"):
        spreads = contents.effect_unit / contents.terms.unit[terms]
        powers = np.round(np.log10(np.asarray(spreads)))
        is_small = (powers > 0) & (np.abs(logs) < SMALLEST_PER_UNIT).all(axis=0)
        steps = np.where(
            (is_small | (is_extreme & (powers < 0))) & ~is_level & np.isfinite(powers),
            10**powers,
            1,
        )
        ratios = np.exp(logs * steps).T
    return [
        Ratio(ratio_number(median), ratio_number(low), ratio_number(high), f"{step:,.10g}")
        if median == median
        else Ratio("", "", "", "")
        for (median, low, high), step in zip(ratios, steps, strict=True)
    ]


def has_steps(ratios: list[Ratio]) -> bool:
    return any(ratio.step not in ("", "1") for ratio in ratios)


def coefficient_intervals(contents: Contents, count: int) -> list[str]:
    """For the first rows. Blank for a feature that has no one coefficient."""
    tail, features = (1 - contents.facts.level) / 2, contents.order[:count]
    ends = coefficient_quantiles(contents.draws, contents.terms, features, [tail, 1 - tail])
    return ["" if np.isnan(low) else f"{number(low)} to {number(high)}" for low, high in ends.T]

"""An order in time along which the errors depend on earlier ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import listing
from bayesrank._support.means import group_means, mean_filled
from bayesrank.quickfit.score_test import ScoreTest
from bayesrank.read import order
from bayesrank.read.columns.variable import Variable
from bayesrank.read.lags import lag_name
from bayesrank.study.series import Timeline
from bayesrank.terms.dependence import tests
from bayesrank.terms.dependence.labels import Labels
from bayesrank.terms.dependence.sorting import (
    OUT_OF_ORDER,
    is_laid_out,
    possible_times,
    sorted_groups,
    sorted_times,
)
from bayesrank.terms.variables import Variables

# For a column of time, at the first lag and at all later ones, and for the rows' own order.
ALPHA, ALPHA_OF_SEASONS, ALPHA_OF_OWN_ORDER = 0.015, 0.003, 0.003
ALPHA_OF_TARGET, DRIFTING, MOST_DRIFTING = 0.05, 3.7, 20  # the second is a z-score
FADING = 0.75 ** np.arange(4)  # the weights of the first lags
SEASONS = (2, 4, 7, 12, 24, 52)  # lags
MOST_TRIED, FEWEST_ROWS = 3, 12
FEWEST_GROUPS = 10  # of a sorted file. In fewer, a series would take the sorting feature's effect


@dataclass(frozen=True)
class Ordering:
    time: Variable | None  # None for the rows' own order
    units: list[str]  # the columns that name those of a panel
    times: Array
    codes: Array | None  # of the units

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline.of(self.times, self.codes)

    @property
    def description(self) -> str:
        along = "the order of the rows" if self.time is None else f"the order of {self.time.name!r}"
        return f"{along} within each {listing(self.units)}" if self.units else along


def _times(variables: Variables, ordered_by: Any) -> Iterator[Variable | None]:
    table, rows = variables.table, variables.table.rows
    if not order.is_automatic(ordered_by):
        yield order.named_times(rows.source, ordered_by).on_rows(rows.numbers)
        return
    in_index = [each.on_rows(rows.numbers) for each in order.index_times(rows.source)]
    yield from order.time_columns([*in_index, *possible_times(table)])[:MOST_TRIED]
    yield None


def _orderings(
    variables: Variables, ordered_by: Any, labels: list[Labels], unit: tuple[str, Array] | None
) -> Iterator[Ordering]:
    clusters = dict([unit] if unit else [])
    known = {each.name: each.codes for each in labels} | clusters
    for time in _times(variables, ordered_by):
        times = variables.table.rows.numbers * 1.0 if time is None else time.values
        names = list(clusters)
        if time is not None and not (clusters and order.panel_columns(times, clusters)):
            names = order.panel_columns(times, known) or names
        units = order.joint_codes(*(known[name] for name in names)) if names else None
        if (is_blank := np.isnan(times)).any():  # each such row stands alone
            units = np.zeros(len(times), int) if units is None else units
            units = order.joint_codes(np.where(is_blank, units.max() + np.cumsum(is_blank), units))
            times = np.where(is_blank, np.nanmedian(times), times)
        yield Ordering(time, names, times, units)


def _is_trait(ordering: Ordering) -> bool:
    """Whether the column is a trait that rows share. A series along it would take its effect."""
    if ordering.time is None or not order.may_be_trait(ordering.time):
        return False
    is_shared = (ordering.timeline.steps == 0).mean() > order.MOST_SHARED
    steps = np.diff(ordering.times)
    return bool(is_shared and min((steps > 0).mean(), (steps < 0).mean()) > OUT_OF_ORDER)


def _p_value(errors: Array, timeline: Timeline, distances: Array | None) -> float:
    """For the first lag alone, or for a long memory beside much noise."""
    first = tests.serial(errors, timeline, 1, distances)
    later = [tests.serial(errors, timeline, lag, distances) for lag in range(2, len(FADING) + 1)]
    together = FADING @ [first, *later] / np.linalg.norm(FADING)
    return 1.5 * min(tests.two_sided(first), tests.two_sided(together))


def has_own_lags(variables: Variables) -> bool:
    """If so, they account for the target's own memory, and a series must not take their place."""
    return lag_name(variables.table.outcome.name, 1) in variables.table.rows.source.by_name


def _features_drift(
    variables: Variables, rows: Array, timeline: Timeline, distances: Array | None
) -> bool:
    """Whether any that is not time itself follows its own earlier values."""
    numbers = variables.ranked[:MOST_DRIFTING].tolist()
    for j, values in variables.given(numbers, rows).items():
        expansion = variables.expansion(j)
        if not (expansion.origin or expansion.levels or order.is_named_time(expansion.name)):
            scores = tests.held(mean_filled(values)[None])
            if tests.serial(scores, timeline, 1, distances) > DRIFTING:
                return True
    return False


def _log_odds(variables: Variables, ordering: Ordering, test: ScoreTest, count: int) -> float:
    """How far its best p-value is below the level that it needs, on a log scale."""
    rows, times = test.model.rows, ordering.times
    # A sample that favours one class has errors of mean zero only with its weights.
    counts = test.model.weights / test.model.study.weights[rows]
    errors = tests.held(test.errors * np.sqrt(counts))
    # No sorting of the table changes this order among the rows of one time.
    ties = pd.util.hash_array(np.argsort(np.argsort(test.errors[0])))
    timeline = Timeline.of(
        times[rows], None if ordering.codes is None else ordering.codes[rows], ties
    )
    distances = None
    if len(rows) < len(times):
        count_of_times = len(times) if ordering.time is None else len(pd.unique(times))
        distances = times[rows] * count_of_times / np.ptp(times)
    alpha = ALPHA_OF_OWN_ORDER if ordering.time is None else ALPHA / count
    ratios = [_p_value(errors, timeline, distances) / alpha]
    # Features that drift can fit a series by chance, so then the target itself raises the question.
    scores = tests.held(test.model.response.scores[:, rows] * counts)
    of_target = _p_value(scores, timeline, distances)
    is_open = of_target < ALPHA_OF_TARGET and not has_own_lags(variables)
    if is_open and _features_drift(variables, rows, timeline, distances):
        ratios.append(of_target / ALPHA_OF_TARGET)
    if distances is None and ordering.time is not None:
        longest = np.bincount(timeline.units).max() / 4
        for lag in (lag for lag in SEASONS if lag <= longest):
            p_value = tests.two_sided(tests.serial(errors, timeline, lag))
            ratios.append(p_value * len(SEASONS) * count / ALPHA_OF_SEASONS)
    return float(-np.log(min(ratios) + 1e-300))


def _beyond_sorting(variables: Variables, ordering: Ordering) -> Ordering | None:
    """An order that no name vouches for counts only within the groups that it was sorted into."""
    time = ordering.time
    if time is not None and (time.origin or order.is_named_time(time.name)):
        return ordering
    timeline = ordering.timeline
    groups = sorted_groups(variables, timeline.order)
    if groups is None or is_laid_out(variables, timeline.order):
        return None
    units = order.joint_codes(timeline.units, groups[np.argsort(timeline.order)])
    if units.max() == timeline.units.max():
        return ordering
    if units.max() + 1 < FEWEST_GROUPS:
        return None
    return Ordering(None, ordering.units, ordering.times, units)


def find_ordering(
    variables: Variables,
    test: ScoreTest,
    ordered_by: Any,
    labels: list[Labels],
    unit: tuple[str, Array] | None,
) -> Ordering | None:
    """`unit` is the name and the codes of any clusters."""
    if ordered_by is None or variables.n_rows < FEWEST_ROWS:
        return None
    orderings, found = list(_orderings(variables, ordered_by, labels, unit)), []
    if order.is_automatic(ordered_by):
        orderings = [each for each in orderings if not _is_trait(each)]
    count = max(sum(each.time is not None for each in orderings), 1)
    for each in orderings:
        if (odds := _log_odds(variables, each, test, count)) <= 0:
            continue
        kept = _beyond_sorting(variables, each) if order.is_automatic(ordered_by) else each
        if kept is not None and (
            kept is each or (odds := _log_odds(variables, kept, test, count)) > 0
        ):
            is_whole = kept.time is not None and bool((kept.timeline.steps > 0).all())
            found.append((is_whole, odds, kept))
    return max(found, key=lambda each: each[:2])[2] if found else None


def free_trend(ordering: Ordering, variables: Variables) -> Array | None:
    """Time, as a (1, row) column, but only within the periods that a feature names.

    Across those, a trend would leave a feature such as the year to be judged by its seasons.
    """
    parts = ordering.time.name.split(order.JOINED) if ordering.time else []
    if np.isin(variables.names[variables.table.profile.numbers], parts).any():
        return None
    times, timeline = ordering.times, ordering.timeline
    periods = sorted_times(variables, timeline.order, np.isinf(timeline.steps[1:]))
    # Row numbers mean nothing from one unit to the next.
    periods.append(timeline.units * (ordering.time is None))
    trend = times - group_means(times, order.joint_codes(*periods))
    return (trend / trend.std())[None] if trend.std() > 1e-9 * times.std() else None

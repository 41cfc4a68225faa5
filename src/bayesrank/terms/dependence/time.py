"""An order in time along which the errors depend on earlier ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import listing
from bayesrank.quickfit.score_test import ScoreTest
from bayesrank.read import order
from bayesrank.read.columns.variable import Variable
from bayesrank.study.series import Timeline
from bayesrank.terms.dependence import tests
from bayesrank.terms.dependence.labels import MOST_COLUMNS, Labels
from bayesrank.terms.variables import Variables

# For a column of time, at the first lag and at all later ones, and for the rows' own order.
ALPHA, ALPHA_OF_SEASONS, ALPHA_OF_OWN_ORDER = 0.015, 0.003, 0.003
ALPHA_OF_TARGET, DRIFTING, MOST_DRIFTING = 0.05, 3.7, 20  # the second is a z-score
FADING = 0.75 ** np.arange(4)  # the weights of the first lags
SEASONS = (2, 4, 7, 12, 24, 52)  # lags
MOST_TRIED, FEWEST_ROWS = 3, 12
OUT_OF_ORDER = 0.02  # the share of steps that may go the other way in a sorted column
GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(frozen=True)
class Ordering:
    time: Variable | None  # None for the rows' own order
    units: list[str]  # the columns that name those of a panel
    timeline: Timeline

    @property
    def description(self) -> str:
        along = "the order of the rows" if self.time is None else f"the order of {self.time.name!r}"
        return f"{along} within each {listing(self.units)}" if self.units else along


def _is_sorted(values: Array, is_break: Array) -> bool:
    """Between the breaks. Labels are sorted if each comes in one run."""
    steps = np.diff(values)[~is_break]
    ups, downs = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    runs = order.joint_codes(np.append(0, np.cumsum(is_break)), values).max() - is_break.sum()
    is_grouped = ups + downs == runs and runs < len(steps) / 3
    is_monotone = min(ups, downs) <= OUT_OF_ORDER * (ups + downs)
    return bool(ups + downs > 0 and (is_monotone or is_grouped))


def _is_merely_sorted(variables: Variables, rows: Array) -> bool:
    """Whether in this order the target, or a feature that is not time, only rises or only falls."""
    table, numbers = variables.table, variables.table.profile.numbers[:MOST_COLUMNS].tolist()
    columns = {j: values[rows] for j, values in variables.given(numbers).items()}
    changes = {j: np.diff(np.nan_to_num(values, nan=1e300)) != 0 for j, values in columns.items()}
    groups = [j for j, changed in changes.items() if changed.mean() < 1 / 3]
    labels = [
        each.values[rows]
        for each in table.rows.outcome.values()
        if each.levels and each.name != table.outcome.name
    ]
    none = np.zeros(len(rows) - 1, bool)
    breaks = np.any(
        [none, *(changes[j] for j in groups), *(np.diff(each) != 0 for each in labels)], axis=0
    )
    target = table.rows.outcome["target"].values[rows]
    if _is_sorted(target, none) or _is_sorted(target, breaks):
        return True
    times = {each.name for each in order.time_columns([table.variable(j) for j in numbers])}
    others = [j for j in numbers if j not in groups and variables.names[j] not in times]
    return any(_is_sorted(columns[j], each) for j in others for each in (none, breaks))


def _times(variables: Variables, ordered_by: Any) -> Iterator[Variable | None]:
    table, rows = variables.table, variables.table.rows
    if not (isinstance(ordered_by, str) and ordered_by == "auto"):
        yield order.named_times(rows.source, ordered_by).on_rows(rows.numbers)
        return
    if (index := order.index_column(rows.source)) is not None:
        yield order.as_times(index, rows.source).on_rows(rows.numbers)
    numbers = table.profile.numbers[table.profile.numbers >= rows.source.n_in_matrix]
    if len(numbers) > MOST_COLUMNS:
        numbers = np.intersect1d(numbers, list(rows.columns.others)).astype(int)
    yield from order.time_columns([table.variable(j) for j in numbers.tolist()])[:MOST_TRIED]
    yield None


def _orderings(
    variables: Variables, ordered_by: Any, labels: list[Labels], unit: tuple[str, Array] | None
) -> Iterator[Ordering]:
    numbers, y = variables.table.rows.numbers, variables.table.outcome.response.y
    ties = np.argsort(np.argsort(y)) * GOLDEN_RATIO % 1  # which no sorting of the table changes
    seen: list[Array] = []
    for time in _times(variables, ordered_by):
        times = numbers * 1.0 if time is None else time.values
        known = {each.name: each.codes for each in labels} | dict([unit] if unit else [])
        if unit and (
            time is None
            or not order.panel_columns(times, known)
            or order.panel_columns(times, dict([unit]))
        ):
            names = [unit[0]]
        else:
            names = order.panel_columns(times, known)
        units = order.joint_codes(*(known[name] for name in names)) if names else None
        timeline = Timeline.of(times, units, ties)
        if not any(np.array_equal(timeline.order, each) for each in seen):
            seen.append(timeline.order)
            yield Ordering(time, names, timeline)


def _p_value(errors: Array, timeline: Timeline, distances: Array | None) -> float:
    """For the first lag alone, or for a long memory beside much noise."""
    first = tests.serial(errors, timeline, 1, distances)
    later = [tests.serial(errors, timeline, lag, distances) for lag in range(2, len(FADING) + 1)]
    together = FADING @ [first, *later] / np.linalg.norm(FADING)
    return 1.5 * min(tests.two_sided(first), tests.two_sided(together))


def _features_drift(
    variables: Variables, rows: Array, timeline: Timeline, distances: Array | None
) -> bool:
    """Whether any that is not time itself follows its own earlier values."""
    numbers = variables.ranked[:MOST_DRIFTING].tolist()
    for j, values in variables.given(numbers, rows).items():
        expansion = variables.expansion(j)
        if not (expansion.origin or expansion.levels or order.is_named_time(expansion.name)):
            values = np.where(np.isnan(values), np.nanmean(values), values)
            if tests.serial(tests.held(values[None]), timeline, 1, distances) > DRIFTING:
                return True
    return False


def _log_odds(variables: Variables, ordering: Ordering, test: ScoreTest, count: int) -> float:
    """How far its best p-value is below the level that it needs, on a log scale."""
    whole, rows, errors = ordering.timeline, test.model.rows, tests.held(test.errors)
    timeline, distances = whole, None
    if len(rows) < len(whole.times):
        distances = np.argsort(whole.order)[rows] * 1.0
        timeline = Timeline.of(distances, whole.units[rows])
    alpha = ALPHA_OF_OWN_ORDER if ordering.time is None else ALPHA / count
    ratios = [_p_value(errors, timeline, distances) / alpha]
    # Features that drift can fit a series by chance, so then the target itself raises the question.
    of_target = _p_value(tests.held(test.model.response.scores[:, rows]), timeline, distances)
    if of_target < ALPHA_OF_TARGET and _features_drift(variables, rows, timeline, distances):
        ratios.append(of_target / ALPHA_OF_TARGET)
    if distances is None and ordering.time is not None:
        longest = np.bincount(whole.units).max() / 4
        for lag in (lag for lag in SEASONS if lag <= longest):
            p_value = tests.two_sided(tests.serial(errors, timeline, lag))
            ratios.append(p_value * len(SEASONS) * count / ALPHA_OF_SEASONS)
    return float(-np.log(min(ratios) + 1e-300))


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
    orderings = list(_orderings(variables, ordered_by, labels, unit))
    count = max(sum(each.time is not None for each in orderings), 1)
    odds = [_log_odds(variables, each, test, count) for each in orderings]
    for at in np.argsort(odds)[::-1]:
        each = orderings[at]
        is_time = each.time is not None and (
            each.time.origin or order.is_named_time(each.time.name) or len(orderings) == 1
        )
        if odds[at] > 0 and (is_time or not _is_merely_sorted(variables, each.timeline.order)):
            return each
    return None

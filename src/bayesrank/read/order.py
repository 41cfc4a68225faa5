"""The columns that may put the rows in time order, and the units of a panel."""

import math
import re
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, listing
from bayesrank._support.notes import Notes
from bayesrank.read.columns.dates import days_from_dates
from bayesrank.read.columns.variable import Variable, read_variable, words_of
from bayesrank.read.inputs.source import Source

INDEX = "(index)"  # the name of a frame's time index
FEWEST_TIMES, MOST_PAIRED = 3, 6
CALENDAR = ("year", "quarter", "month", "week", "day", "hour", "minute")
YEARS = (1500, 2200)
MOST_SHARED = 0.05  # of a panel's rows, that have the unit and the time of another
_TIME = re.compile(
    r"\b(t|time|timestamp|date|year|yr|quarter|month|week|day|hour|minute|period|wave|visit|step)s?\b"
)


def is_automatic(ordered_by: Any) -> bool:
    return isinstance(ordered_by, str) and ordered_by == "auto"


def as_times(column: pd.Series, source: Source) -> Variable:
    """Numbers, days from the first date, or the places of ordered labels."""
    variable = read_variable(column, False, source.place, Notes())
    if variable.is_date:
        return days_from_dates(variable)
    if variable.levels is not None and not variable.is_ordered:
        raise InputError(
            f"ordered_by (--ordered-by) needs numbers or dates, but {variable.name!r} has "
            f"{listing(variable.levels, 3)}."
        )
    return replace(variable, levels=None)


def named_times(source: Source, ordered_by: Any) -> Variable:
    times = as_times(source.vector(ordered_by, "order in time")[0], source)
    if not (is_known := np.isfinite(times.values)).all():
        raise InputError(
            f"{times.name!r} orders the rows, but has no value in "
            f"{source.place(int(is_known.argmin()))}. Fill it in, or leave out that row."
        )
    return times


def index_column(source: Source) -> pd.Series | None:
    """The frame's dates or periods, if its rows are labelled by them."""
    index = source.frame.index
    levels = [index.get_level_values(at) for at in range(index.nlevels)]
    for level in levels:
        if isinstance(level, pd.DatetimeIndex | pd.PeriodIndex) and not level.hasnans:
            moments = level.to_timestamp() if isinstance(level, pd.PeriodIndex) else level
            return pd.Series(moments, name=INDEX)
    return None


def is_named_time(name: str) -> bool:
    return bool(_TIME.search(words_of(name)))


def _likeness(variable: Variable) -> int:
    """How much it looks like time: a date most, and 0 for not at all."""
    values = variable.values
    if variable.levels is not None or not np.isfinite(values).all():
        return 0
    if variable.origin is not None:
        return 4
    are_years = YEARS[0] < values.min() and values.max() < YEARS[1]
    is_counter = np.ptp(values) == len(values) - 1 and (np.diff(np.sort(values)) == 1).all()
    if is_named_time(variable.name):
        return 3 if are_years or is_counter else 1
    return 2 if is_counter else 0


def time_columns(variables: list[Variable]) -> list[Variable]:
    """Those that may be time, the likeliest first."""
    scored = [(likeness, each) for each in variables if (likeness := _likeness(each))]
    ordered = [each for _, each in sorted(scored, key=lambda pair: -pair[0])]
    return [each for each in ordered if len(pd.unique(each.values)) >= FEWEST_TIMES]


def with_calendar(columns: list[Variable]) -> list[Variable]:
    """Columns such as a year and a month become one, which counts the combinations that occur."""
    by_word = {words_of(each.name): each for each in columns}
    parts = [by_word[word] for word in CALENDAR if word in by_word]
    if len(parts) < 2:
        return columns
    name, steps = " and ".join(each.name for each in parts), joint_codes(*(e.values for e in parts))
    others = [each for each in columns if words_of(each.name) not in CALENDAR]
    dates = [each for each in others if each.origin]
    return [*dates, Variable(name, steps * 1.0), *others[len(dates) :]]


def joint_codes(*columns: Array) -> Array:
    """One for each combination of values that occurs."""
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        own = pd.factorize(column, sort=True, use_na_sentinel=False)[0]
        codes = pd.factorize(codes * (own.max() + 1) + own, sort=True)[0]
    return codes


def panel_columns(times: Array, labels: dict[str, Array]) -> list[str]:
    """If times repeat, the fewest of these columns within whose labels they do not."""
    least, n_times = (1 - MOST_SHARED) * len(times), len(pd.unique(times))
    if n_times >= least:
        return []
    counts = {name: len(pd.unique(values)) for name, values in labels.items()}
    names = sorted(counts, key=counts.__getitem__)
    for chosen in (*combinations(names, 1), *combinations(names[:MOST_PAIRED], 2)):
        if n_times * math.prod(counts[name] for name in chosen) >= least:
            units = joint_codes(*(labels[name] for name in chosen))
            if (
                units.max() < len(times) / FEWEST_TIMES
                and joint_codes(units, times).max() + 1 >= least
            ):
                return list(chosen)
    return []

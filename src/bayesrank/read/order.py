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

INDEX = "(index)"  # the name of an index that has none
JOINED = " and "  # the names of a calendar's columns
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
FEWEST_TIMES, MOST_PAIRED = 3, 6
CALENDAR = ("year", "quarter", "month", "week", "day", "hour", "minute")
YEARS = (1500, 2200)
MOST_BLANK = 0.1  # of a column of time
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


def index_columns(source: Source) -> list[pd.Series]:
    """Each level of the frame's index that has a name or holds dates."""
    index, found = source.frame.index, []
    for level in map(index.get_level_values, range(index.nlevels)):
        values = level.to_timestamp() if isinstance(level, pd.PeriodIndex) else level
        name = INDEX if level.name is None else str(level.name)
        is_telling = level.name is not None or isinstance(values, pd.DatetimeIndex)
        if is_telling and name not in source.by_name and not isinstance(level, pd.RangeIndex):
            found.append(pd.Series(values, name=name))
    return found


def column_named(source: Source, name: str) -> pd.Series | None:
    """A column, a level of the index, or the days that a calendar's columns give."""
    if name in source.by_name:
        return source.series(source.by_name[name])
    if JOINED not in name:
        return next((each for each in index_columns(source) if each.name == name), None)
    parts = [column_named(source, part) for part in name.split(JOINED)]
    read = [read_variable(e, False, source.place, Notes()) for e in parts if e is not None]
    calendar = _calendar(read) if len(read) == len(parts) else None
    return None if calendar is None else pd.Series(calendar.values, name=name)


def named_times(source: Source, ordered_by: Any) -> Variable:
    column = column_named(source, ordered_by) if isinstance(ordered_by, str) else None
    if column is None:
        column = source.vector(ordered_by, "order in time")[0]
    times = as_times(column, source)
    if not (is_known := np.isfinite(times.values)).all():
        raise InputError(
            f"{times.name!r} orders the rows, but has no value in "
            f"{source.place(int(is_known.argmin()))}. Fill it in, or leave out that row."
        )
    return times


def index_times(source: Source) -> list[Variable]:
    """The levels of the index that are dates or numbers."""
    columns = [each for each in index_columns(source) if each.dtype.kind in "iufM"]
    return [as_times(each, source) for each in columns]


def is_named_time(name: str) -> bool:
    return bool(_TIME.search(words_of(name)))


def _as_numbers(variable: Variable) -> Array | None:
    """Months may have names."""
    if variable.levels is None:
        return None if variable.origin else variable.values
    names = [label[:3].lower() for label in variable.levels]
    if not set(names) <= set(MONTHS):
        return None
    months = np.array([*(MONTHS.index(name) + 1 for name in names), np.nan])
    return months[np.nan_to_num(variable.values, nan=-1).astype(int)]


def _calendar(variables: list[Variable]) -> Variable | None:
    """The days that columns such as a year and a month give together."""
    named = {words_of(each.name): each for each in variables if words_of(each.name) in CALENDAR}
    parts = {
        word: v
        for word in CALENDAR
        if word in named and (v := _as_numbers(named[word])) is not None
    }
    if len(parts) < 2:
        return None
    name = JOINED.join(named[word].name for word in parts)
    if "week" in parts and not {"month", "day"} <= set(parts):  # which counts through the year
        parts = {word: v for word, v in parts.items() if word not in ("quarter", "month")}
    else:
        parts.pop("week", None)
    months = 12 * parts.get("year", 2000) + parts.get("month", 3 * parts.get("quarter", 1) - 2)
    days = 7 * parts.get("week", 0) + parts.get("day", 0)
    days = days + parts.get("hour", 0) / 24 + parts.get("minute", 0) / 1440
    starts = np.clip(np.nan_to_num(months - 12 * 1970 - 1), -1e6, 1e6).astype("datetime64[M]")
    return Variable(name, starts.astype("datetime64[D]").astype(float) + days + 0 * months)


def _likeness(variable: Variable) -> int:
    """How much it looks like time: a date most, and 0 for not at all."""
    values = variable.values[np.isfinite(variable.values)]
    if variable.levels is not None or len(values) < (1 - MOST_BLANK) * len(variable.values):
        return 0
    if variable.origin is not None:
        return 5
    if JOINED in variable.name and is_named_time(variable.name):
        return 4
    are_years = YEARS[0] < values.min() and values.max() < YEARS[1]
    is_counter = np.ptp(values) == len(values) - 1 and (np.diff(np.sort(values)) == 1).all()
    if is_named_time(variable.name):
        return 3 if are_years or is_counter else 1
    return 2 if is_counter else 0


def may_be_trait(variable: Variable) -> bool:
    """Whether it may as well describe each row, as years of service or a year of birth do."""
    likeness = _likeness(variable)
    return likeness == 1 or (likeness == 3 and words_of(variable.name) not in CALENDAR)


def time_columns(variables: list[Variable]) -> list[Variable]:
    """Those that may be time, the likeliest first. A year and a month count as one."""
    if (calendar := _calendar(variables)) is not None:
        parts = calendar.name.split(JOINED)
        variables = [calendar, *(each for each in variables if each.name not in parts)]
    scored = [(likeness, each) for each in variables if (likeness := _likeness(each))]
    ordered = [each for _, each in sorted(scored, key=lambda pair: -pair[0])]
    return [each for each in ordered if len(pd.unique(each.values)) >= FEWEST_TIMES]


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

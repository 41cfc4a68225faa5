"""Dates, periods and times of day become days from the first."""

import re
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from bayesrank._support.errors import InputError
from bayesrank._support.notes import Notes
from bayesrank.read.columns.variable import CLOCK, MONTHS, PERIOD, Variable

ISO = "ISO8601"
MOST_SHIFTS = 12  # so few times of day are labels
_MONTHS_IN = {"h": 6, "q": 3, "m": 1}


def is_shift(variable: Variable) -> bool:
    labels = variable.levels or []
    return len(labels) <= MOST_SHIFTS and all(map(CLOCK.fullmatch, labels))


def _first_day(year: int, part: str) -> str:
    if part[:3] in MONTHS:
        return f"{year}-{MONTHS.index(part[:3]) + 1:02}-01"
    kind, earlier = part[0], int(part[1:]) - 1
    if kind == "w":
        fourth = pd.Timestamp(year, 1, 4)  # which is always in the first week
        return str((fourth + pd.Timedelta(days=7 * earlier - fourth.weekday())).date())
    return f"{year}-{earlier * _MONTHS_IN[kind] + 1:02}-01"


def _as_date(label: str) -> str:
    """A period stands for its first day, and a time of day falls on one fixed day."""
    if period := PERIOD.fullmatch(label):
        return _first_day(int(period[1] or period[4]), (period[2] or period[3]).lower())
    if CLOCK.fullmatch(label):
        return "2000-01-01 " + re.sub(r"^(\d):", r"0\1:", label)
    return label


def _readings(labels: list[str], known: str | None) -> dict[str, pd.DatetimeIndex]:
    """By format, for those that fit every label."""
    with suppress(ValueError):
        return {ISO: pd.to_datetime(labels, format=ISO, utc=True)}
    with warnings.catch_warnings(action="ignore"):
        guesses = {
            guess_datetime_format(each, first) for each in labels[:30] for first in (False, True)
        }
    with_years = sorted(form for form in guesses if form and "%y" in form.lower())
    readings = {}
    for form in [known] if known else with_years:
        with suppress(ValueError):
            readings[form] = pd.to_datetime(labels, format=form, utc=True)
    return readings


def days_from_dates(
    variable: Variable,
    origin: str | None = None,
    form: str | None = None,
    notes: Notes | None = None,
) -> Variable:
    """Only unambiguous dates are read: 01/02/2024 has two meanings, unless another has a 13."""
    assert variable.levels is not None
    readings = _readings(list(map(_as_date, variable.levels)), form)
    if len({tuple(moments[:1000]) for moments in readings.values()}) != 1:
        raise InputError(
            f"Column {variable.name!r} has dates or times such as {variable.levels[0]!r}. Write "
            "them as 2024-02-01 to use them as numbers, or name the column in categorical "
            "(--categorical)."
        )
    form, moments = readings.popitem()
    first = moments.min() if origin is None else pd.Timestamp(origin)
    days = np.append((moments - first) / pd.Timedelta(days=1), np.nan)
    values = days[np.nan_to_num(variable.values, nan=-1).astype(int)]
    if notes is not None:
        kind = "time of day" if CLOCK.fullmatch(variable.levels[0]) else "date"
        notes.about("reading", variable.name, f"Counted days from the first {kind} in")
    return Variable(variable.name, values, origin=first.isoformat(), date_format=form)

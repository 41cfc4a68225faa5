"""Dates become days from the first, unless they follow from the outcome."""

import re
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank._support.notes import Notes
from bayesrank.read.columns.variable import Variable, words_of

ISO = "ISO8601"
FOLLOWS, SAME_CLOCK = 0.8, 0.99999  # correlations
_AT_THE_END = re.compile(
    r"\b(death|died|dod|end|ended|last|discharged?|exit|outcome|event|closed|cancel\w*|churn\w*"
    r"|censor\w*|relapse|terminat\w*|follow ?up)\b"
)


def _readings(labels: list[str], known: str | None) -> dict[str, pd.DatetimeIndex]:
    """By format, for those that fit every label."""
    with suppress(ValueError):
        return {ISO: pd.to_datetime(labels, format=ISO, utc=True)}
    with warnings.catch_warnings(action="ignore"):
        guesses = {
            guess_datetime_format(each, first) for each in labels[:30] for first in (False, True)
        }
    readings = {}
    for form in (
        [known] if known else sorted(form for form in guesses if form and "%y" in form.lower())
    ):
        with suppress(ValueError):
            readings[form] = pd.to_datetime(labels, format=form, utc=True)
    return readings


def days_from_dates(
    variable: Variable, origin: str | None = None, form: str | None = None
) -> Variable:
    """Only unambiguous dates are read: 01/02/2024 has two meanings, unless another has a 13."""
    assert variable.levels is not None
    readings = _readings(variable.levels, form)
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
    return Variable(variable.name, values, origin=first.isoformat(), date_format=form)


def _correlation(first: Array, second: Array) -> float:
    both = np.isfinite(first + second)
    if both.sum() < 4 or not (np.ptp(first[both]) and np.ptp(second[both])):
        return 0.0
    return float(np.corrcoef(first[both], second[both])[0, 1])


def _follows(date: Variable, dates: list[Variable], outcome: dict[str, Variable]) -> bool:
    target, is_there = outcome["target"].values, ~np.isnan(date.values)
    if "event" in outcome and _correlation(date.values, target) > FOLLOWS / 2:
        return True  # an earlier entry makes for a longer time, and a later one never does
    if any(_correlation(date.values - other.values, target) > FOLLOWS for other in dates):
        # Of the two ends of a stay, the earlier is known beforehand.
        return True
    result = outcome.get("event", outcome["target"]).values
    if abs(_correlation(is_there * 1.0, (result != np.nanmin(result)) * 1.0)) > FOLLOWS:
        return True
    return bool(_AT_THE_END.search(words_of(date.name)))


def dates_of_the_outcome(
    dates: dict[int, Variable], outcome: dict[str, Variable], notes: Notes
) -> list[int]:
    """Such as the day of death or of discharge, which would give the outcome away."""
    found = [j for j, date in dates.items() if _follows(date, list(dates.values()), outcome)]
    for j in found:
        after = ". To rank such a column, name it in keep (--keep)."
        notes.about(
            "set_aside", dates[j].name, "Set aside dates that follow from the outcome in", after
        )
    return found


def restates(values: Array, date: Variable) -> bool:
    """Whether these numbers are the same dates in other units, such as years with a fraction."""
    if abs(_correlation(values, date.values)) < SAME_CLOCK:
        return False
    pairs = pd.DataFrame({"number": values, "day": date.values}).dropna().drop_duplicates()
    return bool(pairs["number"].is_unique and pairs["day"].is_unique and pairs["day"].size > 2)

"""Folds for a series: each is fitted to the past, and scored on the period that follows."""

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank._support.notes import Notes
from bayesrank.quickfit.reml import restricted_fit
from bayesrank.study.covariance import Covariance
from bayesrank.study.series import Series, Timeline
from bayesrank.terms.dependence.time import Ordering

FIRST_SHARE = 1 / 3  # of the times, which every fold is fitted to


def periods_of(ordering: Ordering, count: int, notes: Notes) -> Array:
    """Each row's, from 0. Fold k is fitted to the periods up to k, and scored on the next."""
    times = ordering.timeline.times
    if ordering.time is None:  # each unit's rows may follow the last one's
        times = np.empty(len(times))
        starts = np.flatnonzero(np.isinf(ordering.timeline.steps))
        units = ordering.timeline.units[ordering.timeline.order]
        times[ordering.timeline.order] = np.arange(len(times)) - starts[units]
    distinct, places = np.unique(times, return_inverse=True)
    first = int(np.ceil(FIRST_SHARE * len(distinct)))
    if len(distinct) - first < count:
        raise InputError(
            f"Folds go forward in time, and {len(distinct):,} times are too few for {count:,}. Use "
            "fewer folds, or give each row's fold."
        )
    text = (
        f"Folds went forward in {ordering.description}. For a numeric target, the held-out score "
        "is what the features add to a forecast of each row from the past alone."
    )
    notes.add("series", text)
    return np.maximum((places - first) * count // (len(distinct) - first) + 1, 0)


def _squared_errors(timeline: Timeline, values: Array, is_held: Array) -> Array:
    """Of forecasting each held row from all before it, by a series fitted to the others."""
    past = np.flatnonzero(~is_held)
    ones, values = np.ones(len(values)), values - values[past].mean()
    start = Covariance(series=Series(timeline.on_rows(past), timeline.usual_step))
    series = restricted_fit(start, ones[past], ones[None, past], values[past])[0].series
    assert series is not None
    whole = Series(timeline, series.memory, series.ratio)
    return whole.innovations(ones).forecast_errors(values)[is_held] ** 2


def with_and_without(timeline: Timeline, y: Array, fits: Array, is_held: Array) -> Array:
    """The held rows' squared errors with the features' `fits`, and from the past alone."""
    return np.array([_squared_errors(timeline, values, is_held) for values in (y - fits, y)])

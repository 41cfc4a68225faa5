"""What the trend and the latest errors of a series add to a forecast."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import counted
from bayesrank._support.notes import Notes
from bayesrank.read import order
from bayesrank.read.inputs.source import Source
from bayesrank.terms.encoding import Expansion
from bayesrank.terms.new_rows import read_numbers


class Forecast(NamedTuple):
    """For each row."""

    shift: Array
    fading: Array  # the share of the latest error that is left
    doubt: Array  # the variance of the trend's error
    drift: Array  # the variance that the errors gain after the next step


@dataclass(frozen=True)
class Latest:
    """Lists have an entry for each unit of a panel, or one. They are empty if nothing was kept."""

    memory: float  # the time in which an error fades to 1/e
    has_echoes: bool = False  # whether errors also repeat at later lags
    column: str | None = None  # of the time, or None for the rows' own order
    origin: str | None = None
    date_format: str | None = None
    slope: float = 0.0  # of a trend, which is zero at the time `centre`
    centre: float = 0.0
    unit: str | None = None  # the column of a panel's units
    labels: list[str] = field(default_factory=list)
    times: list[float] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)  # in the units of η
    level: float = 0.0  # the mean error, for rows that do not follow the fitted ones
    # These are known for a numeric target.
    variance: float = 0.0  # of the errors that last
    step: float = 0.0  # the usual time between rows
    slope_variance: float = 0.0
    time_variance: float = 0.0  # of the fitted rows' times
    wander: float = 0.0  # the variance of the fitted errors, beyond that of one step

    def _times(self, source: Source) -> Array:
        if (column := order.column_named(source, self.column or "")) is None:
            return np.full(source.n_rows, np.nan)
        fitted = Expansion("", origin=self.origin, date_format=self.date_format)
        return read_numbers(column, source, fitted)

    def forecast(self, source: Source, units: Array, notes: Notes) -> Forecast:
        """`units` are codes among `labels`, with -1 for a new one."""
        times = self._times(source)
        ahead = times - np.append(self.times, np.nan)[units]
        is_ahead = ahead > 0
        if count := int((~is_ahead).sum()):
            why = "no later time than the fitted rows" if self.times else "no known place in it"
            text = (
                f"The errors are a series, but {counted(count, 'row')} here had {why}, so their "
                "predictions use the features, and not the latest errors."
            )
            notes.add("series", text)
        if self.has_echoes:
            text = (
                "The errors also repeat at later lags, as in a season, and predictions leave that "
                "out. To forecast a season, rank with the date as a column."
            )
            notes.add("series", text)
        fading = np.exp(-np.where(is_ahead, ahead, np.inf) / self.memory)
        since = np.nan_to_num(times - self.centre)
        lasting = np.where(is_ahead, np.append(self.errors, 0)[units] * fading, self.level)
        shift = self.slope * since + lasting
        lever = since - fading * np.nan_to_num(since - ahead)
        drift = self.variance * np.maximum(np.exp(-2 * self.step / self.memory) - fading**2, 0)
        drift = np.where(is_ahead, drift, np.maximum(drift, self.wander))
        drift += np.isnan(times) * self.slope**2 * self.time_variance  # anywhere along the trend
        return Forecast(shift, np.where(is_ahead, fading, 1), self.slope_variance * lever**2, drift)

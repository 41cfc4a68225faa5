"""What the latest errors of a series add to a forecast."""

from dataclasses import dataclass

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import counted
from bayesrank._support.notes import Notes
from bayesrank.read import order
from bayesrank.read.inputs.source import Source
from bayesrank.terms.encoding import Expansion
from bayesrank.terms.new_rows import read_numbers


@dataclass(frozen=True)
class Latest:
    """Lists have an entry for each unit of a panel, or one. They are empty if nothing was kept."""

    column: str | None  # of the time, or None for the rows' own order
    origin: str | None
    date_format: str | None
    unit: str | None  # the column of a panel's units
    labels: list[str]
    times: list[float]
    errors: list[float]  # in the units of η
    memory: float  # the time in which an error fades to 1/e

    def _times(self, source: Source) -> Array:
        column = order.index_column(source) if self.column == order.INDEX else None
        if self.column in source.by_name:
            column = source.series(source.by_name[self.column or ""])
        if column is None:
            return np.full(source.n_rows, np.nan)
        return read_numbers(
            column, source, Expansion("", None, self.origin, None, self.date_format)
        )

    def carried_forward(self, source: Source, units: Array, notes: Notes) -> Array:
        """For each row. `units` are codes among `labels`, with -1 for a new one."""
        ahead = self._times(source) - np.append(self.times, np.nan)[units]
        is_ahead = ahead > 0
        if count := int((~is_ahead).sum()):
            why = (
                "do not follow a fitted row in time"
                if self.times
                else "have no known place in time"
            )
            text = (
                f"The errors are a series, but {counted(count, 'row')} here {why}, so their "
                "predictions use the features alone, and not the latest errors."
            )
            notes.add("series", text, [self.column] if self.column else [])
        fading = np.exp(-np.where(is_ahead, ahead, np.inf) / self.memory)
        return np.append(self.errors, 0)[units] * fading

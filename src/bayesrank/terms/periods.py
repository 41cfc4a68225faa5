"""Cut each row's time at risk into periods, so that an effect can differ between them.

Each period is a stratum of the Cox model, which leaves the likelihood as it was.
"""

from dataclasses import replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.families.cox import Cox
from bayesrank.read.repairs.cleaning import Survey
from bayesrank.read.table import Table
from bayesrank.terms.added import PERIOD
from bayesrank.terms.dataset import Periods
from bayesrank.terms.variables import Variables

MOST_PERIODS, EVENTS_A_PERIOD = 4, 20


class Spells:
    """A row for each period in which a row of the table was at risk."""

    def __init__(self, whole: Cox) -> None:
        events = whole.y * whole.copies
        count = int(min(MOST_PERIODS, events.sum() // EVENTS_A_PERIOD))
        order = np.argsort(whole.times)
        places = np.searchsorted(
            np.cumsum(events[order]), events.sum() * np.arange(1, count) / max(count, 1)
        )
        ends = np.unique(whole.times[order[places]])
        ends = ends[ends < whole.times[events > 0].max()]
        edges = np.r_[-np.inf, ends, np.inf]
        self.rows, self.period = np.nonzero(
            (whole.times[:, None] > edges[:-1]) & (whole.entry[:, None] < edges[1:])
        )
        rows, times = self.rows, np.minimum(whole.times[self.rows], edges[1:][self.period])
        strata = np.unique(
            whole.stratum_codes[rows] * len(edges) + self.period, return_inverse=True
        )[1]
        offset = np.broadcast_to(whole.offset, len(whole.y))[rows]
        self.family = Cox(
            whole.y[rows] * (times == whole.times[rows]), offset, strata, times, whole.entry[rows]
        )
        self.family.weights, self.family.copies = whole.weights[rows], whole.copies[rows]
        self.family.unit_strata = whole.unit_strata
        self.family.outer_clusters = [codes[rows] for codes in whole.outer_clusters]
        for name in ("clusters", "units"):
            setattr(
                self.family, name, None if (codes := getattr(whole, name)) is None else codes[rows]
            )
        middle = np.average(self.period, weights=self.family.y * self.family.weights)
        self.periods = Periods(ends.tolist(), (np.arange(len(ends) + 1) - middle).tolist(), rows)

    @property
    def scores(self) -> Array:
        return np.take(self.periods.scores, self.period)

    def variables(self, whole: Variables, workers: Workers) -> Variables:
        """With the same imputations."""
        rows = whole.table.rows.on_rows(self.rows)
        outcome = replace(whole.table.outcome, columns=rows.outcome, family=self.family)
        table = Table(rows, Survey(rows.columns, workers), outcome)
        split = Variables(table, whole.marks_gaps, workers, Notes())
        split.cells[:], split.context[PERIOD] = whole.cells[self.rows], self.scores
        is_gap = {j: np.isnan(values) for j, values in split.given(list(whole.fills[0])).items()}
        split.fills = [
            {
                j: values[self.rows][is_gap[j]]
                for j, values in whole.imputed(list(is_gap), m).items()
            }
            for m in range(len(whole.fills))
        ]
        return split

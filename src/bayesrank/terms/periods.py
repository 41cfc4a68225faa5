"""Cut each row's time at risk into periods, so that an effect can differ between them.

Each period is a stratum of the Cox model, which leaves the likelihood as it was.
"""

from dataclasses import replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.families import Response, Target
from bayesrank.read.columns.profile import Profile
from bayesrank.read.table import Table
from bayesrank.terms.dataset import Periods
from bayesrank.terms.term import PERIOD
from bayesrank.terms.variables import Variables

MOST_PERIODS, EVENTS_A_PERIOD = 4, 20


def _period_ends(times: Array, events: Array) -> Array:
    """Of all periods but the last, so that they have equal numbers of events."""
    count = int(min(MOST_PERIODS, events.sum() // EVENTS_A_PERIOD))
    order = np.argsort(times)
    wanted = events.sum() * np.arange(1, count) / max(count, 1)
    ends = np.unique(times[order[np.searchsorted(np.cumsum(events[order]), wanted)]])
    return ends[ends < times[events > 0].max()]


class Spells:
    """A row for each period in which a row of the table was at risk."""

    def __init__(self, whole: Response) -> None:
        target = whole.target
        ends = _period_ends(target.times, target.y * whole.study.copies)
        edges = np.r_[-np.inf, ends, np.inf]
        is_at_risk = (target.times[:, None] > edges[:-1]) & (target.entry[:, None] < edges[1:])
        rows, self.period = np.nonzero(is_at_risk)
        times = np.minimum(target.times[rows], edges[1:][self.period])
        spells = Target(
            target.y[rows] * (times == target.times[rows]),
            np.broadcast_to(target.offset, len(target.y))[rows],
            times=times,
            entry=target.entry[rows],
        )
        strata = whole.study.stratum_codes[rows] * len(edges) + self.period
        study = replace(whole.study.on_rows(rows), strata=np.unique(strata, return_inverse=True)[1])
        self.rows, self.response = rows, Response(whole.family, spells, study)
        middle = np.average(self.period, weights=spells.y * study.weights)
        self.periods = Periods(ends.tolist(), (np.arange(len(ends) + 1) - middle).tolist(), rows)

    @property
    def scores(self) -> Array:
        return np.take(self.periods.scores, self.period)

    def variables(self, whole: Variables, workers: Workers) -> Variables:
        """With the same imputations."""
        rows = whole.table.rows.on_rows(self.rows)
        outcome = replace(whole.table.outcome, columns=rows.outcome, response=self.response)
        table = Table(rows, Profile.of(rows.columns, workers), outcome)
        split = Variables(table, whole.marks_missing, workers, Notes())
        split.cells[:] = whole.cells[self.rows]
        split.context[PERIOD] = self.scores
        is_missing = {
            j: np.isnan(values) for j, values in split.given(list(whole.fills[0])).items()
        }
        split.fills = [
            {
                j: values[self.rows][is_missing[j]]
                for j, values in whole.imputed(list(is_missing), m).items()
            }
            for m in range(len(whole.fills))
        ]
        return split

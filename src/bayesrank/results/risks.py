"""A Cox model's risk of the event by a time, for new rows, and its interval."""

from numbers import Real
from typing import Any

import numpy as np
from scipy.special import gammaincinv, ndtr

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, counted
from bayesrank._support.notes import Notes
from bayesrank.draws.kept import interval_ends
from bayesrank.families.links import RelativeHazard
from bayesrank.read.columns.levels import UNSEEN
from bayesrank.results.contents import Contents
from bayesrank.results.incidence import Baseline
from bayesrank.results.intervals import normal_scores, with_all_doubt
from bayesrank.results.model_draws import INTERVAL_DRAWS, ModelDraws
from bayesrank.results.placing import Placed, label_codes, new_rows, predictor_of
from bayesrank.terms.term import PERIOD


def _checked(baseline: Baseline | None, time: Any) -> Baseline:
    if baseline is None:
        raise InputError(
            "time is for a ranking of survival times. If this is one, it was saved without its "
            "baseline hazard: rank again."
        )
    if (
        isinstance(time, bool)
        or not isinstance(time, Real)
        or not 0 <= float(time) <= baseline.times[-1]
    ):
        raise InputError(
            f"time must be a number from 0 to {baseline.times[-1]:g}, when follow-up ends, not "
            f"{time!r}."
        )
    return baseline


class Risks:
    def __init__(self, contents: Contents, rows: Placed, time: Any, notes: Notes) -> None:
        self.contents, self.rows, self.notes = contents, rows, notes
        self.predictor = predictor_of(contents)
        self.baseline = _checked(self.predictor.baseline, time)
        self.count = int(np.searchsorted(self.baseline.times, float(time), "right"))
        self.strata = np.zeros(rows.source.n_rows, int)
        if self.baseline.strata:
            name = self.predictor.outcome["strata"]
            self.strata = label_codes(rows.source, name, self.baseline.strata)
            if (self.strata == UNSEEN).any():
                raise InputError(
                    "Each stratum has its own baseline hazard, but "
                    f"{rows.source.place(int(self.strata.argmin()))} has no value of {name!r} that "
                    "the model saw."
                )

    def _in_period(self, score: float) -> Placed:
        return new_rows(self.predictor, self.rows.source, self.notes, {PERIOD: np.array(score)})

    def at(self, change: Array | float = 0.0) -> Array:
        """If the log hazard of the event were higher by so much."""
        coefs = np.vstack([self.predictor.means, self.baseline.competing])

        def log_risks(score: float) -> Array:
            values = self._in_period(score).new.combined(coefs)
            values[0] += self.rows.shift + change
            return values

        return self.baseline.risks(log_risks, self.strata, self.count, True)[0]

    def _from_baseline(self, count: int) -> Array:
        """(draw, stratum): errors in the log of a cumulative hazard, under Jeffreys's prior."""
        totals = self.baseline.hazards[0, :, : self.count].sum(axis=1)
        variances = self.baseline.variances[:, : self.count].sum(axis=1)
        events = np.where(totals > 0, totals**2 / np.maximum(variances, 1e-300), np.nan)
        return np.log(gammaincinv(events + 0.5, ndtr(normal_scores(count, 1))[:, None]) / events)

    def interval(self, level: float) -> dict[str, Array]:
        """The baseline is best known for a row like those that had the event."""
        baseline, contents = self.baseline, self.contents
        doubt = with_all_doubt(contents, self.rows).doubt
        for effect in self.predictor.random_effects:
            if effect.labels:  # the average cluster's level is in doubt too
                doubt += (1 - self.rows.settled) * effect.variance / len(effect.labels)
        model = ModelDraws.of(self.predictor, contents.draws, contents.terms, INTERVAL_DRAWS)
        steps = baseline.hazards[0, :, : self.count].sum(axis=0)
        score = steps @ baseline.scores[: self.count] / max(steps.sum(), 1e-300)
        shared = model.coefficients(np.arange(len(baseline.centres)))[:, 0] @ baseline.centres
        errors, normals = self._from_baseline(len(shared)), normal_scores(len(shared), 0)[:, None]
        changes = []
        for span, eta in model.etas(self._in_period(score), RelativeHazard()):
            logs = eta[:, 0] - shared[:, None] + normals * np.sqrt(doubt[span])
            logs += errors[:, self.strata[span]] - logs.mean(axis=0)
            changes.append(np.quantile(logs, interval_ends(level), axis=0, method="weibull"))
        low, high = np.hstack(changes)
        if count := int(np.isnan(high).sum()):
            text = (
                f"For {counted(count, 'row')}, the fitted rows had no event by then, so the "
                "interval has no upper end."
            )
            self.notes.add("no_events_yet", text)
        ends = self.at(np.nan_to_num(low)), self.at(np.nan_to_num(high))
        return {"low": ends[0][None], "high": np.where(np.isnan(high), np.nan, ends[1])[None]}

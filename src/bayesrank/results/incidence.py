"""Each row's risk of the event by a time, allowing for events of other kinds."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.thresholds import CHUNK_CELLS
from bayesrank._support.workers import spans


@dataclass(frozen=True)
class Baseline:
    """Of a Cox model. The first cause is the event, and any second stands for all that compete."""

    times: Array  # ascending. The last is the end of follow-up
    hazards: Array  # (cause, stratum, time): the rise in an average row's cumulative hazard
    scores: Array  # the period's score at each time
    competing: Array  # (cause after the first, term): coefficients in the data's units
    strata: list[str]
    #: For plots of some features: the "feature", its groups' "labels", and their mean "curves".
    groups: list[dict[str, Any]]
    #: (stratum, time): the sampling variance of each rise in the event's hazard.
    variances: Array = field(default_factory=lambda: np.empty(0))
    centres: Array = field(default_factory=lambda: np.empty(0))  # of the terms, over the events

    def risks(
        self, log_risks: Callable[[float], Array], strata: Array, count: int, last_only: bool
    ) -> Array:
        """(time, row) for the first `count` times. `log_risks` gives (cause, row) for a period."""
        left, total = np.ones(len(strata)), np.zeros(len(strata))
        curves = [total[None]]
        for score in np.unique(self.scores[:count]).tolist():
            risks = np.exp(np.minimum(log_risks(score), 50))
            at = np.flatnonzero(self.scores[:count] == score)
            for span in spans(len(at), CHUNK_CELLS // risks.size):
                steps = self.hazards[..., at[span]][:, strata] * risks[..., None]
                every = steps.sum(axis=0)
                survival = left[:, None] * np.exp(-np.cumsum(every, axis=1))
                falls = -np.diff(survival, axis=1, prepend=left[:, None])
                curve = total + np.cumsum(falls * steps[0] / np.maximum(every, 1e-300), axis=1).T
                left, total = survival[:, -1], curve[-1]
                curves = [curve[-1:]] if last_only else [*curves, curve]
        return curves[-1] if last_only else np.vstack(curves[1:])

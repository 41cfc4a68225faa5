"""The arguments of `rank` that do not concern the data."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from bayesrank.measures import Measure
from bayesrank.posterior.sampling import Sampling


@dataclass(frozen=True)
class Settings:
    sampling: Sampling
    measure: Measure
    order: str
    level: float
    seed: int
    folds: Any = None  # a number, or a label for each row

    def sampling_among(self, n_fits: int) -> Sampling:
        """For each of several fits, which share any limit on the time."""
        if self.sampling.max_seconds is None:
            return self.sampling
        return replace(self.sampling, max_seconds=self.sampling.max_seconds / n_fits)


class Seeds(NamedTuple):
    """Each step has its own, so that asking for folds changes nothing else."""

    choosing: np.random.SeedSequence
    sampling: np.random.SeedSequence
    summarising: np.random.SeedSequence
    dealing: np.random.SeedSequence
    folding: np.random.SeedSequence
    predicting: np.random.SeedSequence

    @classmethod
    def of(cls, seed: int) -> "Seeds":
        return cls(*np.random.SeedSequence(seed).spawn(len(cls._fields)))

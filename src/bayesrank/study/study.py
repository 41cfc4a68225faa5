"""The design of a study: what each row stands for, and which rows depend on each other."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.study.covariance import Covariance
from bayesrank.study.random_effect import RandomEffect
from bayesrank.study.whitening import Whitening

FEWEST_UNITS = 10


@dataclass(frozen=True)
class Study:
    """Codes count from 0, and have an entry for each row."""

    weights: Array  # how many observations each row stands for
    copies: Array  # how many identical rows of a plain table it stands for. `weights` include these
    strata: Array | None = None  # codes. Each stratum has a free baseline
    #: Codes for the units that were sampled, which the likelihood ignores and intervals do not.
    units: Array | None = None
    unit_strata: Array | None = None  # for each unit of a survey. The last may have no rows
    random_effects: tuple[RandomEffect, ...] = ()
    #: Estimated, if the rows share more than random intercepts.
    covariance: Covariance | None = None
    #: If the rows were made from summary statistics, how many real ones they stand for.
    summarised_rows: int | None = None

    @classmethod
    def independent(cls, n_rows: int, **others: Any) -> "Study":
        """Of rows that each count once."""
        return cls(np.ones(n_rows), np.ones(n_rows), **others)

    @cached_property
    def is_weighted(self) -> bool:
        return bool((self.weights != 1).any())

    @property
    def is_whitened(self) -> bool:
        """Whether the sampler sees rows that `covariance` has made independent."""
        return self.covariance is not None and not self.covariance.is_sampled

    @property
    def stratum_codes(self) -> Array:
        return np.zeros(len(self.weights), np.int64) if self.strata is None else self.strata

    @property
    def clusters(self) -> Array | None:
        """The codes of the first random effect, if it is an intercept. Fits integrate it out."""
        if self.random_effects and self.random_effects[0].is_intercept:
            return self.random_effects[0].factor.codes
        return None

    @property
    def other_effects(self) -> tuple[RandomEffect, ...]:
        """Those that fits hold as columns."""
        return self.random_effects if self.clusters is None else self.random_effects[1:]

    @property
    def sloped(self) -> list[str]:
        """The columns that have a random slope."""
        return [each.covariate.name for each in self.random_effects if each.covariate]

    @property
    def related(self) -> Array | None:
        """Codes for rows that are not independent: the coarsest that leave enough units."""
        if self.units is not None or not self.random_effects:
            return self.units
        enough = [each for each in self.random_effects if each.n_clusters > FEWEST_UNITS]
        coarsest = min(enough, key=lambda each: each.n_clusters, default=self.random_effects[0])
        return coarsest.factor.codes

    def average(self, values: Array | float) -> float:
        """Over the observations."""
        return float((self.weights * values).sum() / self.weights.sum())

    def added_variances(self, variances: Array) -> Array:
        """What each random effect adds to an average row's, from their (draw, effect) variances."""
        return variances * [self.average(each.row_variances) for each in self.random_effects]

    def whitening(self, precisions: Array, cluster_variance: float) -> Whitening:
        """For errors with these precisions within the clusters."""
        return Whitening(precisions, self.clusters, cluster_variance)

    def on_rows(self, rows: Array) -> "Study":
        """Every stratum, unit and cluster must keep a row."""
        return replace(
            self,
            weights=self.weights[rows],
            copies=self.copies[rows],
            strata=None if self.strata is None else self.strata[rows],
            units=None if self.units is None else self.units[rows],
            random_effects=tuple(each.on_rows(rows) for each in self.random_effects),
            covariance=self.covariance and self.covariance.on_rows(rows),
        )

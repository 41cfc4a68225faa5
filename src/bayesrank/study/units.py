"""Add up the rows' influences within the units that were sampled independently."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import ndtri, stdtrit

from bayesrank._support.arrays import Array
from bayesrank.study.study import Study

# With fewer, a random intercept's own account of its clusters is better than their sandwich.
ENOUGH_CLUSTERS = 30
FEWEST_DEGREES = 3.0


class Units:
    """Without any that were named or found, each row is a unit."""

    def __init__(self, study: Study, rows: Array, weights: Array) -> None:
        """`rows` may be a sample of the study's, with `weights` that make up for the others."""
        self.strata = study.unit_strata
        codes = study.units
        if codes is None and study.clusters is not None:
            codes = study.clusters if study.clusters.max() + 1 >= ENOUGH_CLUSTERS else None
        #: How many independent observations each unit stands for.
        self.counts = study.copies[rows] * weights / study.weights[rows]
        self._sums: Any = None
        if codes is not None:
            self.counts = np.ones(codes.max() + 1 if self.strata is None else len(self.strata))
            cells, shape = (np.arange(len(codes)), codes), (len(codes), len(self.counts))
            self._sums = sparse.csr_array((np.ones(len(codes)), cells), shape)

    @property
    def are_rows(self) -> bool:
        return self._sums is None

    def totals(self, values: Array) -> Array:
        """From (quantity, row) to (quantity, unit)."""
        return values if self._sums is None else values @ self._sums

    def deviations(self, totals: Array) -> Array:
        """Scaled so that their products add up to the sampling covariance of the grand totals."""
        if self.strata is None:
            return totals / np.sqrt(self.counts)
        sizes = np.bincount(self.strata)[self.strata]
        means = (
            np.array([np.bincount(self.strata, each) for each in totals])[:, self.strata] / sizes
        )
        # A stratum's only unit is compared with the mean of all units.
        means[:, sizes == 1] = totals.mean(axis=1, keepdims=True)
        return (totals - means) * np.sqrt(sizes / np.maximum(sizes - 1, 1))

    def allowance(self, shares: Array) -> Array:
        """The factor by which a variance must grow for having been estimated from few units.

        `shares` are the (quantity, unit) parts of it that the model expects. The degrees of freedom
        are Satterthwaite's, or for a survey its units less its strata.
        """
        degrees = shares.sum(axis=1) ** 2 / np.maximum(shares**2 @ (1 / self.counts), 1e-300)
        if self.strata is not None:
            degrees[:] = np.count_nonzero(self._sums.sum(axis=0)) - self.strata.max() - 1
        return (stdtrit(np.maximum(degrees, FEWEST_DEGREES), 0.975) / ndtri(0.975)) ** 2

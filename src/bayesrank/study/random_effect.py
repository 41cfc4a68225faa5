"""The one form of every random effect: some columns, and a precision for their coefficients."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from bayesrank._support.arrays import Array


@dataclass(frozen=True)
class Factor:
    """A column whose labels sort the rows into clusters."""

    name: str
    labels: list[str]
    codes: Array  # for each row, from 0


@dataclass(frozen=True)
class Covariate:
    """A column of numbers, as (value - centre) / scale."""

    name: str
    centre: float
    scale: float
    values: Array

    @classmethod
    def standardised(cls, name: str, values: Array) -> "Covariate":
        centre, scale = float(values.mean()), float(values.std())
        return cls(name, centre, scale, (values - centre) / scale)

    def shifted(self, by: float) -> "Covariate":
        """A slope in it is then correlated with what its cluster has at the old centre."""
        return replace(self, centre=self.centre + by * self.scale, values=self.values - by)


@dataclass(frozen=True)
class RandomEffect:
    """A row's linear predictor gains its cluster's coefficient u, times any covariate.

    u ~ N(0, variance × precision⁻¹), and the root of the variance is exponential with mean 1.
    """

    description: str  # such as "a random intercept"
    factor: Factor
    covariate: Covariate | None = None
    precision: Array | None = None  # (cluster, cluster). None means that they are independent

    @property
    def n_clusters(self) -> int:
        return len(self.factor.labels)

    @property
    def is_intercept(self) -> bool:
        """Whether it is a plain random intercept, whose cost is linear in the clusters."""
        return self.covariate is None and self.precision is None

    @property
    def multipliers(self) -> Array | float:
        return 1.0 if self.covariate is None else self.covariate.values

    @cached_property
    def root(self) -> Array:
        """R, such that u = R z for independent z with the effect's variance."""
        identity = np.eye(self.n_clusters)
        if self.precision is None:
            return identity
        return solve_triangular(np.linalg.cholesky(self.precision).T, identity)

    def columns(self) -> Array:
        """The dense (column, row) whose coefficients are z."""
        if self.precision is None:
            return (self.factor.codes == np.arange(self.n_clusters)[:, None]) * (
                1.0 * self.multipliers
            )
        return self.root[self.factor.codes].T * self.multipliers

    def of_rows(self, coefs: Array) -> Array:
        """What these coefficients u add to each row."""
        return coefs[self.factor.codes] * self.multipliers

    @property
    def cluster_variances(self) -> Array:
        """Of each cluster's u, if the effect's variance is 1."""
        return np.ones(self.n_clusters) if self.precision is None else (self.root**2).sum(axis=1)

    @property
    def row_variances(self) -> Array | float:
        """Of what it adds to each row, if its variance is 1."""
        if self.is_intercept:
            return 1.0
        return self.cluster_variances[self.factor.codes] * self.multipliers**2

    def on_rows(self, rows: Array) -> "RandomEffect":
        """Every cluster must keep a row."""
        covariate = self.covariate
        if covariate is not None:
            covariate = replace(covariate, values=covariate.values[rows])
        factor = replace(self.factor, codes=self.factor.codes[rows])
        return replace(self, factor=factor, covariate=covariate)

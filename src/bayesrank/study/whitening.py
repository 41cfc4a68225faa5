"""Transform rows so that their errors are independent and alike, as least squares needs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.design.weighting import Weighting
from bayesrank.study.steps import Step


@dataclass(frozen=True)
class Whitening:
    """A row's error has the variance 1 / precision, plus `cluster_variance` that it shares.

    Any `steps` take out further dependence, in turn.
    """

    precisions: Array
    clusters: Array | None = None
    cluster_variance: float = 0.0
    steps: tuple[Step, ...] = ()

    @cached_property
    def roots(self) -> Array:
        return np.sqrt(self.precisions)

    @cached_property
    def cluster_precisions(self) -> Array:
        """Of each cluster's mean error, without its intercept."""
        assert self.clusters is not None
        return np.bincount(self.clusters, self.precisions)

    @cached_property
    def _by_cluster(self) -> Weighting:
        return Weighting(self.precisions, self.clusters)

    def cluster_means(self, values: Array) -> Array:
        """From (..., row) to (..., cluster)."""
        return self._by_cluster.stratum_means(values.T).T

    def _within_clusters(self, values: Array) -> Array:
        if self.clusters is None:
            return values
        shares = 1 - (1 + self.cluster_variance * self.cluster_precisions) ** -0.5
        return values - (shares * self.cluster_means(values))[..., self.clusters]

    def __call__(self, values: Array) -> Array:
        """Along the last axis."""
        values = self._within_clusters(values)
        values = values * self.roots.astype(values.dtype, copy=False)
        for step in self.steps:
            values = step(values)
        return values

    def transposed(self, values: Array) -> Array:
        """From whitened errors to the slopes of the log likelihood in each row."""
        for step in reversed(self.steps):
            values = step.transposed(values)
        if self.clusters is None:
            return values * self.roots
        return self._within_clusters(values / self.roots) * self.precisions

    def then(self, step: Step) -> "Whitening":
        return replace(self, steps=(*self.steps, step))

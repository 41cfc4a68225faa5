"""Transform rows so that their errors are independent and alike, as least squares needs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.design.weighting import Weighting


@dataclass(frozen=True)
class Whitening:
    """A row's error has the variance 1 / precision, plus `cluster_variance` that it shares."""

    precisions: Array
    clusters: Array | None = None
    cluster_variance: float = 0.0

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

    def __call__(self, values: Array) -> Array:
        """Along the last axis."""
        if self.clusters is not None:
            shares = 1 - (1 + self.cluster_variance * self.cluster_precisions) ** -0.5
            values = values - (shares * self.cluster_means(values))[..., self.clusters]
        return values * self.roots.astype(values.dtype, copy=False)

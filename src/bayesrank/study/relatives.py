"""Rows that resemble each other in proportion to a known kinship."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from bayesrank._support.arrays import Array
from bayesrank.study.steps import Deflation


@dataclass(frozen=True)
class Relatives:
    axes: Any  # of the kinship matrix, whose diagonal has a mean of 1
    sizes: Array
    ratio: float = 1.0  # the genetic variance, over that of a row's own noise

    @classmethod
    def of(cls, kinship: Any) -> "Relatives":
        """Families that share nothing are decomposed one by one."""
        if not sparse.issparse(kinship) and np.count_nonzero(kinship) > kinship.size / 4:
            sizes, axes = np.linalg.eigh(kinship)
            return cls(axes, np.maximum(sizes, 0))
        kinship = sparse.csr_array(kinship)
        families = connected_components(kinship, directed=False)[1]
        order, counts = np.argsort(families, kind="stable"), np.bincount(families)
        parts, sizes = [], np.empty(len(order))
        for count in np.unique(counts):
            members = order[(np.cumsum(counts) - counts)[counts == count, None] + np.arange(count)]
            rows, columns = np.broadcast_arrays(members[:, :, None], members[:, None])
            blocks = np.reshape(kinship[rows.ravel(), columns.ravel()], rows.shape)
            sizes[members], axes = np.linalg.eigh(blocks)
            parts.append((axes.ravel(), rows.ravel(), columns.ravel()))
        cells, *places = map(np.concatenate, zip(*parts, strict=True))
        return cls(sparse.csr_array((cells, tuple(places)), kinship.shape), np.maximum(sizes, 0))

    def deflation(self) -> Deflation:
        return Deflation(self.axes, self.ratio * self.sizes)

"""Which features each part of a design counts towards.

A part is a few columns that the prior shrinks together. `Design` and the samplers call every part
a feature, but a feature that is ranked may also have a curve, an indicator of missing values or
a share in a pair.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from bayesrank._support.arrays import Array


@dataclass
class Credit:
    """Part f is feature f's own. Each later part counts towards the features listed in `added`."""

    n_features: int
    added: list[list[int]] = field(default_factory=list)

    @cached_property
    def extended(self) -> Array:
        """The features that have more than one part."""
        return np.unique(np.array([f for features in self.added for f in features], int))

    @cached_property
    def _members(self) -> Any:
        """(added part, extended feature)"""
        places = np.searchsorted(self.extended, [f for features in self.added for f in features])
        starts = np.cumsum([0, *map(len, self.added)])
        return sparse.csr_array((np.ones(len(places), np.float32), places, starts))

    def totals(self, values: Array) -> Array:
        """Add up each feature's parts, along the last axis."""
        if not self.added:
            return values
        totals = values[..., : self.n_features].copy()
        more = values[..., self.n_features :]
        sums = (more.reshape(-1, len(self.added)) @ self._members).astype(values.dtype)
        totals[..., self.extended] += sums.reshape(*more.shape[:-1], -1)
        return totals

    def features_of(self, part: int) -> list[int]:
        return [part] if part < self.n_features else self.added[part - self.n_features]

    def parts_of(self, feature: int, shared: bool = True) -> list[int]:
        """Without `shared`, only those that count towards no other feature."""
        return [feature] + [
            part
            for part, features in enumerate(self.added, self.n_features)
            if feature in features and (shared or len(features) == 1)
        ]

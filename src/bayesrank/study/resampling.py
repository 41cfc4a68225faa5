"""A Bayesian bootstrap whose cost does not grow with the number of rows."""

import numpy as np

from bayesrank._support.arrays import Array


class Resampling:
    """Deals the independent units at random into at most `most` bundles, and reweights those.

    `units` are the rows' codes. Without any, `copies` says how many units each row stands for.
    """

    def __init__(
        self, units: Array | None, copies: Array, most: int, rng: np.random.Generator
    ) -> None:
        if units is None:
            units = np.arange(len(copies))
        else:
            copies = np.ones(len(units))
        self.count, self._rng = min(int(units.max()) + 1, most), rng
        self.bundles = (rng.permutation(units.max() + 1) % self.count)[units]
        self._shapes = np.bincount(self.bundles, copies**2) / np.bincount(self.bundles, copies)

    def weights(self, draws: int) -> Array:
        """(draw, bundle), each with a mean of 1."""
        return self._rng.standard_gamma(self._shapes, (draws, self.count)) / self._shapes

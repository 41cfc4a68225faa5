"""A table that is being filled in, with the sums of products that its regressions need."""

import numpy as np

from bayesrank._support.arrays import Array


class WeightedTable:
    """`values` is (quantity, row). Sums come in pairs: plain, then with the rows' `weights`.

    With `keeps_sums`, all of them are computed once, and then corrected for the rows that change.
    That spares a tall table most passes over its rows, but a wide one has too many sums to keep.
    """

    def __init__(self, values: Array, weights: Array, keeps_sums: bool) -> None:
        self.values, self.weights = values, weights
        self._sums = _products(values, weights, len(values)) if keeps_sums else None
        self._absent, self._absent_values = np.empty(0, int), np.empty((len(values), 0))

    def split(self, predictors: Array, own: Array, absent: Array) -> tuple[Array, Array]:
        """The predictors in the absent rows, and sums over the other rows.

        The sums are of each predictor times each predictor, and then times each of `own`.
        """
        both, count = np.append(predictors, own), len(predictors)
        self._absent = absent
        if self._sums is None:
            values = self.values[both]
            sums, unknown = _products(values, self.weights, count), values.take(absent, axis=1)
        else:
            sums = self._sums[:, predictors[:, None], both]
            self._absent_values = self.values.take(absent, axis=1)
            unknown = self._absent_values[both]
        return unknown[:count], sums - _products(unknown, self.weights[absent], count)

    def combine(self, predictors: Array, slopes: Array) -> Array:
        """A linear prediction for every row."""
        if len(self.values) > 3 * len(predictors):
            return slopes @ self.values[predictors]
        padded = np.zeros(len(self.values))  # a few needless products cost less than a copy
        padded[predictors] = slopes
        return padded @ self.values

    def fill(self, own: Array, donors: Array) -> None:
        """In the last `split`'s absent rows, the adjacent quantities `own` copy the donors."""
        block, absent = slice(own[0], own[-1] + 1), self._absent
        new = self.values[block, donors]
        if self._sums is not None:
            old = self._absent_values
            change = new - old[block]
            # With the mean of old and new, these two corrections add up to new² - old².
            old[block] += change / 2
            corrections = np.stack([change, change * self.weights[absent]]) @ old.T
            self._sums[:, block] += corrections
            self._sums[:, :, block] += corrections.transpose(0, 2, 1)
        self.values[block, absent] = new


def _products(values: Array, weights: Array, count: int) -> Array:
    """Of the first `count` quantities with all of them."""
    sums = np.empty((2, count, len(values)))
    np.matmul(values[:count], values.T, out=sums[0])
    np.matmul(values[:count] * weights, values.T, out=sums[1])
    return sums

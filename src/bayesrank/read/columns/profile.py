"""Statistics of every column in use, from one pass."""

from dataclasses import dataclass

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.design import ColumnStats, DenseMatrix, scan
from bayesrank.read.columns.in_use import Columns
from bayesrank.read.columns.variable import Variable


@dataclass(frozen=True)
class Profile:
    n_rows: int
    numbers: Array  # of the columns, ascending
    stats: ColumnStats

    @classmethod
    def of(cls, columns: Columns, workers: Workers) -> "Profile":
        stats = ColumnStats(*(each[columns.slots] for each in scan(columns.matrix, workers)))
        return cls(columns.matrix.shape[0], columns.plain, stats).with_variables(columns.others)

    def without(self, numbers: Array | list[int]) -> "Profile":
        kept = ~np.isin(self.numbers, numbers)
        return Profile(self.n_rows, self.numbers[kept], ColumnStats(*(s[kept] for s in self.stats)))

    def with_variables(self, variables: dict[int, Variable]) -> "Profile":
        """Beside the other columns, and in place of any with the same numbers."""
        if not variables:
            return self
        old = self.without(list(variables))
        new = scan(DenseMatrix(np.array([each.values for each in variables.values()]).T))
        numbers = np.append(old.numbers, list(variables))
        order = np.argsort(numbers, kind="stable")
        stats = (np.concatenate(both)[order] for both in zip(old.stats, new, strict=True))
        return Profile(self.n_rows, numbers[order], ColumnStats(*stats))

    @property
    def n_missing(self) -> Array:
        return self.n_rows - self.stats.present

    @property
    def is_yes_no(self) -> Array:
        """Two values, a unit or more apart. No other column has so much variance for its range."""
        present, mean, squares, low, high = self.stats
        most = present * (mean - low) * (high - mean)
        return (high - low >= 1) & np.isclose(squares, most, rtol=1e-6, atol=0)

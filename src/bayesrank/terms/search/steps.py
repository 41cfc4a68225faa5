"""What no smooth curve follows: a jump at one threshold, or small ones all along a column."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.quickfit.score_test import ScoreTest
from bayesrank.terms.search.rough import approximate_minus_log_p
from bayesrank.terms.term import Steps

BINS, SORTED_ROWS = 192, 20_000
BANDS = (12, 24, 48)  # each set's edges are among those of the next
FEWEST_EDGES, ROWS_A_BAND = 6, 10
#: Neighbouring thresholds are so alike that they count as at most this many choices.
CHOICES = 20


class Option(NamedTuple):
    steps: Steps
    minus_log_p: float  # by a rough score
    choices: int = 1  # how many it was picked from


class Bins:
    """A column's rows, cut at its quantiles. Rows without a value are in no bin."""

    def __init__(self, column: int, values: Array) -> None:
        self.column, self._rows = column, np.flatnonzero(~np.isnan(values))
        values = values[self._rows]
        some = np.sort(values[:: len(values) // SORTED_ROWS + 1])
        distinct = np.unique([values.min(), *np.unique(some), values.max()])
        below = np.searchsorted(distinct, some[np.arange(1, BINS) * len(some) // BINS])
        below = np.minimum(below, len(distinct) - 2)
        #: Each is half way to the next value. Ties make some equal.
        self._edges = (distinct[below] + distinct[below + 1]) / 2
        self._codes = np.searchsorted(self._edges, values)

    def _scores(self, test: ScoreTest) -> Array:
        """(score | variance, predictor, bin)"""
        sums, sizes = (
            np.array([np.bincount(self._codes, each[self._rows], BINS) for each in by_row])
            for by_row in (test.slopes, test.curvatures)
        )
        sums -= sizes * (sums.sum(axis=1) / sizes.sum(axis=1))[:, None]
        return np.array([sums, sizes])

    def _option(self, edges: Array, squares: float, test: ScoreTest) -> Option:
        chi_square = squares * test.model.class_share / test.typical_dispersion
        degrees = len(edges) * test.model.response.n_free
        score = approximate_minus_log_p(np.array(chi_square), degrees)
        return Option(Steps(self.column, edges.tolist()), float(score))

    def threshold(self, test: ScoreTest, known: list[float]) -> Iterator[Option]:
        """The likeliest that is not `known`, if there is a choice."""
        n_below = np.cumsum(np.bincount(self._codes, minlength=BINS))[:-1]
        is_open = np.minimum(n_below, len(self._rows) - n_below) >= ROWS_A_BAND
        is_open &= ~np.isin(self._edges, known)
        if (count := len(np.unique(self._edges[is_open]))) < 2:
            return
        sums, sizes = np.cumsum(self._scores(test), axis=2)
        variances = np.maximum(sizes * (1 - sizes / sizes[:, -1:]), 1e-300)
        squares = (sums[:, :-1] ** 2 * is_open / variances[:, :-1]).sum(axis=0)
        best = self._option(self._edges[[squares.argmax()]], squares.max(), test)
        yield best._replace(choices=min(count, CHOICES))

    def bands(self, test: ScoreTest, known: list[float]) -> Iterator[Option]:
        scores = self._scores(test)
        for count in BANDS:
            width = BINS // count
            edges = np.setdiff1d(self._edges[width - 1 :: width], known)
            if len(edges) >= FEWEST_EDGES and count * ROWS_A_BAND <= len(self._rows):
                sums, sizes = scores.reshape(2, -1, count, width).sum(axis=3)
                yield self._option(edges, (sums**2 / np.maximum(sizes, 1e-300)).sum(), test)

"""Fill missing values in new rows, from each row's own other values and without the target.

A missing term gets its linear prediction from the few terms most correlated with it. Only those
correlations are kept, so a saved model holds no row of the data.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.thresholds import CHUNK_CELLS
from bayesrank._support.workers import spans

MOST_PREDICTORS = 12
ROWS_A_PREDICTOR = 10
MOST_ROWS = 5000  # enough to know a correlation well


@dataclass(frozen=True)
class Filler:
    known: Array  # the numbers of the terms that it works on. The other fields count through these
    terms: Array  # those that had missing values in the fit
    predictors: Array  # (term, predictor), with -1 for none
    correlations: Array  # (term, 1 + predictor, 1 + predictor), with the term itself first
    spreads: Array  # the standard deviation of each

    @classmethod
    def none(cls) -> "Filler":
        nothing = np.empty(0, int)
        return cls(nothing, nothing, np.empty((0, 0), int), np.empty((0, 1, 1)), np.empty(0))

    @staticmethod
    def rows_among(n_rows: int) -> Any:
        """Those that `fit` needs."""
        return np.linspace(0, n_rows - 1, min(n_rows, MOST_ROWS)).astype(int)

    @classmethod
    def fit(cls, values: Array, known: Array, owners: Array, had_missing: Array) -> "Filler":
        """`values` are (row, term), and complete. The others have an entry for each term."""
        unit, count = values.T, len(values)
        spreads = np.where(unit.std(axis=1) > 0, unit.std(axis=1), 1)
        unit = (unit - unit.mean(axis=1, keepdims=True)) / spreads[:, None] / math.sqrt(count)
        terms = np.flatnonzero(had_missing)
        most = min(MOST_PREDICTORS, count // ROWS_A_PREDICTOR, len(unit))
        # Among many columns, the best correlations are luck unless they pass this.
        least = math.sqrt(2 * math.log(len(unit)) / count) if len(unit) > 2 * most else 0
        predictors = np.empty((len(terms), most), int)
        correlations = np.empty((len(terms), most + 1, most + 1))
        for span in spans(len(terms), CHUNK_CELLS // max(len(unit), count * (most + 1))):
            strengths = np.abs(unit[terms[span]] @ unit.T) * (owners[terms[span], None] != owners)
            best = np.argpartition(-strengths, max(most - 1, 0), axis=1)[:, :most]
            predictors[span] = np.where(np.take_along_axis(strengths, best, 1) > least, best, -1)
            chosen = unit[np.column_stack([terms[span], best])]
            correlations[span] = chosen @ chosen.transpose(0, 2, 1)
        # A little ridge steadies predictors that nearly repeat each other.
        correlations += np.eye(most + 1) * most / count
        return cls(known, terms, predictors, correlations, spreads)

    def left_of(self, term: int) -> float:
        """The share of a term's variance that its predictors leave."""
        for at in np.flatnonzero(self.known[self.terms] == term):
            places = np.flatnonzero(np.append(0, self.predictors[at]) >= 0)
            return min(
                1 / float(np.linalg.inv(self.correlations[at][np.ix_(places, places)])[0, 0]), 1
            )
        return 1.0

    def fill(self, centred: Array) -> Array:
        """(row, term) with no NaN left. A term that nothing predicts gets its mean, zero."""
        is_missing = np.isnan(centred)
        filled = np.where(is_missing, 0, centred)
        for at in np.flatnonzero(is_missing[:, self.terms].any(axis=0)):
            term, used = self.terms[at], np.flatnonzero(self.predictors[at] >= 0)
            predictors, among = self.predictors[at, used], self.correlations[at]
            rows = np.flatnonzero(is_missing[:, term])
            values = centred[np.ix_(rows, predictors)] / self.spreads[predictors]
            is_known = ~np.isnan(values)
            patterns = is_known @ 2 ** np.arange(len(used))
            for pattern, first in zip(*np.unique(patterns, return_index=True), strict=True):
                known, alike = is_known[first], patterns == pattern
                places = 1 + used[known]
                slopes = np.linalg.solve(among[np.ix_(places, places)], among[places, 0])
                filled[rows[alike], term] = values[alike][:, known] @ slopes * self.spreads[term]
        return filled

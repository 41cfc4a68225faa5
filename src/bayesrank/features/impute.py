"""Multiple imputation by chained equations, with predictive mean matching.

Each incomplete column is predicted from the target and from the few columns most correlated with
it, which keeps the cost linear in p. A Bayesian bootstrap carries the uncertainty of each fit.
"""

import math

import numpy as np

from bayesrank._arrays import Array
from bayesrank._workers import Workers, has_cluster, on_cluster, spans

IMPUTATIONS = 5
MOST_PREDICTORS = 25
DONORS = 5
# Collinear columns settle slowly, and the cycles are cheap while incomplete columns are few.
CYCLES, CYCLES_WHEN_MANY, MANY = 20, 4, 300


def _standardised(columns: Array) -> Array:
    """With zero for missing."""
    columns = columns - np.nanmean(columns, axis=0)
    return np.nan_to_num(columns / np.maximum(np.nanstd(columns, axis=0), 1e-300))


class Imputer:
    """`n_levels` is 0 for a column of numbers. `outcomes` is (quantity, row)."""

    def __init__(self, values: Array, n_levels: Array, outcomes: Array) -> None:
        self.values, self.n_levels = values, n_levels
        self.starts = np.append(0, np.cumsum(np.maximum(n_levels, 1)))
        self.linear = np.empty((self.starts[-1] + len(outcomes) + 1, len(values)))
        self.linear[self.starts[:-1]] = _standardised(values).T
        for v in np.flatnonzero(n_levels).tolist():
            dummies = values[:, [v]] == np.arange(n_levels[v])
            gaps = np.isnan(values[:, [v]])
            self.linear[self._rows_of(v)] = _standardised(np.where(gaps, np.nan, dummies)).T
        self.linear[self.starts[-1] :] = [*_standardised(outcomes.T).T, np.ones(len(values))]
        self.incomplete = np.flatnonzero(np.isnan(values).any(axis=0)).tolist()
        self.predictors = self._choose_predictors()

    def _rows_of(self, v: int) -> slice:
        return slice(self.starts[v], self.starts[v + 1])

    def _choose_predictors(self) -> list[Array]:
        width = self.starts[-1]
        unit = self.linear[:width].astype(np.float32)
        unit /= np.linalg.norm(unit, axis=1, keepdims=True)
        always, chosen = np.arange(width, len(self.linear)), []
        for span in spans(len(self.incomplete), (1 << 23) // width):
            batch = self.incomplete[span]
            rows = np.concatenate([np.arange(self.starts[v], self.starts[v + 1]) for v in batch])
            firsts = np.searchsorted(rows, self.starts[batch])
            strengths = np.maximum.reduceat(np.abs(unit[rows] @ unit.T), firsts)
            for v, strength in zip(batch, strengths, strict=True):
                strength[self._rows_of(v)] = 0
                present = int((~np.isnan(self.values[:, v])).sum())
                most = min(MOST_PREDICTORS, present // 5)
                # Among many columns, the best correlations are luck unless they pass this.
                luck = math.sqrt(2 * math.log(width) / len(self.values)) * (width > 2 * most)
                passing = np.flatnonzero(strength > luck)
                chosen.append(np.append(passing[np.argsort(-strength[passing])[:most]], always))
        return chosen

    def _donors(
        self, rng: np.random.Generator, v: int, inputs: Array, present: Array, absent: Array
    ) -> Array:
        """For each absent row, a present row whose value it takes."""
        known, answers = inputs[:, present], self.linear[self._rows_of(v)][:, present]
        ridge = np.diag([0.1] * (len(known) - 1) + [0])
        weighted = known * rng.standard_exponential(len(present))
        drawn = np.linalg.solve(weighted @ known.T + ridge, weighted @ answers.T)
        guesses = drawn.T @ inputs[:, absent]
        if self.n_levels[v]:
            low, high = answers.min(axis=1, keepdims=True), answers.max(axis=1, keepdims=True)
            chances = np.maximum((guesses - low) / (high - low), 0.5 / len(present)).cumsum(axis=0)
            levels = (chances < rng.random(len(absent)) * chances[-1]).sum(axis=0)
            return present[answers.argmax(axis=1)[levels]]
        fitted = np.linalg.solve(known @ known.T + ridge, known @ answers[0]) @ known
        order = rng.permutation(len(present))  # so that ties favour no row
        order = order[np.argsort(fitted[order], kind="stable")]
        below, above = (np.searchsorted(fitted[order], guesses[0], s) for s in ("left", "right"))
        reach = min(DONORS, len(present))
        first = np.clip(below - rng.integers(2, 4, len(absent)), 0, len(present) - reach)
        return present[order[rng.integers(first, np.clip(above + 2, first + reach, len(present)))]]

    def impute(self, seed: np.random.SeedSequence) -> Array:
        rng, linear, filled = np.random.default_rng(seed), self.linear.copy(), self.values.copy("F")
        for cycle in range(1 + (CYCLES if len(self.incomplete) <= MANY else CYCLES_WHEN_MANY)):
            for v, predictors in zip(self.incomplete, self.predictors, strict=True):
                gaps = np.isnan(self.values[:, v])
                present, absent = np.flatnonzero(~gaps), np.flatnonzero(gaps)
                if cycle == 0:
                    donors = rng.choice(present, len(absent))
                else:
                    donors = self._donors(rng, v, linear[predictors], present, absent)
                linear[self._rows_of(v), absent] = linear[self._rows_of(v), donors]
                filled[absent, v] = filled[donors, v]
        return filled


def impute(
    values: Array, n_levels: Array, outcomes: Array, seed: np.random.SeedSequence, workers: Workers
) -> list[Array]:
    """Several completed copies of `values`."""
    workers.progress.begin("Imputing", IMPUTATIONS)
    imputer, seeds = Imputer(values, n_levels, outcomes), seed.spawn(IMPUTATIONS)
    if has_cluster():
        return on_cluster(Imputer.impute, [(imputer, child) for child in seeds])
    completed = []
    for child in seeds:
        completed.append(imputer.impute(child))
        workers.progress.advance(1)
    return completed

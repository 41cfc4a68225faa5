"""Multiple imputation by chained equations, with predictive mean matching.

Each incomplete column is predicted from the target, the few columns that best explain the target,
and the few most correlated with it. A Bayesian bootstrap carries the uncertainty of each fit.
"""

import math

import numpy as np

from bayesrank._arrays import Array
from bayesrank._workers import Workers, has_cluster, on_cluster, spans

IMPUTATIONS = 5
MOST_PREDICTORS = 25
DONORS = 5
RIDGE = 0.1
# Collinear columns settle slowly, and the cycles are cheap while incomplete columns are few.
CYCLES, CYCLES_WHEN_MANY, MANY = 20, 4, 300


def _standardised(columns: Array) -> Array:
    """With zero for missing."""
    columns = columns - np.nanmean(columns, axis=0)
    return np.nan_to_num(columns / np.maximum(np.nanstd(columns, axis=0), 1e-300))


def _drivers(unit: Array, outcomes: Array) -> Array:
    """The rows of `unit` that forward selection takes to explain the outcomes, best first.

    Given the target, its causes are correlated even if they are independent. An imputation that
    sees the target but not its other causes weakens every one of their coefficients.
    """
    n_rows, luck = unit.shape[1], 2 * math.log(len(unit) * len(outcomes))
    left, lengths = outcomes.astype(np.float32), np.ones(len(unit), np.float32)
    basis = np.empty((0, n_rows), np.float32)
    chosen: list[int] = []
    for _ in range(MOST_PREDICTORS):
        shares = (left @ unit.T) ** 2 / ((left**2).sum(axis=1, keepdims=True) + 1e-6)
        gains = np.where(lengths > 1e-3, shares.max(axis=0) / np.maximum(lengths, 1e-3), 0)
        if gains.max() * (n_rows - len(chosen)) <= luck:
            break
        chosen.append(int(gains.argmax()))
        direction = unit[chosen[-1]] - (basis @ unit[chosen[-1]]) @ basis
        direction /= np.linalg.norm(direction)
        basis = np.vstack([basis, direction])
        left = left - np.outer(left @ direction, direction)
        lengths -= (unit @ direction) ** 2
    return np.array(chosen, int)


def _levels(
    rng: np.random.Generator, known: Array, codes: Array, unknown: Array, n_levels: int
) -> Array:
    """A level for each unknown row, by linear discriminants. Inputs are (quantity, row)."""
    weights = rng.standard_exponential(len(codes))
    members = (codes == np.arange(n_levels)[:, None]) * weights
    sizes = members.sum(axis=1)
    # An extra row at the overall mean, zero, keeps a rare level from fitting its own rows alone.
    means = known @ members.T / (sizes + 1)
    within = known - means[:, codes]
    spread = ((within * weights) @ within.T + np.eye(len(known))) / weights.sum()
    slopes = np.linalg.solve(spread, means)
    scores = unknown.T @ slopes - (means * slopes).sum(axis=0) / 2 + np.log(sizes)
    return (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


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
        drivers = _drivers(unit, self.linear[width:-1])
        driving = np.searchsorted(self.starts, drivers, "right") - 1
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
                alike = passing[np.argsort(-strength[passing])[:most]]
                chosen.append(np.append(np.union1d(alike, drivers[driving != v][:most]), always))
        return chosen

    def _donors(
        self, rng: np.random.Generator, v: int, inputs: Array, present: Array, absent: Array
    ) -> Array:
        """For each absent row, a present row whose value it takes."""
        known, unknown = inputs[:, present], inputs[:, absent]
        if self.n_levels[v]:
            codes = self.values[present, v].astype(int)
            firsts = np.unique(codes, return_index=True)[1]
            return present[firsts[_levels(rng, known[:-1], codes, unknown[:-1], len(firsts))]]
        answers = self.linear[self.starts[v], present]
        ridge = np.diag([RIDGE] * (len(known) - 1) + [0])
        weighted = known * rng.standard_exponential(len(present))
        guesses = np.linalg.solve(weighted @ known.T + ridge, weighted @ answers) @ unknown
        fitted = np.linalg.solve(known @ known.T + ridge, known @ answers) @ known
        order = rng.permutation(len(present))  # so that ties favour no row
        order = order[np.argsort(fitted[order], kind="stable")]
        below, above = (np.searchsorted(fitted[order], guesses, s) for s in ("left", "right"))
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

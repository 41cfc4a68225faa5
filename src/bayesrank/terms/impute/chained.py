"""Multiple imputation by chained equations, with predictive mean matching.

Each incomplete column is predicted from the target, the few columns that best explain the target,
and the few most correlated with it. Each imputation weights the rows by its own Bayesian
bootstrap, which carries the uncertainty of every fit.
"""

import itertools
import math
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import NamedTuple

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.forecast import ANNOUNCED_ABOVE, time_in_words
from bayesrank._support.workers import SERIAL, Workers, cluster_threads, has_cluster, on_cluster
from bayesrank.terms.impute.models import DONORS, choose_predictors, draw_levels, match
from bayesrank.terms.impute.table import WeightedTable

IMPUTATIONS = 5
RIDGE = 0.1
# Collinear columns settle slowly, and the cycles are cheap while incomplete columns are few.
MOST_CYCLES, MOST_CYCLES_WHEN_MANY, MANY = 21, 5, 300
USUAL_CYCLES = 4  # a guess for the time estimate, until the fits say how many are needed
# Cycles go on until what is left of the start is about this share of a standard error.
TOLERANCE = 0.1
# Seconds for one fit: in the interpreter, for a row's place among the donors, for reading a cell,
# and for a product. Threads fight over the interpreter, so they pay only where the rest is larger.
FIT_SECONDS, ROW_SECONDS, CELL_SECONDS, PRODUCT_SECONDS = 2.5e-4, 5e-8, 1.5e-9, 1.5e-10
# The sampler makes its estimate later. Until then, seconds for each cell of the first rows.
SAMPLING_SECONDS, SAMPLING_ROWS = 2e-5, 2000


class _Column(NamedTuple):
    """An incomplete column. `own` and the predictors are rows of the imputer's quantities."""

    number: int
    own: Array
    is_present: Array
    absent: Array
    predictors: Array
    first_predictors: Array  # those that are complete or already filled in the first cycle
    complete: Array  # which places among the predictors are never missing
    together: float  # the share of all rows that lack both it and a predictor
    apart: float  # the share of the rows with a value that lack a predictor
    level_rows: Array  # for labels, a row with each level
    level_shares: Array


def _standardise(quantities: Array) -> None:
    """In place, with zero for missing."""
    is_missing = np.isnan(quantities)
    counts = quantities.shape[1] - is_missing.sum(axis=1, keepdims=True)
    quantities[is_missing] = 0
    quantities -= quantities.sum(axis=1, keepdims=True) / counts
    quantities[is_missing] = 0
    squares = np.einsum("ij,ij->i", quantities, quantities)[:, None]
    quantities /= np.maximum(np.sqrt(squares / counts), 1e-300)


def _cycles_needed(column: _Column, squares: Array, crossed: Array) -> float:
    """How many cycles this column needs, given its predictors' sums over the rows with a value.

    Of the variance that complete predictors leave, let the incomplete ones explain the share d.
    Where both are missing, each cycle leaves about d of the start's error. Elsewhere the error
    passes only through the fit, so it also shrinks by the share of the fit's rows that are imputed,
    but it must become small beside the 1 - d that is unexplained.
    """
    n_rows, n_absent = len(column.is_present), len(column.absent)

    def unexplained(kept: Array | slice) -> Array:
        slopes = np.linalg.solve(squares[kept][:, kept], crossed[kept])
        return np.maximum(n_rows - n_absent - (slopes * crossed[kept]).sum(axis=0), 1e-9)

    left = float(np.min(unexplained(slice(None)) / unexplained(column.complete)))
    left = min(max(left, 1e-9), 1.0)
    allowed, cycles = TOLERANCE / math.sqrt(n_rows), 0.0
    for error, rate in (
        (column.together, 1 - left),
        (n_absent / n_rows / left, (1 - left) * column.apart),
    ):
        if error > allowed and rate > 0:
            cycles = max(cycles, math.log(allowed / error) / math.log(rate))
    return 1 + cycles


class Imputer:
    """`n_levels` is 0 for a column of numbers. `outcomes` is (quantity, row)."""

    def __init__(self, values: Array, n_levels: Array, outcomes: Array) -> None:
        self.values = values
        starts = np.append(0, np.cumsum(np.maximum(n_levels, 1)))
        self.quantities = np.ones((starts[-1] + len(outcomes) + 1, len(values)))
        self.quantities[starts[:-1]], self.quantities[starts[-1] : -1] = values.T, outcomes
        is_missing = np.ascontiguousarray(np.isnan(values).T)
        for v in np.flatnonzero(n_levels).tolist():
            dummies = values[:, v] == np.arange(n_levels[v])[:, None]
            self.quantities[starts[v] : starts[v + 1]] = np.where(is_missing[v], np.nan, dummies)
        _standardise(self.quantities[:-1])
        self.columns = self._describe(is_missing, starts, n_levels)

        self.least_cycles = (
            2 if any(len(c.complete) < len(c.predictors) for c in self.columns) else 1
        )
        self.most_cycles = MOST_CYCLES if len(self.columns) <= MANY else MOST_CYCLES_WHEN_MANY
        if self.least_cycles == 1:  # no fit reads an imputed value
            self.most_cycles = 1
        kept, afresh = self._cycle_seconds(True), self._cycle_seconds(False)
        self.keeps_sums = len(self.quantities) <= len(values) and kept < afresh
        self.cycle_seconds = kept if self.keeps_sums else afresh

    def _describe(self, is_missing: Array, starts: Array, n_levels: Array) -> list[_Column]:
        """The fullest columns first, so that a monotone pattern is filled exactly."""
        n_absent, n_rows = is_missing.sum(axis=1), is_missing.shape[1]
        order = [v for v in np.argsort(n_absent, kind="stable").tolist() if n_absent[v]]
        owners = np.repeat(np.arange(len(is_missing)), np.diff(starts))
        is_complete = np.ones(len(self.quantities), bool)
        is_complete[: len(owners)] = n_absent[owners] == 0
        is_filled, columns = is_complete.copy(), []
        chosen = choose_predictors(self.quantities, starts, order, is_missing)
        for v, predictors in zip(order, chosen, strict=True):
            own, is_present = np.arange(starts[v], starts[v + 1]), ~is_missing[v]
            lacks_predictor = is_missing[owners[predictors[~is_complete[predictors]]]].any(axis=0)
            present = np.flatnonzero(is_present) if n_levels[v] else np.empty(0, int)
            _, firsts, sizes = np.unique(
                self.values[present, v], return_index=True, return_counts=True
            )
            column = _Column(
                v,
                own,
                is_present,
                np.flatnonzero(is_missing[v]),
                predictors,
                predictors[is_filled[predictors]],
                np.flatnonzero(is_complete[predictors]),
                np.count_nonzero(lacks_predictor & is_missing[v]) / n_rows,
                np.count_nonzero(lacks_predictor & is_present) / (n_rows - n_absent[v]),
                present[firsts],
                sizes / max(len(present), 1),
            )
            columns.append(column)
            is_filled[own] = True
        return columns

    def _cycle_seconds(self, keeps_sums: bool) -> float:
        """The cost model of one cycle of one imputation."""
        width, n_rows = self.quantities.shape
        sizes = np.array([len(column.predictors) + len(column.own) for column in self.columns])
        absent = np.array([len(column.absent) for column in self.columns])
        cells, products = n_rows * sizes.sum(), 2.0 * absent @ sizes**2
        if keeps_sums:
            cells += 8 * width * absent.sum()  # scattered cells are slow to read
            products += 2.0 * n_rows * width**2 / min(USUAL_CYCLES, self.most_cycles)
        else:
            cells, products = 4 * cells, products + 2.0 * n_rows * (sizes @ sizes)
        fits = len(sizes) * (FIT_SECONDS + ROW_SECONDS * n_rows)
        return float(fits + CELL_SECONDS * cells + PRODUCT_SECONDS * products)

    def _donors(
        self,
        rng: np.random.Generator,
        table: WeightedTable,
        column: _Column,
        is_first: bool,
        repeats: int = 1,
    ) -> tuple[Array, float]:
        """Rows whose values the absent rows could take, and how many cycles the fit asks for."""
        predictors = column.first_predictors if is_first else column.predictors
        unknown, sums = table.split(predictors, column.own, column.absent)
        count, unknown = len(predictors), np.tile(unknown, repeats)
        squares, crossed = sums[:, :, :count], sums[:, :, count:]
        ridged = squares + np.diag([RIDGE] * (count - 1) + [0])
        if len(shares := column.level_shares):
            # Undo the standardising of the levels that occur, to get sums within each.
            occurring = crossed[1][:, self.values[column.level_rows, column.number].astype(int)]
            within = occurring * np.sqrt(shares * (1 - shares)) + squares[1][:, -1:] * shares
            donors = column.level_rows[draw_levels(rng, squares[1], within, unknown)]
        else:
            best, resampled = np.linalg.solve(ridged, crossed)[:, :, 0]
            present = np.flatnonzero(column.is_present)
            fitted = table.combine(predictors, best)[present]
            reach = max(DONORS, min(2 * (repeats - 1), len(present) // 5))
            donors = present[match(rng, fitted, resampled @ unknown, table.weights[present], reach)]
        return donors, 0 if is_first else _cycles_needed(column, ridged[0], crossed[0])

    def offers(self, rng: np.random.Generator, count: int) -> Array:
        """(offer, absent row): values for the only incomplete column."""
        (column,), weights = self.columns, rng.standard_exponential(len(self.values))
        donors, _ = self._donors(
            rng, WeightedTable(self.quantities, weights, False), column, True, count
        )
        return self.values[donors, column.number].reshape(count, -1)

    def impute(
        self, seed: np.random.SeedSequence, report: Callable[[int], None] | None = None
    ) -> Array:
        """One completed copy. After each fit, `report` hears how many cycles are planned."""
        rng, filled = np.random.default_rng(seed), self.values.copy("F")
        weights = rng.standard_exponential(len(filled))
        table = WeightedTable(self.quantities.copy(), weights, self.keeps_sums)
        cycle, planned = 0, min(USUAL_CYCLES, self.most_cycles)
        while cycle < planned:
            wanted = float(self.least_cycles)
            for column in self.columns:
                donors, cycles = self._donors(rng, table, column, is_first=cycle == 0)
                table.fill(column.own, donors)
                filled[column.absent, column.number] = filled[donors, column.number]
                wanted = max(wanted, cycles)
                if report:
                    report(planned)
            if cycle:
                planned = min(math.ceil(wanted), self.most_cycles)
            cycle += 1
        return filled


def _announce(imputer: Imputer, lanes: int, workers: Workers) -> Callable[[int], None]:
    """Warn of long work, and give the function that moves the display on after each fit."""
    progress, n_fits = workers.progress, IMPUTATIONS * len(imputer.columns)
    cycle_seconds = imputer.cycle_seconds * math.ceil(IMPUTATIONS / lanes)
    fast, slow = cycle_seconds * imputer.least_cycles, cycle_seconds * imputer.most_cycles
    if math.sqrt(fast * slow) > ANNOUNCED_ABOVE:
        time = " to ".join(dict.fromkeys(map(time_in_words, (fast, slow))))
        progress.say(
            f"Imputing the missing values should take about {time}, before the ranking starts. "
            "missing='drop' (--missing drop) uses only the complete rows instead."
        )
    n_rows, n_columns = imputer.values.shape
    sampling = max(fast, 1 + SAMPLING_SECONDS * min(n_rows, SAMPLING_ROWS) * n_columns)
    progress.begin("Imputing", n_fits * imputer.most_cycles, slow)
    progress.expect(cycle_seconds * min(USUAL_CYCLES, imputer.most_cycles) + sampling)
    fits_done = itertools.count(1)

    def report(planned: int) -> None:
        if workers.cancelled.is_set():
            raise CancelledError
        progress.advance(1)
        progress.expect(cycle_seconds * max(planned - next(fits_done) / n_fits, 0) + sampling)

    return report


def impute(
    values: Array, n_levels: Array, outcomes: Array, seed: np.random.SeedSequence, workers: Workers
) -> list[Array]:
    """Several completed copies of `values`."""
    imputer, seeds = Imputer(values, n_levels, outcomes), seed.spawn(IMPUTATIONS)
    if has_cluster():
        _announce(imputer, cluster_threads(), workers)
        return on_cluster(Imputer.impute, [(imputer, child) for child in seeds])
    threads = workers if imputer.cycle_seconds > 3 * FIT_SECONDS * len(imputer.columns) else SERIAL
    report = _announce(imputer, threads.count, workers)
    return list(threads.map(lambda child: imputer.impute(child, report), seeds))

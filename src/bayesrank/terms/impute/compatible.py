"""Impute again the columns that have added terms, so that the values allow for those terms.

Chained equations are linear, and would flatten a curve or a pair. Here each missing cell is offered
values that suit the row's other columns, and takes one in proportion to its likelihood in a quick
model with every term (after Bartlett, Seaman, White and Carpenter 2015).
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.thresholds import CHUNK_CELLS
from bayesrank._support.workers import SERIAL, Workers, spans
from bayesrank.quickfit.model import QuickModel
from bayesrank.quickfit.screening import screened_model
from bayesrank.terms.dataset import Dataset
from bayesrank.terms.impute.chained import Imputer
from bayesrank.terms.variables import Variables

MOST_COLUMNS, SWEEPS = 10, 3
FEWEST_OFFERS, MOST_OFFERS, ALL_OFFERS = 8, 24, 24_000  # in a sweep: to a cell, and to all
NEGLIGIBLE = 0.005  # a share of the rows. Linear values flatten a term by that share at most


class _Column:
    """One incomplete column, in one imputation."""

    def __init__(
        self,
        j: int,
        variables: Variables,
        data: Dataset,
        imputation: int,
        to_columns: Any,
        sweeps: int,
        rng: np.random.Generator,
    ) -> None:
        partners = [k for each in data.encoder.added if j in each.columns for k in each.columns]
        self.encoder = data.encoder.of_columns(set(variables.with_siblings(partners)))
        self.j, self.variables, self.imputation = j, variables, imputation
        self.to_columns = to_columns[:, data.encoder.places(self.encoder.held)].toarray()
        self.rows = np.flatnonzero(np.isnan(variables.given([j])[j]))
        imputed = variables.imputed(variables.dense.tolist(), imputation)
        cells = np.column_stack([variables.expansion(k).filled(v) for k, v in imputed.items()])
        cells[self.rows, np.searchsorted(variables.dense, j)] = np.nan
        imputer = Imputer(cells, variables.n_levels, np.empty((0, len(cells))))
        each = min(max(ALL_OFFERS // len(self.rows), FEWEST_OFFERS), MOST_OFFERS)
        self.offers = [imputer.offers(rng, each) for _ in range(sweeps)]

    def changes(self, offers: Array, mixing: Array) -> Array:
        """(offer, row, k): `mixing` times what the offers would add to the model's columns."""
        variables, columns = self.variables, list(self.encoder.expansions)
        known = variables.imputed(columns, self.imputation), variables.given(columns)
        offers, parts = np.vstack([known[0][self.j][self.rows], offers]), []
        for span in spans(len(offers), CHUNK_CELLS // len(self.rows) // len(self.encoder.held)):
            rows = np.tile(self.rows, span.stop - span.start)
            values, given = ({k: each[k][rows] for k in columns} for each in known)
            terms = self.encoder.terms_at(values | {self.j: offers[span].ravel()}, given, len(rows))
            parts.append(terms @ (mixing @ self.to_columns).T)
        totals = np.vstack(parts).reshape(*offers.shape, -1)
        return totals[1:] - totals[0]

    def redrawn(
        self,
        offers: Array,
        model: QuickModel,
        coefs: Array,
        shares: Array,
        rng: np.random.Generator,
    ) -> Array:
        """New values. The likelihood is the integral of its slope, taken at two points."""
        eta, heights = model.eta + (coefs - model.coefs) @ model.columns, [np.zeros(len(self.rows))]
        for change in self.changes(offers, coefs):
            step = np.zeros(eta.shape)
            step[:, self.rows] = change.T
            slopes = sum(model.derivatives(eta + part * step)[0] for part in (0.25, 0.75)) / 2
            heights.append((slopes * step * shares).sum(axis=0)[self.rows])
        best = (heights + rng.gumbel(size=np.shape(heights))).argmax(axis=0)
        values = np.vstack([self.variables.fills[self.imputation][self.j], offers])
        return values[best, np.arange(len(best))]

    def moved(self, model: QuickModel, offers: Array) -> QuickModel:
        """With the columns that these offers give on average."""
        columns = model.columns.copy()
        columns[:, self.rows] += self.changes(offers, np.eye(len(columns))).mean(axis=0).T
        return replace(model, columns=columns)


def _refill(
    variables: Variables, data: Dataset, incomplete: list[int], m: int, rng: np.random.Generator
) -> None:
    """Changes the fills of imputation m."""
    imputed, response = data.imputed[m], data.response
    empty = QuickModel.empty(response, imputed.fixed)
    model = screened_model(imputed.design, empty, SERIAL)[0]
    count, n_fixed = imputed.design.n_columns, len(imputed.fixed)
    origins = np.concatenate([[0], count + np.arange(n_fixed - 1), model.origins[n_fixed:]])
    to_columns = imputed.to_terms[origins].multiply(np.arange(len(origins))[:, None] > 0).tocsr()
    # Each sweep leaves about the missing share of the last one's error.
    share = max(len(variables.fills[m][j]) for j in incomplete) / variables.n_rows
    most = SWEEPS if response.family.has_noise else 2 * SWEEPS
    sweeps = min(math.ceil(math.log(NEGLIGIBLE) / math.log(share)) - 1, most)
    columns = [_Column(j, variables, data, m, to_columns, sweeps, rng) for j in incomplete]
    # A row's sampling weight says how many people it stands for, and not how much it shows.
    is_sampled = "weights" in variables.table.outcome.columns
    shares = 1 / response.weights if is_sampled else np.ones(variables.n_rows)
    # The first fit ignores the linear imputations, which may hold the effect of being missing.
    fit = model
    for column in columns:
        fit = column.moved(fit, column.offers[0])
    for sweep in range(sweeps):
        fit = fit.settled()
        roots = np.linalg.cholesky(fit.hessians(fit.derivatives()[1])).transpose(0, 2, 1)
        coefs = (
            fit.coefs + np.linalg.solve(roots, rng.standard_normal((*fit.coefs.shape, 1)))[..., 0]
        )
        fit = replace(fit, columns=model.columns)
        for column in columns:
            values = column.redrawn(column.offers[sweep], fit, coefs, shares, rng)
            model = fit = column.moved(fit, values[None])
            variables.fills[m][column.j] = values


def imputed_again(
    variables: Variables, data: Dataset, rng: np.random.Generator, workers: Workers
) -> Variables | None:
    """With new values in the least complete columns. None if no column needs them."""
    fills = variables.fills[0]
    added = [each for each in data.encoder.added if not each.is_doubtful]
    gappy = {j for j, values in fills.items() if len(values) > NEGLIGIBLE * variables.n_rows}
    is_chosen = {j: each.is_chosen for each in added for j in each.columns if j in gappy}
    for j in variables.dense[variables.of_units].tolist():  # a row cannot have a value of its own
        is_chosen.pop(j, None)
    incomplete = sorted(is_chosen, key=lambda j: (not is_chosen[j], -len(fills[j])))[:MOST_COLUMNS]
    if not incomplete:
        return None
    again = variables.with_fills([dict(each) for each in variables.fills])
    rngs = rng.spawn(len(again.fills))
    workers.each(lambda m: _refill(again, data, incomplete, m, rngs[m]), range(len(rngs)))
    return again

"""How well a quick model of a numeric target foretells each row, had it been left out.

Families are compared on the same bins of the target, since a density, a count's probability and
the mass at zero have no common unit.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.quickfit.model import QuickModel

MOST_BINS, ROWS_A_BIN = 50, 4
MOST_LEVERAGE = 0.9
#: The share of every forecast that ignores the model, so that a few wild rows cannot decide.
BLIND = 0.01


class Forecasts(NamedTuple):
    """For each row."""

    log_scores: Array  # the log probability of its bin
    errors: Array  # of its expected value, in the target's own units


def _left_out(model: QuickModel) -> Array:
    """(predictor, row): η after one Newton step that takes the row out."""
    slopes, curvatures = model.derivatives()
    inverses, clusters = np.linalg.inv(model.hessians(curvatures)), model.study.clusters
    variances = np.array([((each @ model.columns) * model.columns).sum(0) for each in inverses])
    if clusters is not None and model.cluster_variance:
        totals = np.bincount(clusters, curvatures[0])
        variances += 1 / (totals + 1 / model.cluster_variance)[clusters]
    variances /= model.study.copies[model.rows]
    return model.eta - slopes * variances / (1 - np.minimum(variances * curvatures, MOST_LEVERAGE))


def _bins(values: Array) -> tuple[Array, Array, Array]:
    """Each row's lower and upper edge, and its bin's share of rows. Ties are never parted."""
    count = min(MOST_BINS, len(values) // ROWS_A_BIN + 2)
    distinct = np.unique(values)
    quantiles = np.quantile(values, np.arange(1, count) / count, method="lower")
    lasts = np.unique(np.searchsorted(distinct, quantiles).clip(max=len(distinct) - 2))
    edges = np.concatenate([[-np.inf], (distinct[lasts] + distinct[lasts + 1]) / 2, [np.inf]])
    codes = np.searchsorted(edges, values) - 1
    return edges[codes], edges[codes + 1], np.bincount(codes)[codes] / len(codes)


def forecasts(
    model: QuickModel, rows: Array, values: Array, scale: tuple[float, float]
) -> Forecasts:
    """For these `rows` among the model's, whose `values` are centre + spread × its target."""
    family, (centre, spread) = model.family, scale
    at = np.searchsorted(model.rows, rows)
    eta, weights, y = _left_out(model)[:, at], model.weights[at], model.response.y[rows]
    if family.has_noise:
        parameters = np.array([np.average((y - eta[0]) ** 2, weights=weights) + 1e-300])
    else:
        study = replace(model.study.independent(len(rows)), weights=weights)
        target = replace(model.response.target, y=y)
        parameters = family.fitted_parameters(target, study, eta, model.parameters)

    def below(edges: Array) -> Array:
        is_open = np.isinf(edges)
        inner = (np.where(is_open, values, edges) - centre) / spread
        return np.where(is_open, edges > 0, family.cdf(inner, eta, parameters))

    lower, upper, shares = _bins(values)
    with np.errstate(over="ignore"):
        chances = np.nan_to_num(below(upper) - below(lower)).clip(0, 1)
    means = centre + spread * family.link.mean(eta[None], parameters[None])[0, 0]
    return Forecasts(np.log((1 - BLIND) * chances + BLIND * shares), values - means)

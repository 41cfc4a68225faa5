"""A linear model of the family's scores, on whitened rows."""

from dataclasses import dataclass

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.design import Design
from bayesrank.design.weighting import copied
from bayesrank.families import Response
from bayesrank.quickfit.model import QuickModel
from bayesrank.quickfit.ridge import RidgePath
from bayesrank.quickfit.whitened import WhitenedFit
from bayesrank.samplers.model import Model
from bayesrank.study import Whitening

VARIANCE_RATIOS = np.append(0, np.geomspace(1e-6, 1e8, 141))  # between clusters, over within
ROWS_A_PIECE, MOST_PIECES = 40, 10


@dataclass(frozen=True)
class Linear:
    design: Design  # whitened
    fit: WhitenedFit  # of the (predictor, row) scores, on the unshrunk columns
    n_rows: int  # the independent observations that the rows stand for
    hidden_squares: float  # of the scores, among the observations within rows
    strata: Array | None = None


def _unit_design(values: Array, starts: Array) -> Design:
    """Gives each feature orthogonal columns again, of squared length 1/d, or 0 if they vanish."""
    widths, lengths = np.diff(starts), np.linalg.norm(values, axis=0)
    for f in np.flatnonzero(widths > 1):
        span = slice(starts[f], starts[f + 1])
        left, sizes, _ = np.linalg.svd(values[:, span], full_matrices=False)
        values[:, span], lengths[span] = 0, 1
        values[:, span][:, : len(sizes)] = left * (sizes > 1e-7) / widths[f] ** 0.5
    values /= np.where(lengths > 1e-9, lengths, np.inf)
    return Design.of(values, starts)


def _variance_ratio(model: Model, n_rows: int, hidden_squares: float) -> float:
    """The likeliest, of the variance between clusters to that within them."""
    weights, scores = model.study.weights, model.response.scores[0]
    fit = WhitenedFit.least_squares(Whitening(weights), model.fixed, scores)
    errors, by_cluster = fit.errors / np.sqrt(weights), model.study.whitening(weights, 0.0)
    means, sizes = by_cluster.cluster_means(errors), by_cluster.cluster_precisions
    within = weights @ (errors - means[model.study.clusters]) ** 2 + hidden_squares
    path = RidgePath(sizes, VARIANCE_RATIOS)
    deviances = path.deviances(within + path.left @ (sizes * means**2), n_rows)
    return float(VARIANCE_RATIOS[deviances.argmin()])


def _of_cluster_means(model: Model, clusters: Whitening, hidden_squares: float) -> Linear:
    """Each cluster is one observation."""

    def centred_means(values: Array) -> Array:
        means = clusters.cluster_means(values.T).T
        return means - means.mean(axis=0)

    count = len(clusters.cluster_precisions)
    fixed, scores = map(clusters.cluster_means, (model.fixed, model.response.scores))
    fixed = fixed[np.linalg.norm(fixed, axis=1) > 1e-9]
    fit = WhitenedFit.least_squares(Whitening(np.ones(count)), fixed, scores)
    design = _unit_design(copied(model.design, centred_means, n_rows=count), model.design.starts)
    return Linear(design, fit, count, hidden_squares)


def _with_clusters(model: Model, n_rows: int, hidden_squares: float) -> Linear:
    """Generalised least squares, for errors that are equally correlated within a cluster."""
    study, scores = model.study, model.response.scores
    clusters = study.whitening(study.weights, 0.0)
    within = study.weights @ (scores[0] - clusters.cluster_means(scores[0])[study.clusters]) ** 2
    if within + hidden_squares <= 1e-9 * (study.weights @ scores[0] ** 2):
        return _of_cluster_means(model, clusters, hidden_squares)
    whitening = study.whitening(study.weights, _variance_ratio(model, n_rows, hidden_squares))
    intercept = WhitenedFit.least_squares(whitening, model.fixed[:1], scores)
    values = copied(model.design, lambda block: intercept.residualised(block.T).T)
    design = _unit_design(values, model.design.starts)
    return Linear(design, intercept.extended(model.fixed[1:]), n_rows, hidden_squares)


def bends(response: Response, fixed: Array) -> Array:
    """(column, row): a broken line in each predictor of the model without features.

    Through the link, an offset and adjusted columns bend the scores. Unless that is fitted, any
    feature that follows the bend passes for evidence.
    """
    offset, n_rows = response.target.offset, len(response.y)
    if response.family.has_noise or (len(fixed) == 1 and np.ptp(offset) == 0):
        return np.empty((0, fixed.shape[1]))
    shares = np.linspace(0, 1, np.clip(n_rows // ROWS_A_PIECE, 2, MOST_PIECES), endpoint=False)
    lines = []
    for eta in QuickModel.empty(response, fixed).refitted().eta + offset:
        # Half way between quantiles and even steps, so that the tails have knots too.
        knots = (np.quantile(eta, shares) + eta.min() + shares * np.ptp(eta)) / 2
        lines.append(np.maximum(eta - knots[:, None], 0))
    return np.vstack(lines)


def linear_model(model: Model) -> Linear:
    study, design, n_rows = model.study, model.design, model.n_rows
    hidden_squares = float(study.weights @ model.family.link.scatter(model.response.y))
    if study.strata is not None:  # each stratum's baseline uses up one observation
        n_rows -= round(study.strata.max() * min(model.n_rows / design.n_rows, 1))
    if study.clusters is not None:
        return _with_clusters(model, n_rows, hidden_squares)
    whitening = Whitening(study.weights)
    if study.is_weighted:
        design = Design.of(copied(design, lambda block: whitening(block.T).T), design.starts)
    fit = WhitenedFit.least_squares(whitening, model.fixed, model.response.scores)
    return Linear(design, fit, n_rows, hidden_squares, study.strata)

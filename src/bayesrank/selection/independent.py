"""A linear model of the family's scores, whose rows are independent and count alike."""

from dataclasses import dataclass, replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.design import Design
from bayesrank.design.blocks import Block
from bayesrank.design.weighting import Weighting, copied
from bayesrank.families import Family
from bayesrank.posterior.posterior import Posterior
from bayesrank.samplers.model import Model

VARIANCE_RATIOS = np.append(0, np.geomspace(1e-6, 1e8, 141))  # between clusters, over within


@dataclass
class Linear:
    design: Design
    fixed: Array
    scores: Array  # (predictor, row)
    n_rows: int  # the independent observations that the rows stand for
    hidden_squares: float = 0.0  # of the scores, among the observations within rows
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


def _shares_of_means(linear: Linear, clusters: Weighting, weights: Array) -> Array:
    """How much of each cluster's mean to subtract, by the likeliest ratio of variances."""
    roots, sizes = np.sqrt(weights), np.bincount(np.asarray(clusters.strata), weights)
    fit = np.linalg.lstsq((linear.fixed * roots).T, linear.scores[0] * roots, rcond=None)[0]
    residuals = linear.scores[0] - fit @ linear.fixed
    within = weights @ clusters.centred(residuals) ** 2 + linear.hidden_squares
    between = sizes * clusters.stratum_means(residuals) ** 2

    def deviance(ratio: float) -> float:
        squares = within + (between / (1 + ratio * sizes)).sum()
        return float(linear.n_rows * np.log(squares + 1e-300) + np.log1p(ratio * sizes).sum())

    return 1 - (1 + min(VARIANCE_RATIOS, key=deviance) * sizes) ** -0.5


def _over_clusters(linear: Linear, codes: Array, weights: Array) -> Linear:
    """Generalised least squares, for errors that are equally correlated within a cluster."""
    clusters, n_rows, scores = Weighting(weights, codes), linear.n_rows, linear.scores[0]
    within = weights @ clusters.centred(scores) ** 2 + linear.hidden_squares
    if within <= 1e-9 * (weights @ scores**2):  # each cluster is one observation

        def change(values: Array) -> Array:
            means = clusters.stratum_means(values)
            return means - means.mean(axis=0)

        n_rows = count = int(codes.max()) + 1
        fixed = clusters.stratum_means(linear.fixed.T).T
        fixed = fixed[np.linalg.norm(fixed, axis=1) > 1e-9]
    else:
        shares, count = _shares_of_means(linear, clusters, weights)[:, None], len(codes)

        def whiten(values: Array) -> Array:
            return (values - (shares * clusters.stratum_means(values))[codes]) * clusters.roots  # type: ignore[no-any-return]

        def change(values: Array) -> Array:
            whitened = whiten(values)
            return whitened - np.outer(ones, ones @ whitened / (ones @ ones))

        fixed = whiten(linear.fixed.T).T
        ones = fixed[0]
    design = _unit_design(copied(linear.design, change, count), linear.design.starts)
    return Linear(design, fixed, change(linear.scores.T).T, n_rows, linear.hidden_squares)


def independent(model: Model) -> Linear:
    family, design = model.family, model.design
    hidden = float(family.weights @ family.link.scatter(family.y))
    linear = Linear(design, model.fixed, family.scores(), model.n_rows, hidden)
    if family.strata is not None:  # each stratum's baseline uses up one observation
        lost = round(family.strata.max() * min(model.n_rows / design.n_rows, 1))
        linear = replace(linear, n_rows=model.n_rows - lost, strata=family.strata)
    if family.clusters is not None:
        return _over_clusters(linear, family.clusters, family.weights)
    if not family.is_weighted:
        return linear
    roots = np.sqrt(family.weights)
    design = Design.of(copied(design, lambda values: values * roots[:, None]), design.starts)
    return replace(linear, design=design, fixed=model.fixed * roots, scores=linear.scores * roots)


def _between_squares(block: Block, clusters: Weighting, factors: Array) -> Array:
    return factors @ clusters.stratum_means(block.dense()) ** 2


def _inflation(
    design: Design, weights: Array, codes: Array, ratio: float, workers: Workers
) -> Array:
    sizes = np.bincount(codes, weights)
    parts = Weighting(weights, codes), sizes * (1 - 1 / (1 + ratio * sizes))
    lost = np.concatenate(list(design.map_columns(_between_squares, lambda _: parts, workers)))
    return 1 / np.maximum(1 - design.per_feature(lost), 1e-12)


def variance_inflation(
    design: Design, family: Family, posterior: Posterior, workers: Workers
) -> Array:
    """(set of clusters, feature): how many times as uncertain they make its coefficient.

    The part of a column that lies between clusters competes with their intercepts.
    """
    if family.clusters is None:
        return np.ones((1, design.n_features))
    draws, outer, inflations = posterior.draws, posterior.sampled.outer_shares, []
    total = np.median(draws.shared["parameters"][..., -1] / draws.monitors[..., 1])
    for codes, share in zip(
        [family.clusters, *family.outer_clusters], [1 - sum(outer), *outer], strict=True
    ):
        inflations.append(_inflation(design, family.weights, codes, total * share, workers))
    return np.array(inflations)

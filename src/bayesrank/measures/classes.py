"""Importance for one class: the variance of a feature's part of its log odds against its rivals.

A rival counts by how often rows are in doubt between the two. A direction is then that in which the
class's probability moves, on average over the rows.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import softmax

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.draws.ranks import rank_scores
from bayesrank.measures.base import Measured
from bayesrank.posterior.effects import importance_of, term_draws
from bayesrank.posterior.posterior import Posterior
from bayesrank.quickfit.rows import spread_rows

FEWEST_DRAWS, MOST_DRAWS, DRAWN_CELLS = 100, 2000, 4_000_000
MOST_ROWS, LEAST_RIVALRY = 5000, 0.01
MOST_DIRECTIONS = 200  # features


def _against_rivals(posterior: Posterior, workers: Workers) -> Array:
    """(class, class): from all classes' coefficients to each one's against its rivals'."""
    data, shares = posterior.data.imputed[0], posterior.data.response.class_shares
    rows = spread_rows(data.design.n_rows, MOST_ROWS)
    design = data.design if len(rows) == data.design.n_rows else data.design.on_rows(rows)
    eta = design.combine(posterior.sampled.means[0].astype(float), workers)
    chances = softmax(eta + posterior.whole[0].fixed.mean(axis=0) @ data.fixed[:, rows], axis=0)
    rivalry = chances @ chances.T / len(rows) + LEAST_RIVALRY * np.outer(shares, shares)
    np.fill_diagonal(rivalry, 0)
    return np.eye(len(shares)) - rivalry / rivalry.sum(axis=1, keepdims=True)


def _by_class(posterior: Posterior, contrasts: Array) -> Iterator[Measured]:
    """For each class. The few whole draws serve beyond the leaders."""
    design, credit, leading = posterior.models[0].design, posterior.credit, posterior.leading
    whole = posterior.whole[0].coefs
    leaders = leading.shrunk.reshape(-1, *leading.shrunk.shape[2:])
    count = min(
        int(np.clip(DRAWN_CELLS // design.n_columns, FEWEST_DRAWS, MOST_DRAWS)), len(leaders)
    )
    steps = np.arange(count)
    for contrast in contrasts:
        coefs = (contrast @ whole)[steps % len(whole)]
        coefs[:, leading.columns] = contrast @ leaders[steps * len(leaders) // count]
        importances = importance_of(design, credit, coefs**2)[None]
        yield Measured(np.arange(credit.n_features), importances, importances.mean(axis=1))


def class_ranks(posterior: Posterior, level: float, workers: Workers) -> Array:
    """(class, rank | rank_low | rank_high | direction, feature)"""
    data, terms, count = posterior.data, posterior.data.terms, posterior.data.response.n_predictors
    result = np.zeros((count, 4, len(data.names)), np.int32)
    contrasts = _against_rivals(posterior, workers)
    for own, measured in zip(result, _by_class(posterior, contrasts), strict=True):
        ranks = rank_scores(-measured.means[0])
        low, high = measured.rank_intervals(level, workers)
        own[:3] = ranks, np.minimum(low, ranks), np.maximum(high, ranks)
    lone = np.intersect1d(np.flatnonzero(data.design.widths == 1), posterior.draws.tracked)
    lone = lone[np.argsort(result[:, 0, lone].min(axis=0), kind="stable")[:MOST_DIRECTIONS]]
    for feature in lone:
        slopes = np.flatnonzero((terms.feature == feature) & ~terms.is_added)
        values = term_draws(posterior.draws, terms, slopes) if len(slopes) == count else None
        if values is not None:
            rising = (values @ contrasts.T > 0).mean(axis=(0, 1))
            is_sure = np.maximum(rising, 1 - rising) >= level
            result[:, 3, feature] = np.sign(rising - 0.5) * is_sure
    return result

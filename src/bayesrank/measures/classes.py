"""Importance for one class: the variance of a feature's part of its log odds against the mean."""

from collections.abc import Iterator

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.draws.ranks import rank_scores
from bayesrank.measures.base import Measured
from bayesrank.posterior.effects import importance_of, term_draws
from bayesrank.posterior.posterior import Posterior

FEWEST_DRAWS, MOST_DRAWS, DRAWN_CELLS = 100, 2000, 4_000_000
MOST_DIRECTIONS = 200  # features


def _by_class(posterior: Posterior) -> Iterator[Measured]:
    """For each class. The few whole draws serve beyond the leaders."""
    design, credit, leading = posterior.models[0].design, posterior.credit, posterior.leading
    whole = posterior.whole[0].coefs
    leaders = leading.shrunk.reshape(-1, *leading.shrunk.shape[2:])
    count = min(
        int(np.clip(DRAWN_CELLS // design.n_columns, FEWEST_DRAWS, MOST_DRAWS)), len(leaders)
    )
    steps, middle = np.arange(count), whole.mean(axis=1)
    for k in range(whole.shape[1]):
        coefs = (whole[:, k] - middle)[steps % len(whole)]
        coefs[:, leading.columns] = leaders[steps * len(leaders) // count, k]
        importances = importance_of(design, credit, coefs**2)[None]
        yield Measured(np.arange(credit.n_features), importances, importances.mean(axis=1))


def class_ranks(posterior: Posterior, level: float, workers: Workers) -> Array:
    """(class, rank | rank_low | rank_high | direction, feature)"""
    data, terms, count = posterior.data, posterior.data.terms, posterior.data.response.n_predictors
    result = np.zeros((count, 4, len(data.names)), np.int32)
    for own, measured in zip(result, _by_class(posterior), strict=True):
        ranks = rank_scores(-measured.means[0])
        low, high = measured.rank_intervals(level, workers)
        own[:3] = ranks, np.minimum(low, ranks), np.maximum(high, ranks)
    lone = np.intersect1d(np.flatnonzero(data.design.widths == 1), posterior.draws.tracked)
    lone = lone[np.argsort(result[:, 0, lone].min(axis=0), kind="stable")[:MOST_DIRECTIONS]]
    for feature in lone:
        slopes = np.flatnonzero((terms.feature == feature) & ~terms.is_added)
        values = term_draws(posterior.draws, terms, slopes) if len(slopes) == count else None
        if values is not None:
            rising = (values > 0).mean(axis=(0, 1))
            is_sure = np.maximum(rising, 1 - rising) >= level
            result[:, 3, feature] = np.sign(rising - 0.5) * is_sure
    return result

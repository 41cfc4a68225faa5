"""Rank the kept draws by their final importances."""

from dataclasses import dataclass, replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers, spans
from bayesrank.draws.kept import Draws, by_chain, interval_ends
from bayesrank.draws.ranks import CHUNK_CELLS, rank_rows, rank_scores, rank_type

ORDERS = ("importance", "q75")


@dataclass(frozen=True)
class Order:
    """The list. All arrays but the first go by feature."""

    features: Array  # best first
    rank: Array
    low: Array
    median: Array
    high: Array
    level: float  # of the interval from `low` to `high`

    @classmethod
    def of(
        cls, draws: Draws, importance: Array, names: Array, by: str, level: float, workers: Workers
    ) -> "Order":
        """`draws` have their ranks, and `by` is one of `ORDERS`."""
        low, high, median, q75 = draws.quantiles([*interval_ends(level), 0.5, 0.75], workers)
        by_importance = rank_scores(-importance)
        rank = by_importance if by == "importance" else rank_scores(q75)
        keys = [by_importance, rank]
        if np.bincount(by_importance).max() > 1:  # list exact ties by name, not by position
            keys.insert(0, np.argsort(np.argsort(names)))
        return cls(np.lexsort(keys), rank, low, median, high, level)


def with_importances(draws: Draws, features: Array, importances: Array) -> Draws:
    """The (imputation, draw, feature) `importances` replace those features' squared effects."""
    if not len(features):
        return draws
    kept = by_chain(importances, len(draws.effects)).astype(draws.effects.dtype, copy=False)
    return replace(draws, measured=features, importances=kept)


def with_ranks(draws: Draws, workers: Workers) -> Draws:
    """If memory was bounded, the tracked features have ranks already, which they now redeal.

    They are spread over the whole list, so a leader that falls takes a place that suits its size.
    """
    if draws.tail is not None and not len(draws.measured):
        return draws
    ranks: Array = np.empty((draws.count, len(draws.tracked)), rank_type(draws.n_features))

    def of_span(span: slice) -> None:
        ranks[span] = rank_rows(draws.roots(span), span.start)

    workers.each(of_span, spans(draws.count, CHUNK_CELLS // len(draws.tracked)))
    if (tail := draws.tail) is not None:
        places = np.sort(draws.pooled_ranks.astype(np.int32), axis=1)
        ranks = np.take_along_axis(places, ranks.astype(int) - 1, 1).astype(ranks.dtype)
        tail = tail.with_ranks_of(draws.tracked, ranks)
    return replace(draws, ranks=ranks.reshape(draws.effects.shape), tail=tail)

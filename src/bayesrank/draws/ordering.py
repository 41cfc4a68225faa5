"""Rank the kept draws by their final importances."""

from dataclasses import replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers, spans
from bayesrank.draws.kept import Draws
from bayesrank.draws.ranks import CHUNK_CELLS, rank_rows, rank_type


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

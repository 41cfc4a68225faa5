"""Shuffle each feature among the rows of a fold, and record what that does to the predictions."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bayesrank._support.arrays import Array
from bayesrank._support.thresholds import CHUNK_CELLS
from bayesrank._support.workers import Workers, spans
from bayesrank.measures.reliance import Shuffled

SHUFFLES = 5


def _shuffler(X: Any, takers: Array, donors: Array) -> Callable[[list[int]], Any]:
    """Gives the rows `takers`, with some columns from the rows `donors`."""
    own, given = (getattr(X, "iloc", X)[rows] for rows in (takers, donors))

    def shuffled(columns: list[int]) -> Any:
        if isinstance(X, pd.DataFrame):
            frame = own.reset_index(drop=True)
            for j in columns:
                frame.isetitem(j, given.iloc[:, j].reset_index(drop=True))
            return frame
        is_given = np.isin(np.arange(X.shape[1]), columns)
        if sparse.issparse(X):
            return type(own)(own.multiply(~is_given) + given.multiply(is_given))
        return np.where(is_given, given, own)

    return shuffled


def shuffle(
    predict: Callable[[Any], Array],
    X: Any,
    rows: Array,
    observed: Array,
    features: list[list[int]],
    rng: np.random.Generator,
    workers: Workers,
) -> tuple[Shuffled, Array, Array]:
    """X and the (row, output) `observed` have only the fold's `rows`.

    Also gives the predictions, and how far each row's value of each feature moves the last of them.
    """
    n = len(rows)
    order = rng.permutation(n)
    # Steps around one circle, so that no row is its own donor, or has the same one twice.
    donors = np.array(
        [np.roll(order, k)[np.argsort(order)] for k in range(1, min(SHUFFLES + 1, n))]
    )
    takers = np.tile(np.arange(n), len(donors))
    plain = predict(X)
    losses = ((plain - observed) ** 2).sum(axis=1)
    rises = np.empty((len(features), len(takers)), np.float32)
    influences = np.zeros((len(features), n))
    for span in spans(len(takers), max(CHUNK_CELLS // X.shape[1], 256)):
        own, given = takers[span], donors.ravel()[span]
        shuffled = _shuffler(X, own, given)
        for f, columns in enumerate(features):
            if workers.cancelled.is_set():
                raise KeyboardInterrupt
            changed = predict(shuffled(columns))
            rises[f, span] = ((changed - observed[own]) ** 2).sum(axis=1) - losses[own]
            moves = (changed - plain[own])[:, -1]
            influences[f] += np.bincount(given, moves, n) - np.bincount(own, moves, n)
            workers.progress.advance(len(own) / len(takers))
    return Shuffled(rows, donors, rises.reshape(len(features), -1, n)), plain, influences

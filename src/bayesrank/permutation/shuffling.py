"""Shuffle each feature among the rows of a fold, and record what that does to the predictions."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank._support.thresholds import CHUNK_CELLS
from bayesrank._support.workers import Workers, spans
from bayesrank.measures.reliance import Shuffled

SHUFFLES = 5


def _spliced(own: Any, given: Any, is_given: Array) -> Any:
    """Cell by cell, as arithmetic would spread NaN and drop stored zeros, which XGBoost reads."""
    cells = [(own.tocoo(), ~is_given), (given.tocoo(), is_given)]
    values, rows, columns = (
        np.concatenate([getattr(each, name)[is_taken[each.col]] for each, is_taken in cells])
        for name in ("data", "row", "col")
    )
    return type(own)((values, (rows, columns)), shape=own.shape)


def _with_columns(own: Any, given: Any, columns: list[int]) -> Any:
    """The rows `own`, with some columns from the rows `given`."""
    if isinstance(own, pd.DataFrame):
        frame = own.copy(deep=False)
        for j in columns:
            frame.isetitem(j, given.iloc[:, j].set_axis(own.index))
        return frame
    is_given = np.isin(np.arange(own.shape[1]), columns)
    return (
        _spliced(own, given, is_given) if sparse.issparse(own) else np.where(is_given, given, own)
    )


def _stacked(X: Any, rows: Array) -> Any:
    """Rows may repeat, so a frame's get new labels."""
    return X.iloc[rows].reset_index(drop=True) if isinstance(X, pd.DataFrame) else X[rows]


def _goes_by_cells(predict: Callable[[Any], Array], X: Any, plain: Array) -> bool:
    """Whether a row's prediction is the same without its label, and among other rows."""
    rows = np.arange(len(plain))[::-2]
    try:
        again = predict(_stacked(X, rows))
    except InputError:
        return False
    return bool(np.allclose(again, plain[rows], rtol=1e-5, atol=1e-4 * plain.std()))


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
    can_stack = _goes_by_cells(predict, X, plain)  # then fewer calls will do
    for span in spans(len(takers), max(CHUNK_CELLS // X.shape[1], 256) if can_stack else n):
        own, given = takers[span], donors.ravel()[span]
        taking, giving = _stacked(X, own) if can_stack else X, _stacked(X, given)
        for f, columns in enumerate(features):
            if workers.cancelled.is_set():
                raise KeyboardInterrupt
            changed = predict(_with_columns(taking, giving, columns))
            rises[f, span] = ((changed - observed[own]) ** 2).sum(axis=1) - losses[own]
            moves = (changed - plain[own])[:, -1]
            influences[f] += np.bincount(given, moves, n) - np.bincount(own, moves, n)
            workers.progress.advance(len(own) / len(takers))
    return Shuffled(rows, donors, rises.reshape(len(features), -1, n)), plain, influences

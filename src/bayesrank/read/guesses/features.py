"""The features as plain numbers, for guesses about the target."""

from collections.abc import Iterator

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.thresholds import CHUNK_CELLS
from bayesrank._support.workers import spans
from bayesrank.read.columns.in_use import dense_values
from bayesrank.read.usable import Usable

MOST_ROWS, MOST_CELLS_READ, MOST_LEVELS = 20_000, 50_000_000, 30


def some_rows(data: Usable) -> Array:
    return np.arange(0, data.profile.n_rows, data.profile.n_rows // MOST_ROWS + 1)


def standardised(values: Array) -> Array:
    """(row, column), with zero for a missing value."""
    is_missing = np.isnan(values)
    means = np.where(is_missing, 0, values).sum(axis=0) / np.maximum((~is_missing).sum(axis=0), 1)
    values = np.where(is_missing, 0, values - means)
    return values / np.maximum(values.std(axis=0), 1e-300)


def blocks(data: Usable, rows: Array) -> Iterator[tuple[Array, Array]]:
    """Columns' numbers, and their standardised (row, column). A category has one for each level."""
    columns = data.rows.columns
    columns = columns if len(rows) == data.profile.n_rows else columns.on_rows(rows)
    labelled = {j: v for j, v in columns.others.items() if v.levels is not None}
    numbers = np.setdiff1d(data.profile.numbers, list(labelled))[: MOST_CELLS_READ // len(rows)]
    for span in spans(len(numbers), CHUNK_CELLS // 2 // len(rows)):
        yield numbers[span], standardised(dense_values(columns, numbers[span]))
    for j, variable in labelled.items():
        is_level = variable.values[:, None] == np.arange(len(variable.levels or ()))
        commonest = np.argsort(-is_level.sum(axis=0), kind="stable")[:MOST_LEVELS]
        yield np.full(len(commonest), j), standardised(is_level[:, commonest] * 1.0)

"""Name the columns of another sampler's draws, and match them to those of X."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, listing
from bayesrank._support.notes import Notes, from_reader
from bayesrank._support.workers import Workers
from bayesrank.design import DenseMatrix, scan
from bayesrank.design.blocks import as_dense
from bayesrank.read.foreign.formulas import with_term_columns
from bayesrank.read.foreign.posteriors import Wanted, coefficient_draws
from bayesrank.read.inputs.containers import array_names
from bayesrank.read.inputs.frames import as_pandas
from bayesrank.read.inputs.source import Source, checked_names

_NUMBERED = re.compile(r"\w*(\[\d+\]|\.\d+|\d)")  # such as beta[3], which says only its place


@dataclass(frozen=True)
class ForeignDraws:
    values: Array  # (chain, draw, column)
    names: Array
    largest: Array  # each column's largest absolute draw
    spreads: Array  # the standard deviations of X's columns, or ones without X
    read: Callable[[Array], Array] | None  # gives chosen columns of X, if there is one


def _check_same_places(names: Array, others: Array, owner: str) -> None:
    """Two lists of names are about to be paired by position."""
    if (moved := pd.Index(names).isin(others) & (names != others)).any():
        raise InputError(
            f"The names are in another order in {owner}: {listing(list(names[moved]))}. Use the "
            "same names in the same order."
        )


def _columns(
    source: Source, count: int, names: Array | None, are_terms: bool, notes: Notes
) -> Array:
    """The column of X for each of the draws' `count`. Terms are never paired by position."""
    if source.matrix is None and names is not None:
        if set(names) <= set(source.names):
            return pd.Index(source.names).get_indexer(pd.Index(names))
        if are_terms:
            absent = [name for name in names if name not in source.by_name]
            raise InputError(
                f"X has no column for {listing(absent)}, and terms are matched by name. Add each "
                "such term's values as a column of that name, or give X as an array in the draws' "
                "order."
            )
    if len(source.names) != count:
        raise InputError(f"X has {len(source.names):,} columns, but the draws have {count:,}.")
    if source.matrix is None and names is not None:
        _check_same_places(names, source.names, "X")
        text = "X and the draws have different names, and were paired by position."
        notes.add("paired_by_position", text)
    return np.arange(count)


def _spreads(
    X: Any, count: int, names: Array | None, are_terms: bool, workers: Workers, notes: Notes
) -> tuple[Array, Array, Callable[[Array], Array]]:
    """The standard deviation of each drawn column of X, its name, and a way to read columns."""
    if names is not None:
        frame = as_pandas(X)
        if isinstance(frame, pd.DataFrame):
            X = with_term_columns(frame, names)
    source = Source(X, notes)
    columns = _columns(source, count, names, are_terms, notes)
    try:
        matrix = source.matrix or DenseMatrix(source.frame.iloc[:, columns].to_numpy(float))
    except (TypeError, ValueError) as error:
        raise InputError(f"X must be the numbers that the model was fitted to: {error}") from error
    stats = scan(matrix, workers)
    if (faulty := stats.infinite | (stats.present < max(matrix.shape[0], 2))).any():
        raise InputError(
            f"X has missing or infinite values in {listing(list(source.names[columns][faulty]))}. "
            "Give the numbers that the model was fitted to."
        )
    spreads = np.where(stats.constant, 0, np.sqrt(stats.squares / stats.present))
    return spreads, source.names[columns], lambda chosen: as_dense(matrix.read(slice(None), chosen))


def _known_names(names: Sequence[str] | None, labels: Any, count: int) -> Array | None:
    """The user's `names`, or else the `labels` that the draws carry."""
    given = labels if names is None else names
    if given is None:
        return None
    known = checked_names(given, count, "features in the draws")
    if labels is not None:
        _check_same_places(known, np.array(list(map(str, labels)), object), "the draws")
    return known


def read_draws(
    draws: Any,
    variable: Wanted,
    names: Sequence[str] | None,
    X: Any,
    workers: Workers,
    notes: Notes,
) -> ForeignDraws:
    sentences: list[str] = []
    values, labels = coefficient_draws(draws, variable, sentences)
    notes.extend(from_reader(sentences))
    count = values.shape[2]
    known = _known_names(names, labels, count)
    if X is None:
        spreads = np.ones(count)
        read = None
    else:
        are_terms = (
            names is None
            and labels is not None
            and not all(_NUMBERED.fullmatch(str(label)) for label in labels)
        )
        spreads, names_in_x, read = _spreads(X, count, known, are_terms, workers, notes)
        if known is None:
            known = names_in_x
    if known is None:
        known = array_names(count)
    largest = np.maximum(values.max(axis=(0, 1)), -1.0 * values.min(axis=(0, 1)))
    if not np.isfinite(largest).all():
        faulty = listing(list(known[~np.isfinite(largest)]))
        raise InputError(f"The draws of {faulty} have missing or infinite values.")
    return ForeignDraws(values, known, largest, spreads, read)

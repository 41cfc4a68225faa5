"""A design with a few more columns, which leaves the user's matrix where it is."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from bayesrank._native.kernel import kernel
from bayesrank._native.structs import Floats
from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers, spans
from bayesrank.design.design import Design
from bayesrank.design.matrix import Matrix, Result, Tile, as_slice
from bayesrank.design.stores import Store, add, product, read


@kernel
def _product(store: Store, column: int) -> float:
    j = store.places[column]
    if j < store.n_own:
        return product(store.own_product, store, j)
    values = store.more[j - store.n_own]
    dot = square = 0.0
    for i in range(store.n_rows):
        weighted = store.weights[i] * values[i] if store.is_weighted else values[i]
        dot += weighted * (store.vector[i] + store.constant)
        square += weighted * values[i]
    store.square = square
    return dot


@kernel
def _add(store: Store, column: int, amount: float) -> None:
    j = store.places[column]
    if j < store.n_own:
        add(store.own_add, store, j, amount)
        return
    values = store.more[j - store.n_own]
    vector = store.vector
    mass = 0.0
    for i in range(store.n_rows):
        vector[i] += amount * values[i]
        mass += store.weights[i] * values[i] if store.is_weighted else values[i]
    store.vector_sum += amount * mass


@kernel
def _read(store: Store, column: int, first: int, count: int, out: Floats) -> None:
    j = store.places[column]
    if j < store.n_own:
        read(store.own_read, store, j, first, count, out)
        return
    for i in range(count):
        out[i] = store.more[j - store.n_own][first + i]


def _places(is_own: Array) -> Array:
    """Where each column is, if the matrix's own come first."""
    return np.where(is_own, np.cumsum(is_own), is_own.sum() + np.cumsum(~is_own)) - 1


def _joined(cells: Any, more: Array, is_own: Array) -> Any:
    if not is_own.any():
        return more
    if is_own.all():
        return cells
    both = (
        sparse.hstack([cells, more], "csc") if sparse.issparse(cells) else np.hstack([cells, more])
    )
    return both[:, as_slice(_places(is_own))]


def _on_joined(cells: Any, more: Array, is_own: Array, task: Any, *arguments: Any) -> Any:
    return task(_joined(cells, more, is_own), *arguments)


class ExtendedMatrix(Matrix):
    """The columns of `matrix`, then those of `more`, which are standardised already."""

    def __init__(self, matrix: Matrix, more: Array) -> None:
        self.matrix = matrix
        self.more = more
        self.shape = (len(more), matrix.shape[1] + more.shape[1])
        self.mean_fills_missing = matrix.mean_fills_missing
        self.is_remote = matrix.is_remote

    def _split(self, rows: slice, columns: Array) -> tuple[Array, Array, Array]:
        """The numbers of those in `matrix`, the cells of the others, and which are the former."""
        is_own = columns < self.matrix.shape[1]
        added = as_slice(columns[~is_own] - self.matrix.shape[1])
        return columns[is_own], self.more[rows][:, added], is_own

    def read(self, rows: slice, columns: Array) -> Any:
        own, more, is_own = self._split(rows, columns)
        return _joined(self.matrix.read(rows, own), more, is_own) if len(own) else more

    def keep_rows(self, rows: Array) -> "ExtendedMatrix":
        return ExtendedMatrix(self.matrix.keep_rows(rows), self.more[rows])

    def n_stored(self) -> int | None:
        count = self.matrix.n_stored()
        return None if count is None else count + self.more.size

    def row_spans(self, n_columns: int) -> list[slice]:
        return self.matrix.row_spans(n_columns)

    def column_spans(self, columns: Array) -> list[slice]:
        """An added column that stands among the matrix's own shares their span."""
        own, _, is_own = self._split(slice(0), columns)
        lasts = [span.stop - 1 for span in self.matrix.column_spans(own)] if len(own) else []
        ends = [0, *(np.flatnonzero(is_own)[lasts] + 1).tolist()]
        ends += [ends[-1] + span.stop for span in spans(len(columns) - ends[-1], 256)]
        return [slice(start, stop) for start, stop in pairwise(ends)]

    def map(
        self,
        task: Callable[..., Result],
        tiles: list[Tile],
        arguments: Callable[[int], tuple[Any, ...]],
        workers: Workers,
    ) -> Iterator[Result]:
        """The added cells go to the matrix. A tile with none of its columns borrows the first."""
        parts = [self._split(*tile) for tile in tiles]
        own_tiles = [
            (rows, own if len(own) else np.zeros(1, int))
            for (rows, _), (own, _, _) in zip(tiles, parts, strict=True)
        ]

        def extras(i: int) -> tuple[Any, ...]:
            return *parts[i][1:], task, *arguments(i)

        return self.matrix.map(_on_joined, own_tiles, extras, workers)

    def store(self, columns: Array, centre: Array, scale: Array) -> Store | None:
        own, more, is_own = self._split(slice(None), columns)
        store = self.matrix.store(own, centre[is_own], scale[is_own]) if len(own) else None
        if store is None:
            return None
        more = np.ascontiguousarray(((more - centre[~is_own]) * scale[~is_own]).T)
        return replace(
            store,
            own_product=store.product,
            own_add=store.add,
            own_read=store.read,
            product=_product,
            add=_add,
            read=_read,
            n_own=len(own),
            more=more,
            places=_places(is_own),
        )


def extended_order(n_own: int, n_more: int, replaced: Sequence[int]) -> Array:
    """Where each column of an extended design is, among the design's own and then the added."""
    order = np.append(np.arange(n_own), n_own + np.arange(len(replaced), n_more))
    order[list(replaced)] = n_own + np.arange(len(replaced))
    return order


def extended(design: Design, more: Array, starts: Array, replaced: Sequence[int] = ()) -> Design:
    """With more features, whose (row, column) values are standardised already.

    The first few have one column each, and take the places of the columns `replaced`.
    """
    count = more.shape[1]
    if not count:
        return design
    order = extended_order(design.n_columns, count, replaced)
    return Design(
        ExtendedMatrix(design.matrix, more),
        np.append(design.columns, design.matrix.shape[1] + np.arange(count))[order],
        np.append(design.centre, np.zeros(count))[order],
        np.append(design.scale, np.ones(count))[order],
        np.append(design.starts, design.n_columns - len(replaced) + starts[len(replaced) + 1 :]),
        design.weights,
    )

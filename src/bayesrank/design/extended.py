"""A design with a few more columns, which leaves the user's matrix where it is."""

from collections.abc import Callable, Iterator
from dataclasses import replace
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
def _product(store: Store, j: int) -> float:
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
def _add(store: Store, j: int, amount: float) -> None:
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
def _read(store: Store, j: int, first: int, count: int, out: Floats) -> None:
    if j < store.n_own:
        read(store.own_read, store, j, first, count, out)
        return
    for i in range(count):
        out[i] = store.more[j - store.n_own][first + i]


def _joined(cells: Any, more: Array) -> Any:
    if not more.shape[1]:
        return cells
    if sparse.issparse(cells):
        return sparse.hstack([cells, more], "csc")
    return np.hstack([cells, more])


def _on_joined(cells: Any, is_padding: bool, more: Array, task: Any, *arguments: Any) -> Any:
    return task(more if is_padding else _joined(cells, more), *arguments)


class ExtendedMatrix(Matrix):
    """The columns of `matrix`, then those of `more`, which are standardised already."""

    def __init__(self, matrix: Matrix, more: Array) -> None:
        self.matrix = matrix
        self.more = more
        self.shape = (len(more), matrix.shape[1] + more.shape[1])
        self.mean_fills_missing = matrix.mean_fills_missing
        self.is_remote = matrix.is_remote

    def _split(self, rows: slice, columns: Array) -> tuple[Array, Array]:
        """The numbers of those in `matrix`, and the cells of the others."""
        is_own = columns < self.matrix.shape[1]
        added = as_slice(columns[~is_own] - self.matrix.shape[1])
        return columns[is_own], self.more[rows][:, added]

    def read(self, rows: slice, columns: Array) -> Any:
        own, more = self._split(rows, columns)
        cells = _joined(self.matrix.read(rows, own), more) if len(own) else more
        places = np.argsort(np.argsort(columns >= self.matrix.shape[1], kind="stable"))
        return cells if (np.diff(places) == 1).all() else cells[:, places]

    def keep_rows(self, rows: Array) -> "ExtendedMatrix":
        return ExtendedMatrix(self.matrix.keep_rows(rows), self.more[rows])

    def n_stored(self) -> int | None:
        count = self.matrix.n_stored()
        return None if count is None else count + self.more.size

    def row_spans(self, n_columns: int) -> list[slice]:
        return self.matrix.row_spans(n_columns)

    def column_spans(self, columns: Array) -> list[slice]:
        own, _ = self._split(slice(0), columns)
        more = spans(len(columns) - len(own), 256)
        own_spans = self.matrix.column_spans(own) if len(own) else []
        return own_spans + [slice(len(own) + s.start, len(own) + s.stop) for s in more]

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
            for (rows, _), (own, _) in zip(tiles, parts, strict=True)
        ]

        def extras(i: int) -> tuple[Any, ...]:
            own, more = parts[i]
            return not len(own), more, task, *arguments(i)

        return self.matrix.map(_on_joined, own_tiles, extras, workers)

    def store(self, columns: Array, centre: Array, scale: Array) -> Store | None:
        own, more = self._split(slice(None), columns)
        store = self.matrix.store(own, centre[: len(own)], scale[: len(own)])
        if store is None:
            return None
        more = np.ascontiguousarray(((more - centre[len(own) :]) * scale[len(own) :]).T)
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
        )


def extended(design: Design, more: Array, starts: Array) -> Design:
    """With more features after the others. Their (row, column) values are standardised already."""
    count = more.shape[1]
    if not count:
        return design
    return Design(
        ExtendedMatrix(design.matrix, more),
        np.append(design.columns, design.matrix.shape[1] + np.arange(count)),
        np.append(design.centre, np.zeros(count)),
        np.append(design.scale, np.ones(count)),
        np.append(design.starts, design.n_columns + starts[1:]),
        design.weights,
    )

"""Columns laid out for kernels. Column j is `scale[j] * (stored column index_of[j] - centre[j])`.

A kernel opens a vector, takes its products with columns and adds columns to it, and closes it. A
sparse store cannot centre a column without filling it in, so until the vector is closed it keeps
the constant that is still to be added to every row.
"""

import ctypes
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesrank._native import lanes
from bayesrank._native.compile import inlined
from bayesrank._native.kernel import by_address, kernel
from bayesrank._native.lanes import load, repeated, total
from bayesrank._native.memory import cells_at, shifted
from bayesrank._native.structs import PADDING, WIDTH, Address, Floats, Ints, Matrix, ShortInts
from bayesrank._support.arrays import Array

NEARBY = 8  # columns that a walk through them may skip


@dataclass
class Store:
    product: Address
    add: Address
    read: Address
    n_rows: int
    values: Address
    # A standard store needs none of these: it is padded, standardised and in single precision.
    index_of: Ints = None
    centre: Floats = None
    scale: Floats = None
    #: Called with a column whose `index_of` is negative, to bring it into `values`.
    fetch: Address = None
    is_standard: bool = False
    # Where a sparse store's values are.
    is_sparse: bool = False
    rows: ShortInts = None
    starts: Ints = None
    # In a store with added columns: the kernels for its own, and the rest as (column, row).
    own_product: Address = None
    own_add: Address = None
    own_read: Address = None
    n_own: int = 0
    more: Matrix = None
    places: Ints = None  # of each column, among its own and then the rest
    # The open vector.
    vector: Floats = None
    weights: Floats = None
    is_weighted: bool = False
    constant: float = 0.0
    vector_sum: float = 0.0  # weighted, and with the constant
    weight_sum: float = 0.0
    #: x'Wx, for the column of the last product.
    square: float = 0.0


@by_address
def product(address: Address, store: Store, j: int) -> float:
    """x'Wv, for column j and the open vector."""
    raise NotImplementedError


@by_address
def add(address: Address, store: Store, j: int, amount: float) -> None:
    """Add `amount` times column j to the open vector."""


@by_address
def read(address: Address, store: Store, j: int, first: int, count: int, out: Floats) -> None:
    """Write `count` rows of column j, from row `first`."""


@by_address
def _fetch(address: Address, j: int) -> None:
    pass


@kernel
def open_vector(store: Store, vector: Floats, weights: Floats, is_weighted: bool) -> None:
    store.vector = vector
    store.weights = weights
    store.is_weighted = is_weighted
    vector_sum = weight_sum = 0.0
    if store.is_sparse:
        for i in range(store.n_rows):
            weight = weights[i] if is_weighted else 1.0
            vector_sum += weight * vector[i]
            weight_sum += weight
    store.constant = 0.0
    store.vector_sum = vector_sum
    store.weight_sum = weight_sum


@kernel
def close_vector(store: Store) -> None:
    vector, constant = store.vector, store.constant
    if store.is_sparse:
        for i in range(store.n_rows):
            vector[i] += constant


@inlined
def _standard_column(store: Store, j: int) -> Any:
    length = (store.n_rows + PADDING - 1) & -PADDING
    return shifted(cells_at(store.values, np.float32), j * length)


@kernel
def _standard_product(store: Store, j: int) -> float:
    values = _standard_column(store, j)
    vector, weights = store.vector, store.weights
    dot = other_dot = square = other_square = repeated(0.0)
    for i in range(0, store.n_rows, PADDING):  # two lanes, so that neither waits for its last sum
        x, y = load(values, i), load(values, i + WIDTH)
        weighted_x = x * load(weights, i) if store.is_weighted else x
        weighted_y = y * load(weights, i + WIDTH) if store.is_weighted else y
        dot = dot + weighted_x * load(vector, i)
        square = square + weighted_x * x
        other_dot = other_dot + weighted_y * load(vector, i + WIDTH)
        other_square = other_square + weighted_y * y
    store.square = total(square + other_square)
    return total(dot + other_dot)


@kernel
def _standard_add(store: Store, j: int, amount: float) -> None:
    values = _standard_column(store, j)
    vector = store.vector
    factor = repeated(amount)
    for i in range(0, store.n_rows, WIDTH):
        lanes.store(vector, i, load(vector, i) + factor * load(values, i))


@kernel
def add_four(store: Store, columns: Ints, amounts: Floats, vector: Floats) -> None:
    """Of a standard store. One pass over the vector is half the work of four."""
    p, q = _standard_column(store, columns[0]), _standard_column(store, columns[1])
    r, s = _standard_column(store, columns[2]), _standard_column(store, columns[3])
    a, b, c, d = amounts[0], amounts[1], amounts[2], amounts[3]
    for i in range(store.n_rows):
        vector[i] += a * p[i] + b * q[i] + c * r[i] + d * s[i]


@kernel
def correlate_four(store: Store, columns: Ints, vector: Floats, out: Floats) -> None:
    p, q = _standard_column(store, columns[0]), _standard_column(store, columns[1])
    r, s = _standard_column(store, columns[2]), _standard_column(store, columns[3])
    a = b = c = d = 0.0
    for i in range(store.n_rows):
        x = vector[i]
        a, b, c, d = a + x * p[i], b + x * q[i], c + x * r[i], d + x * s[i]
    out[0], out[1], out[2], out[3] = a, b, c, d


@kernel
def _standard_read(store: Store, j: int, first: int, count: int, out: Floats) -> None:
    values = shifted(_standard_column(store, j), first)
    for i in range(0, count, WIDTH):
        lanes.store(out, i, load(values, i))


@functools.cache
def _dense_kernels(name: str, code: int | None) -> tuple[Any, Any, Any]:
    cell = np.dtype(name).type
    has_code = code is not None
    missing = np.int8(code or 0)

    @inlined
    def centred(value: Any, centre: float) -> float:
        return 0.0 if has_code and value == missing else np.float64(value) - centre

    @inlined
    def locate(store: Store, j: int) -> Any:
        if store.index_of[j] < 0:
            _fetch(store.fetch, j)
        return shifted(cells_at(store.values, cell), store.index_of[j] * store.n_rows)

    @kernel
    def dense_product(store: Store, j: int) -> float:
        values = locate(store, j)
        centre = store.centre[j]
        vector, weights = store.vector, store.weights
        dot = square = 0.0
        if store.is_weighted:
            for i in range(store.n_rows):
                x = centred(values[i], centre)
                dot += weights[i] * x * vector[i]
                square += weights[i] * x * x
        else:
            for i in range(store.n_rows):
                x = centred(values[i], centre)
                dot += x * vector[i]
                square += x * x
        store.square = square * store.scale[j] * store.scale[j]
        return dot * store.scale[j]

    @kernel
    def dense_add(store: Store, j: int, amount: float) -> None:
        values = locate(store, j)
        centre = store.centre[j]
        vector = store.vector
        factor = amount * store.scale[j]
        for i in range(store.n_rows):
            vector[i] += factor * centred(values[i], centre)

    @kernel
    def dense_read(store: Store, j: int, first: int, count: int, out: Floats) -> None:
        values = shifted(locate(store, j), first)
        centre, scale = store.centre[j], store.scale[j]
        for i in range(count):
            out[i] = scale * centred(values[i], centre)

    return dense_product, dense_add, dense_read


@kernel
def _sparse_product(store: Store, j: int) -> float:
    values = cells_at(store.values, np.float64)
    source, centre = store.index_of[j], store.centre[j]
    dot = square = 0.0
    for at in range(store.starts[source], store.starts[source + 1]):
        i, x = store.rows[at], values[at]
        weighted = store.weights[i] * x if store.is_weighted else x
        dot += weighted * (store.vector[i] + store.constant)
        square += weighted * (x - 2 * centre)
    store.square = (square + centre * centre * store.weight_sum) * store.scale[j] * store.scale[j]
    return (dot - centre * store.vector_sum) * store.scale[j]


@kernel
def _sparse_add(store: Store, j: int, amount: float) -> None:
    values = cells_at(store.values, np.float64)
    source, centre = store.index_of[j], store.centre[j]
    vector = store.vector
    factor = amount * store.scale[j]
    mass = 0.0
    for at in range(store.starts[source], store.starts[source + 1]):
        i, x = store.rows[at], values[at]
        vector[i] += factor * x
        mass += store.weights[i] * x if store.is_weighted else x
    store.constant -= factor * centre
    store.vector_sum += factor * (mass - centre * store.weight_sum)


@kernel
def _sparse_read(store: Store, j: int, first: int, count: int, out: Floats) -> None:
    values = cells_at(store.values, np.float64)
    source, scale = store.index_of[j], store.scale[j]
    zero = -scale * store.centre[j]
    for i in range(count):
        out[i] = zero
    for at in range(store.starts[source], store.starts[source + 1]):
        if first <= store.rows[at] < first + count:
            out[store.rows[at] - first] += scale * values[at]


def _contiguous(index_of: Array, centre: Array, scale: Array) -> tuple[Array, Array, Array]:
    return (
        np.ascontiguousarray(index_of, np.int64),
        np.ascontiguousarray(centre, np.float64),
        np.ascontiguousarray(scale, np.float64),
    )


def standard_store(values: Array, n_rows: int) -> Store:
    return Store(_standard_product, _standard_add, _standard_read, n_rows, values, is_standard=True)


def dense_store(
    values: Array, index_of: Array, centre: Array, scale: Array, missing_code: int | None = None
) -> Store:
    """`values` is (column, row), and contiguous. `missing_code` stands for the column's mean."""
    kernels = _dense_kernels(values.dtype.name, missing_code)
    return Store(*kernels, values.shape[1], values, *_contiguous(index_of, centre, scale))


def sparse_store(cells: Any, values: Array, index_of: Array, centre: Array, scale: Array) -> Store:
    """`cells` is a CSC matrix, whose own values are replaced by `values`."""
    return Store(
        _sparse_product,
        _sparse_add,
        _sparse_read,
        cells.shape[0],
        np.ascontiguousarray(values),
        *_contiguous(index_of, centre, scale),
        is_sparse=True,
        rows=np.asarray(cells.indices, np.int32),
        starts=cells.indptr.astype(np.int64),
    )


class Streaming:
    """A store for one chain, of columns that are too many to hold. It holds a tile at a time."""

    def __init__(self, fetch: Callable[[slice], Array], spans: list[slice], n_rows: int) -> None:
        self._read = fetch
        self._spans = spans
        count = spans[-1].stop
        self._stops = np.array([span.stop for span in spans])
        self._held = slice(0, 0)
        self._error: BaseException | None = None
        values = np.zeros((max(span.stop - span.start for span in spans), n_rows), np.float32)
        self.store = dense_store(values, np.full(count, -1), np.zeros(count), np.ones(count))
        self._callback = ctypes.CFUNCTYPE(None, ctypes.c_int64)(self._fetch)
        self.store.fetch = ctypes.cast(self._callback, ctypes.c_void_p).value

    def _fetch(self, j: int) -> None:
        """A kernel that walks through the columns gets a tile, and one that jumps gets a column."""
        try:
            tile = self._spans[np.searchsorted(self._stops, j, "right")]
            is_next = self._held.start - NEARBY <= j < self._held.stop + NEARBY
            self.store.index_of[self._held] = -1
            self._held = held = tile if is_next else slice(j, j + 1)
            self.store.index_of[held] = np.arange(held.stop - held.start)
            if self._error is None:
                columns = self._read(held)[:, : self.store.n_rows]
                self.store.values[: held.stop - held.start] = columns
        except BaseException as error:  # it cannot pass through the kernel
            self._error = error

    def raise_any_error(self) -> None:
        if self._error is not None:
            raise self._error

"""The protocol for a user's matrix, and its dense form."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers, spans
from bayesrank.design.stores import Store, dense_store

Result = TypeVar("Result")
Tile = tuple[slice, Array]  # rows, and the numbers of columns

TILE_CELLS = 1 << 20
# A copy of the columns is made for speed only below these sizes.
SINGLE_COPY_BYTES = 256 << 20
NATIVE_COPY_BYTES = 8 << 30


class Matrix(ABC):
    """Numbers as the user holds them. Nothing here changes them or needs them all in memory."""

    shape: tuple[int, int]
    #: Whether a missing value is taken as its column's mean instead of being imputed.
    mean_fills_missing = False
    #: If not, it has counts or genotypes, among which a rare large value is no sign of an error.
    holds_measurements = True
    #: Whether the values live in other processes.
    is_remote = False

    @abstractmethod
    def read(self, rows: slice, columns: Array) -> Any:
        """An array or sparse array of these cells, with NaN for missing. It may be a view."""

    @abstractmethod
    def keep_rows(self, rows: Array) -> "Matrix":
        """The matrix of these rows."""

    def store(self, columns: Array, centre: Array, scale: Array) -> Store | None:
        """The columns for compiled code, or None if they must be read a tile at a time."""
        return None

    def n_stored(self) -> int | None:
        """How many cells are held, if not all are."""
        return None

    def row_spans(self, n_columns: int) -> list[slice]:
        return spans(self.shape[0], max(1024, TILE_CELLS // max(1, n_columns)))

    def column_spans(self, columns: Array) -> list[slice]:
        return spans(len(columns), max(32, min(TILE_CELLS // max(1, self.shape[0]), 4096)))

    def map(
        self,
        task: Callable[..., Result],
        tiles: list[Tile],
        arguments: Callable[[int], tuple[Any, ...]],
        workers: Workers,
    ) -> Iterator[Result]:
        """`task(cells, *arguments(i))` for each tile i, in order, run where the cells are."""
        return workers.map(lambda i: task(self.read(*tiles[i]), *arguments(i)), range(len(tiles)))


def as_slice(columns: Array) -> slice | Array:
    """Consecutive column numbers as a slice, which reads without a copy."""
    if len(columns) and (np.diff(columns) == 1).all():
        return slice(int(columns[0]), int(columns[-1]) + 1)
    return columns


def copy_columns(matrix: Matrix, columns: Array, dtype: Any) -> Array:
    """A (column, row) copy, made a tile at a time."""
    copy = np.empty((len(columns), matrix.shape[0]), dtype)
    for span in matrix.column_spans(columns):
        copy[span] = matrix.read(slice(None), columns[span]).T
    return copy


class DenseMatrix(Matrix):
    """A NumPy array or memory map of any real type, or some of its rows."""

    def __init__(self, values: Array, rows: Array | None = None) -> None:
        self.values = values
        self.rows = rows
        self.shape = (len(values) if rows is None else len(rows), values.shape[1])

    def read(self, rows: slice, columns: Array) -> Array:
        chosen = as_slice(columns)
        if self.rows is None:
            return np.asarray(self.values[rows][:, chosen])
        if isinstance(chosen, slice):
            return np.asarray(self.values[:, chosen][self.rows[rows]])
        return np.asarray(self.values[np.ix_(self.rows[rows], chosen)])

    def keep_rows(self, rows: Array) -> "DenseMatrix":
        return DenseMatrix(self.values, rows if self.rows is None else self.rows[rows])

    def store(self, columns: Array, centre: Array, scale: Array) -> Store | None:
        values = self.values
        cells = self.shape[0] * len(columns)
        if values.dtype == np.bool_:
            values = values.view(np.int8)
        small = 4 * cells <= SINGLE_COPY_BYTES
        if values.dtype not in (np.int8, np.uint8, np.float32, np.float64) or (
            small and values.itemsize > 1
        ):
            return None  # the design keeps a standardised copy in single precision
        if self.rows is None and values.flags.f_contiguous:
            return dense_store(np.asarray(values.T), columns, centre, scale)
        if values.itemsize > 1 or cells > NATIVE_COPY_BYTES:
            return None
        copy = copy_columns(self, columns, values.dtype)
        return dense_store(copy, np.arange(len(columns)), centre, scale)

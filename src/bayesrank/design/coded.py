"""Tall columns that are sums over a few numbers and codes in each row.

A category of 100 levels is one code, and its pair with a curve is a few numbers beside that code.
Products with such columns then cost as much as a row holds, however many columns there are.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bayesrank._native.kernel import kernel
from bayesrank._native.structs import Floats, Matrix, ShortInts
from bayesrank._support.arrays import Array
from bayesrank._support.thresholds import CHUNK_CELLS
from bayesrank._support.workers import Workers, spans
from bayesrank.design import matrix
from bayesrank.design.matrix import Result, Tile

CACHED_ROWS, CACHED_CELLS, TILE_ROWS = 8192, 1 << 18, 80_000


class Factor(NamedTuple):
    """It has a column for each level and each number."""

    levels: int = 1
    codes: Array | None = None
    numbers: Array | None = None  # (number, row)
    centres: Array | None = None  # (number, 1), which are taken from them

    @property
    def depth(self) -> int:
        return 1 if self.numbers is None else len(self.numbers)

    def on_rows(self, rows: slice | Array) -> "Factor":
        codes = None if self.codes is None else self.codes[rows]
        numbers = None if self.numbers is None else self.numbers[:, rows]
        return self._replace(codes=codes, numbers=numbers)


@dataclass(frozen=True)
class Product:
    """Of the columns of some factors. It has a column for each joint level and product of numbers,
    in which the numbers change fastest."""

    factors: tuple[Factor, ...]

    @cached_property
    def count(self) -> int:
        return int(np.prod([each.levels for each in self.factors]))

    @cached_property
    def depth(self) -> int:
        return int(np.prod([each.depth for each in self.factors]))

    @property
    def width(self) -> int:
        return self.count * self.depth

    def codes(self, rows: slice) -> Any:
        joint: Any = 0
        for each in self.factors:
            if each.codes is not None:
                joint = joint * each.levels + each.codes[rows]
        return joint

    def numbers(self, rows: slice) -> Any:
        """(number, row), or one."""
        found: Any = None
        for each in self.factors:
            if each.numbers is not None:
                own = each.numbers[:, rows] - each.centres
                found = own if found is None else (found[:, None] * own).reshape(-1, own.shape[1])
        return 1.0 if found is None else found


@kernel
def _add_squares(
    count: int, width: int, places: ShortInts, cells: Floats, weights: Floats, gram: Matrix
) -> None:
    """To the upper triangle, for rows that each have `width` cells in ascending places."""
    for row in range(count):
        stop = (row + 1) * width
        for a in range(row * width, stop):
            line, amount = gram[places[a]], weights[row] * cells[a]
            for b in range(a, stop):
                line[places[b]] += amount * cells[b]


@kernel
def _add_forms(
    count: int, width: int, places: ShortInts, cells: Floats, square: Matrix, out: Floats
) -> None:
    for row in range(count):
        for a in range(row * width, (row + 1) * width):
            line = square[places[a]]
            for b in range(row * width, (row + 1) * width):
                out[row] += cells[a] * cells[b] * line[places[b]]


@dataclass(frozen=True)
class Basis:
    """A constant column, the products without codes, and then those with."""

    n_rows: int
    products: list[Product]

    @cached_property
    def _order(self) -> list[int]:
        return sorted(range(len(self.products)), key=lambda at: self.products[at].count > 1)

    @cached_property
    def starts(self) -> Array:
        """Each product's first column."""
        widths = np.array([self.products[at].width for at in self._order], int)
        return (1 + np.cumsum(widths) - widths)[np.argsort(self._order)]

    @cached_property
    def width(self) -> int:
        return 1 + sum(each.width for each in self.products)

    @cached_property
    def n_plain(self) -> int:
        return 1 + sum(each.width for each in self.products if each.count == 1)

    def on_rows(self, rows: slice | Array) -> "Basis":
        count = len(range(self.n_rows)[rows] if isinstance(rows, slice) else rows)
        moved = [Product(tuple(f.on_rows(rows) for f in each.factors)) for each in self.products]
        return Basis(count, moved)

    def needed_by(self, mixing: Array) -> tuple["Basis", Array]:
        """Without the products that a (basis column, column) matrix leaves out, and its rest."""
        is_used = np.asarray(mixing.any(axis=1))
        own = [
            start + np.arange(e.width) for start, e in zip(self.starts, self.products, strict=True)
        ]
        kept = [at for at in self._order if is_used[own[at]].any()]
        basis = Basis(self.n_rows, [self.products[at] for at in kept])
        return basis, mixing[np.concatenate([[0], *(own[at] for at in kept)])]

    def _pieces(self) -> Iterator[tuple[slice, Array, Any]]:
        """Some rows, their plain (column, row), and their sparse (row, column) with codes."""
        depth = sum(each.depth for each in self.products if each.count > 1)
        for rows in spans(self.n_rows, max(CACHED_ROWS, CACHED_CELLS // (self.n_plain + depth))):
            count, slot = rows.stop - rows.start, 0
            plain, cells = np.empty((self.n_plain, count)), np.empty((depth, count))
            plain[0], places = 1, np.empty((depth, count), np.int32)
            for at in self._order:
                each, start = self.products[at], self.starts[at]
                if each.count == 1:
                    plain[start : start + each.depth] = each.numbers(rows)
                    continue
                own, slot = slice(slot, slot + each.depth), slot + each.depth
                firsts = start - self.n_plain + np.arange(each.depth, dtype=np.int32)[:, None]
                cells[own], places[own] = each.numbers(rows), each.codes(rows) * each.depth + firsts
            ends = np.arange(count + 1, dtype=np.int32) * depth
            shape = count, self.width - self.n_plain
            yield rows, plain, sparse.csr_array((cells.T.ravel(), places.T.ravel(), ends), shape)

    def combine(self, coefs: Array) -> Array:
        """From (k, column) to (k, row)."""
        result = np.empty((len(coefs), self.n_rows), coefs.dtype)
        of_codes = np.ascontiguousarray(coefs[:, self.n_plain :].T, float)
        for rows, plain, coded in self._pieces():
            result[:, rows] = coefs[:, : self.n_plain] @ plain + (coded @ of_codes).T
        return result

    def correlate(self, vectors: Array) -> Array:
        """From (k, row) to (k, column)."""
        result = np.zeros((len(vectors), self.width))
        for rows, plain, coded in self._pieces():
            result[:, : self.n_plain] += vectors[:, rows] @ plain.T
            result[:, self.n_plain :] += vectors[:, rows] @ coded
        return result

    def gram(self, weights: Array | None) -> Array:
        gram, first = np.zeros((self.width, self.width)), self.n_plain
        weights = np.ones(self.n_rows) if weights is None else np.ascontiguousarray(weights, float)
        for rows, plain, coded in self._pieces():
            weighted = plain * weights[rows]
            gram[:first, :first] += weighted @ plain.T
            if coded.nnz:
                gram[:first, first:] += weighted @ coded
                shape = coded.shape[0], coded.nnz // coded.shape[0]
                _add_squares(*shape, coded.indices, coded.data, weights[rows], gram[first:, first:])
        return np.triu(gram) + np.triu(gram, 1).T

    def forms(self, square: Array) -> Array:
        """b' square b, for each row b."""
        result, first = np.empty(self.n_rows), self.n_plain
        cross = 2 * square[first:, :first]
        for rows, plain, coded in self._pieces():
            along = square[:first, :first] @ plain + (coded @ cross).T
            result[rows] = np.einsum("ij,ij->j", along, plain)
            if coded.nnz:
                shape = coded.shape[0], coded.nnz // coded.shape[0]
                _add_forms(*shape, coded.indices, coded.data, square[first:, first:], result[rows])
        return result

    def in_tiles(self, task: Callable[["Basis", slice], Array], workers: Workers) -> Array:
        """The sum of a task over spans of the rows."""
        tiles = spans(self.n_rows, TILE_ROWS)
        return sum(workers.map(lambda rows: task(self.on_rows(rows), rows), tiles), np.zeros(1))


@dataclass(frozen=True)
class CodedBlock:
    """`basis @ mixing`, with the products of a `Block`."""

    basis: Basis
    mixing: Array

    def standardised(self, centre: Array, scale: Array) -> "CodedBlock":
        mixing = self.mixing * scale
        mixing[0] -= centre * scale
        return replace(self, mixing=mixing)

    def dense(self) -> Array:
        return self.basis.combine(self.mixing.T).T

    def combine(self, coefs: Array) -> Array:
        return self.basis.combine(coefs @ self.mixing.T)

    def correlate(self, vectors: Array) -> Array:
        return self.basis.correlate(vectors) @ self.mixing

    def forms(self, square: Array) -> Array:
        return self.basis.forms(self.mixing @ square @ self.mixing.T)

    def column_gram(self, weights: Array | None = None) -> Array:
        return self.mixing.T @ self.basis.gram(weights) @ self.mixing


class CodedMatrix(matrix.Matrix):
    """`basis @ mixing`. Tasks on spans of rows get a `CodedBlock`."""

    def __init__(self, basis: Basis, mixing: Array, gram: Array | None = None) -> None:
        """`gram` is that of the basis, under its design's weights."""
        self.basis, self.mixing, self.gram = basis, mixing, gram
        self.shape = basis.n_rows, mixing.shape[1]

    def block(self, rows: slice, columns: Array) -> CodedBlock:
        basis, mixing = self.basis.needed_by(self.mixing[:, columns])
        return CodedBlock(basis.on_rows(rows), mixing)

    def read(self, rows: slice, columns: Array) -> Array:
        return self.block(rows, columns).dense()

    def keep_rows(self, rows: Array) -> "CodedMatrix":
        return CodedMatrix(self.basis.on_rows(rows), self.mixing)

    def row_spans(self, n_columns: int) -> list[slice]:
        count = 2 * (self.shape[0] // (2 * TILE_ROWS) + 1)
        return spans(self.shape[0], self.shape[0] // count + 1)

    def column_spans(self, columns: Array) -> list[slice]:
        return spans(len(columns), max(CHUNK_CELLS // 2 // self.shape[0], 2))

    def map(
        self,
        task: Callable[..., Result],
        tiles: list[Tile],
        arguments: Callable[[int], tuple[Any, ...]],
        workers: Workers,
    ) -> Iterator[Result]:
        def on_tile(i: int) -> Result:
            block = self.block(*tiles[i])
            return task(block.dense() if tiles[i][0] == slice(None) else block, *arguments(i))

        return workers.map(on_tile, range(len(tiles)))

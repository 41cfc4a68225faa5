"""The standardised matrix that samplers see, with its columns grouped into features."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from bayesrank._native.structs import padded
from bayesrank._support.arrays import Array
from bayesrank._support.workers import SERIAL, Workers, spans
from bayesrank.design.blocks import Block, DenseBlock, standardise
from bayesrank.design.coded import CodedBlock, CodedMatrix
from bayesrank.design.matrix import NATIVE_COPY_BYTES, DenseMatrix, Matrix, Result
from bayesrank.design.stores import Store, Streaming, standard_store

CACHED_CELLS = 1 << 24
ROWS_A_COLUMN = 100  # above which products go through spans of rows


def _on_block(
    cells: Any,
    centre: Array,
    scale: Array,
    dtype: Any,
    fill_missing: bool,
    task: Any,
    *arguments: Any,
) -> Any:
    if isinstance(cells, CodedBlock):
        return task(cells.standardised(centre, scale), *arguments)
    return task(standardise(cells, centre, scale, dtype, fill_missing), *arguments)


class Design:
    """Column j is `(matrix[:, columns[j]] - centre[j]) * scale[j]`.

    Feature f owns columns `starts[f]:starts[f + 1]`. Its d columns are orthogonal, each of squared
    length 1/d, so one prior variance means the same expected importance at any width. With
    `weights`, all of that holds for weighted sums over the rows.
    """

    def __init__(
        self,
        matrix: Matrix,
        columns: Array,
        centre: Array,
        scale: Array,
        starts: Array,
        weights: Array | None = None,
    ) -> None:
        self.matrix = matrix
        self.columns = columns
        self.centre = centre
        self.scale = scale
        self.starts = starts
        self.weights = weights
        self.widths = np.diff(starts)
        self.n_rows, self.n_columns = matrix.shape[0], len(columns)
        self.n_features = len(self.widths)
        self.spans = matrix.column_spans(columns)
        self._cache: dict[Any, Any] = {}

    @classmethod
    def of(
        cls, values: Array, starts: Array | None = None, weights: Array | None = None
    ) -> "Design":
        """The design of columns that are standardised already."""
        width = values.shape[1]
        starts = np.arange(width + 1) if starts is None else starts
        return cls(
            DenseMatrix(values), np.arange(width), np.zeros(width), np.ones(width), starts, weights
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Design, (
            self.matrix,
            self.columns,
            self.centre,
            self.scale,
            self.starts,
            self.weights,
        )

    def on_matrix(self, matrix: Matrix) -> "Design":
        """With the same columns of another."""
        return Design(matrix, self.columns, self.centre, self.scale, self.starts, self.weights)

    def on_rows(self, rows: Array) -> "Design":
        """Keeps the centres and scales of all rows, so its columns do not have unit length."""
        matrix = self.matrix.keep_rows(rows)
        weights = None if self.weights is None else self.weights[rows]
        return Design(matrix, self.columns, self.centre, self.scale, self.starts, weights)

    def times(self, factors: Array | float) -> "Design":
        """With each column multiplied by its factor."""
        scale = self.scale * factors
        return Design(self.matrix, self.columns, self.centre, scale, self.starts, self.weights)

    def of_features(self, features: Array) -> "Design":
        if np.array_equal(features, np.arange(self.n_features)):
            return self
        chosen = self.columns_of(features)
        starts = np.append(0, np.cumsum(self.widths[features]))
        parts = self.columns[chosen], self.centre[chosen], self.scale[chosen], starts
        design = Design(self.matrix, *parts, self.weights)
        if "gram" in self._cache:
            design._cache["gram"] = self._cache["gram"][np.ix_(chosen, chosen)]
        return design

    @property
    def has_groups(self) -> bool:
        return self.n_columns > self.n_features

    @cached_property
    def column_widths(self) -> Array:
        """For each column, the width of its feature."""
        return self.per_column(self.widths)

    def per_column(self, values: Array) -> Array:
        """Repeat each feature's value for its columns, along the last axis."""
        return np.repeat(values, self.widths, axis=-1) if self.has_groups else values

    def per_feature(self, values: Array) -> Array:
        """Add up each feature's columns, along the last axis."""
        return np.add.reduceat(values, self.starts[:-1], axis=-1) if self.has_groups else values

    def importance(self, squares: Array) -> Array:
        """‖X_g β_g‖² for each feature g, from the squares of the coefficients."""
        return self.per_feature(squares / self.column_widths) if self.has_groups else squares

    def columns_of(self, features: Array) -> Array:
        if not self.has_groups:
            return features
        widths = self.widths[features]
        first = np.repeat(self.starts[features] - (np.cumsum(widths) - widths), widths)
        return first + np.arange(len(first))

    def _block(self, chosen: slice | Array, dtype: Any) -> Block:
        if isinstance(self.matrix, CodedMatrix):
            block = self.matrix.block(slice(None), self.columns[chosen])
            values = block.standardised(self.centre[chosen], self.scale[chosen]).dense()
            return DenseBlock(values.astype(dtype, copy=False))
        cells = self.matrix.read(slice(None), self.columns[chosen])
        fill_missing = self.matrix.mean_fills_missing
        return standardise(cells, self.centre[chosen], self.scale[chosen], dtype, fill_missing)

    def map_columns(
        self,
        task: Callable[..., Result],
        arguments: Callable[[slice], tuple[Any, ...]],
        workers: Workers = SERIAL,
        dtype: Any = np.float64,
    ) -> Iterator[Result]:
        """`task(block, *arguments(span))` for each span of columns in `spans`, in order."""
        if not self.matrix.is_remote and self.n_rows * self.n_columns <= CACHED_CELLS:

            def on_cached(span: slice) -> Result:
                key = (span.start, dtype)
                if key not in self._cache:
                    self._cache[key] = self._block(span, dtype)
                return task(self._cache[key], *arguments(span))

            return workers.map(on_cached, self.spans)

        def extras(i: int) -> tuple[Any, ...]:
            span = self.spans[i]
            fill_missing = self.matrix.mean_fills_missing
            return self.centre[span], self.scale[span], dtype, fill_missing, task, *arguments(span)

        tiles = [(slice(None), self.columns[span]) for span in self.spans]
        return self.matrix.map(_on_block, tiles, extras, workers)

    def map_rows(
        self,
        task: Callable[..., Result],
        arguments: Callable[[slice], tuple[Any, ...]],
        workers: Workers = SERIAL,
    ) -> Iterator[Result]:
        """`task(block, *arguments(span))` for spans of rows, in order."""
        tiles = [(rows, self.columns) for rows in self.matrix.row_spans(self.n_columns)]
        fixed = (self.centre, self.scale, np.float64, self.matrix.mean_fills_missing, task)
        return self.matrix.map(
            _on_block, tiles, lambda i: (*fixed, *arguments(tiles[i][0])), workers
        )

    @cached_property
    def _goes_by_rows(self) -> bool:
        is_large = self.matrix.is_remote or self.n_rows * self.n_columns > CACHED_CELLS
        is_tall = is_large and self.n_rows > ROWS_A_COLUMN * self.n_columns
        return is_tall or isinstance(self.matrix, CodedMatrix)

    def correlate(self, vectors: Array, workers: Workers = SERIAL) -> Array:
        """X'v for each row v of `vectors`, in the precision of `vectors`."""
        if self._goes_by_rows:
            flat = vectors.reshape(-1, self.n_rows)
            sums = sum(
                self.map_rows(_correlate, lambda rows: (flat[:, rows],), workers), np.zeros(1)
            )
            return sums.reshape(*vectors.shape[:-1], -1).astype(vectors.dtype)
        parts = self.map_columns(_correlate, lambda _: (vectors,), workers, vectors.dtype.type)
        return np.concatenate(list(parts), axis=-1)

    def combine(self, coefs: Array, workers: Workers = SERIAL) -> Array:
        """Xβ for each row β of `coefs`, multiplied in their precision."""
        if self._goes_by_rows:
            return np.hstack(list(self.map_rows(_combine, lambda _: (coefs,), workers)))
        parts = self.map_columns(_combine, lambda s: (coefs[:, s],), workers, coefs.dtype.type)
        return sum(parts, np.zeros(1))

    def row_gram(self, variances: Array | None = None, workers: Workers = SERIAL) -> Array:
        """X diag(variances) X'."""
        parts = self.map_columns(
            _row_gram, lambda span: (None if variances is None else variances[span],), workers
        )
        total = next(parts)
        for part in parts:
            total += part
        return total

    def kurtosis(self, workers: Workers = SERIAL) -> Array:
        """Of each feature: 3 for a normal column, and about 1/q if a share q of rows vary."""
        if "kurtosis" not in self._cache:
            sums, is_lone = np.empty(self.n_features), self.widths == 1
            if is_lone.any():
                lone = self.of_features(np.flatnonzero(is_lone))
                sums[is_lone] = lone._sums_of_fourth_powers(workers)
            groups = np.flatnonzero(~is_lone).tolist()
            sums[groups] = list(workers.map(self._fourth_powers_of_lengths, groups))
            self._cache["kurtosis"] = self.weighted(np.ones(self.n_rows)).sum() * sums
        return self._cache["kurtosis"]

    def _weights_of(self, rows: slice) -> tuple[Array | None]:
        return (None if self.weights is None else self.weights[rows],)

    def _sums_of_fourth_powers(self, workers: Workers) -> Array:
        if self.matrix.is_remote and self._goes_by_rows:
            return sum(self.map_rows(_fourth_powers, self._weights_of, workers), np.zeros(1))
        parts = self.map_columns(_fourth_powers, lambda _: (self.weights,), workers)
        return np.concatenate(list(parts))

    def _fourth_powers_of_lengths(self, feature: int) -> float:
        """Of the rows, which no recoding of a group changes."""
        lengths = self.of_features(np.array([feature])).forms(np.eye(self.widths[feature]))
        return float(self.weighted(lengths) @ lengths)

    def forms(self, square: Array, workers: Workers = SERIAL) -> Array:
        """x' square x, for each row x."""
        return np.concatenate(list(self.map_rows(_forms, lambda _: (square,), workers)))

    def _new_gram(self, workers: Workers) -> Array:
        if not isinstance(self.matrix, CodedMatrix) or self.matrix.gram is None:
            return sum(self.map_rows(_column_gram, self._weights_of, workers), np.zeros(1))
        block = CodedBlock(self.matrix.basis, self.matrix.mixing[:, self.columns])
        mixing = block.standardised(self.centre, self.scale).mixing
        return mixing.T @ self.matrix.gram @ mixing

    def gram(self, workers: Workers = SERIAL) -> Array:
        """X'X, with the rows' weights. A tall design keeps it."""
        if not self._goes_by_rows:
            return self._new_gram(workers)
        if "gram" not in self._cache:
            self._cache["gram"] = self._new_gram(workers)
        return self._cache["gram"]

    def weighted(self, vectors: Array) -> Array:
        """Times the rows' weights, along the last axis."""
        return vectors if self.weights is None else vectors * self.weights

    def read(self, columns: Array) -> Array:
        """A few columns in double precision, as (column, row)."""
        return self._block(columns, np.float64).dense().T

    def overlaps(self, features: Array, workers: Workers = SERIAL) -> Array:
        """The squared correlation of each given feature with all. For groups, the shared part."""
        result = np.empty((len(features), self.n_features), np.float32)
        for span in spans(len(features), CACHED_CELLS // self.n_rows // int(self.widths.max())):
            widths = self.widths[features[span]]
            columns = self.columns_of(features[span])
            if self._goes_by_rows:
                squares = self.gram(workers)[columns] ** 2
            else:
                values = self.weighted(self.read(columns)).astype(np.float32)
                squares = self.correlate(values, workers) ** 2
            if self.has_groups:
                squares = np.add.reduceat(self.per_feature(squares), np.cumsum(widths) - widths)
                squares *= np.minimum(self.widths, widths[:, None])
            result[span] = squares
        return result

    # The rest serves Markov chains, which visit one column at a time.

    def _in_single_precision(self, span: slice) -> Array:
        values = padded(span.stop - span.start, self.n_rows, dtype=np.float32)
        for part in self.matrix.column_spans(self.columns[span]):
            chosen = slice(span.start + part.start, span.start + part.stop)
            values[part, : self.n_rows] = self._block(chosen, np.float32).dense().T
        return values

    @cached_property
    def _whole_store(self) -> Store | None:
        store = self.matrix.store(self.columns, self.centre, self.scale)
        if store is None and 4 * self.n_rows * self.n_columns <= NATIVE_COPY_BYTES:
            return standard_store(self._in_single_precision(slice(0, self.n_columns)), self.n_rows)
        return store

    @contextmanager
    def store(self) -> Iterator[Store]:
        """The columns for the kernels of one thread."""
        if self._whole_store is not None:
            yield replace(self._whole_store)
            return
        streaming = Streaming(self._in_single_precision, self.spans, self.n_rows)
        yield streaming.store
        streaming.raise_any_error()


def _correlate(block: Block, vectors: Array) -> Array:
    return block.correlate(vectors)


def _combine(block: Block, coefs: Array) -> Array:
    return block.combine(coefs)


def _fourth_powers(block: Block, weights: Array | None) -> Array:
    return block.fourth_powers() if weights is None else weights @ np.square(block.dense() ** 2)


def _row_gram(block: Block, variances: Array | None) -> Array:
    return block.row_gram(variances)


def _column_gram(block: Block, weights: Array | None) -> Array:
    return block.column_gram(weights)


def _forms(block: Block, square: Array) -> Array:
    if isinstance(block, CodedBlock):
        return block.forms(square)
    values = block.dense()
    return np.einsum("ij,ij->i", values @ square, values)

"""Dask arrays. Each tile is worked on where it lives, and only small results come back."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers, cluster_threads, single_threaded_blas, spans
from bayesrank.design.matrix import TILE_CELLS, DenseMatrix, Matrix, Result, Tile, as_slice

TILES_A_THREAD = 8  # in flight, which bounds the results that wait to be fetched
REMOTE_TILE_CELLS = 8 * TILE_CELLS


def plain_cells(cells: Any) -> Array:
    """A chunk as an ordinary array, with NaN where it is masked."""
    if np.ma.isMaskedArray(cells):
        return np.ma.filled(cells.astype(float), np.nan)
    return np.asarray(cells.todense() if hasattr(cells, "todense") else cells)


def _run(task: Callable[..., Result], cells: Any, parcel: "_Parcel") -> Result:
    with single_threaded_blas():
        return task(plain_cells(cells), *parcel.arguments)


class _Parcel:
    """Keeps Dask from searching the arguments for tasks."""

    def __init__(self, arguments: tuple[Any, ...]) -> None:
        self.arguments = arguments


def _within_chunks(edges: Array, most: int) -> list[slice]:
    """Slices of at most `most` that do not cross an edge, unless the chunks are tiny."""
    pieces: list[slice] = []
    start = 0
    for stop in map(int, edges):
        if stop - start >= most // 16 or stop == edges[-1]:
            pieces += [slice(start + s.start, start + s.stop) for s in spans(stop - start, most)]
            start = stop
    return pieces


class DaskMatrix(Matrix):
    is_remote = True

    def __init__(self, values: Any) -> None:
        if type(values._meta) is not np.ndarray:  # masked or sparse chunks would not join
            kind = float if np.ma.isMaskedArray(values._meta) else values.dtype
            values = values.map_blocks(plain_cells, meta=np.empty((0, 0), kind))
        self.values = values
        self.shape = values.shape
        self._sample: tuple[Array, Matrix] | None = None

    def read(self, rows: slice, columns: Array) -> Array:
        return plain_cells(self.values[rows][:, as_slice(columns)].compute())

    def keep_rows(self, rows: Array) -> Matrix:
        """A small sample is fetched, once, as it will be read several times."""
        if 10 * len(rows) > self.shape[0] or len(rows) * self.shape[1] > REMOTE_TILE_CELLS:
            return DaskMatrix(self.values[rows])
        if self._sample is None or not np.array_equal(self._sample[0], rows):
            self._sample = rows, DenseMatrix(plain_cells(self.values[rows].compute()))
        return self._sample[1]

    def row_spans(self, n_columns: int) -> list[slice]:
        return _within_chunks(
            np.cumsum(self.values.chunks[0]), max(64, REMOTE_TILE_CELLS // n_columns)
        )

    def column_spans(self, columns: Array) -> list[slice]:
        edges = np.searchsorted(columns, np.cumsum(self.values.chunks[1]))
        return _within_chunks(edges, max(1, REMOTE_TILE_CELLS // self.shape[0]))

    def map(
        self,
        task: Callable[..., Result],
        tiles: list[Tile],
        arguments: Callable[[int], tuple[Any, ...]],
        workers: Workers,
    ) -> Iterator[Result]:
        import dask

        remote_threads = cluster_threads()
        options = {} if remote_threads else {"num_workers": workers.count}
        # Nothing is scattered or persisted, so the scheduler can redo what a lost worker held.
        for batch in spans(len(tiles), TILES_A_THREAD * (remote_threads or workers.count)):
            yield from dask.compute(
                *(
                    dask.delayed(_run)(
                        task, self.values[rows, as_slice(columns)], _Parcel(arguments(i))
                    )
                    for i, (rows, columns) in enumerate(tiles[batch], batch.start)
                ),
                **options,
            )

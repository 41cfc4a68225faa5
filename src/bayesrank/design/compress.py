"""Replace many rows by a few that have the same inner products."""

import numpy as np
from scipy.linalg import lapack

from bayesrank._support.arrays import Array
from bayesrank._support.workers import SERIAL, Workers
from bayesrank.design.blocks import Block
from bayesrank.design.design import Design


def _products(block: Block, extra: Array, weights: Array | None) -> tuple[Array, Array]:
    return block.column_gram(weights), block.correlate(extra)


def square_root(gram: Array, least: float = 0.0) -> Array:
    """The fewest rows R with R'R = `gram`, to `least` or the rounding of numbers near one."""
    factor, pivots, rank, _ = lapack.dpstrf(gram, tol=max(least, len(gram) * np.finfo(float).eps))
    rows = np.empty((rank, len(gram)))
    rows[:, pivots - 1] = np.triu(factor[:rank])
    return rows


def inner_products(
    design: Design, extra: Array, workers: Workers = SERIAL, weights: Array | None = None
) -> Array:
    """Of the design's columns and then the rows of `extra`, in one pass."""
    p, weighted = design.n_columns, extra if weights is None else extra * weights
    gram = np.zeros((p + len(extra),) * 2)

    def arguments(rows: slice) -> tuple[Array, Array | None]:
        return weighted[:, rows], None if weights is None else weights[rows]

    for inner, cross in design.map_rows(_products, arguments, workers):
        gram[:p, :p] += inner
        gram[:p, p:] += cross.T
    gram[p:, :p] = gram[:p, p:].T
    gram[p:, p:] = weighted @ extra.T
    return gram


def compress(design: Design, extra: Array, workers: Workers = SERIAL) -> tuple[Design, Array]:
    """A design of at most p + len(extra) rows, and the rows of `extra` to go with it.

    Least squares sees only inner products of columns.
    """
    p = design.n_columns
    lengths = np.linalg.norm(extra, axis=1)[:, None]
    rows = square_root(inner_products(design, extra / lengths, workers))
    return Design.of(rows[:, :p], design.starts), rows[:, p:].T * lengths

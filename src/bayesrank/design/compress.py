"""Replace many rows by a few that have the same inner products."""

import numpy as np
from scipy.linalg import lapack

from bayesrank._support.arrays import Array
from bayesrank._support.workers import SERIAL, Workers
from bayesrank.design.blocks import Block
from bayesrank.design.design import Design


def _products(block: Block, extra: Array) -> tuple[Array, Array]:
    return block.column_gram(), block.correlate(extra)


def square_root(gram: Array) -> Array:
    """The fewest rows R with R'R = `gram`, to the rounding of numbers near one."""
    factor, pivots, rank, _ = lapack.dpstrf(gram, tol=len(gram) * np.finfo(float).eps)
    rows = np.empty((rank, len(gram)))
    rows[:, pivots - 1] = np.triu(factor[:rank])
    return rows


def inner_products(design: Design, extra: Array, workers: Workers = SERIAL) -> Array:
    """Of the design's columns and then the rows of `extra`, in one pass."""
    p = design.n_columns
    size = p + len(extra)
    gram = np.zeros((size, size))
    for inner, cross in design.map_rows(_products, lambda rows: (extra[:, rows],), workers):
        gram[:p, :p] += inner
        gram[:p, p:] += cross.T
    gram[p:, :p] = gram[:p, p:].T
    gram[p:, p:] = extra @ extra.T
    return gram


def compress(design: Design, extra: Array, workers: Workers = SERIAL) -> tuple[Design, Array]:
    """A design of at most p + len(extra) rows, and the rows of `extra` to go with it.

    Least squares sees only inner products of columns.
    """
    p = design.n_columns
    lengths = np.linalg.norm(extra, axis=1)[:, None]
    rows = square_root(inner_products(design, extra / lengths, workers))
    return Design.of(rows[:, :p], design.starts), rows[:, p:].T * lengths

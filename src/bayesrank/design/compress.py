"""Replace many rows by a few that have the same inner products."""

import numpy as np
from scipy.linalg import lapack

from bayesrank._arrays import Array
from bayesrank._workers import SERIAL, Workers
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


def compress(design: Design, extra: Array, workers: Workers = SERIAL) -> tuple[Design, Array]:
    """A design of at most p + len(extra) rows, and the rows of `extra` to go with it.

    Least squares sees only inner products of columns, and one pass finds them all.
    """
    p, size = design.n_columns, design.n_columns + len(extra)
    lengths = np.linalg.norm(extra, axis=1)[:, None]
    extra = extra / lengths
    gram = np.zeros((size, size))
    for inner, cross in design.map_rows(_products, lambda rows: (extra[:, rows],), workers):
        gram[:p, :p] += inner
        gram[:p, p:] += cross.T
    gram[p:, p:] = extra @ extra.T
    rows = square_root(gram)
    return Design.of(rows[:, :p], design.starts), rows[:, p:].T * lengths

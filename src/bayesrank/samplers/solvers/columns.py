"""Products with lists of columns, which may be the design's or unshrunk ones."""

import math

from bayesrank._native.compile import inlined
from bayesrank._native.kernel import kernel
from bayesrank._native.memory import AS_OURS, OUR_LOWER, copy, dsyrk, shifted
from bayesrank._native.structs import Floats, Ints, Matrix
from bayesrank.design.stores import (
    add,
    add_four,
    close_vector,
    correlate_four,
    open_vector,
    product,
    read,
)
from bayesrank.samplers.solvers.symmetric import add_scaled, dot
from bayesrank.samplers.state import ROWS_A_CHUNK, Chain


@kernel
def read_column(chain: Chain, j: int, first: int, count: int, out: Floats) -> None:
    if j < chain.data.n_columns:
        read(chain.store.read, chain.store, j, first, count, out)
    else:
        copy(out, shifted(chain.data.fixed[j - chain.data.n_columns], first), count)


@inlined
def _are_four_alike(chain: Chain, columns: Ints, left: int) -> bool:
    """Whether the next four columns can share a pass over the rows."""
    if left < 4 or not chain.store.is_standard:
        return False
    p = chain.data.n_columns
    return bool(columns[0] < p and columns[1] < p and columns[2] < p and columns[3] < p)


@kernel
def combine(chain: Chain, columns: Ints, amounts: Floats, count: int, out: Floats) -> None:
    """Add these amounts of the columns to `out`."""
    data, store, at = chain.data, chain.store, 0
    open_vector(store, out, out, False)
    while at < count:
        if amounts[at] != 0 and _are_four_alike(chain, shifted(columns, at), count - at):
            add_four(store, shifted(columns, at), shifted(amounts, at), out)
            at += 3
        elif columns[at] >= data.n_columns:
            add_scaled(out, out, amounts[at], data.fixed[columns[at] - data.n_columns], data.n_rows)
        elif amounts[at] != 0:
            add(store.add, store, columns[at], amounts[at])
        at += 1
    close_vector(store)


@kernel
def correlate(chain: Chain, columns: Ints, count: int, vector: Floats, out: Floats) -> None:
    """x'v for each column."""
    data, store, at = chain.data, chain.store, 0
    open_vector(store, vector, vector, False)
    while at < count:
        if _are_four_alike(chain, shifted(columns, at), count - at):
            correlate_four(store, shifted(columns, at), vector, shifted(out, at))
            at += 3
        elif columns[at] >= data.n_columns:
            out[at] = dot(vector, data.fixed[columns[at] - data.n_columns], data.n_rows)
        else:
            out[at] = product(store.product, store, columns[at])
        at += 1


@kernel
def weighted_gram(chain: Chain, columns: Ints, count: int, out: Matrix) -> None:
    """The lower triangle of X'WX, with the weights of the current predictor."""
    chunk, roots, n = chain.working_set.chunk, chain.scratch.curvatures, chain.data.n_rows
    weights, is_weighted = chain.surrogate.weights[chain.k], chain.surrogate.is_weighted
    for first in range(0, n, ROWS_A_CHUNK):
        length = ROWS_A_CHUNK if first + ROWS_A_CHUNK < n else n - first
        for i in range(length if is_weighted else 0):
            roots[i] = math.sqrt(weights[first + i])
        for at in range(count):
            row = chunk[at]
            read_column(chain, columns[at], first, length, row)
            for i in range(length if is_weighted else 0):
                row[i] *= roots[i]
        dsyrk((OUR_LOWER, AS_OURS, count, length, 1.0, chunk, 1.0 if first else 0.0, out))

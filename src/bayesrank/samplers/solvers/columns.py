"""Products with lists of columns, which may be the design's or unshrunk ones."""

import math

from bayesrank._native.kernel import kernel
from bayesrank._native.memory import AS_OURS, OUR_LOWER, copy, dsyrk, shifted
from bayesrank._native.structs import Floats, Ints, Matrix
from bayesrank.design.stores import add, close_vector, open_vector, product, read
from bayesrank.samplers.solvers.symmetric import add_scaled, dot
from bayesrank.samplers.state import ROWS_A_CHUNK, Chain


@kernel
def read_column(chain: Chain, j: int, first: int, count: int, out: Floats) -> None:
    if j < chain.data.n_columns:
        read(chain.store.read, chain.store, j, first, count, out)
    else:
        copy(out, shifted(chain.data.fixed[j - chain.data.n_columns], first), count)


@kernel
def combine(chain: Chain, columns: Ints, amounts: Floats, count: int, out: Floats) -> None:
    """Add these amounts of the columns to `out`."""
    data, store = chain.data, chain.store
    open_vector(store, out, out, False)
    for at in range(count):
        if columns[at] >= data.n_columns:
            add_scaled(out, out, amounts[at], data.fixed[columns[at] - data.n_columns], data.n_rows)
        elif amounts[at] != 0:
            add(store.add, store, columns[at], amounts[at])
    close_vector(store)


@kernel
def correlate(chain: Chain, columns: Ints, count: int, vector: Floats, out: Floats) -> None:
    """x'v for each column."""
    data, store = chain.data, chain.store
    open_vector(store, vector, vector, False)
    for at in range(count):
        if columns[at] >= data.n_columns:
            out[at] = dot(vector, data.fixed[columns[at] - data.n_columns], data.n_rows)
        else:
            out[at] = product(store.product, store, columns[at])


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

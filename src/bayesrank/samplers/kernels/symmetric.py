"""Small symmetric matrices, fast enough to change at every step of a chain.

Sides are padded to whole lanes. Only the 4 × 4 tiles on and below the diagonal are kept, which
halves both the work and the cache that it needs. Vectors are rows of a matrix of the same width.
"""

import math
from typing import Any

from numba import uintp

from bayesrank._arrays import Array
from bayesrank._compile import in_leaf, leaf
from bayesrank.samplers.kernels.lanes import WIDTH, load, spread, spread_each, store, total, totals

BATCH = 24  # vectors that stay in the nearest cache together


@in_leaf
def _store_tile(matrix: Array, at: int, a: Any, b: Any, c: Any, d: Any) -> None:
    n = len(matrix)
    store(matrix, at, a)
    store(matrix, at + n, b)
    store(matrix, at + 2 * n, c)
    store(matrix, at + 3 * n, d)


@in_leaf
def dot(left: Array, i: int, right: Array, j: int) -> float:
    n, sums = left.shape[1], spread(0.0)
    for k in range(0, n, WIDTH):
        sums = sums + load(left, i * n + k) * load(right, j * n + k)
    return total(sums)


@in_leaf
def add_scaled(target: Array, i: int, factor: float, source: Array, j: int) -> None:
    n, lanes = target.shape[1], spread(factor)
    for k in range(0, n, WIDTH):
        store(target, i * n + k, load(target, i * n + k) + lanes * load(source, j * n + k))


@in_leaf
def clear(matrix: Array) -> None:
    for at in range(0, matrix.size, WIDTH):
        store(matrix, at, spread(0.0))


@leaf
def quadratic(matrix: Array, vectors: Array, v: int) -> float:
    """x'Ax, for x = vectors[v]."""
    n, below, on = len(matrix), spread(0.0), spread(0.0)
    for i in range(0, n, WIDTH):
        a, b, c, d = spread_each(vectors, v * n + i)
        part = spread(0.0)
        for at in range(i * n, i * n + i, WIDTH):
            tile = a * load(matrix, at) + b * load(matrix, at + n)
            tile = tile + c * load(matrix, at + 2 * n) + d * load(matrix, at + 3 * n)
            part = part + tile * load(vectors, (v - i) * n + at)
        at = i * n + i
        tile = a * load(matrix, at) + b * load(matrix, at + n)
        tile = tile + c * load(matrix, at + 2 * n) + d * load(matrix, at + 3 * n)
        below, on = below + part, on + tile * load(vectors, v * n + i)
    return 2 * total(below) + total(on)


@leaf
def multiply(matrix: Array, size: int, vectors: Array, v: int, out: Array, o: int) -> None:
    """out[o] = A vectors[v], over the tiles that cover the first `size` rows."""
    n = len(matrix)
    for i in range(0, size, WIDTH):
        a, b, c, d = spread_each(vectors, v * n + i)
        sum_a = sum_b = sum_c = sum_d = spread(0.0)
        for j in range(0, i + WIDTH, WIDTH):
            at, x = i * n + j, load(vectors, v * n + j)
            row_a, row_b = load(matrix, at), load(matrix, at + n)
            row_c, row_d = load(matrix, at + 2 * n), load(matrix, at + 3 * n)
            sum_a, sum_b = sum_a + row_a * x, sum_b + row_b * x
            sum_c, sum_d = sum_c + row_c * x, sum_d + row_d * x
            mirrored = load(out, o * n + j) + a * row_a + b * row_b + c * row_c + d * row_d
            store(out, o * n + j, mirrored)
        store(out, o * n + i, totals(sum_a, sum_b, sum_c, sum_d))


@leaf
def add_outer(matrix: Array, size: int, factor: float, vectors: Array, v: int) -> None:
    """Add factor × xx' to the tiles that cover the first `size` rows."""
    n = len(matrix)
    for i in range(0, size, WIDTH):
        a, b, c, d = spread_each(vectors, v * n + i)
        for j in range(0, i + WIDTH, WIDTH):
            at, x = i * n + j, spread(factor) * load(vectors, v * n + j)
            store(matrix, at, load(matrix, at) + a * x)
            store(matrix, at + n, load(matrix, at + n) + b * x)
            store(matrix, at + 2 * n, load(matrix, at + 2 * n) + c * x)
            store(matrix, at + 3 * n, load(matrix, at + 3 * n) + d * x)


@leaf
def add_outers(matrix: Array, factors: Array, vectors: Array, chosen: Array, count: int) -> None:
    """Add factors[k] × xx' for each x = vectors[chosen[k]], with two tiles held in registers."""
    n = len(matrix)
    for first in range(0, count, BATCH):
        for i in range(0, n, WIDTH):
            for j in range(0, i + WIDTH, 2 * WIDTH):
                beside = min(j + WIDTH, i)  # an odd tile is its own partner
                at, to = i * n + j, i * n + beside
                a, b = load(matrix, at), load(matrix, at + n)
                c, d = load(matrix, at + 2 * n), load(matrix, at + 3 * n)
                e, f = load(matrix, to), load(matrix, to + n)
                g, h = load(matrix, to + 2 * n), load(matrix, to + 3 * n)
                for k in range(first, min(first + BATCH, count)):
                    row, factor = chosen[uintp(k)] * n, spread(factors[uintp(k)])
                    x, y = factor * load(vectors, row + j), factor * load(vectors, row + beside)
                    s, t, u, v = spread_each(vectors, row + i)
                    a, b, c, d = a + s * x, b + t * x, c + u * x, d + v * x
                    e, f, g, h = e + s * y, f + t * y, g + u * y, h + v * y
                _store_tile(matrix, at, a, b, c, d)
                _store_tile(matrix, to, e, f, g, h)


@leaf
def blend(out: Array, diagonal: float, x: float, first: Array, y: float, second: Array) -> None:
    """out = diagonal × I + x × first + y × second. `out` may be either."""
    n = len(out)
    for i in range(n):
        for at in range(i * n, i * n + i + 1, WIDTH):
            store(out, at, spread(x) * load(first, at) + spread(y) * load(second, at))
        out[i, i] += diagonal


@leaf
def eliminate(matrix: Array, size: int, spare: Array) -> tuple[float, float]:
    """log det A and y'A⁻¹y for y = spare[0], using up both and spare[1]. NaN unless A > 0."""
    n, volume, product, misfit = len(matrix), 0.0, 1.0, 0.0
    for k in range(size - 1, -1, -1):
        pivot, value = matrix[k, k], spare[0, k]
        if not pivot > 0:
            return math.nan, math.nan
        product *= pivot
        if not 1e-100 < product < 1e100:
            volume, product = volume + math.log(product), 1.0
        misfit += value * value / pivot
        for j in range(0, k, WIDTH):
            row = load(matrix, k * n + j)
            store(spare, n + j, row)
            store(spare, j, load(spare, j) + spread(-value / pivot) * row)
        add_outer(matrix, k, -1 / pivot, spare, 1)
    return volume + math.log(product), misfit


@leaf
def invert(matrix: Array, size: int, inverse: Array, spare: Array) -> bool:
    """Invert the first `size` rows by adding one at a time. False unless A > 0."""
    n = len(matrix)
    clear(inverse)
    for k in range(size):
        for j in range(n):
            spare[0, j] = matrix[k, j] if j < k else 0.0
            spare[1, j] = 0.0
        multiply(inverse, k, spare, 0, spare, 1)
        pivot = matrix[k, k] - dot(spare, 0, spare, 1)
        if not pivot > 0:
            return False
        spare[1, k] = -1.0
        add_outer(inverse, k + 1, 1 / pivot, spare, 1)
    return True

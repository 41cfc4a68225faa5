"""Short vectors and small symmetric matrices, fast enough to change at every step of a chain.

All are `padded`. Only the 4 × 4 tiles on and below a matrix's diagonal are used, which halves
both the work and the cache that it needs.
"""

from bayesrank._native.kernel import kernel
from bayesrank._native.lanes import load, repeated, store, total, totals
from bayesrank._native.structs import WIDTH, Floats, Matrix


@kernel
def dot(left: Floats, right: Floats, size: int) -> float:
    sums = repeated(0.0)
    for k in range(0, size, WIDTH):
        sums = sums + load(left, k) * load(right, k)
    return total(sums)


@kernel
def add_scaled(out: Floats, start: Floats, factor: float, step: Floats, size: int) -> None:
    """out = start + factor × step."""
    lanes = repeated(factor)
    for k in range(0, size, WIDTH):
        store(out, k, load(start, k) + lanes * load(step, k))


@kernel
def quadratic(matrix: Matrix, x: Floats, size: int) -> float:
    """x'Ax."""
    sums = repeated(0.0)
    for i in range(0, size, WIDTH):
        p, q, r, s = matrix[i], matrix[i + 1], matrix[i + 2], matrix[i + 3]
        a, b, c, d = repeated(x[i]), repeated(x[i + 1]), repeated(x[i + 2]), repeated(x[i + 3])
        below = repeated(0.0)
        for j in range(0, i, WIDTH):
            tile = a * load(p, j) + b * load(q, j) + c * load(r, j) + d * load(s, j)
            below = below + tile * load(x, j)
        tile = a * load(p, i) + b * load(q, i) + c * load(r, i) + d * load(s, i)
        sums = sums + (below + below + tile * load(x, i))
    return total(sums)


@kernel
def multiply(matrix: Matrix, x: Floats, size: int, out: Floats) -> None:
    for i in range(0, size, WIDTH):
        p, q, r, s = matrix[i], matrix[i + 1], matrix[i + 2], matrix[i + 3]
        a, b, c, d = repeated(x[i]), repeated(x[i + 1]), repeated(x[i + 2]), repeated(x[i + 3])
        sum_p = sum_q = sum_r = sum_s = repeated(0.0)
        for j in range(0, i + WIDTH, WIDTH):
            lanes, e, f, g, h = load(x, j), load(p, j), load(q, j), load(r, j), load(s, j)
            sum_p, sum_q = sum_p + e * lanes, sum_q + f * lanes
            sum_r, sum_s = sum_r + g * lanes, sum_s + h * lanes
            store(out, j, load(out, j) + a * e + b * f + c * g + d * h)
        store(out, i, totals(sum_p, sum_q, sum_r, sum_s))


@kernel
def add_outer(matrix: Matrix, factor: float, x: Floats, size: int) -> None:
    """Add factor × xx'."""
    for i in range(0, size, WIDTH):
        p, q, r, s = matrix[i], matrix[i + 1], matrix[i + 2], matrix[i + 3]
        a, b, c, d = repeated(x[i]), repeated(x[i + 1]), repeated(x[i + 2]), repeated(x[i + 3])
        for j in range(0, i + WIDTH, WIDTH):
            lanes = repeated(factor) * load(x, j)
            store(p, j, load(p, j) + a * lanes)
            store(q, j, load(q, j) + b * lanes)
            store(r, j, load(r, j) + c * lanes)
            store(s, j, load(s, j) + d * lanes)

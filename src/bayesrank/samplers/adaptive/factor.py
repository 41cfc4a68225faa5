"""The Cholesky factor of the included columns, with every coefficient and σ² integrated out.

Columns only come and go at its end, where the last rows give their Bayes factor. With k columns,
adding one costs O(nk), and bringing one to the end O(k²).
"""

import math
from typing import Any

import numpy as np

from bayesrank._native.compile import inlined
from bayesrank._native.kernel import kernel
from bayesrank._native.lanes import load, repeated, store, total, totals
from bayesrank._native.memory import cells_at, shifted
from bayesrank._native.structs import PADDING, WIDTH, Floats
from bayesrank._native.vector_math import log
from bayesrank.samplers.adaptive.state import Walker


@inlined
def column(walker: Walker, j: int) -> Any:
    length = (walker.problem.n_rows + PADDING - 1) & -PADDING
    return shifted(cells_at(walker.pool.values, np.float32), j * length)


@kernel
def append_column(walker: Walker, j: int) -> None:
    n, size, columns, weighted = walker.problem.n_rows, walker.size, walker.columns, walker.weighted
    new, row, sums = column(walker, j), walker.factor[size], repeated(0.0)
    for i in range(0, n, WIDTH):
        lanes = load(new, i) * load(walker.weights, i)
        store(weighted, i, lanes)
        sums = sums + lanes * load(walker.problem.target, i)
    columns[size] = j
    for at in range(0, size + 1, WIDTH):  # entries of `columns` past the end are stale, but valid
        p, q = column(walker, columns[at]), column(walker, columns[at + 1])
        r, s = column(walker, columns[at + 2]), column(walker, columns[at + 3])
        a = b = c = d = repeated(0.0)
        for i in range(0, n, WIDTH):
            lanes = load(weighted, i)
            a, b = a + lanes * load(p, i), b + lanes * load(q, i)
            c, d = c + lanes * load(r, i), d + lanes * load(s, i)
        store(row, at, totals(a, b, c, d))
    precision, score = row[size], total(sums)
    for at in range(size):
        earlier, value = walker.factor[at], row[at]
        for i in range(at):
            value -= earlier[i] * row[i]
        row[at] = value = value / earlier[at]
        precision, score = precision - value * value, score - value * walker.solved[at]
    row[size] = math.sqrt((precision if precision > 0 else 0.0) + 1 / walker.large)
    walker.solved[size], walker.size = score / row[size], size + 1


@kernel
def append(walker: Walker, f: int) -> None:
    for j in range(walker.pool.starts[f], walker.pool.starts[f + 1]):
        append_column(walker, j)


@kernel
def move_to_end(walker: Walker, f: int) -> int:
    """Reorder the factor, by Givens rotations. Gives the place of the member's first column."""
    factor, columns, solved, size = walker.factor, walker.columns, walker.solved, walker.size
    first, stop = walker.pool.starts[f], walker.pool.starts[f + 1]
    for j in range(first, stop):
        for i in range(size - 1):
            if columns[i] == j:
                columns[i], columns[i + 1] = columns[i + 1], j
                upper, lower = factor[i + 1], factor[i]
                factor[i], factor[i + 1], lower[i + 1] = upper, lower, 0.0
                length = math.sqrt(upper[i] * upper[i] + upper[i + 1] * upper[i + 1])
                cos, sin = upper[i] / length, upper[i + 1] / length
                for at in range(i, size + 1):
                    row = factor[at] if at < size else solved
                    x, y = row[i], row[i + 1]
                    row[i], row[i + 1] = cos * x + sin * y, sin * x - cos * y
    return size - (stop - first)


@inlined
def misfit(walker: Walker, size: int) -> float:
    """y'C⁻¹y, with the first `size` columns included."""
    left = walker.null_misfit
    for i in range(size):
        left -= walker.solved[i] * walker.solved[i]
    return left if left > walker.problem.unexplained else walker.problem.unexplained


@kernel
def log_gain(walker: Walker, first: int) -> float:
    """The log Bayes factor of the columns from this place on."""
    value = walker.problem.degrees * math.log(misfit(walker, first) / misfit(walker, walker.size))
    for i in range(first, walker.size):
        value -= math.log(walker.large * walker.factor[i][i] * walker.factor[i][i])
    return value / 2


@inlined
def baseline(walker: Walker, size: int) -> float:
    """The mean β² that the background gives every column."""
    return walker.spread * misfit(walker, size) / max(walker.problem.degrees - 2, 1.0)


@kernel
def look_with_factor(walker: Walker, f: int) -> None:
    """It leaves f's columns last."""
    look, first = walker.look, walker.size
    look.baseline = baseline(walker, first)
    if walker.is_member[f]:
        first = move_to_end(walker, f)
    else:
        append(walker, f)
    root, look.first, look.degrees = walker.factor[first][first], first, walker.problem.degrees
    look.precision, look.score = root * root - 1 / walker.large, walker.solved[first] * root
    look.left, look.gain = misfit(walker, first), log_gain(walker, first)


@kernel
def reweigh(walker: Walker) -> float:
    """Find D, and what follows from it alone, for the present h. Gives its log determinant."""
    problem, weights, h = walker.problem, walker.weights, walker.background
    eigenvalues, target = problem.eigenvalues, problem.target
    volume = squares = fitted = 0.0
    for i in range(problem.n_rows):
        weight = weights[i] = 1 / (1 + h * eigenvalues[i])
        volume, squares = volume + log(weight), squares + weight * target[i] * target[i]
        fitted += h * eigenvalues[i] * weight
    walker.null_misfit = problem.unexplained + squares
    walker.spread = h * (1 - fitted / problem.n_columns)
    return volume


@kernel
def rebuild(walker: Walker) -> float:
    """Factorise afresh for the present h and g. Gives the log likelihood."""
    volume, degrees, walker.size = reweigh(walker), walker.problem.degrees, 0
    for slot in range(walker.n_members):
        append(walker, walker.members[slot])
    return (volume - degrees * math.log(walker.null_misfit)) / 2 + log_gain(walker, 0)


@kernel
def subtract_effect(walker: Walker, residual: Floats, j: int, effect: float) -> None:
    values, amount = column(walker, j), repeated(-effect)
    for i in range(0, walker.problem.n_rows, WIDTH):
        store(residual, i, load(residual, i) + amount * load(values, i))


@inlined
def mean_square(
    precision: Any, score: Any, left: Any, probability: Any, h: float, g: float, degrees: float
) -> Any:
    """The mean β² of a lone column given the other members, for numbers or arrays.

    `precision`, `score` and `left` are x'C⁻¹x, x'C⁻¹y and y'C⁻¹y without it, and `probability` is
    that of its being included.
    """
    growth, noise = 1 + g * precision, 1 / max(degrees - 2, 1.0)
    kept = np.maximum(1 - h * precision, 0) * noise
    small = h * (h * score * score + left * kept)
    mean, left = (h + g) * score / growth, np.maximum(left - g * score * score / growth, 0)
    return small + probability * (mean * mean + (h + g) * left * kept / growth - small)

"""The sweep operator (Goodnight 1979), which integrates coefficients in and out of a Gaussian.

A tableau of m columns is the lower triangle of a symmetric matrix with m + 1 rows. Among columns
that are held at a value it is the precision from the data, with the absorbed ones integrated out,
and its last row is their score. Among absorbed columns it is minus the posterior covariance, and
its last row is their posterior mean.
"""

import numpy as np

from bayesrank._arrays import Array
from bayesrank._compile import compiled, inlined

LANES = 16  # rows are updated in whole vectors; what spills above the diagonal is never read


@compiled
def new_tableau(m: int) -> Array:
    """Room for a tableau, and one spare last row for the column being worked on."""
    return np.zeros((m + 2, (m + LANES) // LANES * LANES))


@inlined
def entry(tableau: Array, i: int, j: int) -> float:
    return tableau[max(i, j), min(i, j)]


@inlined
def _load_column(tableau: Array, m: int, k: int) -> Array:
    column = tableau[-1]
    for i in range(m + 1):
        column[i] = entry(tableau, i, k)
    return column


@compiled
def _add_outer(tableau: Array, m: int, column: Array, factor: float) -> None:
    for i in range(m + 1):
        scaled = factor * column[i]
        for j in range((i + LANES) // LANES * LANES):
            tableau[i, j] += scaled * column[j]


@inlined
def _store_column(tableau: Array, m: int, k: int, column: Array, factor: float) -> None:
    for i in range(m + 1):
        tableau[max(i, k), min(i, k)] = column[i] * factor


@compiled
def absorb(tableau: Array, m: int, k: int, precision: float) -> None:
    """Integrate out column k, now held at zero, under this prior precision."""
    column = _load_column(tableau, m, k)
    inverse = 1 / (max(column[k], 0.0) + precision)
    _add_outer(tableau, m, column, -inverse)
    _store_column(tableau, m, k, column, inverse)
    tableau[k, k] = -inverse


@compiled
def release(tableau: Array, m: int, k: int, precision: float) -> None:
    """Undo `absorb`."""
    column = _load_column(tableau, m, k)
    inverse = -1 / column[k]
    _add_outer(tableau, m, column, inverse)
    _store_column(tableau, m, k, column, inverse)
    tableau[k, k] = max(inverse - precision, 0.0)


@compiled
def change_precision(tableau: Array, m: int, k: int, change: float) -> None:
    """Add to the prior precision of an absorbed column."""
    column = _load_column(tableau, m, k)
    _add_outer(tableau, m, column, change / (1 - change * column[k]))


@compiled
def move_held(tableau: Array, m: int, k: int, step: float) -> None:
    """Add `step` to the value at which column k is held."""
    for i in range(k):
        tableau[m, i] -= step * tableau[k, i]
    for i in range(k, m):
        tableau[m, i] -= step * tableau[i, k]

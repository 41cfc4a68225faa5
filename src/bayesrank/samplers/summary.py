"""The likelihood that chains see: the family's in the first rows, and a quadratic in any others.

Those others are made rows, which stand for most of a tall table. Each predictor has its own block
of them, in which it has the log likelihood  slope × η − weight × (η + offset)² / 2.  The offset
holds what the other predictors' blocks add.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayesrank._native.kernel import kernel
from bayesrank._native.structs import Floats, Matrix, padded
from bayesrank._support.arrays import Array
from bayesrank.families import Response
from bayesrank.families.base import (
    Likelihood,
    derivatives,
    focus,
    joint_log_likelihood,
    log_likelihood,
)


@dataclass
class Quadratic:
    first: int  # row
    size: int  # of each block, or zero if every row is exact
    slopes: Matrix  # (predictor, row of its block)
    weights: Matrix
    coupling: Matrix  # between all blocks' rows, and zero within a block


@dataclass(frozen=True)
class Summary:
    exact: Response  # of the first rows
    parameters: Array  # the family's own, which stay as they are in those rows
    quadratic: Quadratic
    information: float  # in an average row
    #: (point, predictor, column), scattered more widely than the posterior. Chains start there.
    starts: Array

    def likelihood(self) -> Likelihood:
        """For one chain."""
        rows = self.exact.family.likelihood(self.exact.target, self.exact.study, self.parameters)
        count = rows.size + self.quadratic.slopes.size
        y, offset = padded(count), padded(count)
        y[: rows.size], offset[: rows.size] = rows.y[: rows.size], rows.offset[: rows.size]
        return replace(rows, y=y, offset=offset)


@kernel
def _coupled(made: Quadratic, count: int, etas: Matrix, k: int, i: int) -> float:
    """What the other predictors take from the slope in row i of block k."""
    line, total = made.coupling[k * made.size + i], 0.0
    for other in range(count):
        start = other * made.size
        eta = etas[other]
        for j in range(start, start + made.size if other != k else start):
            total += line[j] * eta[made.first + j]
    return total


@kernel
def turn_to(rows: Likelihood, made: Quadratic, etas: Matrix, k: int) -> None:
    if not rows.focus:
        return
    focus(rows.focus, rows, etas, k)
    for i in range(made.size):
        taken = _coupled(made, rows.n_predictors, etas, k, i)
        rows.offset[made.first + k * made.size + i] = taken / made.weights[k][i]


@kernel
def own_fit(rows: Likelihood, made: Quadratic, eta: Floats, k: int) -> float:
    total, start = log_likelihood(rows.log_likelihood, rows, eta), made.first + k * made.size
    for i in range(made.size):
        own = eta[start + i]
        total += own * (made.slopes[k][i] - made.weights[k][i] * (own / 2 + rows.offset[start + i]))
    return total


@kernel
def own_derivatives(
    rows: Likelihood, made: Quadratic, eta: Floats, k: int, slopes: Floats, curvatures: Floats
) -> None:
    derivatives(rows.derivatives, rows, eta, slopes, curvatures)
    for at in range(made.first, made.first + rows.n_predictors * made.size):
        slopes[at] = curvatures[at] = 0.0
    for i in range(made.size):
        at, weight = made.first + k * made.size + i, made.weights[k][i]
        slopes[at], curvatures[at] = (
            made.slopes[k][i] - weight * (eta[at] + rows.offset[at]),
            weight,
        )


@kernel
def joint_fit(rows: Likelihood, made: Quadratic, etas: Matrix) -> float:
    total = joint_log_likelihood(rows, etas)
    for k in range(rows.n_predictors):
        for i in range(made.size):
            own = etas[k][made.first + k * made.size + i]
            taken = made.weights[k][i] * own + _coupled(made, rows.n_predictors, etas, k, i)
            total += own * (made.slopes[k][i] - taken / 2)
    return total


def no_quadratic() -> Quadratic:
    return Quadratic(0, 0, *np.empty((3, 0, 0)))

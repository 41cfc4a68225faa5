from dataclasses import replace

import numpy as np

from bayesrank._native.kernel import kernel
from bayesrank._native.structs import Floats, Matrix
from bayesrank._native.vector_math import log, single_exp
from bayesrank._support.arrays import Array
from bayesrank.families.base import Family, Likelihood
from bayesrank.families.links import Softmax
from bayesrank.families.logistic import Logistic


@kernel
def _minus_log_sum(rows: Likelihood, etas: Matrix, skipped: int, out: Floats) -> None:
    """Minus the log of each row's Σ exp(η), over all classes but one."""
    sums = rows.numbers[0]
    for i in range(rows.size):
        out[i], sums[i] = -1e300, 0.0
    for k in range(rows.n_predictors):
        eta = etas[k]
        for i in range(0 if k == skipped else rows.size):
            out[i] = eta[i] if eta[i] > out[i] else out[i]
    for k in range(rows.n_predictors):
        eta = etas[k]
        for i in range(0 if k == skipped else rows.size):
            sums[i] += single_exp(eta[i] - out[i])
    for i in range(rows.size):
        out[i] = -out[i] - log(sums[i])


@kernel
def _focus(rows: Likelihood, etas: Matrix, k: int) -> None:
    """Given the other classes, class k against the rest is logistic with an offset."""
    _minus_log_sum(rows, etas, k, rows.offset)
    for i in range(rows.size):
        rows.y[i] = rows.indices[0][i] == k


@kernel
def _joint(rows: Likelihood, etas: Matrix) -> float:
    logs, total = rows.numbers[1], 0.0
    _minus_log_sum(rows, etas, -1, logs)
    for i in range(rows.size):
        total += rows.weights[i] * (etas[rows.indices[0][i]][i] + logs[i])
    return total


class Multinomial(Family):
    """Softmax with a predictor for every class, so that no class is a special reference."""

    name = "multinomial"
    description = "multinomial logistic regression"
    target = "classes"
    link = Softmax()
    default_slab = Logistic.default_slab
    is_separable = True
    precise_log_likelihood = Logistic.precise_log_likelihood
    kernels = Logistic.kernels | {"focus": _focus, "joint": _joint}

    def __init__(self, y: Array, offset: Array | float = 0.0) -> None:
        super().__init__(y.astype(np.int64), offset)
        self.n_predictors = int(y.max()) + 1

    def likelihood(self, parameters: Array) -> Likelihood:
        rows, room = super().likelihood(parameters), np.zeros((2, len(self.y)))
        return replace(rows, n_predictors=self.n_predictors, numbers=room, indices=self.y[None])

    def simulate(self, rng: np.random.Generator, eta: Array, parameters: Array) -> Array:
        return (eta + rng.gumbel(size=eta.shape)).argmax(axis=0)

    def intercepts(self) -> Array:
        log_counts = np.log(np.bincount(self.y, self.weights, self.n_predictors) + 0.5)
        return log_counts - log_counts.mean()

    def scores(self) -> Array:
        return (self.y == np.arange(self.n_predictors)[:, None]).astype(float)

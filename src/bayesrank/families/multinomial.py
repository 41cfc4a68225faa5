from dataclasses import replace

import numpy as np

from bayesrank._native.kernel import kernel
from bayesrank._native.memory import cells_at, clear, copy
from bayesrank._native.structs import Floats, Matrix
from bayesrank._native.vector_math import exp, log, single_exp
from bayesrank._support.arrays import Array
from bayesrank.families.base import Family, Likelihood, Target
from bayesrank.families.links import Softmax
from bayesrank.families.logistic import Logistic
from bayesrank.study import Study

# Rows of `numbers`. From LATER on, one for each class has the sum of exp(η) over the later ones.
LARGEST, EARLIER, SUMS, LATER = range(4)


@kernel
def _find_largest(rows: Likelihood, etas: Matrix, out: Floats) -> None:
    copy(out, etas[0], rows.size)
    for k in range(1, rows.n_predictors):
        eta = etas[k]
        for i in range(rows.size):
            out[i] = eta[i] if eta[i] > out[i] else out[i]


@kernel
def _focus(rows: Likelihood, etas: Matrix, k: int) -> None:
    """Given the other classes, class k against the rest is logistic with an offset.

    The classes must come in order, from the first. Then each costs only one pass over the rows.
    """
    largest, earlier = rows.numbers[LARGEST], rows.numbers[EARLIER]
    if k == 0:
        _find_largest(rows, etas, largest)
        clear(earlier, rows.size)
        for j in range(rows.n_predictors - 1, 0, -1):
            eta, after, before = etas[j], rows.numbers[LATER + j], rows.numbers[LATER + j - 1]
            for i in range(rows.size):
                before[i] = after[i] + exp(eta[i] - largest[i])
    else:
        eta = etas[k - 1]
        for i in range(rows.size):
            earlier[i] += exp(eta[i] - largest[i])
    later, offset, y, classes = rows.numbers[LATER + k], rows.offset, rows.y, rows.indices[0]
    for i in range(rows.size):
        offset[i] = -largest[i] - log(earlier[i] + later[i] + 1e-300)
    for i in range(rows.size):
        y[i] = classes[i] == k


@kernel
def _joint(rows: Likelihood, etas: Matrix) -> float:
    largest, sums, total = rows.numbers[LARGEST], rows.numbers[SUMS], 0.0
    odds = cells_at(rows.singles, np.float32)
    _find_largest(rows, etas, largest)
    clear(sums, rows.size)
    for k in range(rows.n_predictors):
        eta = etas[k]
        for i in range(rows.size):
            odds[i] = eta[i] - largest[i]
        single_exp(rows.singles, rows.size)
        for i in range(rows.size):
            sums[i] += odds[i]
    for i in range(rows.size):
        sums[i] = log(sums[i]) + largest[i]
    for i in range(rows.size):
        total += rows.weights[i] * (etas[rows.indices[0][i]][i] - sums[i])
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

    def likelihood(self, target: Target, study: Study, parameters: Array) -> Likelihood:
        return replace(
            super().likelihood(target, study, parameters),
            n_predictors=target.n_classes,
            numbers=np.zeros((LATER + target.n_classes, len(target.y))),
            indices=target.y.astype(np.int64)[None],
        )

    def simulate(
        self, rng: np.random.Generator, target: Target, study: Study, eta: Array, parameters: Array
    ) -> Target:
        return replace(target, y=(eta + rng.gumbel(size=eta.shape)).argmax(axis=0))

    def intercepts(self, target: Target, study: Study) -> Array:
        log_counts = np.log(np.bincount(target.y, study.weights, target.n_classes) + 0.5)
        return log_counts - log_counts.mean()

    def scores(self, target: Target, study: Study) -> Array:
        return (target.y == np.arange(target.n_classes)[:, None]).astype(float)

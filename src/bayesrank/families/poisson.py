from dataclasses import replace

import numpy as np

from bayesrank._native.kernel import kernel
from bayesrank._native.structs import Floats
from bayesrank._native.vector_math import exp
from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note
from bayesrank.families.base import Likelihood, Target
from bayesrank.families.counts import Counts
from bayesrank.families.overdispersion import overdispersion
from bayesrank.study import Study


@kernel
def _log_likelihood(rows: Likelihood, eta: Floats) -> float:
    y, offset, weights, total = rows.y, rows.offset, rows.weights, 0.0
    for i in range(rows.size):
        log_mean = eta[i] + offset[i]
        total += weights[i] * (y[i] * log_mean - exp(log_mean))
    return total


@kernel
def _derivatives(rows: Likelihood, eta: Floats, slopes: Floats, curvatures: Floats) -> None:
    y, offset, weights = rows.y, rows.offset, rows.weights
    for i in range(rows.size):
        mean = exp(eta[i] + offset[i])
        slopes[i], curvatures[i] = weights[i] * (y[i] - mean), weights[i] * mean


class Poisson(Counts):
    name = "poisson"
    description = "Poisson regression"
    kernels = {"log_likelihood": _log_likelihood, "derivatives": _derivatives}

    def simulate(
        self, rng: np.random.Generator, target: Target, study: Study, eta: Array, parameters: Array
    ) -> Target:
        return replace(target, y=rng.poisson(np.exp(eta[0] + target.offset)).astype(float))

    def remarks(self, target: Target, study: Study, etas: Array, parameters: Array) -> list[Note]:
        means = self.link.mean(etas + target.offset, parameters)[:, 0]
        remedy = "Use family='negbin' (--family negbin)."
        return overdispersion(target.y - means, means, study.weights, "Poisson", remedy)

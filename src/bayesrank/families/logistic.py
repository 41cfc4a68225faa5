import math
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from bayesrank._native.kernel import kernel
from bayesrank._native.memory import cells_at
from bayesrank._native.structs import Floats
from bayesrank._native.vector_math import single_exp, single_softplus, softplus
from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note
from bayesrank.families.base import Family, Likelihood, Target
from bayesrank.families.links import Logit
from bayesrank.families.overdispersion import overdispersion
from bayesrank.study import Study


@kernel
def _log_likelihood(rows: Likelihood, eta: Floats) -> float:
    y, offset, weights, total = rows.y, rows.offset, rows.weights, 0.0
    tails = cells_at(rows.singles, np.float32)
    for i in range(rows.size):
        log_odds = eta[i] + offset[i]
        total += weights[i] * log_odds * (y[i] - 1 if log_odds > 0 else y[i])
        tails[i] = -abs(log_odds)
    single_softplus(rows.singles, rows.size)
    for i in range(rows.size):
        total -= weights[i] * tails[i]
    return total


@kernel
def _precise_log_likelihood(rows: Likelihood, eta: Floats) -> float:
    y, offset, weights, total = rows.y, rows.offset, rows.weights, 0.0
    for i in range(rows.size):
        total += weights[i] * (y[i] * (eta[i] + offset[i]) - softplus(eta[i] + offset[i]))
    return total


@kernel
def _derivatives(rows: Likelihood, eta: Floats, slopes: Floats, curvatures: Floats) -> None:
    y, offset, weights = rows.y, rows.offset, rows.weights
    odds = cells_at(rows.singles, np.float32)  # of the less likely class
    for i in range(rows.size):
        odds[i] = -abs(eta[i] + offset[i])
    single_exp(rows.singles, rows.size)
    for i in range(rows.size):
        log_odds, probability = eta[i] + offset[i], odds[i] / (np.float32(1) + odds[i])
        slopes[i] = weights[i] * (y[i] - 1 + probability if log_odds > 0 else y[i] - probability)
        curvatures[i] = weights[i] * (probability - probability * probability)


class Logistic(Family):
    """`y` is 0 or 1, or the share of a row's trials that succeeded."""

    name = "logistic"
    description = "logistic regression"
    target = "binary"
    link = Logit()
    ratio = "odds_ratio"
    default_slab = 5.0
    is_separable = True
    latent_variance = math.pi**2 / 3
    precise_log_likelihood = _precise_log_likelihood
    kernels = {"log_likelihood": _log_likelihood, "derivatives": _derivatives}

    def simulate(
        self, rng: np.random.Generator, target: Target, study: Study, eta: Array, parameters: Array
    ) -> Target:
        is_positive = rng.random(eta.shape[1]) < expit(eta[0] + target.offset)
        return replace(target, y=is_positive.astype(float))

    def intercepts(self, target: Target, study: Study) -> Array:
        share = (target.y @ study.weights + 0.5) / (study.weights.sum() + 1)
        return np.array([logit(share) - study.average(target.offset)])

    def scores(self, target: Target, study: Study) -> Array:
        return (target.y - expit(self.intercepts(target, study)[0] + target.offset))[None]

    def remarks(self, target: Target, study: Study, etas: Array, parameters: Array) -> list[Note]:
        if not self.link.scatter(target.y).any():
            return []
        probabilities = expit(etas[:, 0] + target.offset)
        trials = study.weights / study.copies
        errors = trials * (target.y - probabilities)
        variances = trials * probabilities * (1 - probabilities)
        remedy = "Give cluster (--cluster) a column with a different label for each row."
        return overdispersion(errors, variances, study.copies, "binomial", remedy)

import math

import numpy as np
from scipy.special import expit, logit

from bayesrank._native.kernel import kernel
from bayesrank._native.memory import cells_at
from bayesrank._native.structs import Floats
from bayesrank._native.vector_math import single_exp, single_softplus, softplus
from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note
from bayesrank.families.base import Family, Likelihood
from bayesrank.families.dispersion import overdispersion
from bayesrank.families.links import Logit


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
        log_odds, chance = eta[i] + offset[i], odds[i] / (np.float32(1) + odds[i])
        slopes[i] = weights[i] * (y[i] - 1 + chance if log_odds > 0 else y[i] - chance)
        curvatures[i] = weights[i] * (chance - chance * chance)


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

    def simulate(self, rng: np.random.Generator, eta: Array, parameters: Array) -> Array:
        return (rng.random(eta.shape[1]) < expit(eta[0] + self.offset)).astype(float)

    def intercepts(self) -> Array:
        share = (self.y @ self.weights + 0.5) / (self.weights.sum() + 1)
        return np.array([logit(share) - self.average(self.offset)])

    def scores(self) -> Array:
        return (self.y - expit(self.intercepts()[0] + self.offset))[None]

    def remarks(self, etas: Array, parameters: Array) -> list[Note]:
        if not self.link.scatter(self.y).any():
            return []
        chances, trials = expit(etas[:, 0] + self.offset), self.weights / self.copies
        errors, variances = trials * (self.y - chances), trials * chances * (1 - chances)
        remedy = "Give cluster (--cluster) a column with a different label for each row."
        return overdispersion(errors, variances, self.copies, "binomial", remedy)

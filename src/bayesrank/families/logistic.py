import numpy as np
from scipy.special import expit, logit

from bayesrank._arrays import Array
from bayesrank._native.kernel import kernel
from bayesrank._native.structs import Floats
from bayesrank._native.vector_math import single_exp, single_log1p
from bayesrank.families.base import Family, Likelihood
from bayesrank.families.links import Logit


@kernel
def _log_likelihood(rows: Likelihood, eta: Floats) -> float:
    y, offset, weights, total = rows.y, rows.offset, rows.weights, 0.0
    for i in range(rows.size):
        log_odds = eta[i] + offset[i]
        wrong = log_odds * (y[i] - 1 if log_odds > 0 else y[i])
        total += weights[i] * (wrong - single_log1p(single_exp(-abs(log_odds))))
    return total


@kernel
def _derivatives(rows: Likelihood, eta: Floats, slopes: Floats, curvatures: Floats) -> None:
    y, offset, weights = rows.y, rows.offset, rows.weights
    for i in range(rows.size):
        log_odds = eta[i] + offset[i]
        odds = single_exp(-abs(log_odds))  # of the less likely class
        chance = odds / (np.float32(1) + odds)
        slopes[i] = weights[i] * (y[i] - 1 + chance if log_odds > 0 else y[i] - chance)
        curvatures[i] = weights[i] * (chance - chance * chance)


class Logistic(Family):
    name = "logistic"
    description = "logistic regression"
    target = "binary"
    link = Logit()
    ratio = "odds_ratio"
    default_slab = 5.0
    kernels = {"log_likelihood": _log_likelihood, "derivatives": _derivatives}

    def simulate(self, rng: np.random.Generator, eta: Array, parameters: Array) -> Array:
        return (rng.random(eta.shape[1]) < expit(eta[0] + self.offset)).astype(float)

    def intercepts(self) -> Array:
        return np.array([logit((self.y.sum() + 0.5) / (len(self.y) + 1)) - np.mean(self.offset)])

    def scores(self) -> Array:
        return (self.y - expit(self.intercepts()[0] + self.offset))[None]

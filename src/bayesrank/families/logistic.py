import numpy as np
from scipy.special import expit, logit

from bayesrank._arrays import Array
from bayesrank.families.base import Direct, Family, Working
from bayesrank.families.links import Logit
from bayesrank.families.polya_gamma import polya_gamma


def softplus(x: Array) -> Array:
    """log(1 + exp(x)), several times faster than `np.logaddexp`."""
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def augment(rng: np.random.Generator, hits: Array, eta: Array, offset: Array | float) -> Working:
    """Given Pólya–Gamma variables, a logistic likelihood is exactly Gaussian."""
    log_odds = eta + offset
    weights, chance = polya_gamma(rng, log_odds), expit(log_odds)
    direct = Direct(hits, offset, chance * (1 - chance))
    return Working((hits - 0.5) / weights - offset, weights, direct=direct)


class Logistic(Family):
    name = "logistic"
    description = "logistic regression"
    target = "binary"
    link = Logit()
    ratio = "odds_ratio"
    default_slab = 5.0

    def log_likelihood(self, eta: Array, noise: float) -> float:
        log_odds = eta[0] + self.offset
        return float(self.y.dot(log_odds) - softplus(log_odds).sum())

    def linearise(self, rng: np.random.Generator, eta: Array, k: int, noise: float) -> Working:
        return augment(rng, self.y, eta[0], self.offset)

    def information(self, eta: Array, noise: float) -> float:
        chance = expit(eta[0] + self.offset)
        return float(chance.dot(1 - chance)) / len(chance)

    def simulate(self, rng: np.random.Generator, eta: Array, noise: float) -> Array:
        return (rng.random(eta.shape[1]) < expit(eta[0] + self.offset)).astype(float)

    def intercepts(self) -> Array:
        return np.array([logit((self.y.sum() + 0.5) / (len(self.y) + 1)) - np.mean(self.offset)])

    def scores(self) -> Array:
        return (self.y - expit(self.intercepts()[0] + self.offset))[None]

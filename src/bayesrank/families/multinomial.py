import numpy as np

from bayesrank._arrays import Array
from bayesrank.families.base import Family, Working
from bayesrank.families.links import Softmax
from bayesrank.families.logistic import Logistic, augment


def _log_sum_exp(eta: Array) -> Array:
    largest = eta.max(axis=0)
    return largest + np.log(np.exp(eta - largest).sum(axis=0))


class Multinomial(Family):
    """Softmax with a predictor for every class, so that no class is a special reference."""

    name = "multinomial"
    description = "multinomial logistic regression"
    target = "classes"
    link = Softmax()
    default_slab = Logistic.default_slab

    def __init__(self, y: Array, offset: Array | float = 0.0) -> None:
        super().__init__(y.astype(np.intp), offset)
        self.n_predictors = int(y.max()) + 1
        self._rows = np.arange(len(y))

    def log_likelihood(self, eta: Array, noise: float) -> float:
        return float(eta[self.y, self._rows].sum() - _log_sum_exp(eta).sum())

    def linearise(self, rng: np.random.Generator, eta: Array, k: int, noise: float) -> Working:
        # Given the other classes, class k against the rest is logistic with an offset.
        rest = _log_sum_exp(eta[np.arange(len(eta)) != k])
        return augment(rng, self.y == k, eta[k], -rest)

    def information(self, eta: Array, noise: float) -> float:
        chance = np.exp(eta - _log_sum_exp(eta))
        return float((chance * (1 - chance)).mean())

    def simulate(self, rng: np.random.Generator, eta: Array, noise: float) -> Array:
        return (eta + rng.gumbel(size=eta.shape)).argmax(axis=0)

    def intercepts(self) -> Array:
        log_counts = np.log(np.bincount(self.y, minlength=self.n_predictors) + 0.5)
        return log_counts - log_counts.mean()

    def scores(self) -> Array:
        return (self.y == np.arange(self.n_predictors)[:, None]).astype(float)

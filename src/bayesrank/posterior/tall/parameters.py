"""The family's own parameters given the coefficients, for chains that have integrated them out."""

from dataclasses import dataclass

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.posterior.tall.expansion import Expansion

PAIRS = 3
#: A log precision with a larger standard deviation is skewed, as that of Poisson counts is.
MOST_NORMAL = 0.2
#: In standard deviations. Above its mode, such a posterior falls only as fast as its prior.
KNOTS = np.array([-8, -6, *np.arange(-4, 4, 0.5), 4, 5, 6, 8, 10, 13, 16])
ERRORS = np.linspace(KNOTS[0], KNOTS[-1], 2401)


def _mean_slopes(expansion: Expansion, mean: Array, deviations: Array) -> Array:
    """Over a few draws, which fit worse than the mode does."""
    if not len(expansion.directions):
        return np.empty(0)
    draws = mean + np.concatenate([deviations[:PAIRS], -deviations[:PAIRS]])
    up, down = np.mean(list(map(expansion.heights_around, expansion.rows.etas(draws))), axis=0)
    return (up - down) / 2


def _tabulated(expansion: Expansion, draws: Array, steps: Array) -> Array:
    """A lone parameter's log posterior at `ERRORS`, from that after the knots' `steps`."""
    heights = [
        [expansion.height(eta, step) for step in steps] for eta in expansion.rows.etas(draws)
    ]
    at_knots = np.mean(heights, axis=0)
    return np.interp(ERRORS, KNOTS, at_knots - at_knots.max())


@dataclass(frozen=True)
class Parameters:
    """They are `steps` from the expansion's at the `mean`, and move against the coefficients."""

    mean: Array  # of the coefficients
    steps: Array
    dependence: Array
    root: Array  # of the steps' covariance, which scales the errors
    heights: Array  # each error's log density at `ERRORS`

    @classmethod
    def of(cls, expansion: Expansion, mean: Array, deviations: Array) -> "Parameters":
        size, hessian = mean.size, expansion.derivatives[1]
        covariance = np.linalg.inv(hessian[size:, size:])
        dependence, root = covariance @ hessian[size:, :size], np.linalg.cholesky(covariance)
        steps, heights = covariance @ _mean_slopes(expansion, mean, deviations), -(ERRORS**2) / 2
        spreads = np.abs(root @ expansion.directions)
        if expansion.rows.response.family.has_precision and spreads.max() > MOST_NORMAL:
            pair = np.array([mean + deviations[0], mean - deviations[0]])
            heights = _tabulated(expansion, pair, steps + KNOTS[:, None] * root)
        return cls(mean, steps, dependence, root, heights)

    def _centres(self, coefs: Array) -> Array:
        return self.steps - (coefs - self.mean).reshape(len(coefs), -1) @ self.dependence.T

    def draw(self, coefs: Array, rng: np.random.Generator) -> Array:
        masses = np.cumsum(np.exp(self.heights))
        errors = np.interp(masses[-1] * rng.random((len(coefs), len(self.steps))), masses, ERRORS)
        return self._centres(coefs) + errors @ self.root.T

    def log_densities(self, coefs: Array, steps: Array) -> Array:
        errors = (steps - self._centres(coefs)) @ np.linalg.inv(self.root).T
        return np.interp(errors, ERRORS, self.heights).sum(axis=1)

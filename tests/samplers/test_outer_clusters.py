"""Nested and crossed random intercepts, against quadrature over their spreads and the noise."""

import numpy as np
import pytest

from bayesrank._support.workers import SERIAL
from bayesrank.design import Design
from bayesrank.families import Gaussian
from bayesrank.priors import Ridge
from bayesrank.samplers.clock import Clock
from bayesrank.samplers.model import Model
from bayesrank.samplers.run import Chains

N, INNER = 36, np.arange(36) // 3
OUTER = {"nested": INNER // 3, "crossed": np.arange(N) % 4}
PRIOR = Ridge(shape=2, rate=1)


def data(outer):
    rng = np.random.default_rng(0)
    x = rng.normal(size=4)[outer] + rng.normal(size=N) / 2
    y = x + rng.normal(size=4)[outer] + rng.normal(size=12)[INNER] + rng.normal(size=N)
    return (x - x.mean()) / x.std() / N**0.5, (y - y.mean()) / y.std()


def exact(outer):
    """Posterior means: of the coefficient, its square, and the log of the intercepts' variance."""
    (x, y), free = data(outer), np.linalg.svd(np.ones((1, N)))[2][1:]
    x, y = free @ x, free @ y
    same = [free @ (codes[:, None] == codes) @ free.T for codes in (INNER, outer)]
    log_tau2, heights, moments = np.linspace(-8, 12, 41), [], []
    spreads, noises = np.geomspace(0.003, 8, 26), np.geomspace(0.05, 2, 22)[:, None]
    for first in spreads:
        for second in spreads:
            sizes, axes = np.linalg.eigh(first**2 * same[0] + second**2 * same[1])
            inverse, (u, v), prior = (
                1 / (sizes + noises),
                (x @ axes, y @ axes),
                noises * np.exp(log_tau2),
            )
            xx, xy, yy = (inverse @ each[:, None] for each in (u * u, u * v, v * v))
            variance = 1 / (xx + 1 / prior)
            height = (
                np.log(inverse).sum(axis=1, keepdims=True)
                + np.log(variance / prior)
                - yy
                + xy**2 * variance
            )
            heights.append(
                height / 2
                + PRIOR._global_log_density(log_tau2, 1)
                + np.log(first * second)
                - first
                - second
            )
            mean = xy * variance
            moments.append([mean, mean**2 + variance, 0 * mean + np.log(first**2 + second**2)])
    weights = np.exp(heights - np.max(heights))
    return np.einsum("gij,gkij->k", weights, moments) / weights.sum()


def sampled(outer, claimed):
    x, y = data(outer)
    family = Gaussian(y)
    family.clusters, family.outer_clusters = INNER, [claimed]
    model = Model.of(Design.of(x[:, None]), np.empty((0, N)), family, PRIOR)
    chains = Chains([model], 4, np.random.SeedSequence(0), SERIAL)
    chains.warm_up(0, Clock(None))
    totals = np.concatenate(
        [batch.parameters[:, -1] for _, batch in chains.advance(5000, 2, False)]
    )
    return np.array([chains.means()[0][0, 0], chains.squares()[0][0], np.log(totals).mean()])


@pytest.mark.parametrize("kind", OUTER)
def test_the_chains_match_quadrature_and_not_with_the_wrong_clusters(kind):
    expected, outer = exact(OUTER[kind]), OUTER[kind]
    assert sampled(outer, outer) == pytest.approx(expected, rel=0.03, abs=0.03)
    assert sampled(outer, np.arange(N) // 2 % 4) != pytest.approx(expected, rel=0.03, abs=0.03)

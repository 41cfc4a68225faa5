"""Two random effects of any form, against quadrature over their spreads and the noise."""

import numpy as np
import pytest
from responses import random_effect, response_of

from bayesrank._support.workers import SERIAL
from bayesrank.design import Design
from bayesrank.priors import Ridge
from bayesrank.samplers.clock import Clock
from bayesrank.samplers.diagnostics import diagnose
from bayesrank.samplers.effects import split_effects
from bayesrank.samplers.model import Model
from bayesrank.samplers.run import Chains
from bayesrank.study import Covariate, Study

N, INNER = 36, np.arange(36) // 3
OUTER = {"nested": INNER // 3, "crossed": np.arange(N) % 4}
DOSE = Covariate.standardised("dose", np.cos(np.arange(N)))
NEIGHBOURS = 2.1 * np.eye(4) - np.eye(4, k=1) - np.eye(4, k=-1)
PAIRS = {
    "nested": (random_effect(INNER), random_effect(OUTER["nested"])),
    "crossed": (random_effect(INNER), random_effect(OUTER["crossed"])),
    "slope": (random_effect(INNER), random_effect(OUTER["nested"], covariate=DOSE)),
    "block": (random_effect(INNER), random_effect(INNER, covariate=DOSE)),
    "no intercept": (
        random_effect(INNER, covariate=DOSE),
        random_effect(OUTER["crossed"], precision=NEIGHBOURS),
    ),
}
PRIOR = Ridge(shape=2, rate=1)


def data(outer):
    rng = np.random.default_rng(0)
    outer = outer % 4
    x = rng.normal(size=4)[outer] + rng.normal(size=N) / 2
    y = x + rng.normal(size=4)[outer] + rng.normal(size=12)[INNER] + rng.normal(size=N)
    return (x - x.mean()) / x.std() / N**0.5, (y - y.mean()) / y.std()


def covariance(effect):
    """Of the rows, written out from the definition."""
    codes = effect.factor.codes
    among = np.eye(codes.max() + 1) if effect.precision is None else np.linalg.inv(effect.precision)
    values = np.ones(N) if effect.covariate is None else effect.covariate.values
    return among[np.ix_(codes, codes)] * np.outer(values, values)


def exact(effects):
    """Posterior means: of the coefficient, its square, and the log of the effects' variance."""
    (x, y), free = data(effects[1].factor.codes), np.linalg.svd(np.ones((1, N)))[2][1:]
    x, y = free @ x, free @ y
    same = [free @ covariance(effect) @ free.T for effect in effects]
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


def sampled(effects, claimed):
    x, y = data(effects[1].factor.codes)
    response = response_of("gaussian", y, random_effects=claimed)
    model = Model.of(Design.of(x[:, None]), np.empty((0, N)), response, PRIOR)
    chains = Chains([model], 4, np.random.SeedSequence(0), SERIAL)
    chains.warm_up(0, Clock(None))
    variances = np.vstack([batch.variances for _, batch in chains.advance(5000, 2, False)])
    logs = np.log(variances.sum(axis=1))
    return np.array([chains.means()[0][0, 0], chains.squares()[0][0], logs.mean()])


@pytest.mark.long
@pytest.mark.parametrize("kind", PAIRS)
def test_the_chains_match_quadrature_and_not_with_the_wrong_effect(kind):
    effects = PAIRS[kind]
    expected = pytest.approx(exact(effects), rel=0.03, abs=0.03)
    assert sampled(effects, effects) == expected
    assert sampled(effects, (effects[0], random_effect(np.arange(N) // 2 % 4))) != expected


INTERCEPT, SLOPE = PAIRS["block"]


@pytest.mark.parametrize(
    ("effects", "width"),
    [
        ((INTERCEPT, *[SLOPE] * 5), 5),
        ((INTERCEPT, SLOPE, PAIRS["slope"][1], SLOPE), 2),
        ((INTERCEPT, random_effect(INNER, covariate=DOSE, precision=np.eye(12))), 1),
        ((INTERCEPT, INTERCEPT, SLOPE), 1),
        ((SLOPE, INTERCEPT), 0),
    ],
)
def test_the_block_is_the_first_intercept_and_the_slopes_right_after_it(effects, width):
    block, as_columns = split_effects(Study.independent(N, random_effects=effects))
    assert (len(block), len(as_columns)) == (width, len(effects) - width)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_six_sites_with_a_slope_mix_and_each_effect_keeps_its_place(family):
    rng, n = np.random.default_rng(0), 1800
    sites, batches = np.arange(n) % 6, np.arange(n) // 6 % 4
    dose = Covariate.standardised("dose", rng.normal(size=n))
    effects = random_effect(sites), random_effect(sites, covariate=dose), random_effect(batches)
    truths = [np.linspace(-1.5, 1.5, 6), np.tile([0.2, -0.2], 3), np.array([0.6, -0.6, -0.6, 0.6])]
    eta = dose.values / 2 + sum(e.of_rows(u) for e, u in zip(effects, truths, strict=True))
    y = rng.poisson(np.exp(eta)) * 1.0 if family == "poisson" else eta + rng.normal(size=n) / 2
    response = response_of(family, y, random_effects=effects)
    design = Design.of(rng.normal(size=(n, 1)) / n**0.5)
    model = Model.of(design, dose.values[None] / n**0.5, response, PRIOR)
    chains = Chains([model], 1, np.random.SeedSequence(0), SERIAL)
    chains.warm_up(0, Clock(None))
    kept = [batch for _, batch in chains.advance(1000, 1, False)]
    draws = np.vstack([np.column_stack([each.fixed[:, 0], each.variances]) for each in kept])
    assert diagnose(draws[None]).ess.min() > 150
    assert np.argsort(np.median(draws[:, 2:], axis=0)).tolist() == [1, 2, 0]
    for means, truth in zip(chains.random_means()[0], truths, strict=True):
        assert means - means.mean() == pytest.approx(truth, abs=0.15)

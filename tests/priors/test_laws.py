"""Each prior's densities and draws against SciPy's distributions."""

import numpy as np
import pytest
from responses import gaussian
from scipy import integrate, special, stats

from bayesrank._native.kernel import kernel
from bayesrank._native.random import Random
from bayesrank._native.structs import Floats
from bayesrank.design import Design
from bayesrank.priors import _REGISTRY, Adaptive, Horseshoe, HorseshoePlus, Lasso, Ridge
from bayesrank.samplers.model import Model
from bayesrank.samplers.prior_tables import PriorTables, draw_local

LOGS = np.linspace(-12, 6, 19)
LOCAL = [
    prior() for prior in _REGISTRY.values() if prior._has_local_scales and not prior._has_indicators
]


@kernel
def fill_with_locals(random: Random, tables: PriorTables, out: Floats, count: int) -> None:
    for i in range(count):
        out[i] = draw_local(random, tables)


def of_log(law, power, logs=LOGS):
    """The log density of log v, where v ** power follows `law`."""
    return law.logpdf(np.exp(power * logs)) + power * logs + np.log(abs(power))


@pytest.mark.parametrize(
    ("prior", "law", "power"),
    [
        (Ridge(), stats.gamma(1, scale=100), -0.5),
        (Ridge(shape=3, rate=2), stats.gamma(3, scale=0.5), -0.5),
        (Lasso(), stats.invgamma(1), 1),
        (Lasso(shape=3, scale=2), stats.invgamma(3, scale=2), 1),
        (Horseshoe(), stats.halfcauchy(), 0.5),
        (Horseshoe(expected=5), stats.halfcauchy(scale=5 / 95), 0.5),
        (HorseshoePlus(), stats.halfcauchy(), 0.5),
    ],
)
def test_global_densities(prior, law, power):
    assert np.ptp(prior._global_log_density(LOGS, 100) - of_log(law, power)) < 1e-8


@pytest.mark.parametrize(
    ("prior", "law", "power"), [(Lasso(), stats.expon(), 1), (Horseshoe(), stats.halfcauchy(), 0.5)]
)
def test_local_densities(prior, law, power):
    np.testing.assert_allclose(prior._local_log_density(LOGS), of_log(law, power))


def test_the_adaptive_prior_has_its_stated_laws():
    prior, logs, counts = Adaptive(), LOGS[LOGS > -1], np.arange(31)
    assert (
        np.ptp(prior._global_log_density(logs, 30) - of_log(stats.betaprime(0.125, 1), 1, logs))
        < 1e-6
    )
    np.testing.assert_allclose(
        prior._local_log_density(logs), of_log(stats.invgamma(0.5, scale=8), 1, logs)
    )
    of_one_set = np.exp(np.cumsum([0, *prior._inclusion_log_odds(30)[:-1]]))
    np.testing.assert_allclose(of_one_set * special.comb(30, counts), 1 / (counts + 1) ** 2)


def test_the_horseshoe_plus_is_a_product_of_two_half_cauchys():
    grid, law = np.linspace(-80, 80, 1601), stats.halfcauchy()
    joint = of_log(law, 0.5, grid) + of_log(law, 0.5, LOGS[:, None] - grid)
    expected = np.log(integrate.trapezoid(np.exp(joint), grid))
    np.testing.assert_allclose(HorseshoePlus()._local_log_density(LOGS), expected)


@pytest.mark.parametrize("prior", LOCAL, ids=lambda prior: prior.name)
def test_local_draws_follow_a_density_that_integrates_to_one(prior):
    grid = np.linspace(-80, 80, 32_001)
    mass = integrate.cumulative_trapezoid(np.exp(prior._local_log_density(grid)), grid, initial=0)
    design = Design.of(np.eye(4, 2))
    tables = Model.of(design, np.empty((0, 4)), gaussian(np.arange(4.0)), prior).tables
    draws = np.empty(200_000)
    fill_with_locals(Random.of(0), tables, draws, len(draws))
    levels = np.interp(np.log(draws), grid, mass)
    assert mass[-1] == pytest.approx(1)
    for uniform in (levels, levels[levels < 0.03] / 0.03, (1 - levels[levels > 0.97]) / 0.03):
        assert stats.kstest(uniform, "uniform").pvalue > 1e-3

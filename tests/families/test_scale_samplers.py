"""The samplers for amounts, proportions, zeros and limits keep their posteriors."""

from dataclasses import replace

import numpy as np
import pytest
from geweke import LIMIT, worst_z
from responses import response_of
from scipy.special import expit, xlogy

import bayesrank
from bayesrank.families import FAMILIES, Censored, CountHurdle
from bayesrank.priors import Horseshoe, Ridge

PRIOR = Horseshoe(slab=0.7)  # heavy tails would give amounts that overflow


def count_hurdle(n):
    return response_of(CountHurdle(), np.arange(n) % 3.0)


def censored(n):
    response = response_of(Censored(), np.linspace(-0.3, 1, n), np.linspace(-0.5, 0.5, n))
    return replace(response, target=replace(response.target, limits=(-0.3, 1.0)))


CASES = {"gamma": "gamma", "hurdle": "hurdle", "count hurdle": count_hurdle, "censored": censored}


@pytest.mark.parametrize("path", ["whole", "set"])
@pytest.mark.parametrize("case", CASES)
def test_geweke(case, path):
    assert worst_z(PRIOR, CASES[case], path) < LIMIT


@pytest.mark.long
@pytest.mark.parametrize("case", ["gamma", "censored"])
def test_geweke_with_clusters(case):
    assert worst_z(PRIOR, CASES[case], clustered=True) < LIMIT


@pytest.mark.long
@pytest.mark.parametrize(
    ("case", "other"), [("gamma", "fractional"), ("hurdle", "fractional"), ("censored", "gamma")]
)
def test_a_dispersion_drawn_for_another_family_fails(case, other):
    def spoil(chain):
        chain.likelihood.log_posterior = FAMILIES[other].kernels["log_posterior"]
        if chain.likelihood.numbers is None:
            chain.likelihood.numbers = np.zeros((1, chain.likelihood.size))

    assert worst_z(PRIOR, CASES[case], spoil=spoil) > LIMIT


def test_a_count_hurdle_that_forgets_its_truncation_fails():
    def spoil(chain):
        chain.likelihood.log_posterior = FAMILIES["negbin"].kernels["log_posterior"]

    assert worst_z(PRIOR, count_hurdle, spoil=spoil) > LIMIT


def test_a_censored_sampler_that_takes_limits_for_values_fails():
    def spoil(chain):
        chain.likelihood.numbers[1], chain.likelihood.indices[1] = 1, 0

    assert worst_z(PRIOR, censored, spoil=spoil) > LIMIT


def fractional_slope(x, y, power):
    """Its posterior mean and SD under flat priors, on a grid. The precision has this `power`."""
    a, b, log_precision = np.ix_(*(np.linspace(*ends, 90) for ends in ((-3, 3), (-2, 5), (-2, 5))))
    means = expit(a[..., None] + b[..., None] * x)
    deviance = 2 * (xlogy(y, y / means) + xlogy(1 - y, (1 - y) / (1 - means))).sum(axis=-1)
    log_density = power * len(y) * log_precision - np.exp(log_precision) * deviance / 2
    density = np.exp(log_density - log_precision / 2 - np.exp(-log_precision / 2))
    density = density.sum(axis=(0, 2)) / density.sum()
    mean = density @ b.ravel()
    return mean, (density @ (b.ravel() - mean) ** 2) ** 0.5


def test_fractional_against_quadrature():
    """A quasi-likelihood cannot be simulated from, so Geweke's test does not apply."""
    rng = np.random.default_rng(0)
    x = np.linspace(-1, 1, 16)
    y = rng.beta(6 * expit(1.5 * x), 6 * expit(-1.5 * x)).round(1)
    flat = Ridge(shape=1e4, rate=1e8, slab=np.inf)
    options = {"family": "fractional", "robust": False, "nonlinear": False, "draws": 8000}
    row = bayesrank.rank(x[:, None], y, prior=flat, rng=0, **options).table.iloc[0]
    mean, sd = fractional_slope(x, y, 0.5)
    assert row.coef == pytest.approx(mean, abs=0.06 * sd)
    assert row.coef_sd == pytest.approx(sd, rel=0.05)
    assert row.coef_sd != pytest.approx(fractional_slope(x, y, 0.35)[1], rel=0.05)


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")
def test_fractional_intervals_hold_whatever_the_distribution():
    rng, held = np.random.default_rng(0), []
    for at in range(120):
        X = rng.normal(size=(150, 2))
        mean = expit(X[:, 0] - 1)
        y = rng.binomial(6, mean) / 6 if at % 2 else rng.beta(3 * mean, 3 * (1 - mean))
        options = {"nonlinear": False, "interactions": False, "draws": 400, "chains": 1}
        ranking = bayesrank.rank(X, y, family="fractional", level=0.8, rng=at, n_jobs=1, **options)
        effect = ranking.effects().iloc[0]
        held.append(effect.low < 1 < effect.high)
    assert 0.72 < np.mean(held) < 0.92

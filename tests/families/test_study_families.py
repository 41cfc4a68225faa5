"""Cox, matched sets and ordered levels: their likelihoods by brute force, and whole chains."""

from itertools import combinations

import numpy as np
import pytest
from geweke import LIMIT, worst_z
from scipy.special import expit, logsumexp

from bayesrank.families import cox, ordinal
from bayesrank.families.concordance import concordance
from bayesrank.families.logistic import Logistic
from bayesrank.families.matched import Matched
from bayesrank.priors import Horseshoe

N = 40


def survival(rng):
    """With ties, late entry, strata and weights."""
    times = rng.integers(1, 9, N).astype(float)
    entry = np.where(rng.random(N) < 0.5, -np.inf, times - rng.integers(1, 4, N))
    events, strata = (rng.random(N) < 0.6) * 1.0, np.arange(N) % 3
    family = cox.Cox(events, rng.normal(size=N), strata, times, entry)
    family.weights = rng.uniform(0.5, 3, N)

    def direct(eta):
        risk, total = eta + family.offset, 0.0
        for time, stratum in set(zip(times[events > 0], strata[events > 0], strict=True)):
            at_risk = (entry < time) & (times >= time) & (strata == stratum)
            tied = at_risk & (times == time) & (events > 0)
            total += family.weights[tied] @ risk[tied]
            for gone in np.arange(tied.sum()) / tied.sum():  # Efron's rule
                left = family.weights * (at_risk - gone * tied)
                total -= family.weights[tied].mean() * logsumexp(risk, b=left)
        return total

    return family, direct


def matched(rng):
    """Sets of eight, with from one to seven cases."""
    strata = np.arange(N) % 5
    y = (np.arange(N) // 5 < np.array([1, 2, 4, 5, 7])[strata]) * 1.0
    family = Matched(y, rng.normal(size=N), strata)

    def direct(eta):
        odds = eta + family.offset
        sets = [(odds[strata == s], int(y[strata == s].sum())) for s in range(5)]
        return odds @ y - sum(logsumexp(list(map(sum, combinations(*each)))) for each in sets)

    return family, direct


def ordered(rng, heaviest=3):
    family = ordinal.Ordinal(np.arange(N) % 5, rng.normal(size=N))
    family.weights = rng.uniform(0.5, heaviest, N)
    edges = np.array([-np.inf, *family.empty_parameters(), np.inf])

    def direct(eta):
        below, upto = expit(edges[[family.y, family.y + 1]] - eta - family.offset)
        return family.weights @ np.log(upto - below)

    return family, direct


def heavy_ordered(rng):
    return ordered(rng, 1e7)


def binomial(rng):
    family = Logistic(rng.random(N))
    family.weights = np.full(N, 1e7)
    return family, lambda eta: family.weights @ (family.y * eta - np.logaddexp(0, eta))


@pytest.mark.parametrize("case", [survival, matched, ordered, heavy_ordered, binomial])
def test_the_likelihood_and_its_slopes(case):
    rng = np.random.default_rng(0)
    family, direct = case(rng)
    family.pin, parameters = 0.0, family.empty_parameters()
    rows, (first, second) = family.likelihood(parameters), 2 * rng.normal(size=(2, N))
    change = rows.log_likelihood(rows, first) - rows.log_likelihood(rows, second)
    assert change == pytest.approx(direct(first) - direct(second), abs=1e-3)
    slopes = [(direct(first + step) - direct(first - step)) / 2e-5 for step in 1e-5 * np.eye(N)]
    found = family.derivatives(first[None], parameters)[0][0]
    assert found == pytest.approx(slopes, abs=1e-5 * family.weights.max())


@pytest.mark.parametrize("case", [survival, matched])
def test_the_pin_on_the_intercept_integrates_to_a_constant(case):
    """So it leaves the posterior of the coefficients alone."""
    rng = np.random.default_rng(0)
    family, direct = case(rng)
    rows, shifts = family.likelihood(np.empty(0)), np.linspace(-6, 6, 241)
    gaps = [
        logsumexp([rows.log_likelihood(rows, eta + shift) for shift in shifts]) - direct(eta)
        for eta in rng.normal(size=(3, N))
    ]
    assert np.ptp(gaps) < 1e-6


def test_concordance_counts_the_comparable_pairs():
    rng = np.random.default_rng(0)
    f, risks = survival(rng)[0], rng.integers(6, size=N)
    later = (f.times > f.times[:, None]) | ((f.times == f.times[:, None]) & (f.y == 0))
    pairs = later & (f.entry < f.times[:, None]) & (f.strata == f.strata[:, None])
    pairs = pairs * np.outer(f.weights * f.y, f.weights)
    expected = np.average((np.sign(risks[:, None] - risks) + 1) / 2, weights=pairs)
    assert concordance(risks, f.entry, f.times, f.y, f.strata, f.weights) == pytest.approx(expected)


# The calibration gives the intercept a proper prior, which stands in for the pin.
class Times(cox.Cox):
    pin = 0.0

    def __init__(self, n):
        super().__init__(np.ones(n), np.linspace(-0.5, 1, n), np.arange(n) % 2)


class Sets(Matched):
    pin = 0.0

    def __init__(self, n):
        super().__init__((np.arange(n) < 6) * 1.0, np.linspace(-0.5, 1, n), np.arange(n) % 4)


class Levels(ordinal.Ordinal):
    gap_rate = 0.7

    def __init__(self, n):
        super().__init__(np.arange(n) % 6, np.linspace(-0.5, 1, n))

    def _marginal_cuts(self):
        return np.arange(5.0), np.array([0.1, 0.1, 0.2, 0.4, 0.2])

    def first_parameters(self, rng):
        cuts = np.append(0, np.cumsum(rng.gamma(self.gap_shape, 1 / 0.7, 4)))
        return cuts - cuts @ self._marginal_cuts()[1]


@pytest.mark.parametrize("path", ["whole", "set"])
@pytest.mark.parametrize("family", [Times, Sets, Levels])
def test_chains_keep_the_posterior(family, path):
    assert worst_z(Horseshoe(slab=3), family, path, runs=80) < LIMIT


@pytest.mark.parametrize("family", [Times, Levels])
def test_chains_with_random_intercepts(family):
    assert worst_z(Horseshoe(slab=3), family, "whole", clustered=True, runs=80) < LIMIT


def test_cut_points_with_the_wrong_prior_fail():
    class Wrong(Levels):
        gap_rate = 0.2

    assert worst_z(Horseshoe(slab=3), Wrong, "whole") > LIMIT


def test_risk_sets_that_run_the_wrong_way_fail(monkeypatch):
    real = cox.risk_slots
    monkeypatch.setattr(cox, "risk_slots", lambda entry, t, *rest: real(entry, -t, *rest))
    assert worst_z(Horseshoe(slab=3), Times, "whole", runs=40) > LIMIT


def test_sets_that_miscount_their_cases_fail():
    class Wrong(Sets):
        def likelihood(self, parameters):
            rows = super().likelihood(parameters)
            rows.indices[2] += 1
            rows.numbers = np.pad(rows.numbers, ((0, 0), (0, 32)))
            return rows

    assert worst_z(Horseshoe(slab=3), Wrong, "whole") > LIMIT

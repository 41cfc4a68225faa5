"""Cox, matched sets and ordered levels: their likelihoods by brute force, and whole chains."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from geweke import LIMIT, worst_z
from responses import response_of
from scipy.special import expit, logsumexp

from bayesrank.families import cox, ordinal
from bayesrank.families.concordance import concordance
from bayesrank.families.matched import Matched
from bayesrank.priors import Horseshoe

N = 40


def survival(rng):
    """With ties, late entry, strata and weights."""
    times = rng.integers(1, 9, N).astype(float)
    entry = np.where(rng.random(N) < 0.5, -np.inf, times - rng.integers(1, 4, N))
    events, strata = (rng.random(N) < 0.6) * 1.0, np.arange(N) % 3
    offset, weights = rng.normal(size=N), rng.uniform(0.5, 3, N)
    response = response_of("cox", events, offset, strata=strata, weights=weights)
    response = replace(response, target=replace(response.target, times=times, entry=entry))

    def direct(eta):
        risk, total = eta + offset, 0.0
        for time, stratum in set(zip(times[events > 0], strata[events > 0], strict=True)):
            at_risk = (entry < time) & (times >= time) & (strata == stratum)
            tied = at_risk & (times == time) & (events > 0)
            total += weights[tied] @ risk[tied]
            for gone in np.arange(tied.sum()) / tied.sum():  # Efron's rule
                left = weights * (at_risk - gone * tied)
                total -= weights[tied].mean() * logsumexp(risk, b=left)
        return total

    return response, direct


def matched(rng):
    """Sets of eight, with from one to seven cases."""
    strata = np.arange(N) % 5
    y = (np.arange(N) // 5 < np.array([1, 2, 4, 5, 7])[strata]) * 1.0
    offset = rng.normal(size=N)
    response = response_of(Matched(), y, offset, strata=strata)

    def direct(eta):
        odds = eta + offset
        sets = [(odds[strata == s], int(y[strata == s].sum())) for s in range(5)]
        return odds @ y - sum(logsumexp(list(map(sum, combinations(*each)))) for each in sets)

    return response, direct


def ordered(rng, heaviest=3):
    y, offset, weights = np.arange(N) % 5, rng.normal(size=N), rng.uniform(0.5, heaviest, N)
    response = response_of("ordinal", y, offset, weights=weights)
    cuts = response.family.empty_parameters(response.target, response.study)
    edges = np.array([-np.inf, *cuts, np.inf])

    def direct(eta):
        below, upto = expit(edges[[y, y + 1]] - eta - offset)
        return weights @ np.log(upto - below)

    return response, direct


def heavy_ordered(rng):
    return ordered(rng, 1e7)


def binomial(rng):
    y, weights = rng.random(N), np.full(N, 1e7)
    return response_of(
        "logistic", y, weights=weights
    ), lambda eta: weights @ (y * eta - np.logaddexp(0, eta))


@pytest.mark.parametrize("case", [survival, matched, ordered, heavy_ordered, binomial])
def test_the_likelihood_and_its_slopes(case):
    rng = np.random.default_rng(0)
    response, direct = case(rng)
    family, data = response.family, (response.target, response.study)
    if not family.has_intercept:
        family = replace(family, pin=0.0)
    parameters = family.empty_parameters(*data)
    rows, (first, second) = family.likelihood(*data, parameters), 2 * rng.normal(size=(2, N))
    change = rows.log_likelihood(rows, first) - rows.log_likelihood(rows, second)
    assert change == pytest.approx(direct(first) - direct(second), abs=1e-3)
    slopes = [(direct(first + step) - direct(first - step)) / 2e-5 for step in 1e-5 * np.eye(N)]
    found = family.derivatives(*data, first[None], parameters)[0][0]
    assert found == pytest.approx(slopes, abs=1e-5 * response.weights.max())


@pytest.mark.parametrize("case", [survival, matched])
def test_the_pin_on_the_intercept_integrates_to_a_constant(case):
    """So it leaves the posterior of the coefficients alone."""
    rng = np.random.default_rng(0)
    response, direct = case(rng)
    rows = response.family.likelihood(response.target, response.study, np.empty(0))
    shifts = np.linspace(-6, 6, 241)
    gaps = [
        logsumexp([rows.log_likelihood(rows, eta + shift) for shift in shifts]) - direct(eta)
        for eta in rng.normal(size=(3, N))
    ]
    assert np.ptp(gaps) < 1e-6


def test_concordance_counts_the_comparable_pairs():
    rng = np.random.default_rng(0)
    response, risks = survival(rng)[0], rng.integers(6, size=N)
    f, strata, weights = response.target, response.study.strata, response.weights
    later = (f.times > f.times[:, None]) | ((f.times == f.times[:, None]) & (f.y == 0))
    pairs = later & (f.entry < f.times[:, None]) & (strata == strata[:, None])
    pairs = pairs * np.outer(weights * f.y, weights)
    expected = np.average((np.sign(risks[:, None] - risks) + 1) / 2, weights=pairs)
    assert concordance(risks, f.entry, f.times, f.y, strata, weights) == pytest.approx(expected)


# The calibration gives the intercept a proper prior, which stands in for the pin.
def times(n):
    offset = np.linspace(-0.5, 1, n)
    return response_of(cox.Cox(pin=0.0), np.ones(n), offset, strata=np.arange(n) % 2)


def sets(n, family=Matched):
    y, offset = (np.arange(n) < 6) * 1.0, np.linspace(-0.5, 1, n)
    return response_of(family(pin=0.0), y, offset, strata=np.arange(n) % 4)


CUT_SHARES = np.array([0.1, 0.1, 0.2, 0.4, 0.2])


class FromThePrior(ordinal.Ordinal):
    def first_parameters(self, rng, target, study):
        cuts = np.append(0, np.cumsum(rng.gamma(ordinal.gap_shape(6), 1 / 0.7, 4)))
        return cuts - cuts @ CUT_SHARES


def levels(n, gap_rate=0.7):
    return response_of(FromThePrior(gap_rate), np.arange(n) % 6, np.linspace(-0.5, 1, n))


@pytest.fixture
def cuts_free_of_the_target(monkeypatch):
    monkeypatch.setattr(ordinal, "_marginal_cuts", lambda *_: (np.arange(5.0), CUT_SHARES))


@pytest.mark.usefixtures("cuts_free_of_the_target")
@pytest.mark.parametrize("path", ["whole", "set"])
@pytest.mark.parametrize("family", [times, sets, levels])
def test_chains_keep_the_posterior(family, path):
    assert worst_z(Horseshoe(slab=3), family, path, runs=80) < LIMIT


@pytest.mark.usefixtures("cuts_free_of_the_target")
@pytest.mark.parametrize("family", [times, levels])
def test_chains_with_random_intercepts(family):
    assert worst_z(Horseshoe(slab=3), family, "whole", clustered=True, runs=80) < LIMIT


@pytest.mark.usefixtures("cuts_free_of_the_target")
def test_cut_points_with_the_wrong_prior_fail():
    assert worst_z(Horseshoe(slab=3), lambda n: levels(n, gap_rate=0.2), "whole") > LIMIT


def test_risk_sets_that_run_the_wrong_way_fail(monkeypatch):
    real = cox.risk_slots

    def backwards(target, study):
        return real(replace(target, times=-target.times), study)

    monkeypatch.setattr(cox, "risk_slots", backwards)
    assert worst_z(Horseshoe(slab=3), times, "whole", runs=40) > LIMIT


def test_sets_that_miscount_their_cases_fail():
    class Wrong(Matched):
        def likelihood(self, *arguments):
            rows = super().likelihood(*arguments)
            rows.indices[2] += 1
            rows.numbers = np.pad(rows.numbers, ((0, 0), (0, 32)))
            return rows

    assert worst_z(Horseshoe(slab=3), lambda n: sets(n, Wrong), "whole") > LIMIT

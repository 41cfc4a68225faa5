import numpy as np
import pytest
from scipy.stats import binom, rankdata

import bayesrank
from bayesrank.draws import recorder
from bayesrank.priors import Ridge

LEVEL, TOP = 0.8, 3  # a low level, so that covering too often shows as well
PRIOR = Ridge(shape=4, rate=20)


def true_ranks(coefs):
    return rankdata(-np.abs(coefs), axis=-1)


def holds(intervals, ranks):
    """For each row of `ranks`, whether all intervals hold. The features are x0, x1, ..."""
    ranks = ranks[..., [int(name[1:]) for name in intervals.index]]
    low, high = intervals[["rank_low", "rank_high"]].to_numpy().T
    return ((low <= ranks) & (ranks <= high)).all(axis=-1)


def trial(seed, level=LEVEL):
    """Which statements hold for one truth from the prior. Ranks do not depend on σ."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(50, 30)) + 0.5 * rng.normal(size=(50, 1))
    X = (X - X.mean(axis=0)) / np.sqrt(50 * X.var(axis=0))
    coefs = rng.normal(size=30) / rng.gamma(PRIOR.shape, 1 / PRIOR.rate)
    y = X @ coefs + rng.normal(size=50)
    ranking = bayesrank.rank(X, y, prior=PRIOR, level=level, draws=1000, rng=rng, n_jobs=1)
    ranks = true_ranks(coefs)
    return {
        "all intervals": holds(ranking.simultaneous_intervals(), ranks),
        "leaders' intervals": holds(ranking.simultaneous_intervals(5), ranks),
        "top set": {f"x{j}" for j in np.flatnonzero(ranks <= TOP)} <= set(ranking.top_set(TOP)),
        "separate intervals": holds(ranking.table, ranks),
        "bare top": {f"x{j}" for j in np.flatnonzero(ranks <= TOP)} <= {*ranking.table.index[:TOP]},
    }


@pytest.fixture(scope="module")
def trials():
    return [trial(seed) for seed in range(250)]


@pytest.mark.long
@pytest.mark.parametrize("statement", ["all intervals", "leaders' intervals", "top set"])
def test_coverage_with_the_truth_from_the_prior(trials, statement):
    covered = sum(each[statement] for each in trials)
    # Ranks are whole numbers, so a statement can cover a little more than it promises.
    assert binom.ppf(0.005, len(trials), LEVEL) <= covered <= 0.92 * len(trials)


@pytest.mark.long
@pytest.mark.parametrize("statement", ["separate intervals", "bare top"])
def test_the_same_check_fails_naive_statements(trials, statement):
    assert sum(each[statement] for each in trials) < binom.ppf(0.005, len(trials), LEVEL)


def test_a_sticky_chain_does_not_flatter_its_intervals():
    rng, means = np.random.default_rng(0), np.linspace(8, 0, 200)
    fresh, coverage = true_ranks(rng.normal(means, 1, (1000, 200))), []
    for _ in range(10):
        ranking = bayesrank.rank_draws(rng.normal(means, 1, (200, 200)).repeat(4, axis=0))
        coverage.append(holds(ranking.simultaneous_intervals(level=LEVEL), fresh).mean())
    assert np.mean(coverage) == pytest.approx(LEVEL, abs=0.04)


@pytest.fixture(scope="module")
def draws():
    return np.random.default_rng(1).normal([20, 12, -11.5, *np.linspace(3, 0, 77)], 1, (999, 80))


def test_a_top_set_is_the_shortest_that_holds(draws):
    ranking, ranks = bayesrank.rank_draws(draws), true_ranks(draws)
    members = [int(name[1:]) for name in ranking.top_set(5, level=0.9)]
    chances = [((ranks[:, some] <= 5).sum(axis=1) == 5).mean() for some in (members[:-1], members)]
    assert chances[0] < 0.9 <= chances[1]
    assert len(ranking.top_set(500)) == 80


def test_tiers_end_only_at_clear_gaps(draws):
    ranking = bayesrank.rank_draws(draws)
    assert list(ranking.tiers()) == [1, 2, 2] + [3] * 77
    assert list(ranking.tiers(level=0.55)[:4]) == [1, 2, 3, 4]


def test_bounded_memory_answers_alike_or_refuses(draws, monkeypatch):
    whole = bayesrank.rank_draws(draws)
    monkeypatch.setattr(recorder, "EXACT_CELLS", 10)
    monkeypatch.setattr(recorder, "TRACKED_CELLS", 10)
    bounded = bayesrank.rank_draws(draws)
    assert bounded.top_set(20) == whole.top_set(20)
    assert bounded.tiers().equals(whole.tiers())
    assert bounded.simultaneous_intervals(30).equals(whole.simultaneous_intervals(30))
    for query in (bounded.simultaneous_intervals, lambda: bounded.top_set(70)):
        with pytest.raises(bayesrank.InputError, match="discarded"):
            query()

"""Diagnostics against ArviZ, and what a run says of its own convergence."""

import warnings

import numpy as np
import pytest
from scipy.signal import lfilter

import bayesrank
from bayesrank.samplers.convergence import Verdict, judge
from bayesrank.samplers.diagnostics import diagnose


def chains(case):
    rng = np.random.default_rng(0)
    memory = {"sticky": 0.95, "antithetic": -0.5}.get(case, 0.4)
    draws = lfilter([1], [1, -memory], rng.normal(size=(4, 1000)))
    if case == "apart":
        draws[0] += 1
    if case == "unequal spreads":
        draws[0] *= 3
    if case == "heavy tails":
        draws /= rng.normal(size=draws.shape)
    return draws.round() if case == "ties" else draws


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "case", ["plain", "sticky", "antithetic", "apart", "unequal spreads", "heavy tails", "ties"]
)
def test_diagnostics_match_arviz(case):
    arviz, draws = pytest.importorskip("arviz"), chains(case)
    rhat, ess, error = np.ravel(diagnose(draws[..., None]))
    folded = np.abs(draws - np.median(draws))
    assert rhat == pytest.approx(float(arviz.rhat(draws)), abs=1e-5)
    assert ess == pytest.approx(min(float(arviz.ess(x)) for x in (draws, folded)), rel=0.02)
    with_tails = diagnose(draws[..., None], with_tails=True).ess[0]
    assert with_tails == pytest.approx(
        min(ess, float(arviz.ess(draws, method="tail", prob=(0.05, 0.95)))), rel=0.03
    )
    assert error == pytest.approx(np.ravel(arviz.mcse(draws**2, method="mean"))[0], rel=0.02)


@pytest.mark.parametrize(
    ("verdict", "named"),
    [
        (Verdict(1.0101, 900), ["leading", "R-hat up to 1.011"]),
        (Verdict(1.002, 399.7), ["leading", "399 effective"]),
        (Verdict(1.2, 30), ["leading", "R-hat up to 1.200", "30 effective"]),
        (Verdict(1.002, 900, 1.08, 500), ["shrinkage", "R-hat up to 1.080"]),
        (Verdict(1.002, 900, 1.02, 60), ["shrinkage", "60 effective"]),
        (Verdict(1.02, 900, 1.02, 60), ["leading", "R-hat", "shrinkage", "60 effective"]),
    ],
)
def test_only_the_failed_checks_are_named(verdict, named):
    text = verdict.describe()
    assert not verdict.converged
    assert all(phrase in text for phrase in named)
    for word in ("leading", "shrinkage", "R-hat", "effective"):
        assert text.count(word) == " ".join(named).count(word)


def test_imputations_may_differ_but_their_chains_may_not():
    parts = [chains("plain")[:, at : at + 200] * (1 + at / 100) + at for at in range(0, 1000, 200)]
    pooled = judge(np.hstack(parts)[..., None], n_imputations=5)
    assert pooled.converged
    assert pooled.ess == pytest.approx(diagnose(chains("plain")[..., None]).ess[0], rel=0.15)
    parts[2][0] += 8
    stuck = judge(np.hstack(parts)[..., None], n_imputations=5)
    assert not stuck.converged
    assert "one imputation has R-hat" in stuck.describe()


def test_a_sticky_tail_fails_though_the_bulk_mixes():
    draws = np.random.default_rng(0).normal(size=(4, 1000, 1))
    for chain, start in zip(draws, (100, 600, 200, 800), strict=True):
        chain[start : start + 40] = -3 - np.abs(chain[start : start + 40])
    assert diagnose(draws).ess[0] > 400 > judge(draws).ess


def run(**options):
    X = np.random.default_rng(0).normal(size=(50, 5))
    return bayesrank.rank(X[:, 1:], X[:, 0] + 2 * X[:, 1], rng=0, n_jobs=1, **options)


@pytest.mark.parametrize(("draws", "reason"), [(8, "too few draws"), (100, "effective draws")])
def test_a_short_run_warns_and_says_what_to_do(draws, reason):
    with pytest.warns(bayesrank.ConvergenceWarning, match=reason) as caught:
        ranking = run(draws=draws)
    (warning,) = (str(each.message) for each in caught)
    assert ranking.converged is False
    assert warning in ranking.notes
    assert "do not rely on this order" in warning
    assert "Leave draws unset" in warning


def test_a_default_run_goes_on_until_it_passes():
    with warnings.catch_warnings(action="error"):
        ranking = run()
    assert ranking.converged is True
    assert ranking.table.rhat.max() <= 1.01
    assert ranking.table.ess.min() >= 400

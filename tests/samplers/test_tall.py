"""Tall tables: terms held as codes, and chains on a summary of the rows."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from flawed_data import features, notes_of, outcome, quick
from scipy.special import expit

import bayesrank
from bayesrank.design.coded import CodedMatrix
from bayesrank.pipeline import fit
from bayesrank.posterior import sampling
from bayesrank.posterior.tall import summarised
from bayesrank.terms import assembly


def table(rng, n):
    """With a level of 12 rows."""
    X = features(rng, n, 3).assign(shop=rng.choice(list("pqrs"), n, p=[0.5, 0.3, 0.15, 0.05]))
    X.loc[:11, "shop"] = "t"
    heights = X.shop.map({"p": 0, "q": 0.3, "r": -0.4, "s": 0.6, "t": -1.5})
    return X, (0.5 * X.a + 0.2 * X.b + heights - 0.5).to_numpy()


def arguments(family, eta, rng):
    amounts = rng.gamma(2, np.exp(eta))
    targets = {
        "gamma": amounts,
        "hurdle": amounts * (rng.random(len(eta)) < expit(eta)),
        "fractional": rng.beta(8 * expit(eta), 8 * expit(-eta)).clip(1e-6, 1 - 1e-6),
        "ordinal": np.digitize(rng.logistic(2 * eta), [-3, -1, 0, 2]),
    }
    if family == "censored":
        return {"y": np.maximum(rng.normal(eta), -0.5), "limits": (-0.5, None)}
    return (
        {"y": targets[family], "family": family} if family in targets else outcome(family, eta, rng)
    )


@pytest.fixture
def verdicts(monkeypatch):
    """Of each check of a summary."""
    found = []

    def are_faithful(*given):
        found.append(summarised.are_faithful(*given))
        return found[-1]

    monkeypatch.setattr(sampling, "are_faithful", are_faithful)
    return found


def draws_of(X, draws=2500, **given):
    plain = {"robust": False, "nonlinear": False, "interactions": False}
    ranking = quick(X, **given, **plain, draws=draws, n_jobs=2)
    shared = ranking._contents.draws.shared
    parameters = np.concatenate([shared["parameters"], np.log(shared["variances"])], axis=-1)
    coefs = ranking.coef_draws.reshape(-1, len(ranking.coef_names))
    return np.hstack([coefs, parameters.reshape(len(coefs), -1)])


def exact_draws(X, **given):
    with mock.patch.object(sampling, "is_worth_summarising", return_value=False):
        return draws_of(X, **given)


def assert_alike(ours, exact):
    """To within the error of a few hundred effective draws each."""
    assert np.abs((ours.mean(axis=0) - exact.mean(axis=0)) / exact.std(axis=0)).max() < 0.2
    spreads = [np.ptp(np.quantile(each, [0.1, 0.9], axis=0), axis=0) for each in (ours, exact)]
    np.testing.assert_allclose(*spreads, rtol=0.2)


FAMILIES = ["logistic", "multinomial", "poisson", "negbin", "ordinal", "cox", "gamma", "hurdle"]


@pytest.mark.parametrize("family", [*FAMILIES, "fractional", "censored"])
def test_a_summary_gives_the_exact_chains_posterior(family, verdicts, monkeypatch):
    rng = np.random.default_rng(0)
    X, eta = table(rng, 4000)
    given = arguments(family, eta, rng)
    exact = exact_draws(X, **given)
    assert_alike(draws_of(X, **given), exact)
    assert verdicts[-1]


@pytest.mark.parametrize("family", ["censored", "gamma", "fractional"])
def test_a_close_fit_is_summarised_too(family, verdicts):
    rng = np.random.default_rng(0)
    X = features(rng, 4000, 3)
    given = arguments(family, (1.5 * X.a + X.b / 2).to_numpy(), rng)
    exact = exact_draws(X, **given)
    assert_alike(draws_of(X, **given), exact)
    assert verdicts[-1:] == [True]


@pytest.mark.parametrize("family", ["negbin", "hurdle"])
def test_poisson_counts_are_summarised_though_their_size_is_skewed(family, verdicts):
    rng = np.random.default_rng(0)
    X = features(rng, 4000, 3)
    y = rng.poisson(np.exp(1 + X.a / 2))
    if family == "hurdle":
        y *= rng.random(len(y)) < expit(X.b)
    ours, exact = draws_of(X, y=y, family=family), exact_draws(X, y=y, family=family)
    assert verdicts == [True]
    assert_alike(ours, exact)
    sizes = [np.quantile(each[:, -1], [0.05, 0.5, 0.9]) for each in (ours, exact)]
    np.testing.assert_allclose(*sizes, rtol=0.06)


def test_rare_events_among_many_columns_keep_their_spread(verdicts):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 60))
    y = rng.random(len(X)) < expit(0.35 * X[:, :6].sum(axis=1) - 3)
    ours, exact = (each(X, y=y)[:, :6].std(axis=0) for each in (draws_of, exact_draws))
    assert verdicts == [True]
    assert np.mean(ours / exact) == pytest.approx(1, abs=0.05)


def separated_level():
    rng = np.random.default_rng(1)
    X, eta = table(rng, 5000)
    return X, (rng.random(len(X)) < expit(eta - 1)) & ~X.shop.isin(["s", "t"])


def test_levels_without_an_event_stay_exact(verdicts, monkeypatch):
    X, y = separated_level()
    exact = exact_draws(X, y=y)
    ours = draws_of(X, y=y)
    assert verdicts[-1]
    np.testing.assert_allclose(
        np.median(ours, axis=0), np.median(exact, axis=0), rtol=0.1, atol=0.01
    )


@pytest.mark.long
@pytest.mark.parametrize("family", ["logistic", "multinomial", "cox"])
def test_a_large_level_without_events_keeps_its_long_tail(family, verdicts):
    rng = np.random.default_rng(0)
    X = np.column_stack([np.arange(5000) % 7 == 0, rng.normal(size=(5000, 20))])
    eta = 0.6 * X[:, 1:4].sum(axis=1) - 3.5 - 50 * X[:, 0]
    times, ends = rng.exponential(np.exp(-eta)), rng.uniform(0, 2, len(X))
    others = rng.choice(["b", "c"], len(X)) if family == "multinomial" else "0"
    given = {"y": np.where(times < ends, "a", others)}
    if family == "cox":
        given = {"y": np.minimum(times, ends), "event": times < ends}
    ours, exact = (each(X, **given, draws=16_000)[:, 0] for each in (draws_of, exact_draws))
    assert verdicts[-1:] == ([] if family == "cox" else [True])
    quantiles = [np.quantile(each, [0.15, 0.5, 0.95]) for each in (ours, exact)]
    np.testing.assert_allclose(*quantiles, rtol=0.15)


@pytest.mark.long
def test_overlapping_levels_that_each_lack_a_class_keep_their_long_tails(verdicts):
    rng = np.random.default_rng(0)
    levels = [np.isin(np.arange(5000) % 20, own) for own in ([0, 1, 2], [1, 2, 3])]
    X = np.column_stack([*levels, rng.normal(size=(5000, 20))])
    eta = np.zeros((len(X), 3))
    eta[:, :2] = 0.6 * X[:, 2:5].sum(axis=1, keepdims=True) - 3 - 50 * X[:, :2]
    y = np.array(list("abc"))[(eta + rng.gumbel(size=eta.shape)).argmax(axis=1)]
    both = [each(X, y=y, draws=16_000) for each in (draws_of, exact_draws)]
    assert verdicts[-1:] == [True]
    against_c = [each[:, [0, 4]] - each[:, [2, 5]] for each in both]
    quantiles = [np.quantile(each, [0.15, 0.5, 0.95], axis=0) for each in against_c]
    np.testing.assert_allclose(*quantiles, rtol=0.1)


def test_a_target_that_is_mostly_at_its_limit_is_still_summarised(verdicts):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 10))
    y = np.maximum(rng.normal(0.3 * X[:, :3].sum(axis=1) - 1.75), 0)
    draws_of(X, draws=400, y=y, limits=(0, None))
    assert verdicts[-1:] == [True]


def test_a_poor_summary_is_caught_and_chains_then_read_every_row(verdicts, monkeypatch):
    X, y = separated_level()
    exact = exact_draws(X, y=y)
    made_rows = summarised._made_rows

    def too_sure(root, hessian, slopes, *others):
        return made_rows(root, 3 * hessian, 3 * slopes, *others)

    monkeypatch.setattr(summarised, "_made_rows", too_sure)
    ours = draws_of(X, y=y)
    assert verdicts == [False] * sampling.MOST_FAILURES
    np.testing.assert_allclose(ours[:, :3].std(axis=0), exact[:, :3].std(axis=0), rtol=0.12)


def test_codes_give_the_design_that_dense_terms_do(monkeypatch):
    rng = np.random.default_rng(0)
    X, eta = table(rng, 6000)
    X = X.assign(c=rng.lognormal(size=6000), code=rng.integers(1, 6, 6000), age=rng.random(6000))
    eta = eta + X.a**2 + np.log(X.c) + 2 * (X.b > 1) + X.code % 2 + X.a**2 * (X.shop == "q")
    y = eta + (X.code == 2) * (X.shop == "p") + X.a * X.b + rng.normal(size=6000) / 2
    X.loc[rng.random(6000) < 0.1, "age"] = np.nan
    X.loc[rng.random(6000) < 0.1, "code"] = np.nan
    prepare, seen = fit.prepare, []
    monkeypatch.setattr(fit, "prepare", lambda *given: seen.append(prepare(*given)) or seen[-1])
    monkeypatch.setattr("bayesrank.terms.prepare.imputed_again", lambda *_: None)
    weights, rankings = rng.uniform(1, 3, 6000), []
    for is_coded in (False, True):
        monkeypatch.setattr(assembly, "is_tall", lambda *_, is_coded=is_coded: is_coded)
        rankings.append(quick(X, y, adjust="age", weights=weights, prior="ridge", robust=False))
    dense, coded = (each.dataset for each in seen)
    assert isinstance(coded.design.matrix, CodedMatrix)
    assert {"curve", "steps", "levels", "pair"} <= {each.kind for each in coded.parts}
    np.testing.assert_allclose(coded.encoder.centres, dense.encoder.centres, atol=1e-9)
    for ours, theirs in zip(coded.imputed, dense.imputed, strict=True):
        np.testing.assert_array_equal(ours.design.starts, theirs.design.starts)
        for part in range(ours.design.n_features):  # each may be turned within its span
            columns = ours.design.columns_of(np.array([part]))
            first, second = (each.design.read(columns)[:, :200] for each in (ours, theirs))
            np.testing.assert_allclose(first.T @ first, second.T @ second, atol=1e-9)
    new = X.dropna().iloc[:300]
    np.testing.assert_allclose(*(each.predict(new) for each in rankings), atol=0.08)


def test_a_sample_of_independent_rows_shows_no_series_and_a_curve():
    rng = np.random.default_rng(0)
    X = features(rng, 150_000, 4)
    ranking = bayesrank.rank(X, rng.random(len(X)) < expit(X.a**2 / 2 + X.b - 5), rng=0)
    assert not notes_of(ranking, "series")
    assert ranking.table.loc["a", "importance"] == pytest.approx(0.5, rel=0.15)
    assert ranking.table.loc["b", "importance"] == pytest.approx(1, rel=0.1)


def test_a_tall_dask_array_of_classes_stays_where_it_is(verdicts):
    da = pytest.importorskip("dask.array")
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40_000, 5))
    y = pd.Series(rng.random(len(X)) < expit(X[:, 3] + X[:, 1] / 2))
    ranking = quick(da.from_array(X, chunks=(10_000, 5)), y)
    assert verdicts == [True]
    assert not notes_of(ranking, "gathered")
    np.testing.assert_allclose(ranking.table["coef"][["x3", "x1"]], [1, 0.5], atol=0.04)


@pytest.mark.parametrize("family", ["logistic", "cox"])
def test_a_summary_holds_random_intercepts(family, verdicts):
    rng = np.random.default_rng(0)
    X, eta = table(rng, 4000)
    site = np.minimum(rng.geometric(0.3, 4000), 15)
    X = X.replace({"shop": {"t": "s"}}).assign(site=site, size=rng.normal(size=16)[site])
    given = arguments(family, eta + rng.normal(0, 0.6, 16)[site], rng) | {"cluster": "site"}
    assert_alike(draws_of(X, **given), exact_draws(X, **given))
    assert verdicts[-1]

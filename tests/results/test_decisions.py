"""The fewest features, each feature alone, modifiers, and the rows that an order needs."""

import math

import numpy as np
import pandas as pd
import pytest
from flawed_data import features, outcome, quick
from matplotlib.figure import Figure
from scipy import stats

import bayesrank
from bayesrank import BayesianRankSelector, InputError


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def reloaded(ranking, folder):
    ranking.save(folder / "saved.rank")
    return bayesrank.load(folder / "saved.rank")


def overlapping(rng, n=3000):
    """a and b lead and overlap, so c adds more than the second of them."""
    X = features(rng, n, 5)
    X["b"] = 0.9 * X.a + 0.19**0.5 * X.b
    return X, 1.1 * X.a + X.b + 0.8 * X.c + rng.normal(size=n)


def test_fewest_keeps_what_a_regression_on_those_features_would(rng, tmp_path):
    X, y = overlapping(rng)
    ranking = reloaded(quick(X, y), tmp_path)
    table, fit = ranking.fewest(3), ranking.predict(X)
    assert list(ranking.table.index[:3]) == list("abc")
    assert list(table.index) == list("acb")
    for k in (1, 2, 3):
        columns = X[table.index[:k]].assign(one=1)
        left = np.linalg.lstsq(columns, fit)[1][0] / len(fit)
        assert table["kept"].iloc[k - 1] == pytest.approx(1 - left / fit.var(), abs=0.004)
    assert (table["kept_low"] < table["kept_high"]).all()
    assert len(ranking.plot("fewest", ax=Figure().add_subplot()).get_yticks()) == 5
    assert list(BayesianRankSelector(2, random_state=0).fit(X, y).get_feature_names_out()) == [
        "a",
        "c",
    ]


def test_two_that_act_only_together_enter_together(rng):
    X = features(rng, 1000, 5)
    table = quick(X, 2 * X.a * X.b + X.c + rng.normal(size=1000)).fewest()
    assert set(table.index[:2]) == {"a", "b"}
    assert table["kept"].iloc[0] < 0.05
    assert table["kept"].iloc[1] == pytest.approx(0.8, abs=0.05)


@pytest.mark.parametrize("family", ["logistic", "multinomial", "negbin", "cox"])
def test_fewest_leaves_out_what_the_adjusted_columns_fit(family, rng):
    X = features(rng, 1500, 4)
    X["b"] = X.a + X.b / 4
    table = quick(X, **outcome(family, X.b + X.c / 2, rng), adjust="a").fewest(2)
    assert list(table.index) == ["c", "b"]


def genes(rng, changed=20, n=40, p=2000):
    y = np.arange(n) % 2
    X = rng.normal(size=(n, p)) * rng.lognormal(0, 0.2, p)
    X[:, :changed] += 2 * y[:, None]
    return pd.DataFrame(X).add_prefix("g"), y


def test_alone_finds_the_genes_that_t_tests_find(rng, tmp_path):
    X, y = genes(rng)
    ranking = reloaded(bayesrank.rank(X, y, measure="alone", rng=0), tmp_path)
    p_values = stats.ttest_ind(X[y == 1], X[y == 0]).pvalue
    theirs, ours = (
        set(X.columns[stats.false_discovery_control(p_values) < 0.1]),
        ranking.shortlist(),
    )
    true = set(X.columns[:20])
    assert len(true.intersection(ours)) >= len(true & theirs) - 1 >= 17
    assert len(set(ours) - true) <= 3
    leader = ranking.table.iloc[0]
    assert leader["direction"] == 1
    assert leader["importance"] == pytest.approx(
        np.corrcoef(X[leader.name], y)[0, 1] ** 2, abs=0.06
    )
    assert "each by itself" in str(ranking)
    with pytest.raises(InputError, match="no joint model"):
        ranking.predict(X)


def test_alone_finds_nothing_in_correlated_noise():
    found = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X, y = genes(rng, changed=0, p=500)
        X += rng.normal(size=(40, 3)) @ rng.normal(size=(3, 500)) / 2
        found += bool(bayesrank.rank(X, y, measure="alone", draws=200, rng=0).shortlist())
    assert found <= 3


def test_cells_of_eight_donors_count_as_eight(rng):
    donors = np.repeat(np.arange(8), 50)
    X = pd.DataFrame(rng.normal(size=(8, 300))[donors] + rng.normal(size=(400, 300))).add_prefix(
        "g"
    )
    y = donors % 2
    X["g0"] += 15 * y
    ranking = bayesrank.rank(X, y, cluster=donors, measure="alone", rng=0)
    means = X.groupby(donors).mean()
    theirs = stats.false_discovery_control(stats.ttest_ind(means[1::2], means[::2]).pvalue)
    np.testing.assert_allclose(ranking.table["q_value"][X.columns], theirs, rtol=1e-3)
    assert ranking.shortlist()[0] == "g0"


@pytest.mark.parametrize("family", ["gaussian", "logistic", "multinomial", "negbin", "cox"])
def test_alone_is_given_the_adjusted_columns(family, rng):
    X = features(rng, 800, 6).assign(shop=rng.choice(list("pqr"), 800))
    X["b"] += X.a
    X["d"] += X.c
    eta = (X.a + X.c + (X.shop == "q")) / 1.5
    ranking = bayesrank.rank(X, **outcome(family, eta, rng), adjust="a", measure="alone", rng=0)
    assert set(ranking.shortlist(0.05)) == {"c", "d", "shop"}


def trial(rng, n=3000):
    X = features(rng, n, 6).assign(arm=rng.choice(["control", "drug"], n))
    return X, (X.arm == "drug") * 1.0, 2 * X.a + X.b**2 + rng.normal(size=n)


def test_a_modifier_leads_and_each_row_gets_its_own_effect(rng, tmp_path):
    X, treated, y = trial(rng)
    own = 1 + 0.5 * X.c
    ranking = reloaded(quick(X, y + own * treated, modifiers_of="arm"), tmp_path)
    assert sorted(ranking.table.index) == sorted(X.columns[:6])
    assert ranking.shortlist() == ["c"]
    assert ranking.table.loc["c", "importance"] == pytest.approx(0.25 * 0.25, rel=0.3)
    assert ranking.effects().loc["arm[drug]", "estimate"] == pytest.approx(1, abs=0.1)
    assert "The average effect of arm[drug], against control, is" in str(ranking)
    effects = ranking.row_effects(X)
    assert ((effects["low"] < own) & (own < effects["high"])).mean() > 0.9
    both = [ranking.predict(X.assign(arm=arm)) for arm in ("control", "drug")]
    np.testing.assert_allclose(effects["effect"], both[1] - both[0], atol=1e-3)


@pytest.mark.parametrize("given", [{"modifiers_of": "arm"}, {"interactions": [("arm", "d")]}])
def test_a_named_pair_bends(given, rng):
    X, treated, y = trial(rng)
    ranking = quick(X, y + (X.d**2 - 1) * (treated - 0.5), **given)
    assert ranking.table.loc["d" if "modifiers_of" in given else "arm × d", "importance"] > 0.35


def test_strong_main_effects_are_no_modifiers():
    found = 0
    for seed in range(10):
        X, treated, y = trial(np.random.default_rng(seed), 1000)
        found += bool(quick(X, y + treated, modifiers_of="arm").shortlist())
    assert found <= 1


def test_predictors_of_the_rate_of_change(rng):
    people, time = np.repeat(np.arange(200), 5), np.tile(np.arange(5.0), 200)
    X = features(rng, 200, 4).iloc[people].reset_index(drop=True).assign(time=time)
    rates = -0.5 - 0.3 * X.b + 0.3 * rng.normal(size=200)[people]
    y = 2 * X.a + rng.normal(size=200)[people] + rates * time + rng.normal(size=1000) / 2
    ranking = quick(X, y, modifiers_of="time", cluster=people)
    assert ranking.shortlist() == ["b"]
    assert ranking.table.loc["b", "direction"] == -1
    assert np.corrcoef(ranking.row_effects(X)["effect"], X.b)[0, 1] < -0.95


def test_rows_needed_matches_the_closed_form_where_the_gap_is_well_known(rng):
    X = features(rng, 40_000, 4)
    y = X.a + 0.8 * X.b + 0.5 * (X.c + X.d) + 2 * rng.normal(size=40_000)
    ranking = quick(X, y, robust=False, draws=2000)
    gap = ranking.table["coef"]["a"] - ranking.table["coef"]["b"]
    wanted = 2 * 2**2 * ((stats.norm.ppf(0.95) + stats.norm.ppf(0.8)) / gap) ** 2
    assert ranking.rows_needed("b", "a") == pytest.approx(wanted, rel=0.12)
    with pytest.raises(InputError, match="one twice"):
        ranking.rows_needed("a", "a")


def test_no_number_of_rows_orders_two_that_may_be_equal(rng):
    X = features(rng, 500, 3)
    noise = rng.normal(size=500)
    noise -= X.to_numpy() @ np.linalg.lstsq(X, noise)[0]
    assert quick(X, X.a / X.a.std() + X.b / X.b.std() + noise).rows_needed("a", "b") == math.inf

"""A feature's spikes and far values get terms of their own, and their rows stay."""

import numpy as np
import pandas as pd
import pytest
from flawed_data import features, notes_of, outcome, quick

import bayesrank
from bayesrank.read.guesses.apart import far_rows, spikes_of

FAMILIES = pytest.mark.parametrize("family", ["gaussian", "logistic", "poisson", "cox"])
TWO_FAMILIES = pytest.mark.parametrize("family", ["gaussian", "logistic"])
N = 300
_RNG = np.random.default_rng(1)
AGES, SCALE = _RNG.integers(18, 86, N), _RNG.integers(1, 6, N)


@pytest.mark.parametrize(
    ("rest", "spikes"),
    [
        (AGES, [999]),
        (AGES, [-8, -7]),
        (AGES, [-1]),
        (AGES, [0]),
        (SCALE, [8]),
        (SCALE, [7, 9]),
        (SCALE, [-1]),
        (_RNG.normal(25, 2, N), [40]),
    ],
)
def test_spikes_are_found(rest, spikes):
    assert spikes_of(np.append(rest, np.repeat(spikes, 20)) * 1.0) == spikes


@pytest.mark.parametrize(
    "values",
    [
        np.arange(N) % 100,
        np.arange(N) % 19 - 9,
        np.arange(N) % 3 - 1,
        99 * (np.arange(N) % 2),
        np.repeat([0, 1, 2, 5, 10, 100], 50),
        np.repeat([0, 1, 2, 3, 4, 5, 8], [600, 200, 30, 15, 15, 5, 7]),
        _RNG.lognormal(size=N),
    ],
    ids=["percent", "signed", "contrast", "two", "doses", "siblings", "skewed"],
)
def test_ordinary_columns_have_no_suspects(values):
    assert not spikes_of(values * 1.0)
    assert not len(far_rows(values * 1.0, 5))


@FAMILIES
def test_one_wild_cell_neither_sinks_nor_lifts_its_column(rng, family):
    X = features(rng, N, 3)
    arguments = outcome(family, X.a + 0.5 * X.b, rng)
    X.loc[7, "a"], X.loc[np.argmax(arguments["y"]), "c"] = 4321, 900
    ranking = quick(X, **arguments)
    assert (list(ranking.table.index), ranking.fit.rows) == (["a", "b", "c"], N)
    assert "4321 in row 7" in str(ranking)


@FAMILIES
def test_a_limit_that_means_something_keeps_its_meaning(rng, family):
    X, is_silent = features(rng, N, 2), rng.random(N) < 0.3
    X["ct"] = np.where(is_silent, 40, rng.normal(25, 2, N))
    table = quick(X, **outcome(family, 2 * is_silent + 0.4 * X.a, rng)).table
    assert (table.index[0], list(table.suspect_values)) == ("ct", [1, 0, 0])
    assert abs(table.coef["ct"]) < 3 * table.coef_sd["ct"]


@TWO_FAMILIES
def test_two_codes_keep_their_two_meanings(rng, family):
    X, kinds = features(rng, N, 2), rng.choice(3, N, p=[0.6, 0.2, 0.2])
    X["months"] = np.choose(kinds, [rng.integers(0, 80, N), -7, -8])
    eta = np.take([0, 1.5, -1.5], kinds) + 0.5 * X.a
    assert quick(X, **outcome(family, eta, rng)).table.index[0] == "months"


def test_a_code_past_a_scale_leaves_its_slope(rng):
    X = features(rng, N, 2).assign(q=np.where(rng.random(N) < 0.15, 8, SCALE))
    y = 0.5 * SCALE + rng.normal(size=N) / 2
    assert quick(X, y).table.coef["q"] == pytest.approx(0.5, abs=0.06)
    kept = quick(X, y, keep="q")
    assert kept.table.coef["q"] < 0.3
    assert not notes_of(kept, "suspect_values")


@TWO_FAMILIES
def test_the_ones_of_a_flag_with_a_few_fractions_stay(rng, family):
    limited = np.where(rng.random(N) < 0.06, rng.random(N) / 5, rng.random(N) < 0.2)
    X = features(rng, N, 2).assign(limited=limited)
    table = quick(X, **outcome(family, 2 * limited + 0.3 * X.a, rng)).table
    assert table.index[0] == "limited"
    assert "suspect_values" not in table


def test_the_largest_frauds_count_for_their_amount(rng):
    X = features(rng, 600, 2).assign(amount=rng.lognormal(3, 0.5, 600))
    is_fraud = rng.random(600) < 0.02
    X.loc[:4, "amount"], is_fraud[:5] = [5e3, 8e3, 9e3, 12e3, 2e4], True
    ranking = quick(X, is_fraud)
    assert (ranking.table.index[0], ranking.fit.rows) == ("amount", 600)


@pytest.mark.parametrize("code", [999, 500])
def test_a_coded_confounder_still_adjusts(rng, code):
    X, age = features(rng, 600, 2), rng.normal(50, 10, 600)
    X["exercise"] = age / 10 + rng.normal(size=600) / 2
    X["age"] = np.where(rng.random(600) < 0.2, code, age)
    table = quick(X, age / 10 + rng.normal(size=600) / 2, adjust="age").table
    assert abs(table.coef["exercise"]) < 0.12


@pytest.fixture
def coded(rng):
    """A code, a limit and a wild cell, and a target that is nearly without noise."""
    X = features(rng, N, 3)
    X.loc[:29, "a"], X.loc[30:59, "b"] = 999, 12
    y = X.a.mask(X.a == 999, 5) + X.b.mask(X.b == 12, -4) + X.c
    X.loc[99, "c"] = 700
    return X.assign(y=y + rng.normal(size=N) / 10)


def test_suspect_values_are_predicted_in_folds_and_after_saving(coded, tmp_path):
    ranking = quick(coded, "y", folds=3)
    ranking.save(tmp_path / "saved")
    loaded = bayesrank.load(tmp_path / "saved")
    with pytest.warns(UserWarning, match="missing values"):
        errors = loaded.predict(coded) - coded.y
    assert errors[:60].abs().mean() < 0.2
    assert errors.drop(99).std() < 0.2
    assert str(loaded) == str(ranking)
    loaded.report(tmp_path / "report.html")
    assert "terms of their own" in (tmp_path / "report.html").read_text("utf-8")


def test_a_wild_cell_whose_row_was_dropped_has_no_term(coded):
    coded = coded.assign(y=coded.y + coded.c.clip(upper=3) ** 2, d=np.arange(N) % 7)
    ranking = quick(coded.assign(d=coded.d.drop(99)), "y", missing="drop")
    assert not any("above" in name for name in ranking.coef_names)
    assert abs(ranking.predict(coded)[99]) < 30


def test_rank_model_gives_a_spike_to_its_column_unless_it_is_kept(coded):
    options = {"rng": 0, "n_jobs": 1}
    ranking = bayesrank.rank_model("linear", coded, "y", **options)
    assert list(ranking.table.index) == ["a", "b", "c"]
    assert ranking.table.importance["c"] > 0.1
    kept = bayesrank.rank_model("linear", coded, "y", keep=list("abc"), **options)
    assert not notes_of(kept, "suspect_values")


def test_a_wide_matrix_is_ranked_beside_its_recoded_and_labelled_columns(rng):
    X = features(rng, 120, 1100).assign(site=rng.choice(["u", "v", "w"], 120))
    y = 3 * X.a + 2 * X.x700 + 2 * (X.site == "v") + rng.normal(size=120) / 4
    X.loc[:7, "a"], y[:8] = -999, y[:8] - 3 * X.a[:8]
    ranking = quick(X, y)
    assert list(ranking.table.index[:3]) == ["a", "x700", "site"]
    assert list(ranking.table.coef[:2]) == pytest.approx([3, 2], abs=0.15)
    assert pd.Series(ranking.predict(X) - y).std() < 0.5


def test_a_spike_with_one_class_is_held_by_the_slab():
    rng = np.random.default_rng(0)
    X = features(rng, 3000, 3)
    X["a"] += 10
    y = rng.logistic(2 * (X.a - 10)) > 0
    X.loc[:9, "a"], y[:10] = 0, True
    ranking = quick(X, y, draws=2000)
    spike = ranking.coef_draws[..., list(ranking.coef_names).index("a[is 0]")]
    assert np.quantile(spike, 0.99) < 40

import json
import sys

import numpy as np
import pandas as pd
import pytest
from flawed_data import features, notes_of, quick, target, warned
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.datasets import make_friedman1

import bayesrank
from bayesrank import InputError
from bayesrank.cli import main
from bayesrank.terms.search import odds, pool


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def pairs_of(ranking):
    return [name for name in ranking.table.index if " × " in name]


@pytest.mark.parametrize(
    ("family", "prior"),
    [("gaussian", prior) for prior in ["horseshoe", "lasso", "ridge"]]
    + [(f, "horseshoe") for f in ["student_t", "logistic", "multinomial", "poisson", "negbin"]],
)
def test_a_pure_product_comes_first(family, prior, rng):
    X = features(rng, 400, 40)
    y = target(family, 0.8 * X.b * X.x30 + X.c / 3, rng)
    ranking = quick(X, y, family=family, prior=prior, interactions=True)
    assert ranking.table.index[0] == "b × x30"
    assert not warned(ranking)


def test_a_pair_of_curves_is_found():
    X, y = make_friedman1(500, 10, noise=1, random_state=0)
    assert pairs_of(quick(X, y, nonlinear=True, interactions=True)) == ["x0 × x1"]


def test_additive_data_rarely_give_a_pair_and_noise_gives_no_evidence():
    found = evident = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = features(rng, 100, 15)
        y = target("gaussian", X.a + X.b**2, rng)  # a curve is no pair
        found += bool(pairs_of(quick(X, y, prior="ridge", interactions=True)))
        ranking = quick(X, rng.normal(size=100), prior="ridge", interactions=True)
        evident += "no_evidence" not in warned(ranking)
    assert found <= 4
    assert evident <= 4


def test_a_pair_that_was_searched_for_is_shrunk_more_than_one_that_was_named(rng, monkeypatch):
    monkeypatch.setattr(odds, "SURE", 1e-3)
    X = features(rng, 300, 150)
    noise, product = rng.normal(size=300), (X.d * X.e).to_numpy()
    noise -= product * (product @ noise) / (product @ product)
    y = X.a + noise + 4.3 * product / np.linalg.norm(product)
    searched, named = (
        quick(X, y, interactions=given, draws=2000).table.loc["d × e", "importance"]
        for given in (True, [("d", "e")])
    )
    assert searched < 0.9 * named


def mixed_table(rng, n=600):
    X = features(rng, n, 4).assign(
        arm=rng.choice(["p", "q", "r"], n), sex=rng.choice(["f", "m"], n)
    )
    X["a"] = 50 + 10 * X.a
    slope = X.arm.map({"p": 0.0, "q": 0.1, "r": -0.1})
    return X, (slope * (X.a - 50) + 2 * (X.sex == "m") * (X.arm == "q") + X.b).to_numpy()


def test_pairs_of_categories_predict_new_rows_after_saving(rng, tmp_path):
    (X, truth), (new, new_truth) = mixed_table(rng), mixed_table(rng, 50)
    X.loc[:5, "a"] = np.nan
    quick(X, truth + rng.normal(size=600) / 10, interactions=True).save(tmp_path / "r")
    ranking = bayesrank.load(tmp_path / "r")
    assert set(pairs_of(ranking)[:2]) == {"a × arm", "arm × sex"}
    assert np.abs(ranking.predict(new) - new_truth).mean() < 0.08
    effects = ranking.effects(per={"a": 10})
    wanted = pd.Series({"a × arm[q]": 1, "a × arm[r]": -1, "arm[q] × sex[m]": 2})
    np.testing.assert_allclose(effects.loc[wanted.index, "estimate"], wanted, atol=0.12)
    assert effects.loc["a × arm[q]", "feature"] == "a × arm"
    ranking.report(tmp_path / "r.html")
    assert "Interactions" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_named_pair_matches_least_squares(form, rng):
    X = rng.poisson(1.0, (300, 4)).astype(float)
    y = X[:, 0] * X[:, 2] + X[:, 1] + rng.normal(size=300) / 10
    ranking = quick(form(X), y, interactions=[(0, "x2"), (2, 0)], adjust=[2], prior="ridge")
    terms = np.column_stack([X, np.ones(300), X[:, 0] * X[:, 2]])
    best = np.linalg.lstsq(terms, y)[0]
    assert ranking.table.loc["x0 × x2", "coef"] == pytest.approx(best[-1], abs=0.002)
    np.testing.assert_allclose(ranking.predict(form(X)), terms @ best, atol=0.02)
    share = ((X[:, 0] - X[:, 0].mean()) * (X[:, 2] - X[:, 2].mean())).var()
    assert ranking.table.loc["x0 × x2", "importance"] == pytest.approx(share, rel=0.03)


def test_classes_are_predicted_from_a_pair_and_folds_search_for_themselves(rng):
    X = features(rng, 400)
    y = pd.Categorical(target("multinomial", X.a * X.b, rng))
    ranking = quick(X, y, interactions=True, folds=2)
    corners = features(rng, 2).assign(a=[2, 2], b=[2, -2])
    np.testing.assert_allclose(ranking.predict(corners), [[0, 0, 1], [1, 0, 0]], atol=0.06)
    assert ranking.fit.heldout > 0.1


def test_among_too_many_features_it_searches_fewer_and_says_which(rng, monkeypatch):
    monkeypatch.setattr(pool, "MOST_WHEN_ASKED", 20)
    monkeypatch.setattr(pool, "FEWEST_WHEN_ASKED", 20)
    X = features(rng, 500, 150)
    ranking = quick(X, target("gaussian", 2 * X.x70 * X.x140, rng), interactions=True)
    (note,) = notes_of(ranking, "interactions_limited")
    assert "only 20 of 150" in note.text
    assert len(note.columns) == 20
    assert ranking.table.index[0] == "x70 × x140"


def test_the_plot_shows_each_levels_slope(rng, tmp_path):
    X, truth = mixed_table(rng)
    ranking = quick(X, truth + rng.normal(size=600) / 10, interactions=[("arm", "a")])
    ax = ranking.plot("pairs", ax=Figure().add_subplot())
    slopes = [np.polyfit(*line.get_data(), 1)[0] for line in ax.lines[1:]]
    np.testing.assert_allclose(slopes, [0, 0.1, -0.1], atol=0.02)
    assert [text.get_text() for text in ax.get_legend().get_texts()][1] == "arm = q"
    ranking.save(tmp_path / "r")
    loaded = bayesrank.load(tmp_path / "r").plot("pairs", ax=Figure().add_subplot())
    np.testing.assert_array_equal(loaded.lines[2].get_xydata(), ax.lines[2].get_xydata())
    with pytest.raises(InputError, match="no pair"):
        quick(X, truth, prior="ridge", interactions=False).plot("pairs")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("yes", "list of pairs"),
        (("a", "b"), "list of pairs"),
        ([("a", "b", "c")], "list of pairs"),
        ([("a", "aa")], "no column 'aa'"),
        ([("a", "a")], "name it in nonlinear"),
        ([("a", "y")], "'y', which is not in the model"),
        ([("u", "v")], "'u × v' is constant"),
    ],
)
def test_bad_pairs_are_refused(given, message, rng):
    X = features(rng, 40).assign(y=rng.normal(size=40), u=[0, 1] * 20, v=[1, 0] * 20)
    with pytest.raises(InputError, match=message):
        quick(X, "y", interactions=given)


def test_the_selector_keeps_both_columns_of_a_pair(rng):
    X = features(rng, 300, 8)
    selector = bayesrank.BayesianRankSelector(interactions=True, prior="ridge", random_state=0)
    selector.fit(X, target("gaussian", X.b * X.x6, rng))
    assert list(selector.get_feature_names_out()) == ["b", "x6"]


@pytest.mark.parametrize("flags", [["--interactions"], ["--pair", "a,dose, mg"]])
def test_the_command(flags, rng, tmp_path, monkeypatch):
    X = features(rng, 200).rename(columns={"d": "dose, mg"})
    X.assign(y=target("gaussian", X.a * X["dose, mg"], rng)).to_csv(tmp_path / "d.csv", index=False)
    monkeypatch.chdir(tmp_path)
    rest = ["--prior", "ridge", "-o", "r.json", "--plot", "p.svg", "--plot-kind", "pairs"]
    monkeypatch.setattr(sys, "argv", ["bayesrank", "rank", "d.csv", "-t", "y", *flags, *rest])
    with pytest.raises(SystemExit, match="0"):
        main()
    first = json.loads((tmp_path / "r.json").read_text())["features"][0]
    assert first["feature"] == "a × dose, mg"
    assert (tmp_path / "p.svg").exists()

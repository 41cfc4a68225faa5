"""Steps, doubtful terms, and data that only seem to need a term."""

import numpy as np
import pandas as pd
import pytest
from flawed_data import features, notes_of, quick
from matplotlib.figure import Figure
from scipy.stats import rankdata

import bayesrank
from bayesrank.terms.search import odds


def sure_kinds(ranking):
    return {each.kind for each in ranking._contents.added if not each.is_doubtful}


def test_a_threshold_is_found_drawn_saved_and_predicted(tmp_path):
    rng = np.random.default_rng(0)
    X = features(rng, 2000, 4)
    truth = 2.0 * (X.a > 0.7) + X.b / 2
    ranking = quick(X, truth + rng.normal(size=2000) / 2)
    edges = [e for each in ranking._contents.added if each.kind == "steps" for e in each.edges]
    assert np.abs(np.array(edges) - 0.7).min() < 0.03
    assert ranking.table.loc["a", "importance"] == pytest.approx(4 * (X.a > 0.7).var(), rel=0.08)
    assert ranking.table.loc["a", "curve"] == 1
    assert "steps in 'a'" in notes_of(ranking, "added_terms")[0].text
    ranking.save(tmp_path / "steps.rank")
    new = pd.DataFrame({"a": [0.6, 0.8], "b": 0.0, "c": 0.0, "d": 0.0})
    np.testing.assert_allclose(
        bayesrank.load(tmp_path / "steps.rank").predict(new), [0, 2], atol=0.15
    )
    _, heights = ranking.plot("curves", top=1, ax=Figure().add_subplot()).lines[1].get_data()
    assert np.diff(heights).max() > 1.7


def test_a_smooth_curve_gets_no_steps_for_its_tails():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = features(rng, 2000, 2)
        assert sure_kinds(quick(X, X.a**2 + rng.normal(size=2000))) == {"curve"}


def weak_pair(strength):
    rng = np.random.default_rng(1)
    X = features(rng, 400, 4)
    y = (X.a + X.b) / 3 + X.c + strength * X.a * X.b + rng.normal(size=400)
    return bayesrank.rank(X, y, rng=0)


def test_a_term_fades_in_and_is_hidden_until_it_is_sure():
    rankings = [weak_pair(strength) for strength in np.linspace(0, 0.3, 16)]
    supports = [
        max((e.support for e in each._contents.added if e.kind == "pair"), default=0)
        for each in rankings
    ]
    first = supports.index(1)
    assert 0 < supports[first - 1] < 1
    before, after = rankings[first - 1 : first + 1]
    assert before.coef_names == list("abcd")
    assert "a × b" not in before.effects().index
    assert "a × b" in after.coef_names
    own = [each.table.loc["a"] for each in (before, after)]
    width = own[0]["importance_high"] - own[0]["importance_low"]
    assert abs(own[1]["importance"] - own[0]["importance"]) < 0.1 * width


def test_support_meets_one_at_the_threshold():
    assert odds.support(-1e-9, True) > 0.98
    assert odds.support(-1, False) < odds.support(-1, True) == pytest.approx(np.exp(-1))


@pytest.mark.long
def test_gaps_that_tell_of_the_target_bring_no_curve_or_pair():
    gained = 0
    for seed in range(15):
        rng = np.random.default_rng(seed)
        X = features(rng, 300, 6)
        y = X.a + X.b + X.c + rng.normal(size=300)
        for name in "ad":
            X.loc[rng.random(300) < 0.5 * (rankdata(y) / 300) ** 2, name] = np.nan
        gained += bool(sure_kinds(quick(X, y)) & {"curve", "pair", "steps"})
    assert gained <= 2


@pytest.mark.parametrize("is_bent", [False, True])
def test_heavy_ties_bring_a_curve_only_if_there_is_one(is_bent):
    found = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = features(rng, 3000, 3)
        times = np.ceil(rng.exponential(np.exp(-0.8 * X.a - 0.3 * is_bent * X.b**2)))
        found.append(bool(sure_kinds(quick(X, np.minimum(times, 4), event=times <= 4))))
    assert all(found) if is_bent else sum(found) <= 1


def test_a_rare_separated_class_does_not_decide_the_order():
    rng = np.random.default_rng(0)
    X = features(rng, 400, 3)
    y = np.digitize(rng.logistic(1.5 * X.a), [-1, 1]).astype(str)
    X["b"] = rng.lognormal(0, 0.3, 400)
    y[:9], X.loc[:8, "b"] = "r", 0.0
    table = bayesrank.rank(X, y, keep="b", rng=0).table
    assert table.index[0] == "a"


def test_a_few_separated_rows_count_only_up_to_the_cap():
    rng = np.random.default_rng(0)
    X = features(rng, 1000, 3).assign(b=(np.arange(1000) < 40) * 1.0)
    y = (rng.logistic(X.a - 2) > 0) | (X.b > 0)
    table = bayesrank.rank(X, y, rng=0).table
    assert table.index[:2].tolist() == ["a", "b"]
    assert table.loc["b", "importance"] < 2 * 0.04 * 3**2


def test_a_strong_effect_in_every_row_is_not_capped():
    rng = np.random.default_rng(0)
    X = features(rng, 5000, 3)
    table = quick(X, rng.logistic(4 * X.a) > 0).table
    assert table.loc["a", "importance"] == pytest.approx(16, rel=0.15)


def test_an_importance_that_a_chosen_term_moved_is_widened(monkeypatch):
    def widths():
        rng = np.random.default_rng(0)
        X = features(rng, 500, 3)
        table = bayesrank.rank(X, np.abs(X.a) + X.b + rng.normal(size=500), rng=0).table
        return table["importance_high"] - table["importance_low"]

    allowed = widths()
    monkeypatch.setattr("bayesrank.widen.widening.choice_ratios", lambda *_: 1.0)
    ratios = allowed / widths()
    assert 1.25 < ratios["a"] < 1.6
    assert ratios["b"] < 1.1


@pytest.mark.long
def test_halves_of_one_population_rarely_move_though_many_features_matter():
    moves = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(size=(600, 30))).add_prefix("x")
        y = X.sum(axis=1) + rng.normal(size=600)
        halves = [quick(X[half::2], y[half::2], prior="ridge") for half in (0, 1)]
        moves += bool(bayesrank.compare(*halves).moved)
    assert moves <= 2

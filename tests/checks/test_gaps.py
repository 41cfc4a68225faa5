import numpy as np
import pandas as pd
import pytest
from flawed_data import features, notes_of, quick, target, warned

import bayesrank


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("missing", ["impute", "drop", "indicator"])
@pytest.mark.parametrize("family", ["logistic", "multinomial"])
def test_a_column_seen_in_one_class_is_ranked_with_a_warning(family, missing, rng):
    X = features(rng, 300)
    y = target(family, X.a, rng)
    X["month"] = np.where(y == 1, rng.integers(1, 13, 300), np.nan)
    X["cause"] = np.where(y == 1, rng.choice(["heart", "lung"], 300), None)
    ranking = quick(X, y, family=family, missing=missing, draws=40)
    assert set(ranking.table.index) == {*"abcde", "month", "cause"}
    assert ranking.fit.rows == 300
    assert [note.columns for note in notes_of(ranking, "one_class")] == [("month",), ("cause",)]
    assert "one_class" in warned(ranking)


def test_values_that_fall_in_the_large_class_by_luck_get_no_warning(rng):
    X, y = features(rng, 100), np.arange(100) < 3
    X.loc[:40, "b"] = np.nan
    assert not notes_of(quick(X, y, draws=40), "one_class")


@pytest.mark.parametrize("family", ["gaussian", "logistic", "poisson"])
def test_a_gap_that_predicts_is_ranked_with_its_column(family, rng):
    X, gap = features(rng, 400), rng.random(400) < 0.3
    y = target(family, 1.5 * gap + X.c / 3, rng)
    X.loc[gap, "d"] = X.loc[rng.random(400) < 0.3, "b"] = np.nan
    table = quick(X, y, family=family).table
    assert list(table.index[table["gap"] > 0]) == [table.index[0]] == ["d"]
    ranking = quick(X, y, family=family, missing="indicator")
    assert ranking.table.index[0] == "d"
    assert not warned(ranking)


@pytest.mark.usefixtures("blank_pictures")
@pytest.mark.parametrize("nonlinear", [False, True])
def test_marked_gaps_are_predicted_after_saving(nonlinear, rng, tmp_path):
    X = features(rng, 500, 3).assign(site=rng.choice(["u", "v"], 500))
    gaps = rng.random((3, 500)) < 0.2
    truth = np.where(gaps[0], 3, X.a) + np.where(gaps[1], -2, X.site == "v") + gaps[2]
    X.loc[gaps[0], "a"] = X.loc[gaps[1], "site"] = X.loc[gaps[2], "b"] = np.nan
    y = truth + rng.normal(size=500) / 20
    quick(X, y, missing="indicator", adjust="b", nonlinear=nonlinear).save(tmp_path / "r")
    ranking = bayesrank.load(tmp_path / "r")
    np.testing.assert_allclose(ranking.predict(X), truth, atol=0.08)
    effects = ranking.effects(per={"a": 10})["estimate"]
    wanted = pd.Series({"a": 10, "a[is missing]": 3, "site[is missing]": -2, "b[is missing]": 1})
    np.testing.assert_allclose(effects[wanted.index], wanted, atol=0.15)
    ranking.report(tmp_path / "r.html")

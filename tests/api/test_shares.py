"""Shapley shares against exact enumeration, and ranks by class."""

import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from flawed_data import features, notes_of, quick, target
from matplotlib.figure import Figure
from sklearn.datasets import load_diabetes

import bayesrank
from bayesrank.posterior import leading
from bayesrank.priors import Ridge

FLAT = {"prior": Ridge(shape=1e3, rate=1e10), "nonlinear": False, "interactions": False}


def enumerated(players, y, first=()):
    """`players` has each one's columns."""

    def explained(names):
        X = np.column_stack([np.ones(len(y)), *first, *(players[name] for name in names)])
        return 1 - np.var(y - X @ np.linalg.lstsq(X, y, rcond=None)[0]) / np.var(y)

    sets = [frozenset(s) for k in range(len(players) + 1) for s in combinations(players, k)]
    values, count = {each: explained(each) for each in sets}, len(players)
    return pd.Series(
        {
            name: sum(
                (values[s | {name}] - values[s]) / math.comb(count - 1, len(s)) / count
                for s in sets
                if name not in s
            )
            for name in players
        }
    )


def correlated(n=2000, p=8):
    X = features(rng := np.random.default_rng(0), n, p).cumsum(axis=1)
    return X, X.a - X.c + 0.7 * X.e + rng.normal(size=n)


@pytest.mark.parametrize("robust", [True, False])
def test_shares_match_enumeration(robust):
    X, y = correlated()
    ranking = quick(X, y, measure="share", robust=robust, draws=2000, **FLAT)
    exact = enumerated(dict(X.items()), y)
    assert (ranking.table.importance - exact).abs().max() < 0.005
    assert list(ranking.table.index[:2]) == list(exact.nlargest(2).index)


def test_groups_share_as_one_after_the_adjusted_columns():
    X, y = correlated(p=5)
    ranking = quick(X, y, measure="share", groups={"g": ["b", "c"]}, adjust="a", draws=2000, **FLAT)
    exact = enumerated({"g": X[["b", "c"]], "d": X.d, "e": X.e}, y, [X.a])
    assert (ranking.table.importance - exact).abs().max() < 0.005


def test_shares_match_relaimpo():
    """Its `lmg`, from version 2.2-7."""
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    shares = quick(X, y, measure="share", robust=False, draws=4000, **FLAT).table.importance
    assert list(shares[X.columns]) == pytest.approx(
        [0.0064, 0.0130, 0.1517, 0.0728, 0.0168, 0.0134, 0.0466, 0.0464, 0.1167, 0.0338], abs=0.005
    )


def test_a_pair_is_divided_between_its_columns():
    X = features(rng := np.random.default_rng(0), 3000, 3)
    shares = quick(X, X.a * X.b + X.c + rng.normal(size=3000), measure="share").table.importance
    assert list(shares[["a", "b", "c"]]) == pytest.approx([1 / 6, 1 / 6, 1 / 3], abs=0.025)


def test_weights_count_as_rows():
    X, y = correlated(1000, 5)
    counts = 1 + 3 * (X.a > 0) * (X.b > 0)
    shares = quick(X, y, measure="share", weights=counts / 2, **FLAT).table.importance
    rows = X.index.repeat(counts)
    assert (shares - enumerated(dict(X.loc[rows].items()), y[rows])).abs().max() < 0.01


@pytest.mark.long
@pytest.mark.parametrize(
    "family", ["gaussian", "logistic", "multinomial", "poisson", "ordinal", "cox"]
)
def test_shares_add_up_to_the_fit_in_every_family(family, tmp_path, monkeypatch):
    monkeypatch.setattr(leading, "MOST_PARTS", 4)
    X = features(rng := np.random.default_rng(0), 400, 6)
    X.loc[:20, "c"], options = np.nan, {"event": np.ones(400)} if family == "cox" else {}
    y = target(
        {"ordinal": "multinomial", "cox": "gaussian"}.get(family, family), X.a + X.b / 2, rng
    )
    quick(X, y - y.min(), family=family, measure="share", **options).save(tmp_path / "saved")
    ranking = bayesrank.load(tmp_path / "saved")
    totals = ranking._contents.draws.importances.sum(axis=2)
    expected = ranking.fit[["r2_low", "r2", "r2_high"]]
    assert np.quantile(totals, [0.025, 0.5, 0.975]) == pytest.approx(expected, abs=0.03)
    assert list(ranking.table.index[:2]) == ["a", "b"]
    assert "4 largest" in notes_of(ranking, "shares")[0].text


def markers(n=500):
    X, y = features(rng := np.random.default_rng(0), n, 12), rng.integers(5, size=n)
    X[list("abcde")] += (y[:, None] == np.arange(5)) * [1.5, -1.5, 1.5, -1.5, 1.5]
    return X, np.take(list("ABCDE"), y)


def test_each_class_has_its_own_marker_first(tmp_path):
    quick(*markers()).save(tmp_path / "saved")
    table = (ranking := bayesrank.load(tmp_path / "saved")).by_class()
    assert list(table["A"]) == ["rank", "rank_low", "rank_high", "direction"]
    for label, sign in zip("ABCDE", [1, -1, 1, -1, 1], strict=True):
        assert list(table[label].loc[label.lower()]) == [1, 1, 1, sign]
    assert "B: b (lower, rank 1)" in repr(ranking)
    labels = ranking.plot("classes", top=1, ax=Figure().add_subplot()).get_yticklabels()
    assert "".join(label.get_text() for label in labels) == "AaBbCcDdEe"


def test_ranks_by_class_need_classes():
    with pytest.raises(bayesrank.InputError, match="multinomial"):
        quick(*correlated(100)).by_class()

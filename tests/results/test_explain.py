"""Explanations against closed forms, and against the predictions that they must add up to."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import bayesrank
from bayesrank import InputError

QUICK = {"draws": 200, "chains": 1, "rng": 0, "n_jobs": 1}
pytestmark = pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(3, 1, (400, 3)), columns=["a", "b", "age"])
    frame["site"] = rng.choice(["x", "y", "z"], 400)
    frame["y"] = 2 * frame.a * frame.b + frame.age**2 + (frame.site == "z") + rng.normal(size=400)
    return frame


@pytest.fixture(scope="module")
def straight(table):
    return bayesrank.rank(table, "y", adjust="age", nonlinear=False, interactions=False, **QUICK)


def test_a_line_gives_its_slope_times_the_distance_from_the_mean(table, straight):
    parts = straight.explain(table)
    assert list(parts) == [*straight.table.index, "age", "(baseline)"]
    expected = straight.table.coef["a"] * (table.a - table.a.mean())
    np.testing.assert_allclose(parts.a, expected, atol=1e-8)
    np.testing.assert_allclose(parts.drop(columns="(baseline)").mean(), 0, atol=1e-8)
    np.testing.assert_allclose(parts.sum(axis=1), straight.predict(table), atol=1e-8, rtol=0)


def test_a_pair_is_divided_as_shapley_would(tmp_path):
    grid = np.linspace(-2, 2, 20)
    X = pd.DataFrame({"a": np.repeat(grid, 20), "b": np.tile(grid, 20)})
    y = 3 * X.a + 2 * X.a * X.b + 0.01 * np.random.default_rng(0).normal(size=400)
    bayesrank.rank(X, y, **QUICK).save(tmp_path / "saved")
    ranking = bayesrank.load(tmp_path / "saved")
    parts = ranking.explain(X)
    np.testing.assert_allclose(parts.a, 3 * X.a + X.a * X.b, atol=0.02)
    np.testing.assert_allclose(parts.b, X.a * X.b, atol=0.02)
    np.testing.assert_allclose(parts.sum(axis=1), ranking.predict(X), atol=1e-8, rtol=0)


def test_offsets_clusters_groups_and_ranked_pairs_add_up(table):
    table = table.assign(ward=np.arange(400) % 20, known=np.arange(400) / 100)
    table["y"] += table.known + table.ward % 3
    table.loc[:20, "b"] = np.nan
    options = {"groups": {"both": ["b", "site"]}, "interactions": [("a", "age")], "adjust": "age"}
    ranking = bayesrank.rank(table, "y", offset="known", cluster="ward", **options, **QUICK)
    with pytest.warns(UserWarning, match="Filled in"):
        parts, predicted = ranking.explain(table), ranking.predict(table)
    assert set(parts) == {"a", "both", "a × age", "age", "(baseline)", "(clusters)", "(offset)"}
    np.testing.assert_allclose(parts["(offset)"], table.known)
    np.testing.assert_allclose(parts.sum(axis=1), predicted, atol=1e-8, rtol=0)


def test_each_class_has_its_own_parts(table):
    labels = pd.qcut(table.a + table.y % 2, 3, ["p", "q", "r"]).astype(str)
    X = table[["a", "b"]]
    ranking = bayesrank.rank(X, labels, family="multinomial", nonlinear=False, **QUICK)
    parts = ranking.explain(X)
    logits = np.column_stack([parts[label].sum(axis=1) for label in "pqr"])
    np.testing.assert_allclose(softmax(logits, axis=1), ranking.predict(X), atol=0.03)
    ax = ranking.plot("explanation", row={"a": 6, "b": 3})
    assert "log odds of r" in ax.get_xlabel()


def test_the_plot_has_the_parts_and_their_intervals(table, straight):
    row = table.iloc[int(table.a.argmax())]
    ax = straight.plot("explanation", row=row, top=2)
    labels = [label.get_text() for label in ax.get_yticklabels()]
    parts = straight.explain(row).iloc[0]
    widths = [bar.get_width() for bar in ax.patches]
    np.testing.assert_allclose(widths[:2], parts[labels[:2]])
    assert sum(widths) == pytest.approx(parts.sum() - parts["(baseline)"])
    ends = straight.effects().loc["a", ["low", "high"]].to_numpy(float) * (row.a - table.a.mean())
    np.testing.assert_allclose(ax.collections[0].get_segments()[labels.index("a")][:, 0], ends)


@pytest.mark.parametrize(
    ("kind", "row", "words"),
    [
        ("explanation", None, "Give the row"),
        ("explanation", 3, "holds no rows"),
        ("explanation", slice(2), "one row, but it has 2"),
        ("ranks", slice(1), "for the plot 'explanation'"),
    ],
)
def test_refusals(table, straight, kind, row, words):
    with pytest.raises(InputError, match=words):
        straight.plot(kind, row=table[row] if isinstance(row, slice) else row)

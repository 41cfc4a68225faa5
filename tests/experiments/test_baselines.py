import numpy as np
import pytest
from scipy.interpolate import CubicSpline
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Lasso
from sklearn.tree import DecisionTreeRegressor

from bayesrank._support.errors import InputError
from bayesrank.experiments import METHODS, _forest, apply_methods, linear_data, top_x
from bayesrank.experiments._hall_miller import explained_variance, spline_basis
from bayesrank.experiments._methods import BASELINES
from bayesrank.experiments._scores import ranks_of, unit_columns
from bayesrank.experiments._screening import scad_by_bic

RIVALS = [name for method in BASELINES for name in method.labels]


@pytest.fixture(autouse=True)
def small_forest(monkeypatch):
    monkeypatch.setattr(_forest, "TREES", 40)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("true", [[0, 1], [11, 10]])
def test_every_method_finds_clear_effects_in_any_place_and_units(method, true):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((120, 12))
    y = X[:, true] @ [3, -2] + rng.standard_normal(120)
    X[:, true] = 1e3 + 1e-6 * X[:, true]
    X[:, 5] = 0.1
    scores = apply_methods(X, 1e-9 * y, [method], rng=0)[method]
    assert list(ranks_of(scores.score, 0)[true]) == [1, 2]
    assert scores.seconds > 0
    if scores.rank_low is not None:
        assert scores.rank_low[true[0]] == 1
        assert 2 <= scores.rank_high[true[1]] < np.delete(scores.rank_high, true).min()


@pytest.mark.parametrize("method", BASELINES, ids=lambda method: next(iter(method.labels)))
def test_no_baseline_prefers_the_first_or_last_of_identical_columns(method, monkeypatch):
    monkeypatch.setattr(_forest, "TREES", 3)
    rng = np.random.default_rng(1)
    first_wins = []
    for _ in range(60):
        X = rng.standard_normal((20, 4))
        X[:, 3] = X[:, 0]
        fitted = method.fit(X, X[:, 0] + 0.5 * rng.standard_normal(20), rng)
        parts = fitted if isinstance(fitted, tuple) else [fitted]
        first_wins.append([np.less(*ranks_of(part.score, rng)[[0, 3]]) for part in parts])
    np.testing.assert_allclose(np.mean(first_wins, axis=0), 0.5, atol=0.22)


def test_the_authors_tied_ranks_stay_tied():
    # With no signal, many features share a 75th percentile, and a table lists them in some order.
    rng = np.random.default_rng(2)
    X, y = rng.standard_normal((20, 60)), rng.standard_normal(20)
    assert np.unique(apply_methods(X, y, ["authors"], rng=0)["authors"].score).size < 50


def test_a_result_does_not_depend_on_the_other_methods():
    data = linear_data("I", p=20, rng=3)
    together = apply_methods(data.X, data.y, RIVALS, rng=4)
    for name in ("hall_miller_spline", "forest_permutation"):
        alone = apply_methods(data.X, data.y, [name], rng=4)
        assert list(alone) == [name]
        np.testing.assert_array_equal(alone[name].score, together[name].score)


def test_bootstrap_moments_match_a_natural_spline_fit_on_each_resample():
    rng = np.random.default_rng(5)
    X = np.column_stack([rng.standard_normal((30, 2)), rng.integers(3, size=30), np.arange(30) < 1])
    y = rng.standard_normal(30)
    counts = rng.multinomial(30, np.full(30, 1 / 30), size=8)
    fast = explained_variance(spline_basis(unit_columns(X)), y, counts / 30)
    for (resample, j), value in np.ndenumerate(fast):
        rows = np.repeat(np.arange(30), counts[resample])
        knots = np.quantile(np.unique(X[:, j]), [0, 0.25, 0.5, 0.75, 1])
        basis = CubicSpline(knots, np.eye(5), bc_type="natural")(X[rows, j])
        fitted = basis @ np.linalg.lstsq(basis, y[rows], rcond=1e-10)[0]
        assert value == pytest.approx(fitted.var(), abs=1e-8)


def test_hall_miller_intervals_match_a_plain_bootstrap():
    data = linear_data("I", n=60, p=15, rng=6)
    rng = np.random.default_rng(7)
    ranks = [
        ranks_of(np.abs(np.corrcoef(data.y[rows], data.X[rows].T)[0, 1:]), rng)
        for rows in rng.integers(60, size=(2000, 60))
    ]
    low, high = np.quantile(ranks, [0.025, 0.975], axis=0)
    scores = apply_methods(data.X, data.y, ["hall_miller"], rng=8)["hall_miller"]
    assert np.abs(scores.rank_low - low).mean() < 0.4
    assert np.abs(scores.rank_high - high).mean() < 0.4
    assert (np.diff(scores.rank_high[np.argsort(-scores.score)]) >= 0).all()


def test_splines_and_forests_see_a_curve_that_correlation_misses():
    rng = np.random.default_rng(9)
    X = rng.uniform(-1, 1, (200, 10))
    X[:, 7] = np.linspace(-1, 1, 200)
    results = apply_methods(X, 3 * X[:, 7] ** 2 + 0.5 * X[:, 2], RIVALS, rng=0)
    winners = {name for name, scores in results.items() if scores.score.argmax() == 7}
    assert winners == {"hall_miller_spline", "forest_impurity", "forest_permutation"}


def test_walking_a_tree_matches_predicting_on_permuted_copies():
    rng = np.random.default_rng(10)
    X = rng.standard_normal((80, 5)).astype(np.float32)
    tree = DecisionTreeRegressor(random_state=0).fit(X[:50], X[:50].sum(axis=1))
    rows, permuted = np.arange(50, 80), np.arange(-1, 5)
    donors = rng.permuted(np.tile(rows, (6, 1)), axis=1)
    fast = _forest.predict_permuted(tree.tree_, X, rows, permuted, donors)
    np.testing.assert_array_equal(fast[0], tree.predict(X[rows]))
    for j in range(5):
        copy = X[rows]
        copy[:, j] = X[donors[j + 1], j]
        np.testing.assert_array_equal(fast[j + 1], tree.predict(copy))


def test_impurity_importance_matches_scikit_learns_forest(monkeypatch):
    monkeypatch.setattr(_forest, "TREES", 400)
    data = linear_data("III", n=80, p=9, rng=14)
    ours = apply_methods(data.X, data.y, ["forest_impurity"], rng=0)["forest_impurity"].score
    forest = RandomForestRegressor(400, max_features=1 / 3, min_samples_split=5, random_state=0)
    theirs = forest.fit(data.X, data.y).feature_importances_
    np.testing.assert_allclose(ours / ours.sum(), theirs, atol=0.025)


def test_permutation_importance_is_out_of_bag():
    # On the rows that a tree was grown on, pure noise would look useful: a sum well above 1.
    rng = np.random.default_rng(11)
    X, y = rng.standard_normal((200, 10)), rng.standard_normal(200)
    scores = apply_methods(X, y, ["forest_permutation"], rng=0)["forest_permutation"]
    assert abs(scores.score.sum()) < 0.5


def test_lasso_scores_are_the_penalties_at_which_features_enter():
    data = linear_data("I", n=30, p=60, rng=12)
    score = apply_methods(data.X, data.y, ["lasso_path"], rng=0)["lasso_path"].score
    X, y = unit_columns(data.X), unit_columns(data.y)
    for j in np.argsort(-score)[:8]:
        before, after = (
            Lasso(score[j] * factor / 30, tol=1e-10).fit(X, y).coef_[j] for factor in (1.001, 0.999)
        )
        assert before == 0
        assert after != 0
    assert np.count_nonzero(score) >= 29


def test_scad_drops_noise_and_leaves_large_effects_unshrunk():
    data = linear_data("I", n=2000, p=9, rng=13)
    X, y = unit_columns(data.X), unit_columns(data.y)
    oracle = np.zeros(9)
    oracle[data.true] = np.linalg.lstsq(X[:, data.true], y)[0]
    np.testing.assert_allclose(scad_by_bic(X, y), oracle, atol=1e-4)


def test_iterating_finds_the_feature_that_marginal_screening_cannot():
    marginal = []
    for seed in range(5):
        data = linear_data("III", n=200, p=300, rng=seed)
        results = apply_methods(data.X, data.y, ["isis", "hall_miller"], rng=seed)
        assert top_x(results["isis"].score, data.true, rng=seed) <= 8
        marginal.append(top_x(results["hall_miller"].score, data.true, rng=seed))
    assert np.mean(marginal) > 75  # chance alone would put x4 near 150


@pytest.mark.parametrize(
    ("X", "y", "methods", "message"),
    [
        (np.eye(6), np.arange(6), ["forest"], "forest_impurity"),
        (np.eye(6), np.arange(6), [], "empty"),
        (np.eye(6), np.arange(5), None, "shapes"),
        (np.eye(6), np.ones(6), None, "varies"),
        (np.eye(6) * np.nan, np.arange(6), None, "missing"),
    ],
)
def test_unusable_input_is_refused(X, y, methods, message):
    with pytest.raises(InputError, match=message):
        apply_methods(X, y, methods)

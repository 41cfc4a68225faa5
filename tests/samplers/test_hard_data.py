"""Data that strain a sampler still give finite, sensible rankings."""

import math

import numpy as np
import pytest

import bayesrank
from bayesrank.priors import Horseshoe, Lasso, Ridge

pytestmark = [
    pytest.mark.filterwarnings("error::RuntimeWarning"),
    pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning"),
]


def each_prior(test):
    """Small data would never reach the general moves under a horseshoe, so those are forced."""
    cases = [(prior, "general") for prior in ("lasso", "horseshoe", "horseshoe+")]
    cases += [(prior, "collapsed") for prior in ("horseshoe", "horseshoe+")]
    marked = pytest.mark.usefixtures("each_sampler")(test)
    return pytest.mark.parametrize(("prior", "each_sampler"), cases, indirect=["each_sampler"])(
        marked
    )


def finite_table(X, y, **options):
    ranking = bayesrank.rank(
        X, y, **PLAIN | {"draws": 200, "chains": 1, "rng": 0, "n_jobs": 1} | options
    )
    assert np.isfinite(ranking.table.filter(regex="^(?!odds)").to_numpy(float)).all()
    assert np.isfinite(ranking.coef_draws).all()
    assert (ranking.table.coef_sd > 0).all()
    return ranking.table


PLAIN = {"prior": "horseshoe", "robust": False}


def normals(n, p):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, p)), rng.normal(size=n)


@each_prior
@pytest.mark.parametrize("shape", [(60, 8), (30, 100), (5, 1), (5, 3), (5, 40)], ids=str)
def test_pure_noise_puts_no_feature_surely_first(prior, shape):
    table = finite_table(*normals(*shape), prior=prior)
    assert (table.rank_high > 1).all() or shape[1] == 1


@each_prior
def test_a_single_feature_gets_its_least_squares_slope(prior):
    X, noise = normals(60, 1)
    y = 5 * X[:, 0] + noise
    (slope, _), covariance = np.polyfit(X[:, 0], y, 1, cov=True)
    row = finite_table(X, y, prior=prior).iloc[0]
    assert (row.rank_low, row.rank_high) == (1, 1)
    assert row.coef == pytest.approx(slope, abs=0.5 * row.coef_sd)
    assert row.coef_sd == pytest.approx(covariance[0, 0] ** 0.5, rel=0.3)


@each_prior
@pytest.mark.parametrize("shape", [(40, 6), (40, 60)], ids=str)
def test_a_perfect_fit_is_ranked(prior, shape):
    X, _ = normals(*shape)
    table = finite_table(X, 3 * X[:, 0] - 2 * X[:, 1], prior=prior)
    assert list(table.index[:2]) == ["x0", "x1"]


@pytest.mark.parametrize("shape", [(40, 6), (40, 60)], ids=str)
@pytest.mark.parametrize("spread", [0, 1e-3])
def test_coefficients_keep_their_digits_near_a_perfect_fit(shape, spread):
    X, noise = normals(*shape)
    table = finite_table(X, 3 * X[:, 0] - 2 * X[:, 1] + spread * noise, draws=400)
    np.testing.assert_allclose(table.coef, [3, -2] + [0] * (shape[1] - 2), atol=1e-3)
    assert table.coef_sd.max() < 5e-4


@each_prior
@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e8, 1e-8), (1e-8, 1e8)])
def test_units_change_only_the_units(prior, x_unit, y_unit):
    X, noise = normals(60, 4)
    y = X @ [4, -3, 2, 1] + noise / 2
    table = finite_table(X * x_unit, y * y_unit, prior=prior)
    slopes = np.linalg.lstsq(X - X.mean(axis=0), y)[0]
    assert list(table.index) == ["x0", "x1", "x2", "x3"]
    np.testing.assert_allclose(table.coef * x_unit / y_unit, slopes, atol=0.05)
    np.testing.assert_allclose(table.importance / y_unit**2, slopes**2 * X.var(axis=0), rtol=0.1)


@pytest.mark.parametrize("slab", [None, math.inf])
@pytest.mark.parametrize("shape", [(80, 5), (80, 120)], ids=str)
@pytest.mark.parametrize("seed", [0, 1])
def test_separable_classes_get_the_same_leaders_from_any_seed(slab, shape, seed):
    X, _ = normals(*shape)
    y = 2 * X[:, 0] - X[:, 1] > 0
    table = finite_table(X, y, prior=Horseshoe(slab=slab), rng=seed, draws=400)
    assert list(table.index[:2]) == ["x0", "x1"]
    assert table.coef["x0"] > 0 > table.coef["x1"]
    assert table.rank_high["x0"] <= 2


@each_prior
@pytest.mark.parametrize("shape", [(60, 6), (40, 60)], ids=str)
def test_identical_copies_share_their_importance(prior, shape):
    X, noise = normals(*shape)
    X[:, 3] = X[:, 0]
    ranking = bayesrank.rank(
        X, 4 * X[:, 0] + X[:, 1] + noise, prior=prior, draws=1200, chains=1, rng=0, n_jobs=1
    )
    pair = ranking.table.loc[["x0", "x3"]]
    # Errors add, as one copy gains what the other loses. A short run estimates them only roughly.
    error = pair.importance_mcse.sum()
    assert abs(pair.importance["x0"] - pair.importance["x3"]) < 4 * error
    assert ranking.prob_outranks("x0", "x3") == pytest.approx(0.5, abs=0.1)
    (note,) = (note for note in ranking.notes if "near-copies" in note)
    assert note.endswith(("'x0', 'x3'.", "'x3', 'x0'."))
    assert "at least one of them matters" in note


@pytest.mark.parametrize(
    "prior",
    [Ridge(rate=1e20), Ridge(rate=1e-20), Ridge(shape=1e18), Lasso(scale=1e60), Lasso(scale=1e-60)],
    ids=str,
)
def test_a_penalty_beyond_the_grid_is_refused(prior):
    with pytest.raises(ValueError, match="beyond what can be computed"):
        bayesrank.rank(*normals(30, 3), prior=prior)


@pytest.mark.parametrize("prior", [Ridge(1e-3, 1e-3), Ridge(rate=1e8), Ridge(rate=1e-8)], ids=str)
@pytest.mark.parametrize("shape", [(30, 1), (5, 40)], ids=str)
def test_exact_ridge_accepts_vague_priors_even_on_a_perfect_fit(prior, shape):
    X, noise = normals(*shape)
    finite_table(X, noise, prior=prior)
    finite_table(X, X[:, 0], prior=prior)


@pytest.mark.parametrize("spread", [0, 1e-4, 1e-3])
def test_copies_share_a_nearly_perfect_fit(spread):
    X, noise = normals(2000, 5)
    X[:, 1] = X[:, 0]
    coef = finite_table(X, X[:, 0] + X[:, 2] + spread * noise, draws=3000).coef
    np.testing.assert_allclose([coef.x0 + coef.x1, coef.x2, coef.x3], [1, 1, 0], atol=1e-3)
    assert abs(coef.x0 - coef.x1) < 10


def test_one_absurd_value_does_not_blind_a_robust_family():
    X, noise = normals(200, 6)
    y = X[:, 4] + 0.6 * X[:, 5] + noise / 2
    clean = finite_table(X, y, family="student_t", draws=600)
    y[0] = 99_999_999
    spoilt = finite_table(X, y, family="student_t", draws=600)
    assert list(spoilt.index[:2]) == ["x4", "x5"]
    assert spoilt.coef_sd.x4 == pytest.approx(clean.coef_sd.x4, rel=0.25)


def rare_feature_with_zeros(family):
    X, _ = normals(500, 6)
    rng, eta = np.random.default_rng(1), 0.6 * X[:, 4] - 0.5
    y = rng.poisson(np.exp(eta)) if family == "poisson" else rng.logistic(eta) > 0
    X[:, 0] = np.isin(np.arange(500), np.flatnonzero(y == 0)[:3])
    return X, y


@pytest.mark.parametrize("family", ["logistic", "poisson"])
def test_three_rows_with_one_outcome_do_not_outrank_a_real_effect(family):
    table = finite_table(*rare_feature_with_zeros(family), family=family, draws=2000)
    assert table.index[0] == "x4"


def test_the_tail_of_a_rare_feature_with_zero_counts_is_reached():
    X, y = rare_feature_with_zeros("poisson")
    ranking = bayesrank.rank(X, y, family="poisson", prior=Horseshoe(slab=20), draws=3000, rng=0)
    assert ranking.coef_draws[..., 0].min() < -20


def test_counts_too_large_to_compute_with_are_refused():
    X, noise = normals(30, 2)
    with pytest.raises(ValueError, match=r"counts up to .*gamma"):
        bayesrank.rank(X, np.round(1e12 * np.exp(noise)), family="negbin")


@pytest.mark.parametrize(("p", "gap"), [(60, 0.03), (10, 0.003), (400, 0.05)])
@pytest.mark.parametrize("seed", [0, 1])
def test_near_copies_whose_difference_predicts_are_found(p, gap, seed):
    X, noise = normals(100, p)
    y = X[:, -1] + 0.3 * noise
    X[:, -1] = X[:, 0] + gap * X[:, -1]
    table = finite_table(X, y, rng=seed)
    assert table.coef[["x0", f"x{p - 1}"]].to_numpy() * gap == pytest.approx([-1, 1], abs=0.15)

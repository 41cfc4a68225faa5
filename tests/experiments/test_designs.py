import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import chisquare
from sklearn.linear_model import PoissonRegressor

from bayesrank._support.errors import InputError
from bayesrank.experiments import friedman_data, linear_data, logistic_data, poisson_data

FUNCTIONS = ["I", "II", "III"]
ROWS = 200_000


@pytest.mark.parametrize("function", FUNCTIONS)
def test_features_have_the_stated_covariance(function):
    data = linear_data(function, n=ROWS, p=9, rng=0)
    expected = np.full((9, 9), 0.0 if function == "I" else 0.5)
    if function != "I":
        expected[data.true[3], :] = expected[:, data.true[3]] = 1 / np.sqrt(2)
    if function == "III":
        expected[data.true[4], :] = expected[:, data.true[4]] = 0
    np.fill_diagonal(expected, 1)
    np.testing.assert_allclose(np.cov(data.X.T), expected, atol=0.015)
    np.testing.assert_allclose(data.X.mean(axis=0), 0, atol=0.01)


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("snr", [1, 8])
def test_signal_to_noise_ratio(function, snr):
    data = linear_data(function, n=ROWS, p=8, snr=snr, rng=1)
    signal = data.X @ data.coef
    assert signal.var() / (data.y - signal).var() == pytest.approx(snr, rel=0.02)
    assert set(np.flatnonzero(data.coef)) == set(data.true)


@pytest.mark.parametrize("function", ["II", "III"])
def test_x4_is_marginally_independent_of_y(function):
    data = linear_data(function, n=ROWS, p=8, rng=2)
    assert abs(np.corrcoef(data.X[:, data.true[3]], data.y)[0, 1]) < 0.01


@pytest.mark.parametrize(("function", "published"), [("I", 0.1368), ("II", 0.1074), ("III", 0.104)])
def test_logistic_bayes_error(function, published):
    data = logistic_data(function, n=2 * ROWS, p=6, rng=3)
    predictor = data.X @ data.coef
    # The published figures are themselves simulated.
    assert expit(-np.abs(predictor)).mean() == pytest.approx(published, abs=0.003)
    assert np.mean((predictor > 0) != data.y) == pytest.approx(published, abs=0.003)


@pytest.mark.parametrize(
    ("function", "effects"),
    [
        ("I", [-0.5423, 0.5314, -0.5012, -0.4850, -0.4133, 0.5234]),
        ("II", [0.6, 0.6, 0.6, -1.2728]),
        ("III", [0.6, 0.6, 0.6, -1.2728, 0.15]),
    ],
)
def test_poisson_counts_follow_the_stated_model(function, effects):
    data = poisson_data(function, n=5000, p=8, rng=4)
    X = data.X[:, data.true]
    fit = PoissonRegressor(alpha=0, solver="newton-cholesky").fit(X, data.y)
    np.testing.assert_allclose([fit.intercept_, *fit.coef_], [5, *effects], atol=0.01)
    mean = fit.predict(X)
    assert np.mean((data.y - mean) ** 2 / mean) == pytest.approx(1, abs=0.08)


def test_friedman_depends_on_its_true_columns():
    data = friedman_data(n=20_000, p=12, noise=2, rng=5)
    a, b, c, d, e = data.X[:, data.true].T
    noise = data.y - 10 * np.sin(np.pi * a * b) - 20 * (c - 0.5) ** 2 - 10 * d - 5 * e
    np.testing.assert_allclose([noise.mean(), noise.std()], [0, 2], atol=0.05)
    assert data.coef is None


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: linear_data("II", n=2, p=10, rng=rng),
        lambda rng: logistic_data("I", n=2, p=10, rng=rng),
        lambda rng: poisson_data("III", n=2, p=10, rng=rng),
        lambda rng: friedman_data(n=2, p=10, rng=rng),
    ],
)
def test_true_columns_land_anywhere_and_a_seed_repeats(draw):
    places = [draw(seed).true[0] for seed in range(500)]
    assert chisquare(np.bincount(places, minlength=10)).pvalue > 0.001
    np.testing.assert_array_equal(draw(7).y, draw(7).y)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"function": "IV"}, "'III'"), ({"p": 5}, "at least 6"), ({"snr": 0}, "snr"), ({"n": 0}, "n")],
)
def test_impossible_designs_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        linear_data(**{"function": "I"} | options)

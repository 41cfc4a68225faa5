"""With many rows the prior hardly counts, so coefficients must match classical fits."""

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import CubicSpline
from sklearn.linear_model import LogisticRegression, PoissonRegressor

N = 1500


@pytest.fixture
def X(rng):
    age = rng.uniform(20, 80, N)
    income = 3e4 + 200 * age + 8e3 * rng.normal(size=N)
    return pd.DataFrame(
        {
            "income": income,
            "region": rng.choice(["east", "north", "south", "west"], N, p=[0.1, 0.2, 0.3, 0.4]),
            "age": age,
            "dose": 1e-3 * rng.normal(size=N) + 5e-8 * income,
            "sex": rng.choice(["f", "m"], N),
        }
    )


TRUTH = {
    "income": 1e-4,
    "region[north]": 1.0,
    "region[south]": -1.0,
    "region[west]": 2.0,
    "age": 0.05,
    "dose": -700.0,
    "sex[m]": 1.5,
}


def terms_of(X):
    def term(name):
        column, _, level = name.rstrip("]").partition("[")
        return X[column] == level if level else X[column]

    return pd.DataFrame({name: term(name) for name in TRUTH}).astype(float)


def least_squares(terms, y):
    """Coefficients and their standard errors."""
    centred = terms - terms.mean()
    coef, squares, *_ = np.linalg.lstsq(centred, y - y.mean())
    inverse = np.linalg.pinv(centred.to_numpy())
    errors = np.sqrt((inverse**2).sum(axis=1) * squares / (len(y) - len(coef) - 1))
    return pd.Series(coef, terms.columns), pd.Series(errors, terms.columns)


def draws_of(ranking):
    return pd.DataFrame(np.concatenate(ranking.coef_draws), columns=ranking.coef_names).astype(
        float
    )


@pytest.mark.parametrize("prior", ["ridge", "horseshoe"])
@pytest.mark.parametrize(
    "roles",
    [
        {},
        {"groups": {"means": ["income", "dose", "region"]}},
        {"adjust": ["age", "sex"]},
        {"adjust": ["region", "sex"]},  # the rest are used in place
    ],
    ids=["factors", "group", "adjusted", "in place"],
)
def test_coefficients_match_least_squares(rank, rng, X, prior, roles):
    terms = terms_of(X)
    y = 50 * (terms @ pd.Series(TRUTH) + 0.5 * rng.normal(size=N))
    coef, error = least_squares(terms, y)
    ranking = rank(X, y, prior=prior, draws=1000, **roles)
    draws, table = draws_of(ranking), ranking.table
    assert list(draws) == list(TRUTH)
    assert ((draws.mean() - coef).abs() < 0.35 * error).all()
    np.testing.assert_allclose(draws.std(), error, rtol=0.12)
    for name, row in table.iterrows():
        columns = tuple(roles.get("groups", {}).get(name, [name]))
        own = [term for term in TRUTH if term.startswith(columns)]
        assert row.importance == pytest.approx((terms[own] @ coef[own]).var(), rel=0.03)
        if len(own) == 1:
            assert row.coef == pytest.approx(coef[own[0]], abs=0.35 * error[own[0]])
            assert row.coef_sd == pytest.approx(error[own[0]], rel=0.12)
        else:
            assert np.isnan(row.coef)
    assert not set(roles.get("adjust", ())) & set(table.index)


@pytest.mark.parametrize("adjust", [(), ["age"]])
def test_spline_terms_match_least_squares(rank, rng, X, adjust):
    X = X[["age", "income"]]
    y = ((X.age - 45) / 20) ** 2 + 1e-4 * X.income + 0.2 * rng.normal(size=N)
    terms = {}
    for name, values in X.items():
        knots = np.quantile(values, [0, 0.25, 0.5, 0.75, 1])
        terms[name] = values / values.std()
        for k in (1, 2, 3):
            terms[f"{name}[knot {k}]"] = CubicSpline(knots, np.eye(5)[k], bc_type="natural")(values)
    coef, error = least_squares(pd.DataFrame(terms), y)
    ranking = rank(X, y, nonlinear=True, adjust=adjust, draws=1000)
    draws = draws_of(ranking)
    draws[list(X)] *= X.std()
    assert list(draws) == list(terms)
    assert ((draws.mean() - coef).abs() < 0.35 * error).all()
    assert ranking.table.nonlinear["income"] < 0.01
    if not adjust:
        straight = np.corrcoef(X.age, (X.age - 45) ** 2)[0, 1] ** 2
        assert ranking.table.nonlinear["age"] == pytest.approx(1 - straight, abs=0.03)


def test_columns_left_out_keep_their_places(rank, frame):
    frame.insert(1, "flat", 7.0)
    ranking = rank(frame, "y", exclude="c")
    assert ranking.coef_names == ["a", "flat", "b", "c"]
    np.testing.assert_allclose(draws_of(ranking).mean(), [3, 0, -1.5, 0], rtol=0.15)


def test_a_gaussian_offset_is_subtracted(rank, frame):
    shift = 10 * frame.c
    table = rank(frame.drop(columns="y"), frame.y + shift, offset=shift).table
    pd.testing.assert_frame_equal(table, rank(frame, "y").table, rtol=1e-4)


def test_odds_ratios_match_maximum_likelihood(rank, rng, X):
    terms = terms_of(X)
    predictor = (terms - terms.mean()) @ pd.Series(TRUTH) / 2
    y = np.where(predictor > rng.logistic(size=N), "case", "control")
    fit = LogisticRegression(C=1e6).fit((terms - terms.mean()) / terms.std(), y == "case")
    table = rank(X, y, adjust="region", draws=400).table
    expected = (fit.coef_[0] / terms.std()).rename({"sex[m]": "sex"})[table.index]
    np.testing.assert_allclose(np.log(table.odds_ratio), expected, rtol=0.12)
    width = np.log(table.odds_ratio_high / table.odds_ratio_low)
    np.testing.assert_allclose(width, 2 * 1.96 * table.coef_sd, rtol=0.15)


def test_rate_ratios_allow_for_the_offset(rank, rng, noted):
    X = pd.DataFrame({"age": rng.uniform(20, 80, 400), "dose": rng.normal(size=400)})
    years = np.exp(X.dose) * rng.uniform(5, 20, 400)  # without the offset, dose would seem to help
    events = rng.poisson(years * np.exp(0.02 * X.age - 0.4 * X.dose))
    fit = PoissonRegressor(alpha=0, solver="newton-cholesky").fit(X, events / years, years)
    ranking = rank(X, events, family="poisson", offset=np.log(years))
    np.testing.assert_allclose(np.log(ranking.table.rate_ratio[list(X)]), fit.coef_, rtol=0.03)
    assert noted(ranking, "offset", "log scale")


@pytest.mark.parametrize("columns", [["age"], ["age", "sex"]], ids=["in place", "encoded"])
def test_class_coefficients_match_maximum_likelihood(rank, rng, X, columns):
    terms = terms_of(X[:600])[["age", "sex[m]"][: len(columns)]]
    slopes = np.array([[-0.05, 0, 0.05], [1, -1.5, 0.5]])[: len(columns)]
    scores = (terms - terms.mean()).to_numpy() @ slopes + rng.gumbel(size=(600, 3))
    y = np.array(["p", "q", "r"])[scores.argmax(axis=1)]
    fit = LogisticRegression(C=1e4).fit((terms - terms.mean()) / terms.std(), y)
    means = draws_of(rank(X[columns][:600], y)).mean()
    assert list(means.index) == [f"{term}:{label}" for term in terms for label in "pqr"]
    standardised = means.to_numpy().reshape(-1, 3).T * terms.std().to_numpy()
    np.testing.assert_allclose(standardised, fit.coef_, atol=0.07)

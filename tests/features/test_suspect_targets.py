"""No row is chosen by its target."""

import numpy as np
import pytest
from flawed_data import features, notes_of, quick, warned

import bayesrank

FAMILIES = pytest.mark.parametrize("family", ["gaussian", "negbin"])
N = 300


@FAMILIES
@pytest.mark.parametrize("limit", [600, 999])
def test_time_outs_stay(rng, family, limit):
    X = features(rng, N, 3)
    y = np.where(X.a + rng.normal(size=N) / 2 > 1, limit, rng.poisson(np.exp(3 + X.b / 3)))
    ranking = quick(X, y, family=family)
    assert (ranking.table.index[0], ranking.fit.rows) == ("a", N)
    assert ("target_code" in warned(ranking)) == (limit == 999)


@pytest.mark.parametrize("value", [-100, 99.99])
def test_a_usual_code_stays_if_the_features_foretell_it(rng, value):
    X = features(rng, N, 3)
    y = np.where(X.a + rng.normal(size=N) > 2, value, rng.normal(10 + 4 * X.b, 5))
    ranking = quick(X, y)
    assert (ranking.table.index[0], ranking.fit.rows) == ("a", N)
    assert f"--na={value}" in notes_of(ranking, "target_code")[0].text


@FAMILIES
def test_a_code_that_could_be_either_is_asked_about(rng, family):
    X = features(rng, N, 3)
    X["y"] = np.where(rng.random(N) < 0.05, 999, rng.poisson(np.exp(1 + X.a / 2)))
    with pytest.raises(bayesrank.InputError, match=r"--na=999.*--keep"):
        quick(X, "y", family=family)
    for choice in ({"keep": "y"}, {"robust": False}):
        assert quick(X, "y", family=family, draws=40, **choice).fit.rows == N


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("count", [1, 3, 5])
def test_a_few_rows_that_a_flag_explains_keep_their_target(rng, family, count):
    X = features(rng, N, 3).assign(holiday=(np.arange(N) < count) * 1)
    ranking = quick(X, rng.poisson(np.exp(2 + X.a / 8 + 4 * X.holiday)), family=family)
    assert (ranking.table.index[0], ranking.fit.rows) == ("holiday", N)
    assert not notes_of(ranking, "far_target")


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_typo_loses_its_pull_and_not_its_row(rng, family):
    X = features(rng, N, 3)
    X["y"] = rng.poisson(np.exp(1 + X.a / 2))
    clean = quick(X, "y", family=family)
    X.loc[5, "y"] = 4000
    ranking = quick(X, "y", family=family)
    assert ranking.table.coef["a"] == pytest.approx(clean.table.coef["a"], rel=0.1)
    assert ranking.fit.rows == N
    assert "4000 in row 5" in str(ranking)
    assert not notes_of(quick(X, "y", family=family, keep="y", draws=40), "far_target")


@pytest.mark.parametrize(("factor", "is_typo"), [(1, False), (1000, True)])
def test_the_largest_customer_keeps_their_amount_unless_it_has_slipped(rng, factor, is_typo):
    X = features(rng, 60, 3)
    X.loc[0, "a"] = 25
    y = 10 + X.a + rng.normal(size=60) / 2
    y[0] *= factor
    assert bool(notes_of(quick(X, y), "far_target")) == is_typo

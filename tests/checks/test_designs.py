"""The checks and the search hold for survival, ordered levels, matched sets, weights, clusters."""

import numpy as np
import pytest
from flawed_data import features, notes_of, quick, warned
from scipy.special import expit

DESIGNS = ["cox", "strata", "ordinal", "matched", "cluster", "weights", "frequency", "trials"]


def outcome(design, eta, rng):
    eta, n = np.asarray(eta), len(eta)
    if design in ("cox", "strata"):
        site = np.arange(n) % 4 * (design == "strata")
        times, ends = rng.exponential(np.exp(site - eta)), rng.exponential(3 * np.exp(site))
        strata = {"strata": site} if design == "strata" else {}
        return {"y": np.minimum(times, ends), "event": times < ends} | strata
    if design == "ordinal":
        return {"y": np.digitize(1.5 * eta + rng.logistic(size=n), [-1, 0, 2]), "family": design}
    if design == "matched":
        liking = (1.5 * eta + rng.gumbel(size=n)).reshape(-1, 3)
        return {"y": (liking == liking.max(axis=1)[:, None]).ravel(), "strata": np.arange(n) // 3}
    if design == "cluster":
        y = eta + 2 * rng.normal(size=n // 6).repeat(6) + rng.normal(size=n)
        return {"y": y, "cluster": np.arange(n) // 6}
    if design == "trials":
        return {"y": rng.binomial(8, expit(eta)), "trials": np.full(n, 8)}
    sizes = rng.lognormal(0, 0.7, n) if design == "weights" else rng.integers(1, 4, n)
    return {"y": eta + rng.normal(size=n), design: sizes}


@pytest.mark.parametrize("design", DESIGNS)
def test_clean_data_get_no_warning(design):
    rng = np.random.default_rng(0)
    X = features(rng, 450, 8)
    X["b"] = X.b.to_numpy()[::6].repeat(6) + (design != "cluster") * X.b
    X.loc[:9, "e"] = np.nan
    assert not warned(quick(X, **outcome(design, X.a - X.b / 2, rng)))


def test_a_feature_of_whole_clusters_does_not_rest_on_single_rows():
    for seed in range(1, 7):
        rng = np.random.default_rng(seed)
        X = features(rng, 450, 8)
        X["b"] = X.b.to_numpy()[::6].repeat(6)
        assert not notes_of(quick(X, **outcome("cluster", X.a - X.b / 2, rng)), "influence")


@pytest.mark.parametrize("design", DESIGNS)
def test_a_product_counts_for_its_columns_or_is_ranked(design):
    rng = np.random.default_rng(0)
    X = features(rng, 600, 8) + 1
    eta = 0.8 * (X.a - 1) * (X.d - 1) + X.c / 3
    given = outcome(design, eta, rng)
    table = quick(X, **given).table
    assert set(table.index[:2]) == set(table.index[table["partners"] > 0]) == {"a", "d"}
    ranking = quick(X, **given, interactions=True)
    assert ranking.table.index[0] == "a × d"
    slope = 1.2 if design in ("ordinal", "matched") else 0.8
    assert ranking.table["coef"].iloc[0] == pytest.approx(slope, rel=0.3)
    assert ranking.table["importance"].iloc[0] == pytest.approx(slope**2, rel=0.6)
    assert not warned(ranking)
    predicted = np.reshape(ranking.predict(X), (600, -1))[:, -1]  # of the top level, if ordered
    assert np.corrcoef(predicted, eta)[0, 1] > 0.7

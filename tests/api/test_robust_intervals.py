"""Intervals hold though rows are related, copied or missing, and cost little when they are not."""

import numpy as np
import pandas as pd
import pytest
from flawed_data import features, notes_of, quick, target


@pytest.mark.long
@pytest.mark.parametrize("family", ["gaussian", "logistic", "poisson"])
def test_a_right_model_pays_little(family):
    X = features(rng := np.random.default_rng(0), 1000)
    y = target(family, X.a + 0.6 * X.b + 0.4 * X.c, rng)
    wide, plain = (quick(X, y, family=family, draws=2000, robust=on).table for on in (True, False))
    assert list(wide.index[:3]) == list(plain.index[:3])
    assert (wide.coef_sd / plain.coef_sd)[list("abc")].between(0.94, 1.15).all()


@pytest.mark.long
def test_importances_are_covered_under_unequal_noise_and_skewed_columns():
    covered = []
    for seed in range(40):
        X = features(rng := np.random.default_rng(seed), 300, 3)
        X["a"] = rng.exponential(size=300)
        y = X.a + X.b + X.a * rng.normal(size=300)
        tables = (
            quick(X, y, nonlinear=False, interactions=False, robust=on).table
            for on in (True, False)
        )
        covered.append([t.importance_low["a"] < 1 < t.importance_high["a"] for t in tables])
    robust, plain = np.mean(covered, axis=0)
    assert robust >= 0.9 > 0.75 > plain


@pytest.mark.long
@pytest.mark.parametrize("family", ["gaussian", "logistic"])
def test_repeated_visits_do_not_make_noise_sure(family):
    listed = np.zeros(2)
    for seed in range(8):
        rng, people = np.random.default_rng(seed), np.arange(600) // 15
        X = features(rng, 40, 8).iloc[people].reset_index(drop=True) + features(rng, 600, 8) / 10
        X["patient_id"], y = people * 7, target(family, rng.normal(size=40)[people], rng)
        listed += [bool(quick(X, y, family=family, robust=on).shortlist()) for on in (True, False)]
    assert listed[0] <= 1 < 6 <= listed[1]


@pytest.mark.long
@pytest.mark.parametrize("is_constant", [False, True])
def test_many_columns_do_not_fit_the_units_own_levels(is_constant):
    for seed in range(5):
        rng, people = np.random.default_rng(seed), np.arange(300) // 10
        X = features(rng, 30, 60).iloc[people].assign(patient_id=[f"P-{k}" for k in people])
        y = rng.normal(size=30)[people] + rng.normal(size=300) * (not is_constant)
        assert not (ranking := quick(X.reset_index(drop=True), y)).shortlist()
    assert not any(each.labels for each in ranking._contents.predictor.random_effects)


def test_copies_are_no_new_evidence():
    frame = features(np.random.default_rng(0), 30, 41)
    ranking = quick(pd.concat([frame, frame[:8]]), "a")
    assert ranking.fit.rows == 30
    assert notes_of(ranking, "repeated_rows")
    assert not ranking.shortlist()


def test_rows_that_match_in_a_corner_of_zeros_are_not_copies():
    rng = np.random.default_rng(0)
    is_blank = rng.random(3000) < 0.5
    X = features(rng, 3000, 4).abs().mul(~is_blank, axis=0)
    X["length"] = np.where(is_blank, rng.geometric(0.05, 3000), rng.integers(30, 3000, 3000))
    assert quick(X, X.a > rng.exponential(size=3000)).fit.rows == 3000


def test_many_columns_that_are_mostly_missing_lift_no_noise():
    false, errors = 0, []
    for seed in range(10):
        X = features(rng := np.random.default_rng(seed), 600, 12)
        y = X.a + 0.7 * X.b + 0.5 * X.c + rng.normal(size=600)
        X.iloc[:, 2:7] = X.iloc[:, 2:7].mask(rng.random((600, 5)) < 0.8)
        false += len(set((ranking := quick(X, y)).shortlist()) - set("abc"))
        errors.append(ranking.table.coef["c"] - 0.5)
    assert false <= 3
    assert np.mean(np.square(errors)) < 0.15**2


def test_a_noise_column_that_is_mostly_missing_is_not_shortlisted():
    false = 0
    for seed in range(12):
        X = features(rng := np.random.default_rng(seed), 400)
        y = X.a + rng.normal(size=400)
        X[["d", "e"]] = X[["d", "e"]].mask(rng.random((400, 2)) < 0.8)
        false += len({"d", "e"} & set(quick(X, y).shortlist()))
    assert false <= 1


def test_gaps_in_a_column_of_the_cluster_keep_its_effect():
    rng, people = np.random.default_rng(0), np.arange(400) // 5
    X = features(rng, 400, 2).assign(patient=people, height=rng.normal(size=80)[people])
    y = 2 * X.height + rng.normal(size=80)[people] + rng.normal(size=400)
    X["height"] = X.height.mask(rng.random(400) < 0.5)
    assert quick(X, y, cluster="patient").table.coef["height"] == pytest.approx(2, abs=0.3)


@pytest.mark.long
def test_an_effect_of_the_stated_size_is_usually_found_and_half_of_it_is_not():
    found = np.zeros(2)
    for seed in range(40):
        X = features(rng := np.random.default_rng(seed), 200, 10)
        size = quick(X, X.a + rng.normal(size=200)).fit.detectable
        y = X.a + rng.normal(size=200)
        found += ["b" in quick(X, y + share * size * X.b).shortlist() for share in (1, 0.5)]
    assert 37 >= found[0] >= 26 > 16 >= found[1]


@pytest.mark.long
def test_r2_and_a_weak_factor_s_share_are_covered_beside_a_strong_skewed_feature():
    covered = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({"a": rng.exponential(size=300), "site": rng.integers(16, size=300)})
        y = 3 * X.a + 0.3 * (X.site % 2) + 0.6 * X.a * rng.normal(size=300)
        ranking = quick(X, y, categorical="site", measure="share", nonlinear=False)
        total, site = 9 + 0.0225 + 0.72, ranking.table.loc["site"]
        ends = (
            (ranking.fit.r2_low, ranking.fit.r2_high),
            (site.importance_low, site.importance_high),
        )
        truths = 1 - 0.72 / total, 0.0225 / total
        covered.append([low <= t <= high for (low, high), t in zip(ends, truths, strict=True)])
    assert (np.mean(covered, axis=0) >= 0.85).all()

"""Evidence and `prob_matters` follow the fitted model, where a linear Wald test would fail."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayesrank

pytestmark = pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")

EMPTY = "The shortlist is empty"


def rank(X, y, **options):
    return bayesrank.rank(X, y, **{"draws": 400, "chains": 2, "rng": 0, "n_jobs": 1} | options)


def generators(count):
    return map(np.random.default_rng, range(count))


def normals(rng, n_rows, n_columns):
    return pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("x")


def has_evidence(ranking):
    return not any("no evidence" in warning for warning in ranking.warnings)


def has_pair(ranking):
    return any("×" in note and "Added" in note for note in ranking.notes)


def factorial(factors):
    return pd.DataFrame(product([-1.0, 1.0], repeat=len(factors)), columns=list(factors))


@pytest.mark.parametrize("as_labels", [False, True])
def test_two_factors_and_their_pair_are_found_in_eight_runs(as_labels):
    X = factorial("ABC")
    given = X.replace({-1.0: "low", 1.0: "high"}) if as_labels else X
    for rng in generators(5):
        ranking = rank(given, 10 * (X.A - X.B + X.A * X.B) + rng.normal(size=8))
        assert set(ranking.table.index[:2]) == {"A", "B"} <= set(ranking.shortlist())
        assert has_pair(ranking)


def test_pairs_that_hide_each_other_are_found_in_sixteen_runs():
    X = factorial("ABCD")
    for rng in generators(5):
        ranking = rank(X, 4 * (X.A + X.A * X.B + X.C * X.D + X.A * X.D) + rng.normal(size=16))
        added = next(note for note in ranking.notes if "Added" in note)
        assert all(pair in added for pair in ("A × B", "C × D", "A × D"))


@pytest.mark.long
@pytest.mark.parametrize("factors", ["ABC", "ABCD"])
def test_a_factorial_gains_no_pair_or_evidence_from_noise(factors):
    X = factorial(factors)
    noise = [rank(X, rng.normal(size=len(X))) for rng in generators(40)]
    additive = [rank(X, 5 * (X.A + X.B) + rng.normal(size=len(X))) for rng in generators(40)]
    assert sum(map(has_evidence, noise)) <= 4
    assert sum(map(has_pair, additive)) <= 4


@pytest.mark.parametrize("shape", [(12, 3), (20, 100)], ids=str)
def test_a_feature_that_all_but_separates_the_classes_matters_and_no_other(shape):
    y = np.arange(shape[0]) % 2
    for rng in generators(5):
        X = normals(rng, *shape)
        X["x0"] += 6 * y
        assert rank(X, y).shortlist() == ["x0"]


def test_few_rows_of_random_classes_give_no_evidence():
    rankings = (rank(normals(rng, 12, 3), np.arange(12) % 2) for rng in generators(40))
    assert sum(map(has_evidence, rankings)) <= 4


def skewed_visits(rng, slope):
    """Counts that follow a skewed trait of each person, so that a few hold most of the variance."""
    people = np.repeat(np.arange(60), 4)
    X = normals(rng, 60, 5).iloc[people].reset_index(drop=True)
    logs = 1 + slope * X["x0"] + 0.7 * rng.normal(size=60)[people]
    return X.assign(x0=np.exp(X["x0"])), rng.poisson(np.exp(logs)), people


@pytest.mark.long
@pytest.mark.parametrize("family", ["gaussian", "negbin"])
def test_a_few_extreme_clusters_neither_hide_evidence_nor_make_it(family):
    def count_found(slope, count):
        studies = (skewed_visits(rng, slope) for rng in generators(count))
        return sum(has_evidence(rank(X, y, cluster=ids, family=family)) for X, y, ids in studies)

    assert count_found(1.0, 10) == 10
    assert count_found(0.0, 30) <= 3


@pytest.mark.long
@pytest.mark.parametrize("role", ["exposure", "adjust"])
def test_a_feature_that_follows_the_expected_count_is_no_evidence(role):
    found = 0
    for rng in generators(20):
        X, logs = normals(rng, 2000, 3), 1.5 * rng.normal(size=2000) - 1
        X["x0"] += logs if role == "exposure" else (logs + 1) ** 2
        X["size"] = np.exp(logs) if role == "exposure" else logs
        found += has_evidence(
            rank(X, rng.poisson(np.exp(logs)), family="poisson", **{role: "size"})
        )
    assert found <= 2


def test_a_likely_feature_never_stands_beside_no_evidence():
    X, likely = factorial("ABC"), 0
    for rng in generators(20):
        ranking = rank(X, 4 * (X.A - X.B + X.A * X.B) + rng.normal(size=8))
        if ranking.table["prob_matters"].max() >= 0.9:
            likely += 1
            assert has_evidence(ranking)
    assert likely >= 5


def claims(rng, for_any, for_amount):
    X = normals(rng, 3000, 6)
    is_any = rng.random(len(X)) < expit(X.to_numpy()[:, :2] @ for_any - 2.2)
    return X, is_any * np.exp(X.to_numpy()[:, :2] @ for_amount + 1.5 * rng.normal(size=len(X)))


@pytest.mark.parametrize(
    ("for_any", "for_amount"),
    [([0.45, 0], [0, 1.2]), ([0.6, 0.6], [-0.53, 0])],
    ids=["one part each", "parts that cancel"],
)
def test_a_feature_matters_if_it_does_in_either_part_of_a_hurdle(for_any, for_amount):
    false = 0
    for rng in generators(4):
        chosen = set(rank(*claims(rng, for_any, for_amount), family="hurdle").shortlist())
        assert chosen >= {"x0", "x1"}
        false += len(chosen) - 2
    assert false <= 1


@pytest.mark.long
def test_claims_of_pure_noise_give_no_evidence():
    rankings = (rank(*claims(rng, [0, 0], [0, 0]), family="hurdle") for rng in generators(20))
    assert sum(map(has_evidence, rankings)) <= 2


def with_z_score(z):
    """The first of three columns has exactly this z-score, and the others have none."""
    axes = np.linalg.qr(np.c_[np.ones(200), np.random.default_rng(0).normal(size=(200, 4))])[0]
    return pd.DataFrame(axes[:, 1:4]).add_prefix("x"), z * axes[:, 1] + 14 * axes[:, 4]


def test_an_empty_shortlist_is_explained_beside_an_interval_that_excludes_zero(tmp_path):
    ranking = rank(*with_z_score(3.2), level=0.8, draws=4000)
    ranking.report(tmp_path / "report.html")
    assert ranking.shortlist() == []
    for text in (str(ranking), (tmp_path / "report.html").read_text(), ranking._repr_html_()):
        assert EMPTY in text
        assert "Its probability of mattering is 0." in text


def test_an_effect_that_passes_bonferroni_by_far_is_shortlisted():
    assert rank(*with_z_score(3.7), draws=4000).shortlist() == ["x0"]


@pytest.mark.parametrize("z", [0.5, 8])
def test_nothing_is_explained_without_such_an_interval_or_with_a_shortlist(z):
    assert EMPTY not in str(rank(*with_z_score(z)))

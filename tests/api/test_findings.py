"""The notes on evidence, near-copies and leaks appear when they are true, and only then."""

import numpy as np
import pandas as pd
import pytest

import bayesrank
from bayesrank.experiments import linear_data
from bayesrank.results.report import finding

pytestmark = pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")

SEPARATES = "separate the classes perfectly"


def rank(X, y, **options):
    quick = {"prior": "ridge", "draws": 200, "chains": 1, "rng": 0, "n_jobs": 1}
    return bayesrank.rank(X, y, **quick | options)


def notes(ranking, phrase):
    return [note for note in ranking.notes if phrase in note]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.long
@pytest.mark.parametrize("shape", [(50, 100), (200, 10)], ids=str)
def test_pure_noise_mostly_gets_the_no_evidence_note(rng, shape):
    data = ((rng.normal(size=shape), rng.normal(size=shape[0])) for _ in range(80))
    assert np.mean([len(notes(rank(X, y, draws=20), "no evidence")) for X, y in data]) >= 0.9


def test_function_one_never_gets_the_no_evidence_note():
    for seed in range(10):
        data = linear_data("I", snr=8, rng=seed)
        assert not notes(rank(data.X, data.y, prior="horseshoe", draws=100), "no evidence")


@pytest.mark.parametrize("seed", range(4))
def test_a_leader_with_uneven_noise_does_not_hide_the_evidence_for_the_others(seed):
    data = linear_data("I", snr=8, rng=3)
    ranking = rank(data.X, data.y, prior="horseshoe", draws=None, chains=4, rng=seed)
    assert not notes(ranking, "no evidence")


def correlated_pair(rng, n):
    """x0 and x1 have a correlation of about 0.97."""
    X = rng.normal(size=(n, 6))
    X[:, 1] = X[:, 0] + 0.25 * X[:, 1]
    return X, rng.normal(size=n)


def test_features_with_opposed_effects_are_not_called_copies(rng):
    X, noise = correlated_pair(rng, 200)
    y = 1.1 * X[:, 0] - 0.6 * X[:, 1] + X[:, 2] + noise
    assert not notes(rank(X, y), "near-copies")


def test_near_copies_are_not_named_when_the_data_can_say_which(rng):
    X, noise = correlated_pair(rng, 200)
    assert not notes(rank(X, 3 * X[:, 0] + noise), "near-copies")
    assert notes(rank(X, 0.3 * (X[:, 0] + X[:, 1]) + noise), "at least one of them matters")


def test_copies_are_not_said_to_matter_when_a_third_feature_could_stand_in(rng):
    X = rng.normal(size=(100, 5))
    X[:, 1], X[:, 2] = X[:, 0], X[:, 0] + 0.52 * X[:, 2]
    noise = rng.normal(size=100)
    noise -= X @ np.linalg.lstsq(X, noise)[0]
    y = 0.34 * X[:, 0] + 0.26 * X[:, 2] + noise
    (note,) = notes(rank(X, y, prior="horseshoe", draws=2000), "near-copies")
    assert "at least one of them matters" not in note
    assert "or else a correlated feature ('x2')" in note


def test_hits_and_at_bats_are_not_called_copies(data_dir):
    frame = pd.read_csv(data_dir / "messy/Hitters.csv", index_col=0)
    ranking = rank(
        frame, "Salary", family="gaussian", nonlinear=False, prior="horseshoe", draws=1000
    )
    assert ranking.table.coef["Hits"] > 0 > ranking.table.coef["AtBat"]
    assert not [note for note in notes(ranking, "near-copies") if "'AtBat'" in note]


@pytest.mark.long
def test_mostly_imputed_columns_are_not_called_copies(data_dir):
    frame = pd.read_csv(data_dir / "paper/communities.data", header=None, na_values="?")
    frame = frame.iloc[:, 5:].add_prefix("c")
    named = " ".join(notes(rank(frame, "c127", family="gaussian"), "near-copies"))
    assert named
    assert not [name for name in frame if frame[name].isna().mean() > 0.5 and repr(name) in named]


def classes(rng, n, labels):
    frame = pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "c"])
    return frame, pd.qcut(frame.a, len(labels), labels=list(labels)).astype(str)


@pytest.mark.parametrize("labels", ["uv", "wuv"])
@pytest.mark.parametrize("leak", ["threshold", "skewed", "finer levels"])
def test_a_feature_that_separates_the_classes_is_an_alarm(rng, labels, leak):
    X, y = classes(rng, 90, labels)
    X["a"] = {
        "threshold": X.a,
        "skewed": -np.exp(3 * X.a),
        "finer levels": y + np.where(X.b > 0, "+", "-"),
    }[leak]
    (warning,) = (
        text
        for text in finding.describe(rank(X, y, draws=20)._contents).warnings
        if "'a'. If" in text
    )
    assert "'a'. If such a feature is derived from the target" in warning
    assert (SEPARATES in warning) == (leak != "finer levels")  # which is a copy of the target


@pytest.mark.parametrize("case", ["few rows", "one row across", "tie", "one class of three"])
def test_no_alarm_without_remarkable_separation(rng, case):
    X, y = classes(rng, 8 if case == "few rows" else 90, "uv")
    if case == "one row across":
        y[X.a.idxmax()] = "u"
    if case == "tie":
        X.loc[X.a[y == "u"].idxmax(), "a"] = X.a[y == "v"].min()
    if case == "one class of three":
        y[(y == "v") & (X.index % 2 == 0)] = "w"
    assert not notes(rank(X, y, draws=20), SEPARATES)

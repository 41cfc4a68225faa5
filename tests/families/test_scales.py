"""Amounts, counts, proportions, grades and limits, with default settings."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.special import expit

import bayesrank
from bayesrank import InputError
from bayesrank.results.ranking import contents_of

N = 700
AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def features(seed=0, n=N):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(n, 4)), columns=list("abcd")), rng


def rank(X, y, **options):
    return bayesrank.rank(
        X, np.asarray(y) if isinstance(y, list) else y, rng=0, n_jobs=1, **options
    )


def family_of(ranking):
    return contents_of(ranking).facts.family


def note_of(ranking, kind):
    (note,) = (each for each in contents_of(ranking).facts.notes if each.kind == kind)
    return note


TARGETS = {
    "costs": ("gamma", lambda eta, rng: 500 * np.exp(eta + rng.normal(size=N))),
    "whole prices": ("gamma", lambda eta, rng: np.ceil(rng.gamma(2, 900 * np.exp(eta)))),
    "counts": ("negbin", lambda eta, rng: rng.poisson(rng.gamma(1.5, np.exp(eta)))),
    "proportions": ("fractional", lambda eta, rng: rng.beta(2 * np.exp(eta - 1), 2)),
    "claims": (
        "hurdle",
        lambda eta, rng: (eta - 1.5 > rng.logistic(size=N)) * rng.gamma(1, 90 * np.exp(eta / 2)),
    ),
    "counts with zeros": (
        "hurdle",
        lambda eta, rng: (eta > rng.logistic(size=N)) * rng.poisson(6 * np.exp(eta / 3)),
    ),
    # The innocent ones.
    "heights": ("gaussian", lambda eta, rng: 170 + 5 * eta + rng.normal(0, 4, N)),
    "mildly skewed": ("gaussian", lambda eta, rng: 20 + 3 * eta + rng.gamma(8, 1, N)),
    "large counts": ("gaussian", lambda eta, rng: rng.poisson(200 + 15 * eta)),
    "middling shares": ("gaussian", lambda eta, rng: 0.5 + 0.05 * eta + rng.normal(0, 0.04, N)),
    "gains and losses": ("gaussian", lambda eta, rng: np.exp(eta + rng.normal(size=N)) - 1),
}


@pytest.fixture(scope="module", params=TARGETS)
def ranked(request):
    (X, rng), (family, make) = features(), TARGETS[request.param]
    y = make((0.8 * X.a - 0.5 * X.b).to_numpy(), rng)
    return family, X, y, rank(X, y)


def test_the_family_is_chosen_by_evidence(ranked):
    family, _, _, ranking = ranked
    assert family_of(ranking) == family
    assert note_of(ranking, "family").text.startswith(f"Used the {family} family")
    assert list(ranking.table.index[:2]) == ["a", "b"]
    assert ranking.table.coef["a"] > 0 > ranking.table.coef["b"]


def test_predictions_are_expected_values(ranked, tmp_path):
    family, X, y, ranking = ranked
    predicted = ranking.predict(X)
    assert predicted.mean() == pytest.approx(y.mean(), abs=0.06 * y.std())
    assert family == "gaussian" or predicted.min() > 0
    ranking.save(tmp_path / "saved")
    np.testing.assert_array_equal(bayesrank.load(tmp_path / "saved").predict(X), predicted)


def test_a_sum_of_skewed_parts_stays_gaussian():
    X, rng = features()
    X = np.exp(X)
    assert family_of(rank(X, (X.a + X.b) * rng.gamma(100, 0.01, N))) == "gaussian"


def test_a_chosen_log_link_does_not_explode_beyond_the_data():
    X, rng = features()
    y, far = rng.gamma(3, np.exp(X.a)), X.head(1).assign(a=12.0)
    with pytest.warns(UserWarning, match="grows in a straight line"):
        assert y.max() < rank(X, y).predict(far)[0] < 12 * y.max()
    assert rank(X, y, family="gamma").predict(far)[0] > 1000 * y.max()


@pytest.fixture(scope="module")
def claims():
    X, rng = features(n=3000)
    is_any = rng.random(len(X)) < expit(X.a - 2)
    amounts = rng.gamma(2, 100 * np.exp(0.5 * X.b + 0.3 * X.c**2))
    return rank(X, is_any * amounts, folds=3), 1 - is_any.mean()


def test_a_hurdle_gives_both_parts_and_one_rank(claims):
    ranking, zeros = claims
    effects = ranking.effects()
    estimates = effects.estimate
    assert list(effects.part[["a", "a:any", "a:amount"]]) == ["expected", "any", "amount"]
    found = estimates[["a:any", "a:amount", "b:any", "b:amount"]]
    np.testing.assert_allclose(found, [1, 0, 0, 0.5], atol=0.13)
    assert estimates["a"] == pytest.approx(zeros * found["a:any"] + found["a:amount"], abs=0.02)
    assert list(ranking.table.index) == ["a", "b", "c", "d"]
    assert ranking.table.importance["b"] == pytest.approx(0.25, abs=0.1)
    assert contents_of(ranking).facts.fit.heldout > 0.02


def test_a_hurdles_report_tells_both_parts(claims, tmp_path):
    claims[0].report(tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text()
    assert "for having any" in text
    assert "gamma part" in text
    assert len(claims[0].plot("curves").flat[0].lines) == 2  # one curve, and zero


@pytest.mark.long
@pytest.mark.parametrize("seed", range(4))
def test_counts_whose_zeros_have_another_cause_are_no_class_codes(seed):
    X, rng = features(seed)
    y = (1.5 * X.a > rng.logistic(size=N)) * rng.poisson(np.exp(1 - 0.4 * X.a))
    assert family_of(rank(X, y)) in ("hurdle", "negbin")


def test_class_codes_from_zero_stay_classes():
    X, rng = features()
    y = rng.choice(6, N, p=[0.4, 0.25, 0.15, 0.1, 0.07, 0.03])
    assert family_of(rank(X.assign(a=X.a + 2 * (y == 2), b=X.b + 2 * (y == 4)), y)) == "multinomial"


@pytest.mark.parametrize(("graded", "family"), [(0.5, "ordinal"), (0.0, "multinomial")])
def test_stars_with_a_feature_that_marks_both_ends(graded, family):
    X, rng = features()
    stars = rng.integers(1, 6, N)
    X = X.assign(a=X.a + graded * stars, b=X.b + 0.5 * (stars - 3) ** 2)
    assert family_of(rank(X, stars)) == family


def answers():
    X, rng = features()
    return X, np.array(AGREEMENT)[np.digitize(X.a + rng.logistic(size=N), [-2, -0.5, 0.5, 2])]


@pytest.mark.parametrize("kind", ["words", "ordered", "reversed"])
def test_ordered_answers_are_grades(kind):
    X, words = answers()
    levels = AGREEMENT[::-1] if kind == "reversed" else AGREEMENT
    ranking = rank(X, words if kind == "words" else pd.Categorical(words, levels, ordered=True))
    assert family_of(ranking) == "ordinal"
    assert contents_of(ranking).facts.classes == levels
    assert ranking.table.coef["a"] == pytest.approx(-1 if kind == "reversed" else 1, abs=0.2)
    directions = ranking.by_class().loc["a"].xs("direction", level=1)
    assert list(directions[AGREEMENT]) == [-1, 0, 0, 0, 1]
    assert ranking.plot("classes") is not None


def test_no_answer_is_left_out_unasked():
    X, words = answers()
    words[:50] = "Don't know"
    assert family_of(rank(X, words)) == "multinomial"
    asked = rank(X, words, family="ordinal")
    assert contents_of(asked).facts.n_rows == N - 50
    assert any("Don't know" in note for note in asked.notes)


@pytest.mark.long
@pytest.mark.parametrize("limits", [(10, None), (None, 10), (9, 11)])
def test_limits_recover_the_slope(limits):
    X, rng = features()
    y = np.clip(10 + X.a + 0.6 * X.b + rng.normal(size=N), *limits)
    warned = note_of(rank(X, y), "target_at_end")
    assert f"limits=({limits[0]}, {limits[1]})" in warned.text
    ranking = rank(X, y, limits=limits, folds=3)
    assert ranking.table.coef["a"] == pytest.approx(1, abs=0.12)
    assert not contents_of(ranking).additions
    assert ranking.predict(X).mean() == pytest.approx(10, abs=0.2)
    assert 0.35 < contents_of(ranking).facts.fit.heldout < 0.6


def test_values_past_a_limit_are_censored_however_they_were_written():
    X, rng = features()
    y = 1 + X.a + rng.normal(size=N)
    first, second = (rank(X, np.where(y > 0.5, y, z), limits=(0.5, None)) for z in (0.25, -99))
    pd.testing.assert_frame_equal(first.table, second.table)


def test_a_plain_target_is_not_said_to_have_a_limit(ranked):
    family, _, _, ranking = ranked
    is_named = any("limits=" in note for note in ranking.notes)
    assert is_named == (family == "hurdle")


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda y: y - y.min(), {"family": "gamma"}, "has 0 in row .*hurdle"),
        (lambda y: y - 1, {"family": "hurdle"}, "zeros and positive amounts"),
        (lambda y: y, {"family": "hurdle"}, "has none. Use family='gamma'"),
        (lambda y: y > 1, {"family": "hurdle"}, "no amounts"),
        (lambda y: 10 * y, {"family": "fractional"}, "Divide percentages by 100"),
        (lambda y: y.round(), {"family": "hurdle", "offset": "d"}, "cannot take an offset"),
        (lambda y: y, {"family": "gamma", "limits": (1, None)}, "give the logarithms"),
        (lambda y: y, {"limits": (None, 0)}, "lie within the limits"),
        (lambda y: y.round().astype(str) + "x", {"limits": (1, None)}, "needs numbers"),
    ],
)
def test_refusals_name_the_cause(change, options, cause):
    X, _ = features()
    with pytest.raises(InputError, match=cause):
        rank(X, change(np.exp(X.a / 2)), **options)


@pytest.mark.parametrize("kind", ["costs", "claims", "proportions"])
def test_clusters_are_kept_when_the_family_changes(kind):
    X, rng = features()
    site, (family, make) = np.arange(N) // 10, TARGETS[kind]
    y = make((0.8 * X.a).to_numpy() + 0.7 * rng.normal(size=N // 10)[site], rng)
    ranking = rank(X, y, cluster=site)
    assert (family_of(ranking), ranking.table.index[0]) == (family, "a")
    if family == "hurdle":
        assert "70 clusters" in note_of(ranking, "cluster_units").text
    else:
        assert contents_of(ranking).facts.fit.cluster_share > 0.1


def test_more_columns_than_rows_do_not_fit_the_noise_of_proportions():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(200, 800))
    mean = expit(X[:, 0] - 0.8 * X[:, 1] - 1.5)
    ranking = rank(X, rng.beta(3 * mean, 3 * (1 - mean)), draws=1000)
    assert family_of(ranking) == "fractional"
    assert ranking.shortlist() == ["x0", "x1"]
    precisions = np.exp(contents_of(ranking).draws.shared["parameters"])
    assert np.quantile(precisions, 0.99) < 8  # it is 4


@pytest.mark.parametrize(("memory", "family"), [(0.4, "gamma"), (0.99, "gaussian")])
def test_amounts_whose_errors_last_stay_gaussian(memory, family):
    X, rng = features()
    errors = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=N))
    X["date"] = pd.date_range("2020-01-01", periods=N)
    ranking = rank(X, 50 * np.exp(0.3 * X.a + errors), nonlinear=False)
    assert note_of(ranking, "series")
    assert family_of(ranking) == family
    assert ranking.table.coef["a"] > 0

"""Intervals and scores for new rows, against closed forms, other libraries and fresh data."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import bayesrank
from bayesrank import InputError

QUICK = {"draws": 400, "chains": 1, "rng": 0, "n_jobs": 1, "nonlinear": False}
QUICK |= {"interactions": False}
pytestmark = pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")


def features(count, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(count, 3)), columns=list("abc")), rng


def reloaded(ranking, folder):
    ranking.save(folder / "saved")
    return bayesrank.load(folder / "saved")


def is_held(ends, y):
    return np.asarray((ends.new_low <= y) & (y <= ends.new_high))


def test_a_straight_model_gives_the_intervals_of_least_squares():
    X, rng = features(300)
    y = X @ [3, 2, -2] + rng.normal(size=300)
    ranking = bayesrank.rank(X, y, prior="ridge", robust=False, **QUICK | {"draws": 2000})
    new = 2 * X.head(20)
    ends = ranking.predict(new, interval=0.9)
    fitted, rows = (np.column_stack([np.ones(len(each)), each]) for each in (X, new))
    sd = np.sqrt(np.linalg.lstsq(fitted, y)[1][0] / 296)
    leverage = (rows @ np.linalg.inv(fitted.T @ fitted) * rows).sum(axis=1)
    np.testing.assert_array_equal(ends.prediction, ranking.predict(new))
    np.testing.assert_allclose(ends.high - ends.low, 3.3 * sd * leverage**0.5, rtol=0.08)
    assert (ends.new_high - ends.new_low).mean() == pytest.approx(3.3 * sd, rel=0.12)


NOISES = {
    "skewed and growing": (
        "gaussian",
        lambda a, rng: 3 * a + np.exp(a / 2) * rng.gamma(1, 1, len(a)),
    ),
    "lognormal": ("gamma", lambda a, rng: np.exp(a + rng.normal(size=len(a)))),
    "overdispersed": ("poisson", lambda a, rng: rng.poisson(rng.gamma(2, 15 * np.exp(a / 2)))),
    "zeros": ("hurdle", lambda a, rng: (rng.logistic(a) > 0) * rng.lognormal(a / 2)),
    "proportions": ("fractional", lambda a, rng: rng.beta(5 * expit(a), 5 * expit(-a))),
}


@pytest.mark.parametrize("kind", NOISES)
def test_new_observations_are_held_in_every_third(kind, tmp_path):
    (X, rng), (family, draw) = features(7500), NOISES[kind]
    y = draw(X.a.to_numpy(), rng)
    ranking = reloaded(bayesrank.rank(X[:1500], y[:1500], family=family, **QUICK), tmp_path)
    ends = ranking.predict(X[1500:], interval=0.9)
    held = is_held(ends, y[1500:])
    assert held.mean() == pytest.approx(0.9, abs=0.025)
    for third in np.array_split(held[np.argsort(ends.prediction.to_numpy())], 3):
        assert third.mean() == pytest.approx(0.9, abs=0.04)


@pytest.mark.filterwarnings("ignore:For .* the prediction is the average over clusters")
def test_known_and_new_clusters_each_get_their_own_width(tmp_path):
    X, rng = features(6000)
    X["site"] = np.arange(6000) % 15
    levels = rng.normal(size=15)
    truth = X.a + (3 * levels / levels.std())[X.site]
    y = truth + rng.normal(size=6000)
    ranking = reloaded(bayesrank.rank(X[:600], y[:600], cluster="site", **QUICK), tmp_path)
    known = ranking.predict(X[600:], interval=0.9)
    assert is_held(known, y[600:]).mean() == pytest.approx(0.9, abs=0.03)
    assert (known.high - known.low).median() == pytest.approx(3.3 / 40**0.5, rel=0.25)
    new = ranking.predict(X[:50].assign(site=99), interval=0.9)
    assert (new.new_high - new.new_low).mean() == pytest.approx(3.3 * 10**0.5, rel=0.2)


def test_a_surveys_units_widen_the_average_rows_interval():
    X, rng = features(1200)
    unit = np.arange(1200) // 30
    y = X.a + rng.normal(size=40)[unit] + rng.normal(size=1200)
    ranking = bayesrank.rank(X, y, psu=unit, ordered_by=None, **QUICK)
    ends = ranking.predict(X.mean(), interval=0.95).iloc[0]
    error = (y - X.a).groupby(unit).mean().sem()
    assert ends.high - ends.low == pytest.approx(4 * error, rel=0.2)


def test_a_random_walks_interval_grows_with_the_root_of_the_horizon():
    X, rng = features(425)
    X["day"] = np.arange(425)
    y = 2 * X.a + rng.normal(size=425).cumsum()
    ranking = bayesrank.rank(X[:400], y[:400], ordered_by="day", exclude="day", **QUICK)
    ends = ranking.predict(X[400:], interval=0.9)
    widths = (ends.new_high - ends.new_low).to_numpy()[[0, 8]]
    np.testing.assert_allclose(widths, 3.3 * np.array([1, 3]), rtol=0.3)


def test_a_missing_value_adds_its_features_variance():
    X, rng = features(500)
    ranking = bayesrank.rank(X, 3 * X.a + rng.normal(size=500), **QUICK)
    with pytest.warns(UserWarning, match="Filled in"):
        ends = ranking.predict(pd.DataFrame({"a": [0, np.nan], "b": 0, "c": 0}), interval=0.9)
    np.testing.assert_allclose(ends.new_high - ends.new_low, [3.3, 3.3 * 10**0.5], rtol=0.15)


def test_a_censored_target_stays_within_its_limits():
    X, rng = features(4000)
    y = np.maximum(X.a + rng.normal(size=4000), 0)
    ranking = bayesrank.rank(X[:600], y[:600], limits=(0, None), **QUICK)
    ends = ranking.predict(X[600:], interval=0.9)
    assert ends.new_low.min() == 0
    assert (y[600:] > ends.new_high).mean() == pytest.approx(0.05, abs=0.02)


@pytest.fixture(scope="module")
def survival():
    X, rng = features(1000)
    times = rng.exponential(np.exp(-X.a))
    X = X.assign(time=times.clip(0, 2), state=np.where(times < 2, "relapse", "well"))
    return X, bayesrank.rank(X[:400], "time", event="state", positive="relapse", **QUICK)


def test_a_risk_by_a_time_is_as_sure_as_its_events_allow(survival, tmp_path):
    X, ranking = survival[0], reloaded(survival[1], tmp_path)
    early = X[:400][X.time[:400] < 0.1]
    ends = ranking.predict(early.mean(numeric_only=True), time=0.1, interval=0.95).iloc[0]
    low, high = np.log(-np.log1p(-ends[["low", "high"]].to_numpy(float)))
    assert high - low == pytest.approx(3.92 / len(early) ** 0.5, rel=0.2)
    with pytest.warns(UserWarning, match="no upper end"):
        assert ranking.predict(X[:1], time=0, interval=0.9).high.isna().all()


def test_survival_is_scored_by_concordance(survival, tmp_path):
    new, ranking = survival[0][400:], reloaded(survival[1], tmp_path)
    risks, times = ranking.predict(new), new.time.to_numpy()
    is_first = (times[:, None] < times) & (new.state == "relapse").to_numpy()[:, None]
    result = ranking.score(new, "time")
    assert result.score == pytest.approx((risks[:, None] > risks)[is_first].mean())
    assert result.calibration == pytest.approx(1, abs=0.25)
    with pytest.raises(InputError, match="need the event 'state'"):
        ranking.score(new.drop(columns="state"), "time")


def test_two_classes_are_scored_as_other_libraries_would():
    X, rng = features(900)
    y = np.where(rng.logistic(X.a) > 0, "yes", "no")
    ranking = bayesrank.rank(X[:300], y[:300], **QUICK)
    new, is_yes = 2 * X[300:], y[300:] == "yes"
    result, risks = ranking.score(new, y[300:]), ranking.predict(new)
    assert result.score == pytest.approx(metrics.roc_auc_score(is_yes, risks))
    slope = LogisticRegression(C=1e9).fit(logit(risks)[:, None], is_yes).coef_[0, 0]
    assert result.calibration == pytest.approx(slope, rel=0.04)
    wins = risks[is_yes, None] > risks[~is_yes]  # DeLong's variance
    error = sum(wins.mean(axis=k).var() / wins.shape[1 - k] for k in (0, 1)) ** 0.5
    assert result.high - result.low == pytest.approx(3.92 * error, rel=0.12)
    dots = ranking.plot("calibration", X=new, y=y[300:]).lines[0]
    np.testing.assert_allclose(dots.get_ydata().mean(), is_yes.mean())
    np.testing.assert_allclose(dots.get_xdata().mean(), risks.mean())
    with pytest.raises(InputError, match="'maybe', but the model's classes"):
        ranking.score(new, np.where(is_yes, "yes", "maybe"))


def test_the_folds_have_an_interval_and_a_plot(tmp_path):
    X, rng = features(600)
    y = 100 + X.a + rng.normal(size=600)
    ranking = reloaded(bayesrank.rank(X, y, folds=3, prior="ridge", **QUICK), tmp_path)
    fit = ranking.fit
    error = 2 * fit.heldout**0.5 * (1 - fit.heldout) / 600**0.5  # of R², for normal rows
    assert fit.heldout_high - fit.heldout_low == pytest.approx(3.92 * error, rel=0.2)
    assert fit.calibration == pytest.approx(1, abs=0.05)
    assert ranking.plot("calibration").lines[0].get_ydata().mean() == pytest.approx(y.mean())
    assert ranking.score(X, y).score == pytest.approx(metrics.r2_score(y, ranking.predict(X)))
    pytest.importorskip("arviz")
    assert ranking.to_arviz().posterior["intercept"].mean() == pytest.approx(y.mean(), abs=0.02)


def test_each_class_has_an_interval():
    X, rng = features(300)
    ranking = bayesrank.rank(X, pd.cut(rng.logistic(X.a), 3, labels=list("pqr")), **QUICK)
    ends = ranking.predict(X[:5], interval=0.9)
    np.testing.assert_array_equal(ends.xs("prediction", axis=1, level=1), ranking.predict(X[:5]))
    assert (ends["q"].low < ends["q"].prediction).all()
    with pytest.raises(InputError, match="folds=5"):
        ranking.plot("calibration")


def test_an_older_file_says_what_it_lacks():
    ranking = bayesrank.load(Path(__file__).parent / "saved" / "version-3-counts.rank")
    encoder = ranking._contents.predictor.encoder
    row = {
        name: (getattr(encoder.expansions.get(j), "levels", None) or [1.0])[0]
        for j, name in enumerate(encoder.columns)
    }
    with pytest.raises(InputError, match="Rank the data again"):
        ranking.predict(row, interval=0.9)


def test_a_row_with_no_place_in_a_series_may_be_anywhere_on_it():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1200, 2)), columns=["a", "b"])
    y = X.a + 4 * np.cos(np.linspace(0, 2 * np.pi, 1200)) + rng.normal(size=1200)
    ranking = bayesrank.rank(X[::2], y[::2], rng=0)
    assert ranking._contents.predictor.latest.wander == pytest.approx(8, rel=0.2)
    with warnings.catch_warnings(action="ignore"):
        ends = ranking.predict(X[1::2], interval=0.9)
    assert y[1::2].between(ends["new_low"], ends["new_high"]).mean() > 0.87


def test_a_file_sorted_by_a_close_relative_of_the_target_keeps_its_effects():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 2)), columns=["a", "b"])
    ability = 2 * X.a + rng.normal(size=400)
    reading, maths = (ability + 0.75 * rng.normal(size=400) for _ in range(2))
    rows = np.argsort(reading + maths)
    data = X.assign(y=reading).iloc[rows].reset_index(drop=True)
    assert bayesrank.rank(data, "y", rng=0).table["coef"]["a"] == pytest.approx(2, abs=0.15)

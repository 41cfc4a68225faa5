"""The table of effects, the fit, and the arguments that say what an effect is of."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import PredefinedSplit

import bayesrank
from bayesrank import InputError

pytestmark = pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")
QUICK = {"prior": "ridge", "draws": 400, "chains": 1, "rng": 0, "n_jobs": 1}


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.normal(50, 10, 300), "site": rng.choice(list("abc"), 300)})
    frame["dose"], frame["one"] = rng.normal(size=300), 1.0
    frame["y"] = 0.1 * frame.age + 2 * (frame.site == "c") + frame.dose + rng.normal(size=300)
    return frame


def test_effects_match_least_squares_against_the_chosen_level(frame):
    ranking = bayesrank.rank(
        frame, "y", adjust="age", reference={"site": "C"}, robust=False, **QUICK
    )
    effects = ranking.effects(per={"age": 10})
    assert list(effects) == ["feature", "reference", "adjusted", "estimate", "sd", "low", "high"]
    assert list(effects.index) == ranking.coef_names == ["age", "site[a]", "site[b]", "dose", "one"]
    assert list(effects.feature) == ["age", "site", "site", "dose", "one"]
    assert list(effects.reference.fillna("")) == ["", "c", "c", "", ""]
    assert list(effects.adjusted) == [True, False, False, False, False]
    assert np.isnan(effects.estimate["one"])
    columns = [frame.age / 10, frame.site == "a", frame.site == "b", frame.dose, frame.one]
    X = np.column_stack(columns).astype(float)
    coefs, (squares,), *_ = np.linalg.lstsq(X, frame.y)
    errors = np.sqrt(np.diag(np.linalg.inv(X.T @ X)) * squares / 295)[:4]
    assert (np.abs(effects.estimate[:4] - coefs[:4]) < errors / 2).all()
    np.testing.assert_allclose(effects.sd[:4], errors, rtol=0.15)
    np.testing.assert_allclose((effects.high - effects.low)[:4], 3.92 * errors, rtol=0.2)
    r2 = 1 - squares / 300 / frame.y.var(ddof=0)
    assert ranking.fit.r2_low < r2 < ranking.fit.r2_high < ranking.fit.r2_low + 0.15
    assert f"300 rows. Variance explained: {ranking.fit.r2:.0%}" in repr(ranking).splitlines()[1]
    for per, message in (({"site": 2}, "levels"), ({"aeg": 2}, "'age'"), ({"age": 0}, "than 0")):
        with pytest.raises(InputError, match=message):
            ranking.effects(per)


def test_the_positive_class_sets_the_direction_and_is_named(frame):
    labelled = frame.assign(y=np.where(frame.y > 6, "ill", "well"))
    for positive, sign in (("ill", 1), ("well", -1)):
        ranking = bayesrank.rank(labelled, "y", positive=positive, **QUICK)
        dose = ranking.effects().loc["dose"]
        assert sign * np.log([dose.ratio_low, dose.ratio_high]).mean() > 1
        assert dose.ratio == pytest.approx(np.exp(np.median(ranking.coef_draws[..., 3])))
        assert f"ranked for y = {positive} " in repr(ranking)
        assert ranking.fit.events == (labelled.y == positive).sum()
        chances, is_positive = ranking.predict(frame), labelled.y == positive
        gap = chances[is_positive].mean() - chances[~is_positive].mean()  # Tjur's R²
        assert ranking.fit.r2 == pytest.approx(gap, abs=0.03)


def test_the_interval_of_r2_is_as_wide_as_r2_varies_between_samples():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 300))
    chances = 1 / (1 + np.exp(-3 * x))
    y = rng.random(x.shape) < chances
    between = (1 - (y - chances).var(axis=1) / y.var(axis=1)).std()
    fit = bayesrank.rank(x[0], y[0], **QUICK).fit
    assert fit.r2_high - fit.r2_low == pytest.approx(3.92 * between, rel=0.3)


def test_a_yes_no_column_is_never_shown_per_a_fraction():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"carrier": (np.arange(200) < 6) * 1, "dose": rng.normal(size=200)})
    y = (X.carrier == 1) | (rng.random(200) < 0.03)
    ranking = bayesrank.rank(X, y, **QUICK | {"prior": bayesrank.priors.Horseshoe(slab=50)})
    assert ranking.table.odds_ratio_high["carrier"] > 1e4
    assert " per" not in repr(ranking)


def test_values_in_adjust_are_adjusted_for():
    rng = np.random.default_rng(0)
    batch = rng.integers(2, size=200)
    X = pd.DataFrame(rng.normal(size=(200, 4)), columns=["a", "b", "proxy", "cause"])
    X["proxy"] += 3 * batch
    y = 5 * batch + X.cause / 2 + rng.normal(size=200) / 2
    labels = pd.Series(np.array(["p", "q"])[batch], name="batch")
    for adjust, names in (
        (batch, ["adjust"]),
        (list(batch), ["adjust"]),
        (labels, ["batch[q]"]),
        (pd.DataFrame({"batch": batch, "a": X.a}), ["a", "batch"]),
        (["a", batch], ["a", "adjust"]),
        (np.column_stack([batch, X.a**2]), ["adjust0", "adjust1"]),
    ):
        ranking = bayesrank.rank(X, y, adjust=adjust, **QUICK)
        assert ranking.table.index[0] == "cause"
        assert list(ranking.effects().query("adjusted").index) == names
    assert len(bayesrank.rank(X, y, adjust=np.array([0, 1]), **QUICK).table) == 2
    with pytest.raises(InputError, match="200 rows, but the adjuster has 199"):
        bayesrank.rank(X, y, adjust=batch[1:], **QUICK)


def test_adjust_takes_the_names_of_a_frame_with_two_header_rows(frame):
    X = pd.concat({"visit": frame[["age", "dose"]]}, axis=1)
    ranking = bayesrank.rank(X, frame.y, adjust=[("visit", "age")], **QUICK)
    assert list(ranking.table.index) == ["('visit', 'dose')"]


def test_heldout_is_the_score_of_separate_fits(frame):
    gappy, folds = frame.assign(dose=frame.dose.mask(frame.index < 20)), np.arange(300) % 3
    plain = QUICK | {"nonlinear": False, "interactions": False}  # other seeds choose other terms
    fit, errors = bayesrank.rank(gappy, "y", folds=folds, **plain).fit, []
    for train, test in PredefinedSplit(folds).split():
        with pytest.warns(UserWarning, match="Filled in"):
            predicted = bayesrank.rank(gappy.iloc[train], "y", **plain).predict(gappy.iloc[test])
        errors += list(frame.y[test] - predicted)
    assert fit.heldout == pytest.approx(1 - np.mean(np.square(errors)) / frame.y.var(), abs=0.005)
    assert list(fit.index[:6]) == ["rows", "events", "r2", "r2_low", "r2_high", "heldout"]
    assert fit.heldout_low < fit.heldout < fit.heldout_high


def test_folds_change_nothing_else(frame):
    with_folds, without = (bayesrank.rank(frame, "y", folds=k, **QUICK) for k in (3, None))
    pd.testing.assert_frame_equal(with_folds.table, without.table)
    assert "heldout" not in without.fit
    assert f"Held-out R²: {with_folds.fit.heldout:.2f} (3 folds, interval" in repr(with_folds)


def test_a_share_that_the_data_cannot_settle_is_not_the_headline():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20, 500)), rng.normal(size=20)
    ranking = bayesrank.rank(X, y, **QUICK | {"prior": "horseshoe", "draws": 2000})
    assert ranking.fit.r2 > 0.9
    line = repr(ranking).splitlines()[1]
    assert "Variance explained: unclear" in line
    assert "--folds" in line

    # The interval's low end varies widely with the seed, so each case is set here.
    facts = ranking._contents.facts
    cases = [(0.3, True, "unclear ("), (0.7, False, "unclear, as"), (0.7, True, "99% (")]
    for low, evidence, said in cases:
        fit = replace(facts.fit, r2=0.99, r2_low=low)
        ranking._contents = replace(
            ranking._contents, facts=replace(facts, fit=fit, evidence=evidence)
        )
        assert f"Variance explained: {said}" in repr(ranking)


def test_pure_noise_scores_no_better_than_chance_and_is_warned_of():
    rng = np.random.default_rng(1)
    ranking = bayesrank.rank(rng.normal(size=(50, 1000)), rng.normal(size=50), folds=5, **QUICK)
    assert ranking.fit.heldout < 0.05
    (warning,) = ranking.warnings
    assert "no evidence" in warning
    assert all(warning in text for text in (repr(ranking), ranking._repr_html_(), ranking.notes))


@pytest.mark.parametrize(("family", "least"), [("logistic", 0.8), ("multinomial", 0.2)])
def test_classes_are_scored(frame, family, least):
    y = pd.qcut(frame.y, 2 + (family == "multinomial")).astype(str)
    ranking = bayesrank.rank(frame.assign(y=y), "y", folds=2, **QUICK | {"draws": 50})
    assert least < ranking.fit.heldout < least + 0.3


def test_an_offset_earns_the_features_no_credit():
    rng = np.random.default_rng(0)
    X, offset = rng.normal(size=(200, 2)), rng.uniform(0, 4, 200)
    y, options = rng.poisson(np.exp(offset)), QUICK | {"draws": 100}
    fit = bayesrank.rank(X, y, family="poisson", offset=offset, folds=2, **options).fit
    assert max(fit.r2, fit.heldout) < 0.05
    assert fit.events == y.sum()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": {"site": "z"}}, "'site' has only 'a', 'b', 'c'"),
        ({"reference": {"y": 1}}, "use positive"),
        ({"reference": "site"}, "must map"),
        ({"positive": 1}, "one of two classes"),
        ({"folds": 1}, "at least 2"),
        ({"folds": 301}, "only 300 rows"),
        ({"names": list("vwxyz")}, "names of its own"),
    ],
)
def test_bad_options_are_named(frame, options, message):
    with pytest.raises(InputError, match=message):
        bayesrank.rank(frame, "y", **options, **QUICK)

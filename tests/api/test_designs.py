"""Survival, ordered levels, matched sets, weights and counts of rows, through `rank`."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit

import bayesrank
from bayesrank import InputError

pytestmark = pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")
QUICK = {"draws": 200, "chains": 2, "rng": 0}


def study(n=120, seed=0):
    """`a` raises every outcome."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, 3)), columns=list("abc"))
    eta, times = 1.2 * frame["a"], rng.exponential(size=n)
    outcomes = {
        "number": eta + rng.normal(size=n),
        "yes": (rng.random(n) < expit(eta)) * 1,
        "tally": rng.poisson(np.exp(eta / 2)),
        "grade": np.digitize(eta + rng.logistic(size=n), [-1, 0, 1.5]),
        "time": times / np.exp(eta),
        "died": (rng.random(n) < 0.7) * 1,
        "set": np.arange(n) // 4,
        "copies": rng.integers(1, 5, n) + 6 * (frame["b"] > 0.5),
    }
    return frame, pd.DataFrame(outcomes)


def kinds(ranking):
    return {note.kind for note in ranking._contents.facts.notes}


DESIGNS = {
    "cox": lambda o: (o["time"], {"event": o["died"]}),
    "stratified": lambda o: (o["time"], {"event": o["died"], "strata": o["set"] % 3}),
    "ordinal": lambda o: (o["grade"], {"family": "ordinal"}),
    "matched": lambda o: (o["yes"], {"strata": o["set"]}),
    "weights": lambda o: (o["yes"], {"weights": o["copies"] / 7}),
    "frequency": lambda o: (o["number"], {"frequency": o["copies"]}),
    "trials": lambda o: (o["grade"], {"trials": np.full(len(o), 3)}),
}


@pytest.mark.usefixtures("blank_pictures")
@pytest.mark.parametrize("name", DESIGNS)
def test_each_design_works_with_everything_else(name, tmp_path):
    frame, outcomes = study(240)
    frame = frame.assign(site=np.tile(list("xyz"), 80), d=frame["b"] ** 2)
    frame.loc[:5, "c"] = np.nan
    y, design = DESIGNS[name](outcomes)
    options = {"groups": {"bd": ["b", "d"]}, "adjust": "site", "nonlinear": True, "folds": 2}
    ranking = bayesrank.rank(frame, y, **design, **options, **QUICK)
    assert ranking.table.index[0] == "a"
    assert ranking.fit["heldout"] > (0.3 if name == "frequency" else 0.62)
    assert 0.1 < ranking.fit["r2"] < 0.8
    ranking.save(tmp_path / "saved.rank")
    ranking.report(tmp_path / "report.html")
    loaded, new = bayesrank.load(tmp_path / "saved.rank"), frame.dropna()
    assert np.allclose(loaded.predict(new), ranking.predict(new))
    assert loaded.effects().equals(ranking.effects())
    assert "None" not in str(loaded)


@pytest.mark.parametrize("prior", ["horseshoe+", "lasso", "ridge", "adaptive"])
@pytest.mark.parametrize("name", ["stratified", "ordinal", "matched", "weights"])
def test_each_prior_on_a_sparse_matrix(name, prior):
    frame, outcomes = study()
    y, design = DESIGNS[name](outcomes)
    table = bayesrank.rank(sparse.csc_array(frame), y, prior=prior, **design, **QUICK).table
    assert table.index[0] == "x0"
    assert table["coef"].iloc[0] == pytest.approx(1.2, abs=0.65)


@pytest.mark.parametrize(
    ("target", "family"),
    [
        *[("number", "gaussian"), ("number", "student_t"), ("yes", "logistic")],
        *[("tally", "negbin"), ("grade", "multinomial"), ("grade", "ordinal"), ("time", "cox")],
    ],
)
def test_frequency_gives_what_the_expanded_table_gives(target, family):
    frame, outcomes = study(60)
    results = []
    for rows in (frame.index, frame.index.repeat(outcomes["copies"])):
        given = {"event": outcomes["died"][rows]} if family == "cox" else {}
        given |= {"frequency": outcomes["copies"]} if rows.is_unique else {}
        options = {
            "family": family,
            "draws": 3000,
            "rng": 0,
            "robust": False,
            "nonlinear": False,
            "groups": {"bc": ["b", "c"]},
        }
        results.append(bayesrank.rank(frame.loc[rows], outcomes[target][rows], **given, **options))
    counted, expanded = (each.effects() for each in results)
    assert ((counted["estimate"] - expanded["estimate"]).abs() < 0.2 * expanded["sd"]).all()
    assert np.allclose(counted["sd"], expanded["sd"], rtol=0.15)
    importances = [each.table["importance"] for each in results]
    assert np.allclose(*importances, rtol=0.06, atol=0.003)
    fits = (each.fit.drop("detectable") for each in results)
    assert np.allclose(*fits, atol=0.025, equal_nan=True)


@pytest.mark.parametrize("nonlinear", [False, True])
def test_frequency_is_exact_for_ridge(nonlinear):
    frame, outcomes = study(60)
    rows, options = (
        frame.index.repeat(outcomes["copies"]),
        {"prior": "ridge", "robust": False, "nonlinear": nonlinear},
    )
    counted = bayesrank.rank(frame, outcomes["number"], frequency=outcomes["copies"], **options)
    expanded = bayesrank.rank(frame.loc[rows], outcomes["number"][rows], **options)
    columns = ["importance", "coef", "coef_sd"]
    pd.testing.assert_frame_equal(counted.table[columns], expanded.table[columns], rtol=1e-6)


@pytest.mark.parametrize("spread", [0, 1])
def test_trials_are_overdispersed_or_not_whatever_their_frequency(spread):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"a": rng.integers(3, size=2000), "size": 10})
    rows["hits"] = rng.binomial(10, expit(rows["a"] - 1 + spread * rng.normal(size=2000)))
    table = rows.value_counts().rename("copies").reset_index()
    ranking = bayesrank.rank(table, "hits", trials="size", frequency="copies", **QUICK)
    assert any("overdispersed" in text for text in ranking.warnings) == bool(spread)


def test_a_table_of_millions_gives_its_odds_ratio():
    table = pd.DataFrame({"exposed": [0, 0, 1, 1], "ill": [0, 1, 0, 1], "n": [9e7, 1e6, 2e7, 5e5]})
    effect = bayesrank.rank(table, "ill", frequency="n", rng=0).effects().loc["exposed"]
    error = np.sqrt((1 / table["n"]).sum())
    assert effect["estimate"] == pytest.approx(np.log(2.25), abs=error / 4)
    assert effect["sd"] == pytest.approx(error, rel=0.15)


def test_equal_weights_change_nothing():
    frame, outcomes = study()
    tables = [
        bayesrank.rank(frame, outcomes["yes"], weights=weights, **QUICK).table
        for weights in (None, np.full(len(frame), 2500.0))
    ]
    pd.testing.assert_frame_equal(*tables)


def test_weights_give_the_sandwich_error():
    rng = np.random.default_rng(0)
    x, errors = rng.normal(size=(2, 40_000))
    chances = 0.1 * expit(-1 + 1.5 * np.abs(x) * errors).clip(0.05)
    kept = rng.random(len(x)) < chances
    x, y, w = x[kept], (x + errors)[kept], 1 / chances[kept]
    row = bayesrank.rank(x, y, weights=w, prior="ridge", rng=0).table.iloc[0]
    (slope, intercept), centred = np.polyfit(x, y, 1, w=w**0.5), x - np.average(x, weights=w)
    sandwich = np.linalg.norm(w * centred * (y - intercept - slope * x)) / (w @ centred**2)
    assert row["coef"] == pytest.approx(slope, abs=sandwich / 4)
    assert row["coef_sd"] == pytest.approx(sandwich, rel=0.2)
    assert row["importance"] == pytest.approx(
        slope**2 * np.average(centred**2, weights=w), rel=0.03
    )


def test_exposure_is_the_logged_offset():
    frame, outcomes = study()
    years = outcomes["copies"]
    exposed = bayesrank.rank(
        frame.assign(years=years), outcomes["tally"], exposure="years", **QUICK
    )
    offset = bayesrank.rank(
        frame, outcomes["tally"], offset=np.log(years), family="poisson", **QUICK
    )
    pd.testing.assert_frame_equal(exposed.table, offset.table)
    assert np.allclose(exposed.predict(frame.assign(years=3)), 3 * offset.predict(frame, offset=0))
    assert np.allclose(exposed.predict(frame, exposure=1), offset.predict(frame, offset=0))


def test_a_structured_target_works_in_rank_and_the_selector():
    frame, outcomes = study()
    y = np.rec.fromarrays([outcomes["died"] == 1, outcomes["time"]], names="status,days")
    ranking = bayesrank.rank(frame, y, **QUICK)
    plain = bayesrank.rank(frame, outcomes["time"], event=outcomes["died"], **QUICK)
    pd.testing.assert_frame_equal(ranking.table, plain.table)
    assert ranking.table["hazard_ratio_low"].iloc[0] > 1.5
    assert ranking.fit["events"] == outcomes["died"].sum()
    assert ranking.predict(frame).mean() == pytest.approx(0, abs=1e-9)
    selector = bayesrank.BayesianRankSelector(draws=200, random_state=0).fit(frame, y)
    assert list(selector.get_feature_names_out()) == ["a"]


def test_ordered_labels_give_a_probability_for_each():
    frame, outcomes = study()
    labels = ["none", "mild", "bad", "awful"]
    y = pd.Categorical.from_codes(outcomes["grade"], labels, ordered=True)
    chances = bayesrank.rank(frame, y, family="ordinal", **QUICK).predict(frame)
    assert list(chances) == labels
    assert np.allclose(chances.mean(), np.bincount(y.codes) / len(y), atol=0.04)
    assert "Used the ordinal family" in bayesrank.rank(frame, y, **QUICK).notes[0]
    with pytest.raises(InputError, match="--levels"):
        bayesrank.rank(frame, y.astype(str), family="ordinal")


def test_strata_without_information_are_counted_and_matched_columns_left_out():
    frame, outcomes = study()
    frame = frame.assign(age=outcomes["set"] * 0.37, sex=outcomes["set"] % 2)
    ranking = bayesrank.rank(frame, outcomes["yes"], strata=outcomes["set"], adjust="sex", **QUICK)
    count = (outcomes.groupby("set")["yes"].nunique() == 1).sum()
    assert count > 1
    assert any(note.startswith(f"{count} of the 30 strata") for note in ranking.notes)
    assert "Left out columns 'age', 'sex', constant within every stratum." in [
        note.replace(" and ", ", ") for note in ranking.notes
    ]


@pytest.mark.long
@pytest.mark.parametrize("name", ["cox", "stratified", "ordinal", "matched", "weights"])
def test_noise_gives_no_evidence(name):
    y, design = DESIGNS[name](study()[1])
    noise = np.random.default_rng(1).normal(size=(10, 120, 8))
    assert sum("no_evidence" in kinds(bayesrank.rank(X, y, **design, **QUICK)) for X in noise) >= 8


@pytest.mark.parametrize(
    ("target", "options", "change", "message"),
    [
        ("time", {"event": "died"}, {"time": -1}, "'time' has -1 in row 7.*negative"),
        ("time", {"event": "died", "entry": "zero"}, {"zero": 1e4}, "'zero' .* row 7.*after"),
        ("time", {"event": "zero"}, {}, "no events: 'zero'"),
        ("time", {"event": "died"}, {"died": 2}, "'died' has the values .*positive"),
        ("time", {"family": "cox"}, {}, "needs event"),
        ("yes", {"weights": "copies"}, {"copies": -2}, "'copies' has -2 in row 7"),
        ("yes", {"weights": "copies"}, {"copies": np.nan}, "'copies' has a missing value in row 7"),
        ("yes", {"frequency": "copies"}, {"copies": 1.5}, "row 7.*whole number"),
        ("yes", {"trials": "copies"}, {"yes": 50}, "'yes' has 50 in row 7.*'copies'"),
        ("grade", {"exposure": "copies"}, {"copies": 0, "grade": 1}, "'copies' has 0 in row 7"),
        ("number", {"strata": "set"}, {}, "strata .* not supported with the gaussian"),
        ("yes", {"strata": "set", "weights": "copies"}, {}, "not supported"),
        ("number", {"exposure": "copies", "family": "gaussian"}, {}, "not supported"),
        ("number", {"cluster": "zero"}, {}, "two or more labels"),
        ("number", {"cluster": "time"}, {}, "No label of 'time' repeats"),
    ],
)
def test_bad_input_names_its_cause(target, options, change, message):
    frame = pd.concat(study(), axis=1).assign(zero=0).astype(float)
    frame.loc[7, list(change)] = list(change.values())
    with pytest.raises(InputError, match=message):
        bayesrank.rank(frame, target, **options)


def test_warnings_of_a_design_that_was_not_given():
    frame, outcomes = study()
    rng, y = np.random.default_rng(0), outcomes["tally"]

    def found(options=None, **columns):
        X = frame.assign(**columns)
        return kinds(bayesrank.rank(X, y, family="poisson", **options or {}, **QUICK))

    design_kinds = {"repeated_ids", "weights_ignored", "survival_ignored", "offset_not_logged"}
    alike = np.argsort(np.argsort(y + rng.random(120))) // 4
    assert "repeated_ids" in found({"exclude": "patient_id"}, patient_id=alike)
    assert "repeated_ids" not in found({"exclude": "patient_id"}, patient_id=outcomes["set"])
    assert "weights_ignored" in found(weight=rng.lognormal(7, 1, 120))
    assert "offset_not_logged" in found({"offset": "years"}, years=rng.uniform(1, 9, 120))
    assert "thin_levels" in found({"adjust": "ward"}, ward=outcomes["set"].astype("category"))
    innocent = {"id": np.arange(120), "weight": rng.normal(75, 14, 120), "marital_status": y % 2}
    assert not design_kinds & found({"offset": np.log(y + 2.0)}, **innocent)


def test_groups_of_foreign_draws_are_ranked_by_their_joint_variance():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 4)) * [1, 3, 1, 1]
    X[:, 1] += 3 * X[:, 0]
    draws, names = rng.normal([1, -0.3, 1.1, 0], 0.05, (2, 200, 4)), ["a[1]", "a[2]", "b", "c"]
    ranking = bayesrank.rank_draws(draws, names=names, X=X, groups={"both": ["a"]})
    assert list(ranking.table.index) == ["b", "both", "c"]
    expected = (draws[..., :2] @ X[:, :2].T).var(axis=2).mean()
    assert ranking.table.loc["both", "importance"] == pytest.approx(expected)
    assert np.allclose(ranking.coef_draws, draws)
    with pytest.raises(InputError, match="no column 'z'"):
        bayesrank.rank_draws(draws, names=names, groups={"both": ["z"]})

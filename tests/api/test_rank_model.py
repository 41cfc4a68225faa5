"""`rank_model`, and importances that were drawn elsewhere."""

import numpy as np
import pandas as pd
import pytest
from flawed_data import features, notes_of
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import bayesrank
from bayesrank import InputError, rank_model


def data(n=400, seed=0):
    X = features(rng := np.random.default_rng(seed), n)
    return X, 2 * X.a - X.b + rng.normal(size=n)


@pytest.mark.long
def test_intervals_cover_the_closed_form_and_noise_is_not_called_real():
    """Shuffling a column with the slope b adds 2b² to the squared error."""
    tables = [
        rank_model(LinearRegression(), *data(200, s), rng=s).table.sort_index() for s in range(40)
    ]
    truth = pd.Series([8 / 6, 2 / 6], ["a", "b"])
    assert (
        np.mean([truth.between(t.importance_low[:2], t.importance_high[:2]) for t in tables])
        >= 0.92
    )
    assert np.mean([t.importance[:2] for t in tables], axis=0) == pytest.approx(truth, rel=0.06)
    assert np.mean([t.importance_low[2:] > 0 for t in tables]) <= 0.03


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_any_form_and_number_of_threads_gives_one_result(form):
    (X, y), model = data(), RandomForestRegressor(5)
    expected = rank_model(model, X, y, rng=0, n_jobs=1).table
    names = {} if form is pd.DataFrame else {"names": list(X)}
    found = rank_model(model, form(X), y, rng=0, n_jobs=2, **names).table
    assert np.allclose(found.importance[expected.index], expected.importance, atol=0.03)
    assert list(found.direction[:2]) == [1, -1]


@pytest.mark.parametrize(
    "kind", ["pipeline", "bare", "labels only", "lightgbm", "boosting", "forest", "linear"]
)
def test_text_columns_and_classes(kind):
    X, y = data()
    X["site"] = np.where(X.pop("a") > 0, "north", "south")
    encoder = make_column_transformer((OneHotEncoder(), ["site"]), remainder="passthrough")
    models = {
        "pipeline": make_pipeline(encoder, LogisticRegression()),
        "bare": LogisticRegression(),
        "labels only": SVC(),
    }
    if kind == "lightgbm":
        models[kind] = pytest.importorskip("lightgbm").LGBMClassifier(n_estimators=20, verbose=-1)
    ranking = rank_model(
        models.get(kind, kind), X.assign(y=np.where(y > 0, "yes", "no")), "y", folds=3, rng=0
    )
    assert list(ranking.table.index[:2]) == ["site", "b"]
    assert ranking._contents.facts.extremes["site"] == ["“south”", "“north”"]


def test_near_copies_and_one_hot_columns_are_shuffled_together():
    X, y = data()
    gap, kinds = X.pop("c"), pd.get_dummies(np.digitize(X.pop("d"), [-0.5, 0.5]), prefix="k")
    X = X.assign(twin=X.e + gap / 100).join(kinds)
    ranking = rank_model(LinearRegression(), X, y + gap / 2, rng=0)
    assert list(ranking.table.index) == ["a", "b", "e + twin", "k_0 + k_1 + k_2"]
    apart = rank_model(LinearRegression(), X, y + gap / 2, groups={"e": ["e"]}, rng=0)
    assert apart.table["rank"]["a"] == 3
    assert "cannot occur" in apart.warnings[0]


def test_weights_reach_the_fit_and_the_losses():
    X, y = data(1000)
    y = np.where(X.e > 0, y, 4 * X.c)
    model = make_pipeline(StandardScaler(), LinearRegression())
    ranking = rank_model(model, X, y, weights=np.where(X.e > 0, 1, 1e-3), rng=0)
    assert ranking.table.importance["a"] == pytest.approx(8 / 6, rel=0.15)


def test_folds_keep_clusters_whole():
    rng, people = np.random.default_rng(0), np.arange(400) // 10
    X, y = features(rng, 40).iloc[people].reset_index(drop=True), rng.normal(size=40)[people]
    assert rank_model(KNeighborsRegressor(), X, y, rng=0).shortlist()
    assert notes_of(rank_model(KNeighborsRegressor(), X, y, cluster=people, rng=0), "no_evidence")


@pytest.mark.parametrize(
    "model",
    [LinearRegression(), RandomForestRegressor(60, random_state=3), KNeighborsRegressor(1)],
    ids=str,
)
def test_a_fitted_model_needs_new_rows(model):
    model.fit(*data(200))
    assert rank_model(model, *data(200, 1), folds=None, rng=0).table.index[0] == "a"
    with pytest.raises(InputError, match="No rows are held out"):
        rank_model(model, *data(200), folds=None)


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (StandardScaler(), {}, "cannot predict"),
        (LinearRegression, {}, "cannot predict"),
        (LinearRegression(), {"folds": None}, "this one is not"),
        (LinearRegression(), {"folds": 300}, "only 400 rows"),
        (LinearRegression(), {"groups": np.arange(400)}, "use cluster"),
        (LogisticRegression(C=-1), {}, "could not be fitted"),
        ("trees", {}, "'forest'"),
    ],
)
def test_bad_input_names_its_cause(model, options, cause):
    X, y = data()
    with pytest.raises(InputError, match=cause):
        rank_model(model, X, y.round(), **options)


def test_the_ranking_is_an_ordinary_one(tmp_path):
    ranking = rank_model(LinearRegression(), *data(), groups={"rest": list("cde")}, rng=0)
    ranking.save(tmp_path / "saved")
    opened = bayesrank.load(tmp_path / "saved")
    assert repr(opened) == repr(ranking)
    assert (opened.shortlist(), opened.prob_outranks("a", "b")) == (["a", "b"], 1)
    assert not bayesrank.compare(opened, bayesrank.rank(*data(), rng=0)).moved
    opened.report(tmp_path / "report.html")
    assert "the model predicts a lower" in (tmp_path / "report.html").read_text("utf-8")
    for query in (opened.effects, lambda: opened.plot("coefficients"), lambda: opened.predict([])):
        with pytest.raises(InputError):
            query()


def test_given_importances_keep_their_signs():
    draws = np.random.default_rng(0).normal([-5, 0.5, 2], 0.1, (500, 3))
    table = bayesrank.rank_draws(draws, measure="given").table
    assert list(table.index) == ["x2", "x1", "x0"]
    assert list(table.rank_low) == list(table.rank_high) == [1, 2, 3]
    assert table.importance_high["x0"] == pytest.approx(
        np.quantile(draws[..., 0], 0.975), abs=0.005
    )
    grouped = bayesrank.rank_draws(draws, measure="given", groups={"g": ["x0", "x2"]}).table
    assert grouped.importance["g"] == pytest.approx(-3, abs=0.03)
    with pytest.raises(InputError, match="'x0' have missing"):
        bayesrank.rank_draws(draws * [np.nan, 1, 1], measure="given")


def test_a_numeric_column_of_two_values_has_a_direction():
    X, y = data()
    X["a"] = np.where(X.a > 0, 1.0, 2.0)
    assert rank_model("linear", X, y, rng=0).table.direction["a"] == -1


@pytest.mark.parametrize("model", ["linear", "boosting"])
def test_a_class_that_falls_wholly_in_one_fold_gives_no_evidence(model):
    X, _ = data(40)
    ranking = rank_model(model, X, ["case"] + ["control"] * 39, rng=0)
    assert any("no evidence" in warning for warning in ranking.warnings)


def test_a_table_of_only_ids_is_not_blamed_on_its_target():
    frame = pd.DataFrame({"id": np.arange(1, 41), "y": data(40)[1]})
    with pytest.raises(InputError, match="set aside as IDs"):
        rank_model("linear", frame, "y")

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from bayesrank import BayesianRankSelector, InputError
from bayesrank.experiments import linear_data

pytestmark = pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")


def quick(k, **options):
    return BayesianRankSelector(k, **{"prior": "ridge", "draws": 200, "random_state": 0} | options)


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(90, 6)), columns=list("abcdef"))
    return X.assign(e=100 * X.e), X.b - 3 * X.e + rng.normal(size=90) / 3


# The Gaussian family spares the checks' many two-class targets a Markov chain each.
@estimator_checks.parametrize_with_checks([quick(1, family="gaussian", draws=20, n_jobs=1)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
    ],
)
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_checks_of_feature_names(check):
    check("BayesianRankSelector", quick(1, family="gaussian", draws=20))


def test_importances_and_output_follow_the_columns(data):
    X, y = data
    selector = quick(2).set_output(transform="pandas").fit(X.assign(a=1.0), y)
    pd.testing.assert_frame_equal(selector.transform(X), X[["b", "e"]])
    expected = [0, X.b.var(), 0, 0, 9e-4 * X.e.var(), 0]
    np.testing.assert_allclose(selector.feature_importances_, expected, rtol=0.15, atol=0.02)
    assert list(selector.ranking_.table.index[:2]) == ["e", "b"]


def test_sparse_input_and_gaps(data):
    X, y = data
    gappy = X.assign(c=X.c.mask(X.index < 9))
    for each in (sparse.csr_array(X.to_numpy()), gappy, gappy.to_numpy()):
        assert list(quick(2).fit(each, y).get_support(indices=True)) == [1, 4]


def test_grid_search_over_a_pipeline_and_pickling(data):
    X, y = data
    pipeline = make_pipeline(quick(1), LinearRegression())
    grid = {"bayesianrankselector__k": [1, "auto"]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(X, y)
    assert search.best_params_ == {"bayesianrankselector__k": "auto"}
    best = search.best_estimator_
    copy = pickle.loads(pickle.dumps(best))
    assert list(copy[0].get_feature_names_out()) == ["b", "e"]
    np.testing.assert_array_equal(copy.predict(X), best.predict(X))
    assert copy[0].ranking_.prob_top(3).equals(best[0].ranking_.prob_top(3))


def test_auto_finds_the_true_features_and_none_in_noise():
    data = linear_data("I", n=100, rng=0)
    selector = BayesianRankSelector(draws=400, chains=1, random_state=0)
    assert set(selector.fit(data.X, data.y).get_support(indices=True)) == set(data.true)
    assert not selector.fit(data.X, np.random.default_rng(1).normal(size=100)).get_support().any()


def test_auto_keeps_one_of_two_copies(data):
    X, y = data
    selector = quick("auto", prior="horseshoe", draws=600, chains=1, nonlinear=False).fit(
        X.assign(f=X.e), y
    )
    assert list(selector.get_feature_names_out()) in (["b", "e"], ["b", "f"])


def test_frames_with_text_adjusters_and_groups(data):
    X, y = data
    X = X.assign(site=np.where(X.e > 0, "north", "south"), day=pd.Timestamp("2024-01-01"))
    X = X.assign(e=X.c).astype({"a": "Float64"})
    assert quick(1).fit(X, y).transform(X).equals(X[["site"]])
    options = {"adjust": ["site"], "groups": {"pair": ["b", "d"]}}
    selector = quick(1, **options).set_output(transform="pandas").fit(X, y)
    assert selector.transform(X).equals(X[["b", "d"]])
    importances = dict(zip(X, selector.feature_importances_, strict=True))
    assert importances["b"] == importances["d"] > importances["a"] > importances["site"] == 0
    with pytest.raises(ValueError, match="site"):
        selector.transform(X.drop(columns="site"))


def test_a_sparse_frame_keeps_its_zeros(data):
    X = data[0].mask(data[0].abs() < 1, 0).astype(pd.SparseDtype(float, 0))
    selector = quick(1).fit(X, X.d.to_numpy() + data[0].a / 9)
    assert list(selector.get_feature_names_out()) == ["d"]
    assert not [note for note in selector.ranking_.notes if "missing" in note]


def test_labels_are_classes(data):
    X, y = data
    selector = quick(1, chains=1, draws=50).fit(X, np.where(y > 0, "high", "low"))
    assert list(selector.get_feature_names_out()) == ["e"]
    assert "odds_ratio" in selector.ranking_.table


@pytest.mark.parametrize("k", ["all", -1, 1.5])
def test_a_bad_k_is_named(data, k):
    with pytest.raises(InputError, match="k must"):
        quick(k).fit(*data)


def test_the_zeros_of_a_sparse_frame_are_zeros():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.binomial(1, 0.3, (200, 4)) * 1.0, columns=list("abcd"))
    X["d"] *= rng.normal(size=200)
    y = 3 * X["b"] + 0.3 * X["d"] + rng.normal(size=200)
    selector = BayesianRankSelector(1, prior="ridge", draws=100, random_state=0)
    selector.fit(X.astype(pd.SparseDtype(float, 0)), y)
    assert list(selector.get_feature_names_out()) == ["b"]


def test_with_fdr_one_of_two_near_copies_is_kept():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 12))
    X[:, 1] = X[:, 0] + 0.03 * X[:, 1]
    y = 2 * X[:, 0] + X[:, 2] > rng.logistic(size=600)
    kept = BayesianRankSelector(fdr=0.1, random_state=0).fit(X, y).get_support(indices=True)
    assert list(kept) in ([0, 2], [1, 2])


def test_whole_numbers_are_classes_and_their_order_is_nothing():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 5)), rng.integers(3, size=200)
    X[:, 3] += 2 * y
    selector = BayesianRankSelector(1, draws=200, random_state=0).fit(X, y)
    assert list(selector.ranking_.by_class().columns.levels[0]) == ["0", "1", "2"]


@pytest.mark.parametrize("weight", [1, 0.5])
def test_sample_weights_decide_which_rows_count(weight):
    X = np.random.default_rng(0).normal(size=(300, 4))
    y, weights = (
        X[:, 3] + np.where(np.arange(300) < 100, X[:, 0], 5 * X[:, 1]),
        np.arange(300) < 100,
    )
    selector = BayesianRankSelector(2, draws=200, random_state=0).fit(
        X, y + X[::-1, 2] / 9, weights * weight
    )
    assert list(selector.get_support(indices=True)) == [0, 3]

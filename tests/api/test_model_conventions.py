"""`rank_model` gives a model what its own `fit` and `predict` would get."""

import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from flawed_data import features
from scipy import sparse
from sklearn import compose, ensemble, linear_model, model_selection, multiclass
from sklearn.base import BaseEstimator, RegressorMixin, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import all_estimators

from bayesrank import InputError, rank_model


def data(n=120):
    """Positive, as some models need."""
    X = features(rng := np.random.default_rng(0), n, 3) + 5
    return X, 3 * X.b + rng.normal(size=n)


def every_estimator():
    for name, kind in all_estimators(["regressor", "classifier"]):
        try:
            model = kind()
            is_classifier(model)
        except (TypeError, AttributeError):  # it needs arguments
            continue
        yield pytest.param(model, id=name)


REGRESSORS = [("line", Ridge()), ("tree", DecisionTreeRegressor(max_depth=3))]
CLASSIFIERS = [("line", LogisticRegression()), ("other", LogisticRegression(C=0.1))]
META = [
    ensemble.VotingRegressor(REGRESSORS),
    ensemble.StackingRegressor(REGRESSORS),
    ensemble.VotingClassifier(CLASSIFIERS),
    ensemble.StackingClassifier(CLASSIFIERS),
    compose.TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp),
    model_selection.GridSearchCV(Ridge(), {"alpha": [0.1, 1]}),
    model_selection.TunedThresholdClassifierCV(LogisticRegression()),
    multiclass.OneVsRestClassifier(LogisticRegression()),
    multiclass.OneVsOneClassifier(LogisticRegression()),
    CalibratedClassifierCV(LogisticRegression()),
]


@pytest.mark.long
@pytest.mark.parametrize("model", [*every_estimator(), *META], ids=lambda each: type(each).__name__)
def test_each_model_finds_the_leader_or_is_refused_with_the_cause(model):
    X, y = data()
    y = np.where(y > y.median(), "high", "low") if is_classifier(model) else y
    with warnings.catch_warnings(action="ignore"):
        try:
            own = model_selection.cross_val_score(model, X, y, cv=2, error_score="raise").mean()
        except (ValueError, TypeError, IndexError):
            with pytest.raises(InputError, match=r"The model (could not|cannot|predicts missing)"):
                rank_model(model, X, y, folds=2, rng=0, n_jobs=1)
            return
        table = rank_model(model, X, y, folds=2, rng=0, n_jobs=1).table
    assert table.index[0] == "b" or own < (0.65 if is_classifier(model) else 0.3)


def test_a_frozen_model_is_not_scored_on_its_own_rows():
    X = data()[0]
    y = np.random.default_rng(1).normal(size=len(X))
    frozen = FrozenEstimator(ensemble.RandomForestRegressor(20, random_state=0).fit(X, y))
    with pytest.raises(InputError, match="folds=None"):
        rank_model(frozen, X, y)


def test_labels_keep_their_meaning_in_class_weight():
    X, y = data(400)
    labels = np.where(y > y.quantile(0.7), 2, 1)
    model = model_selection.GridSearchCV(LogisticRegression(), {"class_weight": [{1: 50}]})
    risks = model.fit(X, labels).predict_proba(X)[:, 1]
    wanted = 1 - np.mean((risks - (labels == 2)) ** 2) / np.var(labels)
    assert rank_model(model, X, labels, rng=0).fit["heldout"] == pytest.approx(wanted, abs=0.1)


class OfStoredCells(RegressorMixin, BaseEstimator):
    """Like XGBoost, it tells a stored zero from an absent cell."""

    def fit(self, X, y):
        self.is_fitted_ = True
        return self

    def predict(self, X):
        return np.diff(sparse.csr_array(X)[:, [0]].indptr) * 1.0


def test_shuffling_keeps_stored_zeros_and_gaps_where_they_are():
    rng = np.random.default_rng(0)
    cells = (rng.random((300, 3)) < 0.5) * 1.0
    X = sparse.csr_array(cells)
    X.data = np.where(X.indices == 0, 0.0, np.where(rng.random(X.nnz) < 0.2, np.nan, 1))
    table = rank_model(OfStoredCells(), X, cells[:, 0] + rng.normal(size=300) / 10, rng=0).table
    assert table["importance"]["x0"] > 1
    assert (table["importance"][["x1", "x2"]].abs() < 1e-12).all()


class OfThirdColumn(LinearRegression):
    def fit(self, X, y):
        return super().fit(np.asarray(X, float)[:, [2]], y)

    def predict(self, X):
        return super().predict(np.asarray(X, float)[:, [2]])


def test_coding_labels_moves_no_column_under_a_positional_setting():
    X, y = data(400)
    X.insert(0, "shop", np.random.default_rng(0).choice(list("pqr"), len(X)))
    assert rank_model(OfThirdColumn(), X, y, rng=0).fit["heldout"] > 0.7


@pytest.mark.parametrize(
    "model",
    [
        ensemble.VotingRegressor([("line", LinearRegression())]),
        compose.TransformedTargetRegressor(LinearRegression()),
    ],
)
def test_weights_reach_the_model_inside(model):
    X, _ = data(400)
    is_heavy = np.arange(400) % 4 == 0
    y = np.where(is_heavy, X.a - 5, 3 * (X.b - 5))
    assert rank_model(model, X, y, weights=1e-4 + is_heavy, rng=0).fit["heldout"] > 0.95


def test_worker_threads_have_the_callers_configuration():
    by_name = FunctionTransformer(lambda frame: frame[["b", "c"]])
    with sklearn.config_context(transform_output="pandas"):
        ranking = rank_model(make_pipeline(StandardScaler(), by_name, Ridge()), *data(), n_jobs=2)
    assert ranking.table.index[0] == "b"


class ByPosition(RegressorMixin, BaseEstimator):
    """Like LightGBM, it records its columns' names and never checks them."""

    def fit(self, X, y):
        self.feature_name_, self.line_ = list(X), linear_model.Ridge().fit(X.to_numpy(), y)
        return self

    def predict(self, X):
        return self.line_.predict(np.asarray(X))


def test_a_fitted_model_gets_its_columns_in_their_first_order():
    X, y = data(400)
    model = ByPosition().fit(X[:200], y[:200])
    ranking = rank_model(model, X[200:][["b", "c", "a"]], y[200:], folds=None, rng=0)
    assert ranking.table.index[0] == "b"
    assert ranking.fit["heldout"] > 0.8


def test_the_linear_model_takes_three_classes_in_clusters():
    X, y = data(300)
    grades = pd.qcut(y, 3, labels=False).map({0: "x", 1: "y", 2: "z"})
    assert rank_model("linear", X, grades, cluster=np.arange(300) // 5, rng=0).table.index[0] == "b"

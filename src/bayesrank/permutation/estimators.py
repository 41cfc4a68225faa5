"""Fit and call other people's models."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble, get_config, linear_model
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, listing
from bayesrank._support.notes import Notes
from bayesrank.read.inputs.frames import library_of

NAMED = ("boosting", "forest", "linear")
MOST_INDICATORS = 50  # of one column
TAKES_LABELS = ("categorical_features", "enable_categorical", "cat_features")


def _with_indicators(labels: list[Any], *steps: Any) -> Any:
    if not labels:
        return make_pipeline(*steps)
    encoder = OneHotEncoder(
        handle_unknown="infrequent_if_exist", max_categories=MOST_INDICATORS, sparse_output=False
    )
    first = make_column_transformer((encoder, labels), remainder="passthrough")
    return make_pipeline(first, *steps)


def _label_columns(X: Any) -> list[int]:
    if not isinstance(X, pd.DataFrame):
        return []
    return [j for j, kind in enumerate(X.dtypes) if kind.kind == "O"]


def named_model(name: str, X: pd.DataFrame, has_classes: bool) -> Any:
    kind = "Classifier" if has_classes else "Regressor"
    if name == "boosting":
        leaf = int(np.clip(len(X) // 20, 2, 20))
        steps = [
            getattr(ensemble, f"HistGradientBoosting{kind}")(
                learning_rate=0.06, min_samples_leaf=leaf, max_depth=4, max_iter=150
            )
        ]
    elif name == "forest":
        steps = [getattr(ensemble, f"RandomForest{kind}")(min_samples_leaf=3)]
    else:
        last = (
            linear_model.LogisticRegression(max_iter=1000)
            if has_classes
            else linear_model.RidgeCV(np.logspace(-2, 5, 15))
        )
        steps = [SimpleImputer(add_indicator=True), StandardScaler(), last]
    return _with_indicators(_label_columns(X), *steps)


def able_to_read(model: Any, X: Any, notes: Notes) -> tuple[Any, Any]:
    """The model and X, so that a bare estimator takes columns of text."""
    labels = _label_columns(X)
    settings = model.get_params()
    if not labels or any(hasattr(part, "transform") for part in settings.values()):
        return model, X
    names = list(map(str, X.columns[labels]))
    if library_of(model) == "lightgbm" or any(map(settings.get, TAKES_LABELS)):
        notes.add("reading", f"Gave the model {listing(names)} as categories.", names)
        return model, X.astype(dict.fromkeys(X.columns[labels], "category"))
    notes.add("reading", f"Gave the model a 0/1 column for each level of {listing(names)}.", names)
    return _with_indicators(labels, model), X


def last_step(model: Any) -> Any:
    return last_step(model[-1]) if isinstance(model, Pipeline) else model


def is_fitted(model: Any) -> bool:
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    except (TypeError, AttributeError):  # it keeps no such record
        pass
    return True


def has_classes(model: Any) -> bool:
    return (
        is_classifier(model) if hasattr(model, "__sklearn_tags__") else hasattr(model, "classes_")
    )


def weights_argument(model: Any) -> str | None:
    """The argument of `fit` that takes the rows' weights to the last step."""
    if isinstance(model, Pipeline):
        inner = weights_argument(model[-1])
        if inner is None or get_config()["enable_metadata_routing"]:
            return inner
        return f"{model.steps[-1][0]}__{inner}"
    if hasattr(model, "estimator") and hasattr(model, "refit"):  # a search passes it on
        return weights_argument(model.estimator)
    return "sample_weight" if has_fit_parameter(model, "sample_weight") else None


@contextmanager
def explaining(action: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError, Warning):
        raise
    except Exception as error:
        raise InputError(
            f"The model could not {action}: {type(error).__name__}: {error}"
        ) from error


def fitted(model: Any, X: Any, y: Array, weights: Array | None, seed: int | None) -> Any:
    """A copy. Any randomness that its owner left open takes the `seed`."""
    with explaining("be fitted"):
        model = clone(model)
        settings = model.get_params()
        open_seeds = [k for k in settings if k.endswith("random_state") and settings[k] is None]
        model.set_params(**dict.fromkeys(open_seeds, seed))
        if weights is not None and (argument := weights_argument(model)):
            model.fit(X, y, **{argument: weights})
        else:
            model.fit(X, y)
        return model


def predictions(model: Any, X: Any, classes: Array | None) -> Array:
    """(row, 1), or the (row, class) probabilities."""
    with explaining("predict"):
        if classes is None:
            values = np.asarray(model.predict(X), float).reshape(X.shape[0], 1)
        elif hasattr(model, "predict_proba"):
            values = np.asarray(model.predict_proba(X)) @ (
                np.asarray(model.classes_)[:, None] == classes
            )
        else:
            values = (np.asarray(model.predict(X)).reshape(-1, 1) == classes).astype(float)
    if not np.isfinite(values).all():
        raise InputError(
            "The model predicts missing or infinite values. Check it, and X's missing values."
        )
    return values


def has_seen(
    model: Any, X: Any, y: Array, observed: Array, classes: Array | None, weights: Array | None
) -> bool:
    """Whether it predicts these rows as a copy fitted to them does, and unlike one that was not."""

    def distance(first: Array, second: Array) -> float:
        return float(((first - second) ** 2).sum(axis=1).mean())

    own = predictions(model, X, classes)
    spread = distance(observed, observed.mean(axis=0))
    order = np.random.default_rng(0).permutation(len(y))
    first, second = order[::2], order[1::2]
    take = getattr(X, "iloc", X)
    try:
        with warnings.catch_warnings(action="ignore"):
            if is_fitted(clone(model)):
                return False
            again = predictions(fitted(model, X, y, weights, 0), X, classes)
            difference = distance(own, again)
            loss = distance(again, observed)
            if difference < 1e-12 * spread < 1e-4 * loss and not np.isin(own, (0, 1)).all():
                return True
            if difference > loss / 2 + 1e-9 * spread:
                return False
            unseen = predictions(
                fitted(model, take[first], y[first], None, 0), take[second], classes
            )
    except (InputError, TypeError):  # it cannot be refitted here, so nothing is known
        return False
    return distance(unseen, observed[second]) > 2 * distance(own, observed) + 0.1 * spread

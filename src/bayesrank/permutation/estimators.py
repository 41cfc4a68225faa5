"""Copy, fit and call other people's models."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank.permutation.data import ModelData

TRIAL_ROWS = 300  # of each class


def last_step(model: Any) -> Any:
    return last_step(model[-1]) if isinstance(model, Pipeline) else model


def parts(model: Any) -> list[Any]:
    """The model, and every estimator within it."""
    within = model.get_params().values()
    return [
        model,
        *(each for each in within if hasattr(each, "fit") and not isinstance(each, type)),
    ]


def is_fitted(model: Any) -> bool:
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    except (TypeError, AttributeError):  # it keeps no such record
        pass
    return True


def kind_of(model: Any) -> str | None:
    """Such as "classifier" or "regressor"."""
    model = last_step(model)
    if hasattr(model, "__sklearn_tags__"):
        return get_tags(model).estimator_type
    return getattr(model, "_estimator_type", "classifier" if hasattr(model, "classes_") else None)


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


def _unfitted_copy(model: Any) -> Any:
    """`clone` refuses a model that copies a setting, as CatBoost does. Equal settings will do."""
    try:
        return clone(model, safe=False)
    except RuntimeError:
        if isinstance(model, list | tuple):
            return type(model)(map(_unfitted_copy, model))
        settings = model.get_params(deep=False)
        copy = type(model)(**{name: _unfitted_copy(each) for name, each in settings.items()})
        made = copy.get_params(deep=False)
        plain = [name for name, each in settings.items() if isinstance(each, int | float | str)]
        if any(made[name] != settings[name] for name in plain):
            raise
        return copy


def fitted(model: Any, data: ModelData, rows: Array, seed: int) -> Any:
    """A copy. Any randomness that its owner left open takes the `seed`."""
    weights = {}
    if data.weights is not None and data.weights_argument:
        weights[data.weights_argument] = data.weights[rows]
    with explaining("be fitted"):
        model = _unfitted_copy(model)
        settings = model.get_params()
        open_seeds = [k for k in settings if k.endswith("random_state") and settings[k] is None]
        if open_seeds:
            model.set_params(**dict.fromkeys(open_seeds, seed))
        model.fit(data.rows(rows), data.y[rows], **weights)
        return model


def failure_to_fit(model: Any, data: ModelData) -> InputError | None:
    """A few rows are tried first, as most failures come at once and most fits take long."""
    everyone = np.arange(len(data.y))
    if data.classes is None:
        few = everyone[:: max(len(everyone) // TRIAL_ROWS, 1)]
    else:
        few = np.flatnonzero(
            (data.observed.cumsum(axis=0) * data.observed).sum(axis=1) <= TRIAL_ROWS
        )
    failure = None
    for rows in (few, everyone) if len(few) < len(everyone) else (everyone,):
        try:
            with warnings.catch_warnings(action="ignore"):
                fitted(model, data, rows, 0)
        except InputError as error:
            failure = error
        else:
            return None
    return failure


def same_classes(labels: Any, classes: Array) -> Array:
    """(label, class). CatBoost gives some labels back as text."""
    labels = np.asarray(labels).reshape(-1, 1)
    is_same = labels.astype(object) == classes.astype(object)
    if not is_same.any():
        is_same = labels.astype(str) == classes.astype(str)
    return np.asarray(is_same)


def predictions(model: Any, X: Any, classes: Array | None) -> Array:
    """(row, 1), or the (row, class) probabilities."""
    with explaining("predict"):
        if classes is None:
            values = np.asarray(model.predict(X), float).reshape(X.shape[0], 1)
        elif hasattr(model, "predict_proba"):
            values = np.asarray(model.predict_proba(X)) @ same_classes(model.classes_, classes)
        else:
            values = same_classes(model.predict(X), classes).astype(float)
    if not np.isfinite(values).all():
        raise InputError(
            "The model predicts missing or infinite values. Check it, and X's missing values."
        )
    return values

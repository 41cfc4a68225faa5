"""Make a model and its data ready for each other."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayesrank._support.errors import InputError
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.permutation import estimators
from bayesrank.permutation.data import ModelData, as_given, cleaned
from bayesrank.read.inputs.roles import Request
from bayesrank.read.inputs.source import Source


def _check_fitted(model: Any, data: ModelData) -> None:
    if not estimators.is_fitted(model):
        raise InputError(
            "folds=None is for a fitted model, and this one is not. Fit it, or leave folds at 5."
        )
    if estimators.has_seen(model, data.X, data.y, data.observed, data.classes, data.weights):
        raise InputError(
            "No rows are held out: the model predicts these as if it had been fitted to them, "
            "and would seem to rely on noise. Give new rows, or leave folds at 5 to cross-fit."
        )
    if data.classes is not None and not np.isin(data.classes, model.classes_).any():
        raise InputError(
            f"The model's classes are {list(model.classes_)}, but those of {data.target!r} are "
            f"{data.labels}."
        )


def _for_cross_fitting(model: Any, data: ModelData, notes: Notes) -> tuple[Any, ModelData]:
    if not hasattr(model, "fit") or not hasattr(model, "get_params"):
        raise InputError(
            "Cross-fitting needs a scikit-learn estimator. For any other, fit it and give new "
            "rows with folds=None."
        )
    if estimators.is_fitted(model):
        text = (
            "The model was fitted already, but copies of it were fitted afresh in each fold. To "
            "rank for the fitted one, give rows that it has not seen, with folds=None."
        )
        notes.add("refitted", text)
    if data.weights is not None and not estimators.weights_argument(model):
        notes.add("weights", "The model's fit takes no weights, so only its losses were weighted.")
    has_own_classes = any(
        isinstance(v, dict) for k, v in model.get_params().items() if "class_weight" in k
    )
    if data.classes is not None and not has_own_classes:  # XGBoost wants codes
        data = replace(data, y=data.observed.argmax(axis=1), classes=np.arange(len(data.classes)))
    model, X = estimators.able_to_read(model, data.X, notes)
    return model, replace(data, X=X)


def prepare_named(
    name: str, source: Source, request: Request, workers: Workers, notes: Notes
) -> tuple[Any, ModelData]:
    """One of our models, and the table cleaned as in `rank`."""
    found = Notes()
    data = cleaned(source, request, workers, found)
    notes.extend(note for note in found if note.kind != "family" or data.labels)
    return estimators.named_model(name, data.X, data.classes is not None), data


def prepare_own(
    model: Any, X: Any, source: Source, request: Request, folds: int | None, notes: Notes
) -> tuple[Any, ModelData]:
    """The user's own model, and the data in a form that it takes."""
    data = as_given(X, source, request, estimators.has_classes(model), notes)
    if folds is not None:
        return _for_cross_fitting(model, data, notes)
    _check_fitted(model, data)
    return model, data

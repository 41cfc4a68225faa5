"""Make a model and its data ready for each other."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.errors import InputError, listing
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.permutation import estimators
from bayesrank.permutation.data import ModelData, as_given, cleaned
from bayesrank.permutation.named import named_model
from bayesrank.permutation.seen import check_refittable, has_seen
from bayesrank.permutation.text import able_to_read
from bayesrank.permutation.weights import weights_argument, with_weights_in_fit
from bayesrank.read.inputs.frames import library_of
from bayesrank.read.inputs.roles import Request
from bayesrank.read.inputs.source import Source

# Where scikit-learn, LightGBM, its Booster and CatBoost keep the names of their columns.
FITTED_NAMES = ("feature_names_in_", "feature_name_", "feature_name", "feature_names_")
UNSUPERVISED = ("clusterer", "outlier_detector", "density_estimator")


def _fitted_names(model: Any) -> list[Any]:
    for attribute in FITTED_NAMES:
        if (names := getattr(model, attribute, None)) is not None:
            return list(names() if callable(names) else names)
    return []


def _in_fitted_order(model: Any, data: ModelData, notes: Notes) -> ModelData:
    """LightGBM goes by position, whatever the names. It also writes a space as an underscore."""
    wanted, given = (
        pd.Index([str(name).replace(" ", "_") for name in names])
        for names in (_fitted_names(model), data.names)
    )
    if len(wanted) != len(given) or not (given.isin(wanted) & (given != wanted)).any():
        return data
    if not given.is_unique or set(wanted) != set(given):
        raise InputError(
            f"The model was fitted to the columns {listing(_fitted_names(model), 12)}, but X has "
            f"{listing(list(data.names), 12)}. Give the same ones."
        )
    notes.add("reading", "Put the columns of X in the order in which the model was fitted to them.")
    return data.with_columns_in(given.get_indexer(wanted))


def _for_new_rows(model: Any, data: ModelData, notes: Notes) -> ModelData:
    if not estimators.is_fitted(model):
        raise InputError(
            "folds=None is for a fitted model, and this one is not. Fit it, or leave folds at 5."
        )
    if data.classes is not None and not estimators.same_classes(model.classes_, data.classes).any():
        raise InputError(
            f"The model's classes are {list(model.classes_)}, but those of {data.target!r} are "
            f"{data.labels}."
        )
    data = _in_fitted_order(model, data, notes)
    if has_seen(model, data):
        raise InputError(
            "No rows are held out: the model predicts these as if it had been fitted to them, "
            "and would seem to rely on noise. Give new rows, or leave folds at 5 to cross-fit."
        )
    return data


def _with_classes_it_takes(model: Any, data: ModelData, notes: Notes) -> ModelData:
    """XGBoost refuses any labels but 0, 1 and so on. Others may have settings that name theirs."""
    if data.classes is None or "xgboost" not in map(library_of, estimators.parts(model)):
        return data
    codes = np.arange(len(data.classes))
    if data.classes.tolist() == codes.tolist():
        return data
    notes.add(
        "reading", f"Gave XGBoost the classes {listing(data.labels or [])} as numbers from 0."
    )
    return replace(data, y=data.observed.argmax(axis=1), classes=codes)


def _for_cross_fitting(model: Any, data: ModelData, notes: Notes) -> tuple[Any, ModelData]:
    if not hasattr(model, "fit") or not hasattr(model, "get_params"):
        raise InputError(
            "Cross-fitting needs a scikit-learn estimator. For any other, fit it and give new "
            "rows with folds=None."
        )
    check_refittable(model)
    if estimators.is_fitted(model) and hasattr(model, "n_features_in_"):
        text = (
            "The model was fitted already, but copies of it were fitted afresh in each fold. To "
            "rank for the fitted one, give rows that it has not seen, with folds=None."
        )
        notes.add("refitted", text)
    model, data = able_to_read(model, _with_classes_it_takes(model, data, notes), notes)
    return model, with_weights_in_fit(model, data, notes)


def prepare_named(
    name: str, source: Source, request: Request, workers: Workers, notes: Notes
) -> tuple[Any, ModelData]:
    """One of our models, and the table cleaned as in `rank`."""
    found = Notes()
    data = cleaned(source, request, workers, found)
    notes.extend(note for note in found if note.kind != "family" or data.labels)
    model = named_model(name, data.X, data.classes is not None)
    return model, replace(data, weights_argument=weights_argument(model))


def prepare_own(
    model: Any, X: Any, source: Source, request: Request, folds: int | None, notes: Notes
) -> tuple[Any, ModelData]:
    """The user's own model, and the data in a form that it takes."""
    if (kind := estimators.kind_of(model)) in UNSUPERVISED:
        raise InputError(
            f"The model cannot predict a target: its kind is {kind!r}. Give a regressor, a "
            "classifier, or a pipeline that ends in one."
        )
    data = as_given(X, source, request, kind == "classifier", notes)
    if folds is None:
        return model, _for_new_rows(model, data, notes)
    return _for_cross_fitting(model, data, notes)

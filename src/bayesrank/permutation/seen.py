"""Whether a fitted model, or a frozen part of one, may have seen the rows that score it."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank._support.notes import Notes
from bayesrank.permutation.data import ModelData
from bayesrank.permutation.estimators import fitted, parts, predictions
from bayesrank.permutation.weights import with_weights_in_fit


def _is_frozen(part: Any) -> bool:
    """Whether a copy of it keeps its fit."""
    return "__sklearn_clone__" in vars(type(part)) and part.__sklearn_clone__() is part


def _learns_the_target(part: Any) -> bool:
    if isinstance(part, FrozenEstimator):
        return any(map(_learns_the_target, parts(part.estimator)))
    if hasattr(part, "predict") or not hasattr(part, "__sklearn_tags__"):
        return True
    return bool(get_tags(part).target_tags.required)


def check_refittable(model: Any) -> None:
    """A frozen step that never saw a target, such as a scaler, cannot give it away."""
    for part in parts(model):
        if _is_frozen(part) and _learns_the_target(part):
            name = type(getattr(part, "estimator", part)).__name__
            raise InputError(
                f"The {name} is frozen, so no fold can be held out from it, and it may have seen "
                "these rows. If they are new to the fitted model, give folds=None. If not, give "
                "the model unfrozen."
            )


def _thawed(model: Any) -> Any:
    if isinstance(model, FrozenEstimator):
        return _thawed(model.estimator)
    settings = model.get_params().items()
    frozen = {name: _thawed(each) for name, each in settings if isinstance(each, FrozenEstimator)}
    return clone(model).set_params(**frozen) if frozen else model


def _distance(first: Array, second: Array) -> float:
    return float(((first - second) ** 2).sum(axis=1).mean())


def has_seen(model: Any, data: ModelData) -> bool:
    """Whether it predicts these rows as a copy fitted to them does, and unlike one that was not."""
    own, observed = predictions(model, data.X, data.classes), data.observed
    if not hasattr(model, "get_params") or not hasattr(model, "fit"):
        return False
    spread = _distance(observed, observed.mean(axis=0))
    order = np.random.default_rng(0).permutation(len(observed))
    first, second = order[::2], order[1::2]
    try:
        with warnings.catch_warnings(action="ignore"):
            model = _thawed(model)
            if any(map(_is_frozen, parts(model))):
                return False
            whole = fitted(model, with_weights_in_fit(model, data, Notes()), np.sort(order), 0)
            again = predictions(whole, data.X, data.classes)
            difference, loss = _distance(own, again), _distance(again, observed)
            if difference < 1e-12 * spread < 1e-4 * loss and not np.isin(own, (0, 1)).all():
                return True
            if difference > loss / 2 + 1e-9 * spread:
                return False
            half = fitted(model, data, first, 0)
            unseen = predictions(half, data.rows(second), data.classes)
    except (InputError, TypeError, RuntimeError):  # it cannot be refitted, so nothing is known
        return False
    return _distance(unseen, observed[second]) > 2 * _distance(own, observed) + 0.1 * spread

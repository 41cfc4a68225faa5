"""Take the rows' weights to a model's fit, through whatever wraps it."""

from dataclasses import replace
from inspect import Parameter, signature
from typing import Any

from sklearn import get_config
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from bayesrank._support.notes import Notes
from bayesrank.permutation.data import ModelData
from bayesrank.permutation.estimators import failure_to_fit, last_step


def weights_argument(model: Any) -> str | None:
    """The argument of `fit` that would take them to the last step."""
    if isinstance(model, Pipeline):
        inner = weights_argument(model[-1])
        if inner is None or get_config()["enable_metadata_routing"]:
            return inner
        return f"{model.steps[-1][0]}__{inner}"
    if has_fit_parameter(model, "sample_weight"):
        return "sample_weight"
    if all(each.kind != Parameter.VAR_KEYWORD for each in signature(model.fit).parameters.values()):
        return None
    for name in ("estimator", "regressor"):  # a wrapper passes its arguments on
        if hasattr(inner_model := getattr(model, name, None), "fit"):
            return weights_argument(inner_model)
    return "sample_weight"


def with_weights_in_fit(model: Any, data: ModelData, notes: Notes) -> ModelData:
    if data.weights is None:
        return data
    weighted = replace(data, weights_argument=weights_argument(model))
    text = "The model's fit takes no weights, so only its losses were weighted."
    if weighted.weights_argument:
        if has_fit_parameter(last_step(model), "sample_weight"):
            return weighted
        # Only a trial shows what a wrapper does with them.
        failure = failure_to_fit(model, weighted)
        if failure is None:
            return weighted
        if isinstance(failure.__cause__, UnsetMetadataPassedError):
            raise failure
        text += f" With them, it said: {failure.__cause__}"
    notes.add("weights", text)
    return data

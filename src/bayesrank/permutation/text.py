"""Columns of text, for a model that cannot take them as they are."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from bayesrank._support.errors import InputError, listing
from bayesrank._support.notes import Notes
from bayesrank.permutation.data import ModelData
from bayesrank.permutation.estimators import failure_to_fit, parts

MOST_INDICATORS = 50  # of one column


def _label_columns(X: Any) -> list[int]:
    if not isinstance(X, pd.DataFrame):
        return []
    return [j for j, kind in enumerate(X.dtypes) if kind.kind == "O"]


def _levels(column: pd.Series) -> pd.Index:
    """The commonest. Of just two, one says all."""
    counts = column.astype(object).value_counts()
    is_binary = len(counts) == 2 and column.notna().all()
    return counts.index[: 1 if is_binary else MOST_INDICATORS]


def _indicators(levels: dict[int, pd.Index], X: pd.DataFrame) -> pd.DataFrame:
    """A column's first takes its place, and the rest come last. So no other column moves."""
    X = X.set_axis(X.columns.map(str), axis=1)
    rest = []
    for j, labels in levels.items():
        codes = labels.get_indexer(pd.Index(X.iloc[:, j], dtype=object))
        X.isetitem(j, (codes == 0) * 1.0)
        later = np.arange(1, len(labels))
        names = [f"{X.columns[j]}_level_{k}" for k in later]
        rest.append(pd.DataFrame((codes[:, None] == later) * 1.0, X.index, names))
    return pd.concat([X, *rest], axis=1)


def with_indicators(model: Any, X: pd.DataFrame) -> Any:
    levels = {j: _levels(X.iloc[:, j]) for j in _label_columns(X)}
    return (
        make_pipeline(FunctionTransformer(partial(_indicators, levels)), model) if levels else model
    )


def able_to_read(model: Any, data: ModelData, notes: Notes) -> tuple[Any, ModelData]:
    """As they are if the model can be fitted so. Else with categories, and else 0/1 columns."""
    labels = _label_columns(data.X)
    has_own_steps = any(hasattr(part, "transform") for part in parts(model)[1:])
    if not labels or has_own_steps or not failure_to_fit(model, data):
        return model, data
    names = list(data.names[labels])
    typed = replace(data, X=data.X.astype(dict.fromkeys(data.X.columns[labels], "category")))
    if not failure_to_fit(model, typed):
        notes.add("reading", f"Gave the model {listing(names)} as categories.", names)
        return model, typed
    coded = with_indicators(model, data.X)
    if failure := failure_to_fit(coded, data):
        raise InputError(
            f"The model could not be fitted to the labels in {listing(names)}, and so was given "
            f"0/1 columns for their levels. {failure}"
        ) from failure
    notes.add("reading", f"Gave the model 0/1 columns for the levels of {listing(names)}.", names)
    return coded, data

"""The rows that a model is given: as they came for the user's own, and cleaned for a named one."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, counted, listing
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.read.columns.variable import Variable
from bayesrank.read.inputs.containers import as_frame
from bayesrank.read.inputs.roles import Request, resolve_roles
from bayesrank.read.inputs.source import Source
from bayesrank.read.rows import read_rows
from bayesrank.read.settle import settle
from bayesrank.read.table import make_table
from bayesrank.terms.dependence.units import repeating_id

LEAST_ROWS = 10


@dataclass
class ModelData:
    X: Any  # a frame, an array or a CSR matrix
    names: Array
    groups: dict[str, list[int]]
    target: str
    y: Array
    classes: Array | None  # as they are in y
    labels: list[str] | None  # of those
    weights: Array | None
    units: Array | None  # codes
    weights_argument: str | None = None  # of the model's fit, if it takes them

    def __post_init__(self) -> None:
        if len(self.y) < LEAST_ROWS:
            raise InputError(f"Too few rows: there are {len(self.y)}, and {LEAST_ROWS} are needed.")
        if not len(self.names):
            raise InputError(
                "There is nothing to rank: X has no features, other than any that were excluded, "
                "or set aside as IDs or row numbers, or for not varying."
            )
        if len(pd.unique(self.y)) < 2:
            raise InputError(f"There is nothing to rank: {self.target!r} is constant.")

    @property
    def observed(self) -> Array:
        """(row, output)"""
        if self.classes is None:
            return self.y[:, None].astype(float)
        return (self.y[:, None] == self.classes).astype(float)

    def rows(self, rows: Array) -> Any:
        return getattr(self.X, "iloc", self.X)[rows]

    def with_columns_in(self, order: Array) -> "ModelData":
        places = np.argsort(order)
        groups = {name: places[members].tolist() for name, members in self.groups.items()}
        X = getattr(self.X, "iloc", self.X)[:, order]
        return replace(self, X=X, names=self.names[order], groups=groups)


def _model_columns(variable: Variable) -> dict[str, Any]:
    """By name: the column itself, and an indicator for each of its spikes."""
    if variable.levels:
        codes = np.nan_to_num(variable.values, nan=-1).astype(int)
        return {variable.name: pd.Categorical.from_codes(codes, pd.Index(variable.levels))}
    columns = {variable.name: variable.values}
    if suspects := variable.suspects:
        for value in suspects.spikes:
            columns[f"{variable.name}[is {value:.10g}]"] = (suspects.cells == value) * 1.0
    return columns


def cleaned(source: Source, request: Request, workers: Workers, notes: Notes) -> ModelData:
    usable = settle(read_rows(source, request, notes), request, workers, notes)
    table = make_table(usable, request, workers, notes)
    rows, outcome = table.rows, table.outcome
    if outcome.family.target == "times":
        raise InputError("rank_model has no model for survival times. Use rank.")
    columns: dict[str, Any] = {}
    places: dict[int, list[int]] = {}
    for j in table.profile.numbers.tolist():
        own = _model_columns(table.variable(j))
        places[j] = list(range(len(columns), len(columns) + len(own)))
        columns |= own
    groups = {
        name: [at for j in members for at in places.pop(j, [])]
        for name, members in rows.roles.groups.items()
    }
    groups |= {source.names[j]: own for j, own in places.items() if len(own) > 1}
    y, study, units = outcome.response.y, outcome.study, outcome.study.related
    if units is None and (found := repeating_id(table)) is not None:
        text = f"Rows with the same {found.name!r} are related, so each fold keeps them together."
        notes.add("repeated_ids", text, [found.name])
        units = found.codes
    return ModelData(
        pd.DataFrame(columns),
        np.array(list(columns), object),
        {name: own for name, own in groups.items() if own},
        outcome.name,
        y.astype(int) if outcome.classes else y,
        np.arange(len(outcome.classes)) if outcome.classes else None,
        outcome.classes,
        study.weights if study.is_weighted else None,
        units,
    )


def _numbers(column: pd.Series, role: str, remedy: str = "") -> Array:
    try:
        values = column.to_numpy(float)
    except (TypeError, ValueError):
        values = np.array([np.nan])
    if not np.isfinite(values).all():
        raise InputError(
            f"The {role} must be finite numbers, but {column.name!r} has "
            f"{listing(list(column.unique()), 3)}.{remedy}"
        )
    return values


def as_given(
    X: Any, source: Source, request: Request, has_classes: bool, notes: Notes
) -> ModelData:
    vectors = {role: source.vector(given, role) for role, given in request.outcome.items()}
    if (j := source.column_equal_to(vectors["target"][0])) is not None:
        vectors["target"] = vectors["target"][0], j
    roles = resolve_roles(source, request, {role: j for role, (_, j) in vectors.items()})
    if roles.categorical:
        raise InputError("categorical is for a named model. Your own gets its columns as they are.")
    columns = [j for j in range(source.n_in_x) if j not in roles.unused]
    rows = np.flatnonzero(vectors["target"][0].notna())
    if dropped := source.n_rows - len(rows):
        notes.add(
            "dropped_rows",
            f"Dropped {counted(dropped, 'row')} with no target, leaving {len(rows):,}.",
        )
    given = {role: column.iloc[rows] for role, (column, _) in vectors.items()}
    if source.matrix is None and (source.has_own_names or as_frame(X) is not None):
        X = source.frame.iloc[rows, columns]
    elif sparse.issparse(X):
        X = X.tocsr()[rows][:, columns]
    elif source.has_own_names or getattr(source.matrix, "is_remote", False):
        raise InputError("rank_model takes a frame, an array or a sparse matrix as X.")
    else:
        X = np.asarray(X).reshape(source.n_rows, -1)[rows][:, columns]
    target = given["target"]
    if has_classes:
        y = np.asarray(target.astype(object).infer_objects())  # no nullable or categorical type
        classes = np.array(sorted(pd.unique(y), key=lambda v: (isinstance(v, str), v)), y.dtype)
    else:
        y = _numbers(target, "target", " For classes, use a classifier.")
        classes = None
    weights = units = None
    if "weights" in given:
        weights = _numbers(given["weights"], "weights")
        if weights.min() < 0 or np.count_nonzero(weights) < LEAST_ROWS:
            raise InputError(
                f"The weights must not be negative, and {LEAST_ROWS} must be above zero."
            )
    if "cluster" in given:
        units = pd.factorize(given["cluster"])[0]
        if units.min() < 0:
            raise InputError(
                f"The cluster is missing in {source.place(int(rows[units.argmin()]))}."
            )
        if units.max() < 1:
            raise InputError("All rows are in one cluster, so nothing can be said of others.")
    groups = {name: [columns.index(j) for j in own] for name, own in roles.groups.items()}
    labels = None if classes is None else list(map(str, classes))
    return ModelData(
        X, source.names[columns], groups, str(target.name), y, classes, labels, weights, units
    )

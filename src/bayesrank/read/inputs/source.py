"""The user's X as named columns, and the vectors that were given beside it."""

import copy
from collections.abc import Iterable
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, listing, suggestion
from bayesrank._support.memory import require_memory
from bayesrank._support.notes import Log, Notes, from_reader
from bayesrank.design import GenotypeMatrix, Matrix
from bayesrank.design.blocks import as_dense
from bayesrank.read.files.annotated import Annotated, from_anndata
from bayesrank.read.files.names import numbered_repeats
from bayesrank.read.files.options import Habits, folded
from bayesrank.read.files.partitioned import from_dask_frame
from bayesrank.read.inputs.containers import annotated_matrix, array_names, as_frame, as_matrix
from bayesrank.read.inputs.frames import as_pandas, library_of
from bayesrank.read.inputs.row_labels import is_reordered


def checked_names(names: Any, count: int, counted_things: str) -> Array:
    several = isinstance(names, Iterable) and not isinstance(names, str)
    checked = np.array([str(name) for name in (names if several else [names])], object)
    if len(checked) != count:
        raise InputError(f"There are {len(checked):,} names, but {count:,} {counted_things}.")
    if (repeated := pd.Index(checked).duplicated()).any():
        raise InputError(
            f"names must differ, but these repeat: {listing(list(checked[repeated]))}."
        )
    return checked


class Source:
    """The columns of `matrix`, if there is one, then those of `frame`, then those `added`."""

    def __init__(self, data: Any, notes: Notes, given_names: Any = None) -> None:
        data = from_anndata(data) if library_of(data) == "anndata" else data
        if library_of(data) == "dask" and hasattr(data, "columns"):
            data = from_dask_frame(data)
        self._data, self.notes = data, notes
        self.matrix: Matrix | None = None
        self.added: list[pd.Series] = []
        self.has_own_names = True
        self.habits = data.habits if isinstance(data, Annotated) else Habits()
        if isinstance(data, Annotated):
            notes.extend(from_reader(data.notes))
            self.frame, names = data.samples, data.names
            if data.matrix is not None:
                self.matrix = annotated_matrix(data.matrix)
        else:
            try:
                table = frame if (frame := as_frame(data)) is not None else as_matrix(data)
            except InputError:
                raise
            except (ValueError, TypeError) as error:
                raise InputError(f"X must be a table with rows of one length: {error}") from error
            self.has_own_names = frame is not None
            if isinstance(table, Matrix):
                self.matrix, self.frame = table, pd.DataFrame(index=range(table.shape[0]))
                require_memory(
                    400.0 * table.shape[1], f"Ranking {table.shape[1]:,} columns", "Use fewer."
                )
                names = array_names(table.shape[1])
            else:
                self.frame, names = table, array_names(0)
        self.n_in_matrix, self.n_rows = len(names), len(self.frame)
        labels = numbered_repeats([str(label) for label in self.frame.columns], Log(notes))
        if self.has_own_names:  # a phenotype keeps its name, should a gene have it too
            names = np.array(numbered_repeats(list(map(str, names)), Log(notes), labels), object)
        self.names = np.concatenate([names, np.array(labels, object)])
        #: Columns that describe the samples, and are used only if named. Covariates are among them.
        self.annotations, self.covariates = (
            (self.n_in_matrix + np.flatnonzero(self.frame.columns.isin(chosen))).tolist()
            for chosen in (
                (data.annotations, data.covariates) if isinstance(data, Annotated) else ([], [])
            )
        )
        self.n_in_x = len(self.names)
        if given_names is not None:
            self.rename(given_names)

    @property
    def annotated(self) -> Annotated | None:
        return self._data if isinstance(self._data, Annotated) else None

    @property
    def has_genotypes(self) -> bool:
        return isinstance(self.matrix, GenotypeMatrix)

    def rename(self, names: Any) -> None:
        if self.has_own_names:
            raise InputError("names is for an array, but X has names of its own. Rename those.")
        self.names = checked_names(names, self.n_in_x, "columns in X")
        vars(self).pop("by_name", None)

    def column_equal_to(self, values: pd.Series) -> int | None:
        """The column with the name and the values of these, if there is one."""
        j = self.by_name.get(str(values.name))
        return j if j is not None and pd.Index(self.series(j)).equals(pd.Index(values)) else None

    def free_name(self, name: str) -> str:
        """np.log(X["age"]) is still called "age", but must never be taken for that column."""
        while name in self.by_name:
            name += "_values"
        return name

    def add(self, column: pd.Series) -> int:
        """Take in a column that was given beside X. Gives its number."""
        name = self.free_name(str(column.name))
        self.by_name[name] = len(self.names)
        self.names = np.append(self.names, np.array([name], object))
        self.added.append(column.rename(name))
        return len(self.names) - 1

    def put(self, column: pd.Series) -> None:
        """Like `add`, but it is a column of X with that name that has to take another."""
        if (name := str(column.name)) in self.by_name:
            other, j = self.free_name(name), self.by_name.pop(name)
            self.names[j], self.by_name[other] = other, j
        self.add(column)

    def on_rows(self, rows: Array) -> "Source":
        part = copy.copy(self)
        part.matrix = None if self.matrix is None else self.matrix.keep_rows(rows)
        part.frame, part.n_rows = self.frame.iloc[rows], len(rows)
        part.added = [column.iloc[rows] for column in self.added]
        return part

    @cached_property
    def by_name(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.names)}

    def find(self, wanted: object, option: str) -> int:
        """The column of this name or, failing that, at this position."""
        if str(wanted) in self.by_name:
            return self.by_name[str(wanted)]
        if isinstance(wanted, Integral) and not isinstance(wanted, bool):
            if -self.n_in_x <= int(wanted) < self.n_in_x:
                return int(wanted) % self.n_in_x
            raise InputError(f"{option} names column {wanted}, but there are {self.n_in_x:,}.")
        alike = [j for j, name in enumerate(self.names) if folded(name) == folded(wanted)]
        if len(alike) == 1:
            name = self.names[alike[0]]
            self.notes.add("reading", f"Took {str(wanted)!r} to mean the column {name!r}.", [name])
            return alike[0]
        if alike:
            hint = f"Did you mean {' or '.join(repr(name) for name in self.names[alike])}?"
        elif isinstance(columns := self.frame.columns, pd.MultiIndex):
            hint = (
                f"X's columns have several levels, so each name is a tuple such as {columns[0]!r}. "
                f"Give that, or flatten them."
            )
        elif str(wanted) in map(str, self.frame.index.names) and wanted is not None:
            hint = "It is in X's index. Make it a column, with reset_index()."
        else:
            hint = suggestion(wanted, self.names[self.n_in_matrix * bool(self.annotations) :])
        raise InputError(f"There is no column {str(wanted)!r} for {option}. {hint}")

    def _is_name(self, given: object) -> bool:
        return isinstance(given, str) or (
            isinstance(given, tuple) and len(given) < 10 and str(given) in self.by_name
        )

    def find_all(self, wanted: Any, option: str) -> list[int]:
        if wanted is None:
            return []
        several = isinstance(wanted, Iterable) and not self._is_name(wanted)
        return list(dict.fromkeys(self.find(w, option) for w in (wanted if several else [wanted])))

    def series(self, j: int) -> pd.Series:
        if j >= self.n_in_x:
            return self.added[j - self.n_in_x]
        if j >= self.n_in_matrix:
            return self.frame.iloc[:, j - self.n_in_matrix].rename(self.names[j])
        assert self.matrix is not None
        values = as_dense(self.matrix.read(slice(None), np.array([j])))
        return pd.Series(values[:, 0], self.frame.index, name=self.names[j])

    def place(self, row: int) -> str:
        """A row as the user would look it up."""
        index = self.frame.index
        if pd.api.types.is_integer_dtype(index):
            return f"{index.name or 'row'} {index[row]}"
        return f"row {str(index[row])!r}"

    def vector(self, given: Any, role: str) -> tuple[pd.Series, int | None]:
        """One value for each row, such as the target, and its number if it is a column of X."""
        if role != "target" and isinstance(given, Real) and str(given) not in self.by_name:
            raise InputError(
                f"The {role} must be a column's name or one value for each row, not {given!r}."
            )
        if isinstance(given, Integral) or self._is_name(given):
            j = self.find(given, f"the {role}")
            return self.series(j), j
        if isinstance(given, list | tuple) and len(given) != self.n_rows:
            names = [each for each in given[:10] if isinstance(each, str) and each in self.by_name]
            if names and len(names) == len(given[:10]):
                raise InputError(
                    f"The {role} must be one column, but it is a list: {listing(given)}. Give one "
                    "name by itself."
                )
        has_labels = isinstance(given, pd.Series | pd.DataFrame)
        given = as_pandas(given)
        if isinstance(given, pd.DataFrame) and given.shape[1] == 1:
            given = given.iloc[:, 0]
        if not isinstance(given, pd.Series | pd.Categorical | pd.api.extensions.ExtensionArray):
            if np.ma.isMaskedArray(given):
                given = np.ma.filled(given.astype(float), np.nan)
            values = np.asarray(given, object if isinstance(given, list | tuple) else None)
            if values.ndim == 0 or values.size != len(values):
                raise InputError(
                    f"The {role} must be a column's name or one value for each row, but its shape "
                    f"is {values.shape}."
                )
            given = values.ravel()
        column = pd.Series(given).infer_objects()
        if len(column) != self.n_rows:
            raise InputError(f"X has {self.n_rows:,} rows, but the {role} has {len(column):,}.")
        if has_labels and isinstance(self._data, pd.DataFrame | pd.Series | Annotated):
            self._check_same_order(given.index, role)
        return column.rename(role if column.name is None else str(column.name)), None

    def _check_same_order(self, labels: pd.Index, role: str) -> None:
        index = self.frame.index
        if labels.equals(index):
            return
        if is_reordered(labels, index):
            strays = labels.to_flat_index().symmetric_difference(index.to_flat_index(), sort=False)
            but = f", but for {listing(list(strays), 4)}, to be mended first" if len(strays) else ""
            raise InputError(
                f"X and the {role} have the same row labels in different orders{but}. Use "
                f".loc[X.index] on the {role} to pair them by label, or .to_numpy() to pair them "
                "by position."
            )
        self.notes.add(
            "paired_by_position",
            f"X and the {role} have different row labels, and were paired by position.",
        )

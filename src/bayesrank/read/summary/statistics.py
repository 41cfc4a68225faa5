"""Read z-scores and a correlation matrix, and pair them by name."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, listing
from bayesrank._support.notes import Notes
from bayesrank.design.blocks import as_dense
from bayesrank.read.frames import as_pandas
from bayesrank.read.inputs import array_names
from bayesrank.read.source import checked_names

ROUNDING = 0.011  # of a correlation that was written with two decimals


def _labels(index: pd.Index, owner: str) -> Array | None:
    """None for the numbers that pandas gives by default."""
    if index.equals(pd.RangeIndex(len(index))):
        return None
    labels = np.array([str(label) for label in index], object)
    if (repeated := pd.Index(labels).duplicated()).any():
        raise InputError(f"These names repeat in {owner}: {listing(list(labels[repeated]))}.")
    return labels


def _numbers(values: Any, owner: str) -> Array:
    try:
        if isinstance(values, pd.Series | pd.DataFrame):
            return values.to_numpy(float, na_value=np.nan)
        return np.asarray(as_dense(values), float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{owner} must hold only numbers: {error}.") from error


def _places(wanted: Array, given: Array, first: str, second: str) -> Array:
    """Where each name that `first` wants is among those that `second` gives."""
    only = [
        f"Only in {owner}: {listing(list(lone))}."
        for owner, own, other in ((first, wanted, given), (second, given, wanted))
        if len(lone := own[~pd.Index(own).isin(other)])
    ]
    if only:
        raise InputError(
            f"The names differ between {first} and {second}. {' '.join(only)} Keep the variants "
            "that both have, under the same names."
        )
    return pd.Index(given).get_indexer(pd.Index(wanted))


def _scores(z: Any) -> tuple[Array, Array | None]:
    z = pd.Series(z) if isinstance(z, Mapping) else as_pandas(z)
    if isinstance(z, pd.DataFrame) and z.shape[1] == 1:
        z = z.iloc[:, 0]
    values = _numbers(z, "z")
    if values.ndim != 1 or not len(values):
        raise InputError(f"z must have one number a variant, but its shape is {values.shape}.")
    return values, _labels(z.index, "z") if isinstance(z, pd.Series) else None


def _matrix(ld: Any) -> tuple[Array, Array | None]:
    ld = as_pandas(ld)
    values = _numbers(ld, "ld")
    if values.ndim != 2 or values.shape[0] != values.shape[1]:
        raise InputError(f"ld must be a square matrix, but its shape is {values.shape}.")
    if not isinstance(ld, pd.DataFrame):
        return values, None
    rows, columns = _labels(ld.index, "ld's rows"), _labels(ld.columns, "ld's columns")
    if rows is not None and columns is not None:
        values = values[_places(columns, rows, "ld's columns", "its rows")]
    return values, rows if columns is None else columns


def _check_values(z: Array, ld: Array, names: Array) -> None:
    if (faulty := ~np.isfinite(z)).any():
        raise InputError(
            f"z is missing or infinite for {listing(list(names[faulty]))}. Leave them out of z and "
            "ld."
        )
    if (gaps := (~np.isfinite(ld)).sum(axis=1)).any():
        raise InputError(
            f"ld has missing or infinite values for {listing(list(names[gaps == gaps.max()]))}. "
            "A variant that does not vary has no correlations: leave it out of z and ld."
        )
    if (faulty := np.abs(np.diag(ld) - 1) > ROUNDING).any():
        raise InputError(
            f"ld must hold correlations, but its diagonal is not 1 for "
            f"{listing(list(names[faulty]))}. Divide covariances by the standard deviations."
        )
    for excess, fault, remedy in (
        (np.abs(ld - ld.T), "is not symmetric", "Give both triangles, with one order of variants"),
        (np.abs(ld) - 1, "has values beyond ±1", "Give correlations"),
    ):
        i, j = np.unravel_index(excess.argmax(), excess.shape)
        if excess[i, j] > ROUNDING:
            raise InputError(
                f"ld {fault}: it has {ld[i, j]:.3g} for {names[i]!r} with {names[j]!r}, and "
                f"{ld[j, i]:.3g} the other way round. {remedy}."
            )


def read_statistics(z: Any, ld: Any, names: Any, notes: Notes) -> tuple[Array, Array, Array]:
    """The z-scores, a symmetric matrix in their order, and the names."""
    (scores, of_z), (matrix, of_ld) = _scores(z), _matrix(ld)
    if of_z is not None and of_ld is not None:
        places = _places(of_z, of_ld, "z", "ld")
        if (places != np.arange(len(places))).any():
            matrix = matrix[np.ix_(places, places)]
            notes.add("summary", "Matched ld to z by name, as their orders differ.")
    elif len(scores) != len(matrix):
        raise InputError(f"z has {len(scores):,} variants, but ld has {len(matrix):,}.")
    elif of_z is not None or of_ld is not None:
        text = f"Paired z with ld by position, as only {'ld' if of_z is None else 'z'} has names."
        notes.add("paired_by_position", text)
    known = of_ld if of_z is None else of_z
    if names is not None:
        given = checked_names(names, len(scores), "variants")
        if known is not None and (differ := given != known).any():
            raise InputError(
                f"The names differ from those that z or ld carries: {listing(list(given[differ]))} "
                f"against {listing(list(known[differ]))}. Leave names out."
            )
        known = given
    known = array_names(len(scores)) if known is None else known
    _check_values(scores, matrix, known)
    return scores, (matrix + matrix.T) / 2, known

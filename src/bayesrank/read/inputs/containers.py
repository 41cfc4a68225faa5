"""Whatever the user passed as X, as a frame or a matrix."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank.design import DaskMatrix, DenseMatrix, Matrix, SparseMatrix
from bayesrank.read.inputs.frames import as_pandas, library_of


def array_names(count: int) -> Array:
    return np.array([f"x{j}" for j in range(count)], object)


def as_frame(data: Any) -> pd.DataFrame | None:
    if isinstance(data := as_pandas(data), pd.DataFrame):
        return data
    if isinstance(data, pd.Series):
        return data.to_frame("x0" if data.name is None else data.name)
    if isinstance(data, Mapping) or (isinstance(data, np.ndarray) and data.dtype.names):
        return pd.DataFrame(data)
    return None


def as_matrix(data: Any) -> Matrix | pd.DataFrame:
    if isinstance(data, str) or hasattr(data, "__fspath__"):
        raise InputError(
            "X must be a table or an array, not a file name. Read the file first, or use the "
            "command: bayesrank rank FILE --target COLUMN."
        )
    if library_of(data) == "dask":
        if not hasattr(data, "chunks") or np.isnan(data.shape).any():
            raise InputError(
                "X must be a Dask frame, or a Dask array of known shape. Use compute_chunk_sizes()."
            )
    elif np.ma.isMaskedArray(data):
        data = np.ma.filled(data.astype(float), np.nan)
    elif not sparse.issparse(data):
        if isinstance(data, list | tuple) and np.asarray(data).dtype.kind in "US":
            data = np.array(data, object)  # so that numbers beside text stay numbers
        data = np.asarray(data)
    if data.ndim not in (1, 2):
        raise InputError(f"X must have rows and columns, but its shape is {data.shape}.")
    data = data.reshape((-1, 1)) if data.ndim == 1 else data
    if data.dtype.kind == "c":
        raise InputError("X holds complex numbers. Give their real and imaginary parts as columns.")
    if data.dtype.kind not in "biuf":
        return pd.DataFrame(data, columns=array_names(data.shape[1])).infer_objects()
    if sparse.issparse(data):
        return SparseMatrix(data)
    return DenseMatrix(data) if isinstance(data, np.ndarray) else DaskMatrix(data)


def annotated_matrix(data: Any) -> Matrix:
    if not isinstance(matrix := data if isinstance(data, Matrix) else as_matrix(data), Matrix):
        raise InputError("The AnnData's X must hold numbers. Put labels in its obs.")
    return matrix

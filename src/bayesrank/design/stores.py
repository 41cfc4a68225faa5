"""Columns laid out for compiled code, which reaches them through `moments` and `subtract`.

Column j is `scale[j] * (stored column index[j] - centre[j])`. A sparse store cannot centre a column
without filling it in, so it leaves that to two running numbers in `pending`: a constant to add
to the residual, and the weighted sum of the true residual.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from bayesrank._arrays import Array
from bayesrank._compile import OPTIONS, compiled

NO_MISSING_CODE = 1000  # no int8 equals it


class DenseStore(NamedTuple):
    values: Array  # (column, row), contiguous
    index_of: Array
    centre: Array
    scale: Array
    missing_code: int = NO_MISSING_CODE  # in int8 values, it stands for the column's mean


class SparseStore(NamedTuple):
    values: Array
    rows: Array
    starts: Array
    index_of: Array
    centre: Array
    scale: Array


Store = DenseStore | SparseStore


def _centred(store: Any, value: Any, centre: float) -> float:
    raise NotImplementedError("compiled code only")


def moments(store: Any, j: int, weights: Any, residual: Array, pending: Array) -> Any:
    """x'Wr for column j, and x'Wx if there are weights."""
    raise NotImplementedError("compiled code only")


def subtract(
    store: Any, j: int, amount: float, weights: Any, residual: Array, pending: Array
) -> None:
    """Take `amount` times column j from the residual."""
    raise NotImplementedError("compiled code only")


@overload(_centred, jit_options={**OPTIONS, "forceinline": True}, strict=False)
def _pick_centred(store: Any, value: Any, centre: Any) -> Any:
    if value.bitwidth == 8:
        return lambda store, value, centre: 0.0 if value == store.missing_code else value - centre
    return lambda store, value, centre: value - centre


def _dense_moments(store: Any, j: int, weights: Any, residual: Array, pending: Array) -> Any:
    values, source, centre = store.values, store.index_of[j], store.centre[j]
    dot = square = 0.0
    for i in range(residual.size):
        x = _centred(store, values[source, i], centre)
        if weights is None:
            dot += x * residual[i]
        else:
            weighted = weights[i] * x
            dot += weighted * residual[i]
            square += weighted * x
    return dot * store.scale[j], square * store.scale[j] ** 2


def _dense_subtract(
    store: Any, j: int, amount: float, weights: Any, residual: Array, pending: Array
) -> None:
    values, source, centre = store.values, store.index_of[j], store.centre[j]
    amount *= store.scale[j]
    for i in range(residual.size):
        residual[i] -= amount * _centred(store, values[source, i], centre)


def _sparse_moments(store: Any, j: int, weights: Any, residual: Array, pending: Array) -> Any:
    source, centre = store.index_of[j], store.centre[j]
    constant, residual_sum, weight_sum = pending[0], pending[1], pending[2]
    dot = square = 0.0
    for at in range(store.starts[source], store.starts[source + 1]):
        i, x = store.rows[at], store.values[at]
        weighted = x * 1.0 if weights is None else weights[i] * x
        dot += weighted * (residual[i] + constant)
        square += weighted * (x - 2 * centre)
    scale = store.scale[j]
    return (dot - centre * residual_sum) * scale, (square + centre**2 * weight_sum) * scale**2


def _sparse_subtract(
    store: Any, j: int, amount: float, weights: Any, residual: Array, pending: Array
) -> None:
    source, centre = store.index_of[j], store.centre[j]
    amount *= store.scale[j]
    total = 0.0
    for at in range(store.starts[source], store.starts[source + 1]):
        i, x = store.rows[at], store.values[at]
        residual[i] -= amount * x
        total += x * 1.0 if weights is None else weights[i] * x
    pending[0] += amount * centre
    pending[1] -= amount * (total - centre * pending[2])


@overload(moments, jit_options={**OPTIONS, "forceinline": True}, strict=False)
def _pick_moments(store: Any, j: Any, weights: Any, residual: Any, pending: Any) -> Any:
    return _dense_moments if store.instance_class is DenseStore else _sparse_moments


@overload(subtract, jit_options={**OPTIONS, "forceinline": True}, strict=False)
def _pick_subtract(
    store: Any, j: Any, amount: Any, weights: Any, residual: Any, pending: Any
) -> Any:
    return _dense_subtract if store.instance_class is DenseStore else _sparse_subtract


@compiled
def open_residual(weights: Any, residual: Array) -> Array:
    """The running numbers that go with a residual. Add `pending[0]` to it when done."""
    pending = np.zeros(3)
    for i in range(residual.size):
        weight = 1.0 if weights is None else weights[i]
        pending[1] += weight * residual[i]
        pending[2] += weight
    return pending


@compiled
def gather(store: Any, columns: Array, out: Array) -> None:
    """Write the chosen columns into the rows of `out`."""
    pending = np.zeros(3)
    for at in range(columns.size):
        row = out[at]
        for i in range(row.size):
            row[i] = 0.0
        pending[0] = 0.0
        subtract(store, columns[at], -1.0, None, row, pending)
        if pending[0] != 0:
            for i in range(row.size):
                row[i] += pending[0]


@compiled
def accumulate(store: Any, columns: Array, coefs: Array, out: Array) -> None:
    """Add coefs[j] times column j to `out`, for each chosen j."""
    pending = np.zeros(3)
    for j in columns:
        subtract(store, j, -coefs[j], None, out, pending)
    for i in range(out.size):
        out[i] += pending[0]

"""A mode for tests, in which kernels check every index. BAYESRANK_CHECK_BOUNDS=1 turns it on.

A cell must lie in the same array of the call's arguments as the pointer that it was reached from.
Only one kernel may run at a time, and BLAS and LAPACK go unchecked.
"""

import operator
import os
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.extending import lower_builtin

from bayesrank._support.arrays import Array

IS_ON = os.environ.get("BAYESRANK_CHECK_BOUNDS") == "1"
_WORD = ir.IntType(64)
# The number of faults, the number of arrays, and then the first and last address of each.
_table = np.zeros(4096, np.int64)


def _check(table: Any, pointer: int, first: int, size: int) -> None:
    for at in range(2, 2 + 2 * table[1], 2):
        if table[at] <= min(pointer, first) and max(pointer, first + size) <= table[at + 1]:
            return
    if size != 0:
        table[0] += 1


def check(builder: Any, pointer: Any, first: Any, size: Any) -> None:
    """Add a check that `size` bytes from the address `first` can be reached from `pointer`."""
    if not IS_ON:
        return
    size = _WORD(size) if isinstance(size, int) else size
    kind = ir.FunctionType(ir.VoidType(), [_WORD] * 4)
    checker, table = (
        builder.module.globals.get(name) or ir.Function(builder.module, kind, name)
        for name in ("bayesrank.check_bounds", "bayesrank.bounds_table")
    )
    builder.call(checker, [*(builder.ptrtoint(p, _WORD) for p in (table, pointer, first)), size])


def checked_cell(context: Any, builder: Any, cell: Any, values: Any, count: int = 1) -> Any:
    """The address of `values[0][values[1]]`, where `count` cells of the IR type `cell` are used."""
    first = builder.gep(values[0], [values[1]], source_etype=cell)
    if IS_ON:
        check(builder, values[0], first, count * context.get_abi_sizeof(cell))
    return first


def watch(arrays: list[Array]) -> None:
    extents = np.ravel([np.lib.array_utils.byte_bounds(each) for each in arrays])
    _table[:2] = 0, len(arrays)
    _table[2 : 2 + len(extents)] = extents


def raise_faults(name: str) -> None:
    if _table[0]:
        raise IndexError(f"The kernel {name} went outside its arrays {_table[0]:,} times.")


def _get_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    cell = context.get_data_type(signature.args[0].dtype)
    return builder.load(checked_cell(context, builder, cell, values), typ=cell)


def _set_item(context: Any, builder: Any, signature: Any, values: Any) -> None:
    cell = context.get_data_type(signature.args[0].dtype)
    builder.store(values[2], checked_cell(context, builder, cell, values))


if IS_ON:
    _checker = numba.cfunc("void(CPointer(int64), int64, int64, int64)")(_check)
    binding.add_symbol("bayesrank.check_bounds", _checker.address)
    binding.add_symbol("bayesrank.bounds_table", _table.ctypes.data)
    # These replace Numba's own.
    _cell = types.CPointer, types.Integer
    lower_builtin(operator.getitem, *_cell)(_get_item)
    lower_builtin(operator.setitem, *_cell, types.Any)(_set_item)

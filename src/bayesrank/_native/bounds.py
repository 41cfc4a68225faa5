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
from numba.cpython import builtins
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
    table[0] += size != 0


def check(builder: Any, pointer: Any, first: Any, size: Any) -> None:
    """Add a check that `size` bytes from the address `first` can be reached from `pointer`."""
    if IS_ON:
        size = _WORD(size) if isinstance(size, int) else size
        kind, module = ir.FunctionType(ir.VoidType(), [_WORD] * 4), builder.module
        checker, table = (
            module.globals.get(name) or ir.Function(module, kind, name)
            for name in ("bayesrank.check_bounds", "bayesrank.bounds_table")
        )
        builder.call(
            checker, [*(builder.ptrtoint(p, _WORD) for p in (table, pointer, first)), size]
        )


def watch(arrays: list[Array]) -> None:
    extents = np.ravel([np.lib.array_utils.byte_bounds(each) for each in arrays])
    _table[:2], _table[2 : 2 + len(extents)] = (0, len(arrays)), extents


def raise_faults(name: str) -> None:
    if _table[0]:
        raise IndexError(f"The kernel {name} went outside its arrays {_table[0]:,} times.")


def _checking(plain: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cell = builder.gep(values[0], [values[1]])
        check(builder, values[0], cell, context.get_abi_sizeof(cell.type.pointee))
        return plain(context, builder, signature, values)

    return generate


if IS_ON:
    _checker = numba.cfunc("void(CPointer(int64), int64, int64, int64)")(_check)
    binding.add_symbol("bayesrank.check_bounds", _checker.address)
    binding.add_symbol("bayesrank.bounds_table", _table.ctypes.data)
    # These replace Numba's own.
    _cell = types.CPointer, types.Integer
    lower_builtin(operator.getitem, *_cell)(_checking(builtins.getitem_cpointer))
    lower_builtin(operator.setitem, *_cell, types.Any)(_checking(builtins.setitem_cpointer))

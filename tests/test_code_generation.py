"""The instructions that kernels are made of: without typed pointers, and for any SciPy's BLAS."""

import ctypes
import os
import subprocess
import sys
from types import ModuleType

import numpy as np
import pytest
from scipy import LowLevelCallable

from bayesrank._native import memory
from bayesrank._native.kernel import kernel
from bayesrank._native.structs import Matrix

# llvmlite's switch changes only how pointers are printed, and Numba still reads their types. So
# each use of a pointer's type is also refused, if it comes from our code.
WITHOUT_TYPED_POINTERS = """
import sys
from llvmlite import ir

def refuse(owner, name, is_typed):
    plain = getattr(owner, name)
    def guarded(*arguments, **options):
        caller = sys._getframe(1).f_globals["__name__"]
        if caller.startswith("bayesrank") and is_typed(*arguments, **options):
            raise AssertionError(f"{caller} uses a typed pointer in {name}")
        return plain(*arguments, **options)
    setattr(owner, name, guarded)

refuse(ir.Type, "as_pointer", lambda *_: True)
refuse(ir.IRBuilder, "load", lambda *_, **options: "typ" not in options)
refuse(ir.IRBuilder, "gep", lambda *_, **options: "source_etype" not in options)
refuse(ir.PointerType, "__getattribute__", lambda _, name: name == "pointee")
refuse(ir.PointerType, "__new__", lambda _, pointee=None, *__: pointee is not None)

import numpy as np
from bayesrank._native import lanes
from bayesrank._native.kernel import address_of, by_address, kernel
from bayesrank._native.memory import OUR_LOWER, cells_at, clear, copy, dpotrf, shifted
from bayesrank._native.structs import Address, Floats, Matrix

@kernel
def second(x: Floats) -> float:
    return x[1]

@by_address
def call(address: Address, x: Floats) -> float: ...

@kernel
def everything(x: Floats, singles: Address, square: Matrix) -> float:
    lanes.store(x, 4, lanes.load(x, 0) * lanes.load(cells_at(singles, np.float32), 4))
    copy(x, shifted(x, 6), 2)
    clear(shifted(x, 2), 1)
    x[3] = dpotrf((OUR_LOWER, 2, square, 0))
    return call(address_of(second), shifted(x, 4))

second.load()
x, square = np.arange(1.0, 9), np.array([[4.0, 0, 0], [2, -1, 0]])
assert everything(x, np.arange(8, dtype=np.float32), square[:, :2]) == 10
assert x.tolist() == [18, 28, 0, 2, 4, 10, 18, 28], x
assert square[:, 0].tolist() == [2, 1], square
"""


@pytest.mark.parametrize("check_bounds", ["0", "1"])
def test_no_instruction_needs_a_typed_pointer(tmp_path, check_bounds):
    (tmp_path / "script.py").write_text(WITHOUT_TYPED_POINTERS)
    variables = {
        "LLVMLITE_ENABLE_IR_LAYER_TYPED_POINTERS": "0",
        "BAYESRANK_CHECK_BOUNDS": check_bounds,
    }
    command = [sys.executable, tmp_path / "script.py"]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def fake_routine(monkeypatch, integer, c_name):
    """As SciPy exports one. Its `info` is minus the sum of its size and its leading dimension."""

    @ctypes.CFUNCTYPE(None, *map(ctypes.POINTER, [integer, ctypes.c_double, integer, integer]))
    def fake(size, _, leading, info):
        info[0] = -size[0] - leading[0]

    declaration = f"void ({c_name} *, __pyx_t_5scipy_6linalg_13cython_lapack_d *, {c_name} *, "
    exported = LowLevelCallable(fake, signature=f"{declaration}{c_name} *)")
    library = ModuleType("fake_lapack")
    library.__pyx_capi__ = {"fake": tuple.__getitem__(exported, 0)}
    library.exported = exported
    monkeypatch.setitem(sys.modules, library.__name__, library)
    return memory._routine(library, "fake")


def test_lapack_gets_the_integers_that_scipy_declares(monkeypatch):
    def call(size: int, matrix: Matrix) -> int:
        return routine((size, matrix, 0))  # noqa: F821

    # One function for both, so that a cache that confused them would show.
    for integer, c_name, size in (ctypes.c_int32, "int", 7), (ctypes.c_int64, "int64_t", 2**40):
        monkeypatch.setitem(globals(), "routine", fake_routine(monkeypatch, integer, c_name))
        assert kernel(call)(size, np.zeros((2, 3))) == -size - 3


def test_integers_of_unknown_size_are_refused(monkeypatch):
    with pytest.raises(ImportError, match="cannot call this SciPy's fake"):
        fake_routine(monkeypatch, ctypes.c_int64, "fortran_int")

"""Pointer arithmetic, and BLAS and LAPACK routines, for kernels."""

import re
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import extending, types
from scipy import LowLevelCallable
from scipy.linalg import cython_blas, cython_lapack

from bayesrank._native import bounds
from bayesrank._native.kernel import declare

# Callers leave out the first argument of an intrinsic, which type checkers cannot know.
intrinsic: Callable[[Any], Any] = extending.intrinsic
_INT = ir.IntType(32)
_WORD = ir.IntType(64)
# The C types in SciPy's declarations. Its integers have 64 bits in an ILP64 build.
_C_TYPES = {"char": ir.IntType(8), "int": _INT, "int64_t": _WORD, "d": ir.DoubleType()}

# The routines' options. They read matrices by column, so to them each of ours is transposed.
OUR_LOWER, OUR_UPPER, AS_OURS, TRANSPOSED, NOT_UNIT = map(ord, "ULTNN")


@intrinsic
def shifted(_: Any, pointer: Any, count: Any) -> Any:
    """`pointer[count:]`."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        cell = context.get_data_type(pointer.dtype)
        return builder.gep(values[0], [values[1]], source_etype=cell)

    return pointer(pointer, types.int64), generate


@intrinsic
def cells_at(_: Any, address: Any, cell: Any) -> Any:
    """A pointer to cells of the type `cell`, such as `np.float32`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(signature.return_type))

    return types.CPointer(cell.instance_type)(types.int64, cell), generate


def _on_words(builder: Any, name: str, target: Any, second: Any, count: Any) -> None:
    arguments = [builder.ptrtoint(target, _WORD), second, builder.mul(count, _WORD(8))]
    bounds.check(builder, target, target, arguments[2])
    builder.call(declare(builder, name, _WORD, arguments), arguments)


@intrinsic
def copy(_: Any, target: Any, source: Any, count: Any) -> Any:
    """`target[:count] = source[:count]`, for cells of eight bytes."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        bounds.check(builder, values[1], values[1], builder.mul(values[2], _WORD(8)))
        _on_words(builder, "memmove", values[0], builder.ptrtoint(values[1], _WORD), values[2])

    return types.void(target, target, types.int64), generate


@intrinsic
def clear(_: Any, target: Any, count: Any) -> Any:
    """`target[:count] = 0`, for cells of eight bytes."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        _on_words(builder, "memset", values[0], _INT(0), values[1])

    return types.void(target, types.int64), generate


def _parameters(name: str, declaration: str) -> list[Any]:
    """The IR type that each parameter points to, from a text such as "void (char *, int *)"."""
    without_prefixes = re.sub(r"__pyx_t_\w+?cython_(blas|lapack)_", "", declaration)
    names = re.findall(r"(\w[\w ]*?) \*", without_prefixes)
    if not names or not set(names) <= set(_C_TYPES):
        raise ImportError(
            f"bayesrank cannot call this SciPy's {name}, which is declared as {declaration!r}. "
            "Install SciPy from PyPI or conda-forge."
        )
    return [_C_TYPES[each] for each in names]


def _flattened(builder: Any, kinds: Any, packed: Any) -> list[Any]:
    """The members of a tuple, with each matrix as its first row and its leading dimension."""
    values = []
    for at, kind in enumerate(kinds):
        value = builder.extract_value(packed, at)
        if isinstance(kind, types.CPointer) and isinstance(kind.dtype, types.CPointer):
            row = ir.PointerType()
            first = builder.load(value, typ=row)
            second = builder.load(builder.gep(value, [_WORD(1)], source_etype=row), typ=row)
            stride = builder.sub(builder.ptrtoint(second, _WORD), builder.ptrtoint(first, _WORD))
            values += [first, builder.sdiv(stride, _WORD(8))]
        else:
            values.append(value)
    return values


def _by_reference(builder: Any, value: Any, cell: Any) -> Any:
    if isinstance(value.type, ir.PointerType):
        return value
    with builder.goto_entry_block():
        slot = builder.alloca(cell)
    builder.store(builder.trunc(value, cell) if isinstance(cell, ir.IntType) else value, slot)
    return slot


def _routine(library: Any, name: str) -> Any:
    """It takes a tuple of the routine's arguments, and gives the last integer: LAPACK's `info`.

    A matrix stands for itself and its leading dimension.
    """
    declaration = LowLevelCallable.from_cython(library, name).signature
    cells = _parameters(name, declaration)
    last = max(at for at, cell in enumerate(cells) if isinstance(cell, ir.IntType))
    symbol = f"bayesrank.{name}"
    binding.add_symbol(symbol, extending.get_cython_function_address(library.__name__, name))

    @intrinsic
    def call(_: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            pairs = zip(_flattened(builder, arguments, values[0]), cells, strict=True)
            passed = [_by_reference(builder, value, cell) for value, cell in pairs]
            builder.call(declare(builder, symbol, ir.VoidType(), passed), passed)
            return builder.sext(builder.load(passed[last], typ=cells[last]), _WORD)

        return types.int64(arguments), generate

    call.interface = declaration  # so that code cached for other integers is not used
    return call


dsyrk = _routine(cython_blas, "dsyrk")
dtrsv = _routine(cython_blas, "dtrsv")
dgeqrf = _routine(cython_lapack, "dgeqrf")
dpotrf = _routine(cython_lapack, "dpotrf")
dpotri = _routine(cython_lapack, "dpotri")

"""Pointer arithmetic, and BLAS and LAPACK routines, for kernels."""

from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import extending, types

from bayesrank._native import bounds
from bayesrank._native.kernel import declare

# Callers leave out the first argument of an intrinsic, which type checkers cannot know.
intrinsic: Callable[[Any], Any] = extending.intrinsic
_INT, _WORD = ir.IntType(32), ir.IntType(64)

# The routines' options. They read matrices by column, so to them each of ours is transposed.
OUR_LOWER, OUR_UPPER, AS_OURS, TRANSPOSED, NOT_UNIT = map(ord, "ULTNN")


@intrinsic
def shifted(_: Any, pointer: Any, count: Any) -> Any:
    """`pointer[count:]`."""
    return pointer(pointer, types.int64), lambda _, builder, __, v: builder.gep(v[0], [v[1]])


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


def _routine(library: str, name: str) -> Any:
    """It takes a tuple of the routine's arguments, and gives the last integer: LAPACK's `info`.

    A matrix stands for itself and its leading dimension.
    """
    symbol = f"bayesrank.{name}"
    module = f"scipy.linalg.cython_{library}"
    binding.add_symbol(symbol, extending.get_cython_function_address(module, name))

    @intrinsic
    def call(_: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            passed, integers = [], []

            def pass_number(value: Any) -> None:
                is_integer = isinstance(value.type, ir.IntType)
                with builder.goto_entry_block():
                    passed.append(builder.alloca(_INT if is_integer else value.type))
                builder.store(builder.trunc(value, _INT) if is_integer else value, passed[-1])
                integers.extend(passed[-1:] * is_integer)

            for at, kind in enumerate(arguments):
                value = builder.extract_value(values[0], at)
                if not isinstance(kind, types.CPointer):
                    pass_number(value)
                elif not isinstance(kind.dtype, types.CPointer):
                    passed.append(value)
                else:
                    rows = [builder.load(builder.gep(value, [_WORD(i)])) for i in (0, 1)]
                    first, second = (builder.ptrtoint(row, _WORD) for row in rows)
                    passed.append(rows[0])
                    pass_number(builder.sdiv(builder.sub(second, first), _WORD(8)))
            builder.call(declare(builder, symbol, ir.VoidType(), passed), passed)
            return builder.sext(builder.load(integers[-1]), _WORD)

        return types.int64(arguments), generate

    return call


dsyrk, dtrsv = _routine("blas", "dsyrk"), _routine("blas", "dtrsv")
dpotrf, dpotri = _routine("lapack", "dpotrf"), _routine("lapack", "dpotri")

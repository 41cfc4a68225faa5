"""Four doubles as one value in compiled code.

The compiler's own vector loops suit long rows. On rows of a few dozen numbers they spend most of
their time on overlap checks and remainders. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

from bayesrank._arrays import Array

WIDTH = 4
# Callers leave out the first argument of an intrinsic, which type checkers cannot know.
intrinsic: Callable[[Any], Any] = extending.intrinsic
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_INDEX = ir.IntType(32)


def aligned_zeros(rows: int, length: int) -> Array:
    """Rows padded to whole lanes, and placed so that no load straddles two cache lines."""
    length += -length % WIDTH
    room = np.zeros(rows * length + WIDTH)
    first = -room.ctypes.data // room.itemsize % WIDTH
    return room[first : first + rows * length].reshape(rows, length)


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = Lanes()
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _is_doubles(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float64 and array.layout == "C"


def _address(context: Any, builder: Any, kind: Any, values: Any, to: Any) -> Any:
    data = context.make_array(kind)(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), to.as_pointer())


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """`array.flat[at : at + WIDTH]`."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values, _VECTOR), align=8)

    return (_LANES(array, types.intp), generate) if _is_doubles(array) else None


@intrinsic
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, array, values, _VECTOR), align=8)

    return (types.void(array, types.intp, _LANES), generate) if _is_doubles(array) else None


def _shuffle(builder: Any, pair: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(*pair, ir.Constant(ir.VectorType(_INDEX, WIDTH), lanes))


def _spread(builder: Any, number: Any) -> Any:
    lanes = builder.insert_element(ir.Constant(_VECTOR, None), number, _INDEX(0))
    return _shuffle(builder, (lanes, lanes), [0] * WIDTH)


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """The same number in every lane."""
    return _LANES(types.float64), lambda _, builder, __, values: _spread(builder, values[0])


@intrinsic
def spread_each(_: Any, array: Any, at: Any) -> Any:
    """`spread` of each of `array.flat[at : at + WIDTH]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _address(context, builder, array, values, ir.DoubleType())
        numbers = [builder.load(builder.gep(first, [_INDEX(lane)])) for lane in range(WIDTH)]
        lanes = [_spread(builder, number) for number in numbers]
        return context.make_tuple(builder, signature.return_type, lanes)

    result = types.UniTuple(_LANES, WIDTH)
    return (result(array, types.intp), generate) if _is_doubles(array) else None


@intrinsic
def totals(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The `total` of each, as lanes."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def fold(pair: Any, *halves: list[int]) -> Any:
            return builder.fadd(*(_shuffle(builder, pair, half) for half in halves))

        pairs = [fold(pair, [0, 4, 2, 6], [1, 5, 3, 7]) for pair in (values[:2], values[2:])]
        return fold(pairs, [0, 1, 4, 5], [2, 3, 6, 7])

    return _LANES(*[_LANES] * WIDTH), generate


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        a, b, c, d = (builder.extract_element(values[0], _INDEX(lane)) for lane in range(WIDTH))
        return builder.fadd(builder.fadd(a, c), builder.fadd(b, d))

    return types.float64(_LANES), generate


def _define(symbol: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return getattr(builder, instruction)(*values, flags=["contract"])

        return _LANES(_LANES, _LANES), generate

    @overload(symbol, jit_options={"forceinline": True}, strict=False)
    def pick(left: Any, right: Any) -> Any:
        return (lambda left, right: apply(left, right)) if left == right == _LANES else None


_define(operator.add, "fadd")
_define(operator.mul, "fmul")

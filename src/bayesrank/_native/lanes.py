"""Four doubles as one value in a kernel.

The compiler's own vector loops suit long rows. On rows of a few dozen numbers they spend most of
their time on overlap checks and remainders. Rows must be `padded`.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from bayesrank._native import bounds
from bayesrank._native.memory import intrinsic
from bayesrank._native.structs import WIDTH

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_INDEX = ir.IntType(32)
_ROW = types.CPointer(types.float64)


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = Lanes()
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


@intrinsic
def load(_: Any, row: Any, at: Any) -> Any:
    """`row[at : at + WIDTH]`, from single or double precision."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        cell = context.get_data_type(row.dtype)
        first = bounds.checked_cell(context, builder, cell, values, WIDTH)
        lanes = builder.load(first, align=4, typ=ir.VectorType(cell, WIDTH))
        return lanes if row == _ROW else builder.fpext(lanes, _VECTOR)

    return _LANES(row, types.int64), generate


@intrinsic
def store(_: Any, row: Any, at: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first = bounds.checked_cell(context, builder, _VECTOR.element, values, WIDTH)
        # While Numba's pointers have types, llvmlite refuses to store any other through them.
        target = builder.bitcast(first, context.get_value_type(types.CPointer(_LANES)))
        builder.store(values[2], target, align=8)

    return types.void(_ROW, types.int64, _LANES), generate


def _shuffle(builder: Any, pair: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(*pair, ir.Constant(ir.VectorType(_INDEX, WIDTH), lanes))


@intrinsic
def repeated(_: Any, number: Any) -> Any:
    """The same number in every lane."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        lanes = builder.insert_element(ir.Constant(_VECTOR, None), values[0], _INDEX(0))
        return _shuffle(builder, (lanes, lanes), [0] * WIDTH)

    return _LANES(types.float64), generate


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
    type_callable(symbol)(lambda _: lambda left, right: _LANES if left == right == _LANES else None)

    @lower_builtin(symbol, Lanes, Lanes)
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*values, flags=["contract"])


_define(operator.add, "fadd")
_define(operator.mul, "fmul")

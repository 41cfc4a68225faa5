"""The types that kernels see, and how Python values become them.

An array becomes a bare pointer, with no length: see `bounds` for checks. A matrix becomes a pointer
to its rows, so a cell is `matrix[i][j]`. A dataclass of these becomes one struct, passed by
address. Numba compiles such code several times faster than code on its own arrays and tuples.
"""

import dataclasses
import functools
import hashlib
import math
from typing import Annotated, Any, get_type_hints

import numpy as np
from numba import types
from numba.extending import models, register_model

from bayesrank._support.arrays import Array

WIDTH = 4  # doubles that one instruction works on
PADDING = 2 * WIDTH

Floats = Annotated[Any, types.CPointer(types.float64)]
Ints = Annotated[Any, types.CPointer(types.int64)]
ShortInts = Annotated[Any, types.CPointer(types.int32)]
Words = Annotated[Any, types.CPointer(types.uint64)]
Matrix = Annotated[Any, types.CPointer(types.CPointer(types.float64))]
IntMatrix = Annotated[Any, types.CPointer(types.CPointer(types.int64))]
#: Of a kernel, or of an array of any type. None becomes 0.
Address = Annotated[Any, types.int64]

_SCALARS = {int: types.int64, bool: types.int64, float: types.float64, type(None): types.void}


class Struct(types.Record):
    """A record whose fields may be pointers, which no NumPy type describes."""

    @property
    def dtype(self) -> np.dtype:
        return np.dtype((np.void, self.size))

    @functools.cached_property
    def _digest(self) -> str:
        return hashlib.sha256(super().__repr__().encode()).hexdigest()[:16]

    def __repr__(self) -> str:
        """Numba spells out a type at every step, so it must be short."""
        return f"Struct({self._digest})"


register_model(Struct)(models.RecordModel)


def padded(*shape: int, dtype: type = np.float64) -> Array:
    """Zeros whose rows are lengthened to a multiple of PADDING, and start on such a multiple."""
    length = shape[-1] + -shape[-1] % PADDING
    size = length * math.prod(shape[:-1])
    room: Array = np.zeros(size + PADDING, dtype)
    first = -room.ctypes.data // room.itemsize % PADDING
    return room[first : first + size].reshape(*shape[:-1], length)


def padded_copy(values: Array) -> Array:
    copy = padded(*values.shape)
    copy[..., : values.shape[-1]] = values
    return copy


@functools.cache
def native_type(annotation: Any) -> Any:
    if not dataclasses.is_dataclass(annotation):
        return _SCALARS.get(annotation) or annotation.__metadata__[0]
    fields: list[Any] = []
    size = 0
    for name, hint in get_type_hints(annotation, include_extras=True).items():
        kind = native_type(hint)
        fields.append((name, {"type": kind, "offset": size}))
        size += kind.size if isinstance(kind, types.Record) else 8
    return Struct(fields, size, aligned=True)


@functools.cache
def _layout(kind: Any) -> tuple[str, Any, int]:
    """How a value of this native type is passed, and for a pointer its cells' type and axes."""
    if isinstance(kind, types.CPointer):
        if isinstance(kind.dtype, types.CPointer):
            return "pointer", np.dtype(kind.dtype.dtype.name), 2
        return "pointer", np.dtype(kind.dtype.name), 1
    return "struct" if isinstance(kind, Struct) else "word", None, 0


@functools.cache
def _fields(kind: type) -> tuple[list[Any], list[Any], list[Any]]:
    """The names and places of a dataclass's integers, of its floats, and of the rest."""
    record = native_type(kind)
    integers, reals, others = [], [], []
    for name, hint in get_type_hints(kind, include_extras=True).items():
        at = record.offset(name) // 8
        if hint is float:
            reals.append((name, at))
        elif hint in _SCALARS:
            integers.append((name, at))
        else:
            others.append((name, at, _layout(record.typeof(name))))
    return integers, reals, others


class Arguments:
    """Holds the memory that the arguments of one call need."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []
        self._structs: list[tuple[Any, Array]] = []

    def convert(self, value: Any, kind: Any) -> int | float:
        if not isinstance(kind, Struct):
            return self._word(value, _layout(kind))
        words = np.zeros(kind.size // 8, np.int64)
        self._fill(value, words)
        return words.ctypes.data

    def _word(self, value: Any, layout: tuple[str, Any, int]) -> Any:
        if not isinstance(value, np.ndarray):
            return 0 if value is None else getattr(value, "address", value)
        self.arrays.append(value)
        form, cell, n_axes = layout
        start = value.ctypes.data
        is_strided = value.strides[-1] != value.itemsize and value.shape[-1] > 1 and value.size
        if is_strided or (form == "pointer" and (value.dtype != cell or value.ndim != n_axes)):
            raise TypeError(f"A kernel needs rows of {cell}, not {value.dtype} as {value.shape}.")
        if n_axes < 2:
            return start
        # One spare row, so that the distance between rows can always be read.
        self.arrays.append(start + value.strides[0] * np.arange(len(value) + 1))
        return self.arrays[-1].ctypes.data

    def _fill(self, struct: Any, words: Array) -> None:
        self._structs.append((struct, words))
        values = vars(struct)
        floats = words.view(float)
        integers, reals, others = _fields(struct.__class__)
        for name, at in integers:
            words[at] = values[name]
        for name, at in reals:
            floats[at] = values[name]
        for name, at, layout in others:
            if layout[0] != "struct":
                words[at] = self._word(values[name], layout)
            elif values[name] is not None:
                self._fill(values[name], words[at:])

    def read_back(self) -> None:
        """Copy the numbers that the kernel may have changed into the dataclasses."""
        for struct, words in self._structs:
            integers, reals, _ = _fields(struct.__class__)
            floats = words.view(float)
            vars(struct).update({name: words.item(at) for name, at in integers})
            vars(struct).update({name: floats.item(at) for name, at in reals})

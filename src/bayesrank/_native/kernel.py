"""Kernels: functions that are each compiled once, alone, and call one another by address.

Numba would otherwise copy every function into all of its callers, and optimise it again in each.
Calls by address also let one compiled move serve every family, solver and kind of matrix.
"""

import ctypes
import functools
import importlib
import inspect
from collections.abc import Callable
from typing import Any, cast, get_type_hints

import numba
from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic, lower_builtin, type_callable

from bayesrank._native import bounds
from bayesrank._native.compile import OPTIONS, CacheEntry, Function, compiling, references
from bayesrank._native.structs import Arguments, native_type


class _FunctionAt(ir.Value):
    """A pointer with the type of its function, which llvmlite's `call` has no argument for."""

    def __init__(self, pointer: Any, function_type: Any) -> None:
        self.type = pointer.type
        self.function_type = function_type
        self.get_reference = pointer.get_reference


class _Callee:
    """Something that kernels can call, with the types of a function's annotations."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        *arguments, result = map(
            native_type, get_type_hints(function, include_extras=True).values()
        )
        self.signature = signature = result(*arguments)

        def typer(*_: Any) -> Any:
            return signature

        typer.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
        type_callable(self)(lambda _: typer)
        lower_builtin(self, types.VarArg(types.Any))(self._generate_call)

    def __call__(self, *values: Any) -> Any:
        raise TypeError("Only a kernel can make a call by address.")

    @property
    def interface(self) -> str:
        """All that the machine code of a caller depends on."""
        return f"{self.function.__module__}.{self.function.__qualname__}{self.signature}"

    def _generate_call(self, context: Any, builder: Any, signature: Any, values: Any) -> Any:
        is_void = signature.return_type == types.void
        result = ir.VoidType() if is_void else context.get_value_type(signature.return_type)
        returned = builder.call(*self._target(builder, result, list(values)))
        return context.get_dummy_value() if is_void else returned

    def _target(self, builder: Any, result: Any, values: list[Any]) -> tuple[Any, list[Any]]:
        """The function to call, and its arguments."""
        address, *values = values
        kind = ir.FunctionType(result, [value.type for value in values])
        return _FunctionAt(builder.inttoptr(address, ir.PointerType()), kind), values


def declare(builder: Any, symbol: str, result: Any, values: list[Any]) -> Any:
    """A function outside the module being built, which `binding.add_symbol` must have located."""
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.module.globals.get(symbol) or ir.Function(builder.module, kind, symbol)


def find(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


class Kernel(_Callee):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self.symbol = f"{function.__module__}.{function.__qualname__}"
        self._compiled: Any = None
        self._entry: CacheEntry | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return find, (self.function.__module__, self.function.__name__)

    def _target(self, builder: Any, result: Any, values: list[Any]) -> tuple[Any, list[Any]]:
        return declare(builder, self.symbol, result, values), values

    @property
    def is_loaded(self) -> bool:
        return self._compiled is not None

    def callees(self) -> list["Kernel"]:
        """The kernels that this one calls by name."""
        return [value for value in references(self.function) if isinstance(value, Kernel)]

    def cache_entry(self) -> CacheEntry:
        """An empty one is looked for again, as another process may have filled it."""
        if self._entry is None or not self._entry.is_filled:
            self._entry = CacheEntry(self.function, self.signature)
        return self._entry

    def _compile(self) -> Any:
        entry = self.cache_entry()
        build = functools.partial(numba.cfunc, self.signature, **OPTIONS)
        try:
            compiled = build(cache=entry.is_usable)(entry.function)
        except OSError:  # such as a full disk
            entry.give_up()
            compiled = build()(entry.function)
        if not compiled.cache_hits:
            entry.seal()
        return compiled

    def compile_only(self) -> None:
        """Fill the cache, in a process that will never run a kernel."""
        for callee in self.callees():
            binding.add_symbol(callee.symbol, 1)
        with compiling():
            self._compile()

    def load(self) -> None:
        """Compile this kernel and its callees, or read them from the cache."""
        with compiling():
            if not self.is_loaded:
                for callee in self.callees():
                    callee.load()
                compiled = self._compile()
                binding.add_symbol(self.symbol, compiled.address)
                self._compiled = compiled

    @functools.cached_property
    def address(self) -> int:
        self.load()
        return int(self._compiled.address)

    @functools.cached_property
    def _from_python(self) -> Any:
        """ctypes lets other threads run during a call."""
        kinds = [self.signature.return_type, *self.signature.args]
        known = {types.float64: ctypes.c_double, types.void: None}
        result, *arguments = (known.get(kind, ctypes.c_int64) for kind in kinds)
        return ctypes.CFUNCTYPE(result, *arguments)(self.address)  # type: ignore[arg-type]

    def __call__(self, *values: Any) -> Any:
        held = Arguments()
        pairs = zip(values, self.signature.args, strict=True)
        call = self._from_python
        words = [held.convert(value, kind) for value, kind in pairs]
        if bounds.IS_ON:
            bounds.watch(held.arrays)
        result = call(*words)
        bounds.raise_faults(self.symbol)
        held.read_back()
        return result


def kernel(function: Function) -> Function:
    """Compile `function` when it is first needed. Python and other kernels can call it."""
    return cast(Function, Kernel(function))


@intrinsic
def _address_of(_: Any, callee: Any) -> Any:
    named = callee.typing_key

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        function = declare(builder, named.symbol, ir.VoidType(), [])
        return builder.ptrtoint(function, ir.IntType(64))

    return types.int64(callee), generate


#: In a kernel, the address of another that it does not call itself.
address_of: Any = _address_of


def by_address(function: Function) -> Function:
    """Declare a call to the kernel whose address is the first argument. The body is not used."""
    return cast(Function, _Callee(function))

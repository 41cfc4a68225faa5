"""Compile kernels with Numba, cached on disk where there is somewhere to write."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event, types

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordered sums let loops vectorise. NaN and infinity keep their meaning.
OPTIONS: Any = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}

#: Kernels that every process has to compile again.
uncached: list[str] = []


class KernelGenerator(np.random.Generator):
    """A Generator that Numba recognises at once, which halves the cost of calling a kernel."""

    _numba_type_ = numba.typeof(np.random.default_rng(0))


@cache
def _kernel_digest() -> str:
    package = Path(__file__).parent
    sources = [*sorted(package.glob("samplers/kernels/*.py")), *package.glob("design/stores.py")]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:8]


def _ignoring_constants(kernel: Any) -> Any:
    """Numba would compile a copy for each constant integer that another kernel passes in."""
    if find := getattr(kernel, "get_call_template", None):  # not with NUMBA_DISABLE_JIT
        kernel.get_call_template = lambda args, kws: find([types.unliteral(a) for a in args], kws)
    return kernel


def compiled(function: Function, **options: Any) -> Function:
    """Compile `function` at its first call."""
    # Numba checks only a function's own file for edits, and the kernels call across files.
    function.__qualname__ += f"_{_kernel_digest()}"
    try:
        kernel = numba.njit(cache=True, **OPTIONS | options)(function)
    except RuntimeError:  # no cache folder is writable
        uncached.append(function.__name__)
        kernel = numba.njit(**OPTIONS | options)(function)
    return cast(Function, _ignoring_constants(kernel))


def leaf(function: Function) -> Function:
    """Compile a kernel that makes no arrays and spells out its own vector steps.

    It counts no references. Its sums keep their order, which otherwise can depend on which of the
    kernels that it calls came from the cache, and change the last digits of a seeded result.
    """
    return compiled(function, _nrt=False, fastmath=False)


def inlined(function: Function, **options: Any) -> Function:
    """Compile a small helper into each kernel that calls it."""
    kernel = numba.njit(forceinline=True, **OPTIONS | options)(function)
    return cast(Function, _ignoring_constants(kernel))


def in_leaf(function: Function) -> Function:
    """`inlined`, for a helper of `leaf` kernels."""
    return inlined(function, fastmath=False)


@contextmanager
def on_first_compile(callback: Callable[[], None]) -> Iterator[None]:
    """Call `callback` once if a kernel is missing from the cache."""
    pending = [callback]

    class Listener(event.Listener):
        def on_start(self, event: Any) -> None:
            if pending:
                pending.pop()()

        def on_end(self, event: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield

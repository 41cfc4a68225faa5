"""Compile kernels with Numba, cached on disk where there is somewhere to write."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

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


def compiled(function: Function) -> Function:
    """Compile `function` at its first call."""
    # Numba checks only a function's own file for edits, and the kernels call across files.
    function.__qualname__ += f"_{_kernel_digest()}"
    try:
        return cast(Function, numba.njit(cache=True, **OPTIONS)(function))
    except RuntimeError:  # no cache folder is writable
        uncached.append(function.__name__)
        return cast(Function, numba.njit(**OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Compile a small helper into each kernel that calls it."""
    return cast(Function, numba.njit(forceinline=True, **OPTIONS)(function))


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

"""Compile functions with Numba, and keep the machine code on disk where that is possible."""

import contextlib
import functools
import hashlib
import os
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import binding
from numba.core.compiler_lock import global_compiler_lock  # internal: no public name holds it
from numba.extending import register_jitable

from bayesrank._native import bounds

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordered sums let loops vectorise. NaN and infinity keep their meaning.
OPTIONS: Any = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}

_config: Any = numba.config
_IS_OFF = bool(_config.DISABLE_JIT)

#: Functions that every process has to compile again.
uncached: list[str] = []
#: Held while anything is compiled or loaded.
lock = threading.RLock()
_listeners: list[Callable[[], None]] = []

if hasattr(os, "register_at_fork"):  # or a child would wait for a thread that it does not have
    for _held in (global_compiler_lock, lock):
        os.register_at_fork(
            before=_held.acquire, after_in_parent=_held.release, after_in_child=_held.release
        )


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """Kernels cannot run as Python, so NUMBA_DISABLE_JIT is set aside while they are made."""
    with lock:
        was_off = _config.DISABLE_JIT
        _config.DISABLE_JIT = False
        try:
            yield
        finally:
            _config.DISABLE_JIT = was_off


# The code that generates instructions for everything else. It is read at import, so that an upgrade
# under a running process cannot file the old machine code under the new digest.
_TOOLKIT = b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))


@functools.cache
def _machine() -> tuple[Any, ...]:
    """Machines that share a home folder must not share, or overwrite, each other's code."""
    try:
        features = binding.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every system
        features = ""
    processor = binding.get_process_triple(), binding.get_host_cpu_name(), features
    overrides = _config.CPU_NAME, _config.CPU_FEATURES, bool(_config.ENABLE_AVX)
    return numba.__version__, sys.version_info[:2], processor, overrides


def references(function: Any) -> Iterator[Any]:
    """The values that a function names, and those that its `inlined` helpers name."""
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    known = function.__globals__
    for value in (*cells, *(known[name] for name in function.__code__.co_names if name in known)):
        yield value
        if isinstance(value, FunctionType):
            yield from references(value)


def _fingerprint(value: Any) -> str:
    if isinstance(value, FunctionType):
        return _fingerprint(value.__code__)
    if isinstance(value, CodeType):
        return repr([value.co_code, value.co_names, *map(_fingerprint, value.co_consts)])
    if isinstance(value, int | float | np.generic | str | tuple | type | numba.types.Type):
        return repr(value)
    return str(getattr(value, "interface", ""))


class CacheEntry:
    """The files in which Numba keeps one function.

    Numba looks for edits only in a function's own file, and ignores the options. So the files are
    named after a digest of all that the machine code depends on. Numba also trusts what it reads,
    and damaged machine code aborts the process. So a checksum is kept beside them.
    """

    def __init__(self, function: Any, signature: object = None) -> None:
        options = {k: sorted(v) if isinstance(v, set) else v for k, v in OPTIONS.items()}
        parts = [function.__qualname__, options, signature, _machine(), bounds.IS_ON]
        parts += map(_fingerprint, [function, *references(function)])
        self.digest = hashlib.sha256(_TOOLKIT + repr(parts).encode()).hexdigest()[:12]
        self.function = FunctionType(
            function.__code__, function.__globals__, closure=function.__closure__
        )
        self.function.__qualname__ = f"{function.__name__}_{self.digest}"
        self.is_usable = True
        self.is_filled = False
        try:
            self._folder = Path(str(numba.njit(cache=True)(self.function).stats.cache_path))
            self._seal = self._folder / f"{self.digest}.sha256"
            self.is_filled = self._seal.exists() and self._seal.read_bytes() == self._checksum()
            if not self.is_filled:
                for path in self._files():
                    path.unlink(missing_ok=True)
        except (RuntimeError, OSError):  # the first means that no folder is writable
            self.give_up()
        if not self.is_filled:
            for listener in _listeners:
                listener()

    def _files(self) -> list[Path]:
        return sorted(self._folder.glob(f"*_{self.digest}-*.nb[ic]"))

    def _checksum(self) -> bytes:
        return hashlib.sha256(b"".join(path.read_bytes() for path in self._files())).digest()

    def give_up(self) -> None:
        self.is_usable = False
        uncached.append(self.function.__name__)

    def seal(self) -> None:
        """Vouch for what has just been written. A torn checksum only means compiling again."""
        with contextlib.suppress(OSError):
            if self.is_usable and self._files():
                self._seal.write_bytes(self._checksum())


def compiled(function: Function) -> Function:
    """Compile a function of arrays at its first call with each type. Only Python can call it."""

    @functools.cache
    def prepare() -> tuple[CacheEntry, Any]:
        entry = CacheEntry(function)
        return entry, numba.njit(cache=entry.is_usable, nogil=True, **OPTIONS)(entry.function)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        with compiling():
            entry, dispatcher = prepare()
        known = len(dispatcher.overloads)
        try:
            with compiling() if _IS_OFF else contextlib.nullcontext():
                return dispatcher(*arguments)
        except OSError:  # it was compiled, and only saving it failed
            return dispatcher(*arguments)
        finally:
            if len(dispatcher.overloads) > known and dispatcher.stats.cache_misses:
                entry.seal()

    return cast(Function, call)


def inlined(function: Function) -> Function:
    """Compile a small helper into each compiled function that calls it."""
    return register_jitable(forceinline=True, **OPTIONS)(function)


@contextlib.contextmanager
def on_first_compile(callback: Callable[[], None]) -> Iterator[None]:
    """Call `callback` once if a function is missing from the cache."""
    once = functools.cache(callback)
    _listeners.append(once)
    try:
        yield
    finally:
        _listeners.remove(once)

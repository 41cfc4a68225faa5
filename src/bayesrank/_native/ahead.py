"""Shorten a first run by compiling on a second core.

Numba compiles one function at a time. So a second process works through the same kernels from the
far end, and leaves them in the cache for this one to find.
"""

import gc
import os
import subprocess
import sys
import threading
from collections.abc import Iterable

from bayesrank._native.compile import compiling
from bayesrank._native.kernel import Kernel, find

LEAST_MISSING = 15  # kernels, to be worth another process's start


def _in_order(kernels: Iterable[Kernel], found: dict[Kernel, None]) -> dict[Kernel, None]:
    """Those that are not loaded yet, each after the ones that it calls."""
    for kernel in kernels:
        if kernel not in found and not kernel.is_loaded:
            _in_order(kernel.callees(), found)
            found[kernel] = None
    return found


def load_all(kernels: Iterable[Kernel], with_helper: bool) -> None:
    wanted = list(_in_order(kernels, {}))
    helper = None
    # In a frozen application, the executable is not Python.
    if with_helper and not getattr(sys, "frozen", False):
        with compiling():
            entries = [kernel.cache_entry() for kernel in wanted]
        if sum(entry.is_usable and not entry.is_filled for entry in entries) >= LEAST_MISSING:
            names = [k.symbol for k in reversed(wanted) if "<locals>" not in k.symbol]
            helper = _start([sys.executable, "-P", "-m", __name__, *names])
    was_collecting = gc.isenabled()
    gc.disable()  # Numba makes so many objects that collecting takes a tenth of its time
    try:
        for kernel in wanted:
            kernel.load()
    finally:
        if was_collecting:
            gc.enable()
        if helper is not None:
            helper.kill()
            helper.communicate()


def _start(command: list[str]) -> subprocess.Popen[bytes] | None:
    try:
        return subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )
    except OSError:
        return None


def _end_with_parent() -> None:
    """The parent never writes to the pipe, and the system closes it however the parent ends."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.disable()
    for symbol in sys.argv[1:]:
        find(*symbol.rsplit(".", 1)).compile_only()

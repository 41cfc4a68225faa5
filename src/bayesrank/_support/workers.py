"""Run independent pieces of work on threads, or on a Dask cluster if the user started one.

Callers split work in a way that ignores the number of workers, and results come back in order,
so one seed gives one result on any number of cores.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import joblib
import scipy.linalg  # noqa: F401  # SciPy has its own BLAS, which must be loaded to be limited
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


class Progress:
    """Hears how a run is going. This base class shows nothing.

    Work is in seconds of a cost model. A display compares those with the clock as they pass.
    """

    def repeat(self, count: int) -> None:
        """A fit starts, and `count` like it are to come, itself included. Call before each one."""

    def expect(self, seconds: float) -> None:
        """About this much of the present fit is still to come. Call again to revise it."""

    def begin(self, label: str, total: float, seconds: float = 0.0) -> None:
        """A step of `total` units starts. It is worth `seconds`, or only changes the label."""

    def advance(self, units: float) -> None:
        """Some units are done. Any thread may call this."""

    def say(self, message: str) -> None:
        """Something the user should know before the work ends."""


class Workers:
    """Threads, a progress listener, and a flag that tells long tasks to give up."""

    def __init__(self, count: int = 1, progress: Progress | None = None) -> None:
        self.count = count
        self.progress = progress or Progress()
        self.cancelled = threading.Event()
        self._pool = ThreadPoolExecutor(count, initializer=_join_limit) if count > 1 else None

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Results in order, with only a few in memory at a time."""
        if self._pool is None or len(items) == 1:
            yield from map(function, items)
            return
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(self._pool.submit(function, item))
            if len(running) > 2 * self.count:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    def each(self, function: Callable[[Item], object], items: Sequence[Item]) -> None:
        """Run `function` on every item for its effect."""
        deque(self.map(function, items), maxlen=0)

    def close(self) -> None:
        self.cancelled.set()
        if self._pool is not None:
            self._pool.shutdown(wait=False, cancel_futures=True)


SERIAL = Workers()


def spans(length: int, step: int) -> list[slice]:
    """Cut range(length) into slices of at most `step`."""
    step = max(1, step)
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


@cache
def _blas() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


def _is_per_thread(library: Any) -> bool:
    """MKL and OpenMP builds keep a limit for each thread. The others keep one for the process."""
    return library.internal_api == "mkl" or getattr(library, "threading_layer", None) == "openmp"


def _set_threads(library: Any, count: int) -> None:
    """From threadpoolctl 3.8, the first thread to set OpenBLAS's limit shuts out all others."""
    library.set_num_threads(count)
    if hasattr(library, "clear_controlling_thread"):
        library.clear_controlling_thread()


_limit_lock = threading.Lock()
# For each caller that holds the limit, the thread counts that the first of them found.
_holders: list[list[int]] = []


def _release_in_child() -> None:
    """The threads that held the limit are not there to release it."""
    global _limit_lock
    _limit_lock = threading.Lock()
    if _holders:
        for library, count in zip(_blas(), _holders[0], strict=True):
            _set_threads(library, count)
    _holders.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_release_in_child)


def _join_limit() -> None:
    """Limit a new thread, which does not inherit the limit of the one that started it."""
    with _limit_lock:
        if _holders:
            for library in _blas():
                _set_threads(library, 1)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold BLAS to one thread, here and in `Workers`, until the last overlapping caller is done."""
    with _limit_lock:
        found = [library.num_threads for library in _blas()]
        firsts = _holders[0] if _holders else found
        _holders.append(firsts)
    try:
        _join_limit()
        yield
    finally:
        with _limit_lock:
            del _holders[-1:]
            for library, own, first in zip(_blas(), found, firsts, strict=True):
                if not _holders:
                    _set_threads(library, first)
                elif _is_per_thread(library):
                    _set_threads(library, own)


@contextmanager
def working(n_jobs: int | None = None, progress: Progress | None = None) -> Iterator[Workers]:
    """Workers for one job. None means every core, and -2 all but one, as in joblib."""
    count = -1 if n_jobs is None else n_jobs
    workers = Workers(count if count > 0 else max(1, joblib.cpu_count() + 1 + count), progress)
    try:
        with single_threaded_blas():
            yield workers
    finally:
        workers.close()


def has_cluster() -> bool:
    """Whether this process, not being a worker itself, has a Dask client open."""
    distributed = sys.modules.get("distributed")
    if distributed is None:
        return False
    try:
        distributed.get_worker()
    except ValueError:
        try:
            return bool(distributed.default_client().status == "running")
        except ValueError:
            return False
    return False


def wait_for_cluster(say: Callable[[str], None]) -> None:
    """A batch system may hold a cluster's workers in its queue for a long time."""
    if not has_cluster():
        return
    client = sys.modules["distributed"].default_client()
    if not client.nthreads():
        say("The Dask cluster has no workers yet. Waiting for the first; Ctrl-C stops.")
        client.submit(int, pure=False).result()  # an adaptive cluster starts one only for a task


def cluster_threads() -> int:
    """How many tasks the user's cluster can run at once. 0 only if there is no cluster."""
    if not has_cluster():
        return 0
    return max(1, sum(sys.modules["distributed"].default_client().nthreads().values()))


def _call_remotely(function: Callable[..., Result], *arguments: Any) -> Result:
    with single_threaded_blas():
        return function(*arguments)


def on_cluster(function: Callable[..., Result], calls: Iterable[tuple[Any, ...]]) -> list[Result]:
    """Call `function` with each tuple of arguments on the user's Dask cluster."""
    with joblib.parallel_config(backend="dask"):
        tasks = (joblib.delayed(_call_remotely)(function, *arguments) for arguments in calls)
        return list(joblib.Parallel(n_jobs=-1, batch_size=1)(tasks))

"""BLAS gets one thread in every worker, and its own number back afterwards."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from bayesrank._support import workers as _workers
from bayesrank._support.workers import Workers, single_threaded_blas, working


class Library:
    """A BLAS with 8 threads, whose limit holds for one thread or for the process."""

    def __init__(self, internal_api, threading_layer, scope):
        self.internal_api, self.threading_layer = internal_api, threading_layer
        self.limits = scope()

    @property
    def num_threads(self):
        return getattr(self.limits, "count", 8)

    def set_num_threads(self, count):
        self.limits.count = count


@pytest.fixture(
    params=[
        ("mkl", "intel", threading.local),
        ("mkl", "intel", SimpleNamespace),  # as older versions of threadpoolctl set it
        ("openblas", "openmp", threading.local),
        ("openblas", "pthreads", SimpleNamespace),
    ]
)
def library(request, monkeypatch):
    library = Library(*request.param)
    monkeypatch.setattr(_workers, "_blas", lambda: [library])
    return library


def test_the_limit_reaches_the_workers(library):
    with working(2) as workers:
        assert library.num_threads == 1
        assert set(workers.map(lambda _: library.num_threads, range(6))) == {1}
    assert library.num_threads == 8


def test_the_limit_reaches_the_workers_in_the_installed_blas():
    def counts(_=None):
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        before = counts()
        with working(2) as workers:
            assert set().union(*workers.map(counts, range(6))) <= {1}
        assert counts() == before


def test_workers_set_no_limit_that_nobody_will_lift(library):
    workers = Workers(2)
    assert set(workers.map(lambda _: library.num_threads, range(6))) == {8}
    workers.close()


def test_overlapping_callers_are_each_limited_and_each_restored(library):
    first, second = single_threaded_blas(), single_threaded_blas()
    with ThreadPoolExecutor(1) as other:
        first.__enter__()
        other.submit(second.__enter__).result()
        assert other.submit(lambda: library.num_threads).result() == 1
        first.__exit__(None, None, None)
        if library.internal_api != "mkl" or isinstance(library.limits, threading.local):
            assert other.submit(lambda: library.num_threads).result() == 1
        other.submit(second.__exit__, None, None, None).result()
        assert library.num_threads == other.submit(lambda: library.num_threads).result() == 8

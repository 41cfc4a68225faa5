"""A run leaves the program around it alone, and copes with that program's settings."""

import contextlib
import os
import socket
import subprocess
import sys
import textwrap

import psutil
import pytest

from bayesrank._native import ahead

RANK = """
import numpy as np, bayesrank
X = np.random.default_rng(0).normal(size=(60, 4))
def run():
    ranking = bayesrank.rank(X[:, 1:], X[:, 0] + 3 * X[:, 2], prior="ridge", rng=0)
    assert ranking.table.index[0] == "x1"
"""


def python(code, **variables):
    command = [sys.executable, "-c", RANK + textwrap.dedent(code)]
    done = subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, timeout=200
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_a_child_that_is_forked_during_a_run_can_rank_and_has_its_threads():
    python("""
        import os, signal, threading, time, threadpoolctl
        from bayesrank._native.compile import lock
        from bayesrank._support.workers import working
        run()
        counts = lambda: [each["num_threads"] for each in threadpoolctl.threadpool_info()]
        before, has_started = counts(), threading.Event()
        def busy():
            with working():
                with lock:
                    has_started.set()
                    time.sleep(0.3)
                time.sleep(0.5)
        (thread := threading.Thread(target=busy)).start()
        has_started.wait()
        if not os.fork():
            signal.alarm(60)
            run()
            os._exit(counts() != before)
        assert os.wait()[1] == 0
        thread.join()
        assert counts() == before
    """)


def test_numba_may_be_switched_off(tmp_path):
    python(
        "run(); import numba; assert numba.config.DISABLE_JIT",
        NUMBA_DISABLE_JIT="1",
        NUMBA_CACHE_DIR=str(tmp_path),
    )


def test_the_path_may_hold_a_path_object(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "path", [tmp_path, *sys.path])
    with ahead._start([sys.executable, "-c", "pass"]) as helper:
        assert helper.wait() == 0


# In both processes this takes for ever. The helper holds a connection for as long as it lives.
ENDLESS = """
import os, socket, threading
from bayesrank._native.kernel import Kernel

class Endless(Kernel):
    def load(self):
        threading.Event().wait()

    def compile_only(self):
        connection = socket.create_connection(("127.0.0.1", {port}))
        connection.sendall(b"%d" % os.getpid())
        self.load()

@Endless
def endless(x: int) -> int:
    return x
"""


@pytest.mark.parametrize("end", ["terminate", "kill"])
def test_the_compiling_process_ends_with_its_parent(tmp_path, end):
    script = (
        "from bayesrank._native import ahead; from endless import endless\n"
        "ahead.LEAST_MISSING = 1; ahead.load_all([endless], with_helper=True)"
    )
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(120)
        (tmp_path / "endless.py").write_text(ENDLESS.format(port=server.getsockname()[1]))
        with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as parent:
            try:
                connection, _ = server.accept()
                connection.settimeout(30)
                pid = int(connection.recv(64))
            finally:
                getattr(parent, end)()
    with connection:
        try:
            with contextlib.suppress(ConnectionResetError):
                connection.recv(1)
        except TimeoutError:
            psutil.Process(pid).kill()
            pytest.fail("The compiling process outlived its parent.")


def test_machines_do_not_share_compiled_code():
    code = """
        import numba, os
        from bayesrank._native.compile import CacheEntry
        numba.__version__ += os.environ.get("PATCH", "")
        print(CacheEntry(run).digest)
    """
    machines = {}, {}, {"NUMBA_CPU_NAME": "generic"}, {"PATCH": ".1"}
    here, again, *others = (python(code, **variables) for variables in machines)
    assert here == again
    assert here not in others


def test_another_thread_can_limit_blas_after_a_run():
    python("""
        from concurrent.futures import ThreadPoolExecutor
        from threadpoolctl import threadpool_info, threadpool_limits
        def counts_under(limit):
            with threadpool_limits(limit, "blas"):
                return {p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas"}
        run()
        assert list(ThreadPoolExecutor(1).map(counts_under, [1, 2])) == [{1}, {2}]
    """)


@pytest.mark.skipif(sys.platform != "linux", reason="the limit on memory is Linux's")
def test_a_large_sparse_matrix_with_weights_is_refused_before_any_pass():
    python("""
        import resource, psutil, pytest
        from scipy import sparse
        from bayesrank.design.sparse import SparseMatrix
        matrix, ones = sparse.eye_array(50_000, format="csr"), np.linspace(1, 2, 50_000)
        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2 * 10**9, -1))
        SparseMatrix.read = None
        with pytest.raises(bayesrank.InputError, match="dense copy"):
            bayesrank.rank(matrix, ones, weights=ones)
    """)

"""Kernels are cached where they can be, and the user is told when one has to be compiled."""

import importlib.util
import sys

import numba
import pytest

from bayesrank._progress import COMPILING, progress_display

KERNEL = """
from bayesrank._compile import compiled

@compiled
def double(x):
    return 2 * x
"""


@pytest.fixture
def fresh_kernel(tmp_path, monkeypatch):
    """Import a kernel as a new process would. Its cache folders are all under `tmp_path`."""
    (tmp_path / "kernel.py").write_text(KERNEL)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))

    def load():
        spec = importlib.util.spec_from_file_location("kernel", tmp_path / "kernel.py")
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "kernel", module)
        spec.loader.exec_module(module)
        return module.double

    return load


def messages(kernel, capsys, wanted=None):
    with progress_display(wanted):
        assert (kernel(2), kernel(0.25)) == (4, 0.5)
    return capsys.readouterr().err.count(COMPILING)


def test_only_the_first_run_says_that_it_is_compiling(fresh_kernel, capsys):
    assert [messages(fresh_kernel(), capsys) for _ in range(2)] == [1, 0]


def test_progress_false_compiles_in_silence(fresh_kernel, capsys):
    assert messages(fresh_kernel(), capsys, wanted=False) == 0


@pytest.mark.skipif(sys.platform == "win32", reason="the user's cache folder ignores HOME")
def test_kernels_run_where_no_cache_can_be_written(fresh_kernel, tmp_path, capsys):
    for name in ("__pycache__", "home"):  # a file in the way stops even root
        (tmp_path / name).touch()
    assert [messages(fresh_kernel(), capsys) for _ in range(2)] == [1, 1]

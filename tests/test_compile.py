"""Kernels are cached where they can be, and the user is told when one has to be compiled."""

import errno
import importlib.util
import os
import subprocess
import sys

import numba
import pytest

from bayesrank._native import compile as _compile
from bayesrank._support.progress import COMPILING, progress_display

SOURCE = """
from bayesrank._native.compile import compiled, inlined
from bayesrank._native.kernel import kernel

FACTOR = 2

@inlined
def scaled(x):
    return FACTOR * x

@{decorator}
def double(x: float) -> float:
    return scaled(x)
"""


@pytest.fixture(params=["compiled", "kernel"])
def fresh_kernel(request, tmp_path, monkeypatch):
    """Import a function as a new process would. Its cache folders are all under `tmp_path`."""
    (tmp_path / "kernel.py").write_text(SOURCE.format(decorator=request.param))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))

    def load(**constants):
        spec = importlib.util.spec_from_file_location("kernel", tmp_path / "kernel.py")
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "kernel", module)
        spec.loader.exec_module(module)
        vars(module).update(constants)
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


@pytest.mark.parametrize("pattern", ["*.nbc", "*.nbi", "*.sha256"])
@pytest.mark.parametrize(
    "damage", [lambda data: data[:-40], lambda data: data.replace(b"ELF", b"ELG") + b" "]
)
def test_a_damaged_cache_is_compiled_again(fresh_kernel, tmp_path, capsys, pattern, damage):
    messages(fresh_kernel(), capsys)
    files = list(tmp_path.rglob(pattern))
    assert files
    for path in files:
        path.write_bytes(damage(path.read_bytes()))
    assert [messages(fresh_kernel(), capsys) for _ in range(2)] == [1, 0]


def test_a_full_disk_only_means_compiling_again(fresh_kernel, capsys, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", fail)
        assert messages(fresh_kernel(), capsys) == 1
    assert [messages(fresh_kernel(), capsys) for _ in range(2)] == [1, 0]


def test_new_options_or_constants_are_never_served_old_code(fresh_kernel, capsys, monkeypatch):
    messages(fresh_kernel(), capsys)
    assert fresh_kernel(FACTOR=3)(2) == 6
    monkeypatch.setitem(_compile.OPTIONS, "fastmath", False)
    assert [messages(fresh_kernel(), capsys) for _ in range(2)] == [1, 0]


def test_a_second_process_leaves_kernels_where_this_one_finds_them(tmp_path):
    module = "bayesrank.samplers.diagnostics"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    ahead = [sys.executable, "-m", "bayesrank._native.ahead", f"{module}._fill_scores"]
    with subprocess.Popen(ahead, env=environment, stdin=subprocess.PIPE) as helper:
        assert helper.wait() == 0
    check = (
        f"import {module} as m; m._fill_scores.load(); print(m._fill_scores._compiled.cache_hits)"
    )
    assert subprocess.check_output([sys.executable, "-c", check], env=environment).strip() == b"1"

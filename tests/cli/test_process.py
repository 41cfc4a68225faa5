"""What only a real process shows: imports, exit codes and signals."""

import os
import signal
import subprocess
import sys

import pytest

NUMERICAL_STACK = {"numpy", "scipy", "pandas", "numba", "sklearn", "matplotlib"}
# Stands for a long matrix product: hours in C, where Python cannot raise KeyboardInterrupt.
STUCK_IN_C = """
import hashlib
from bayesrank.cli import _app, main

@_app.app.command()
def stuck():
    print("started", flush=True)
    hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1, 6400)

main()
"""


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, encoding="utf-8")


@pytest.mark.parametrize("arguments", [["--help"], ["rank", "--help"]])
def test_help_loads_no_numerical_stack(arguments):
    done = python("-X", "importtime", "-m", "bayesrank", *arguments)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "Usage" in done.stdout
    assert "typer" in loaded
    assert not loaded & NUMERICAL_STACK


def test_a_missing_file_exits_2_without_a_traceback(tmp_path):
    done = python("-m", "bayesrank", "rank", tmp_path / "absent.csv", "--target", "y")
    assert (done.returncode, done.stdout) == (2, "")
    (line,) = done.stderr.splitlines()
    assert line.startswith("Error: ")
    assert "absent.csv" in line


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_does_not_wait_for_compiled_code():
    # A shell's background jobs inherit an ignored SIGINT.
    listen = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", listen + STUCK_IN_C, "stuck"], **pipes) as process:
        try:
            assert process.stdout.readline() == "started\n"
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.2)
            process.send_signal(signal.SIGINT)
            _, err = process.communicate(timeout=120)
        finally:
            process.kill()
    assert (process.returncode, err.strip()) == (130, "Stopped.")

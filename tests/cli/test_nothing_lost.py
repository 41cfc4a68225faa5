"""An output or a stream that fails costs nothing else."""

import errno
import io
import os
import subprocess
import sys
from pathlib import Path

import pytest

from bayesrank.cli import _work

needs_full_disk = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


class Failing(io.StringIO):
    def __init__(self, code):
        super().__init__()
        self.code = code

    def write(self, text):
        raise OSError(self.code, os.strerror(self.code))


@pytest.mark.parametrize("flag", ["-o", "--save", "--report", "--plot"])
@pytest.mark.parametrize("name", ["x" * 300, "~nobody-of-this-name/x", "/proc/x"])
def test_a_bad_name_is_refused_before_the_run(rank, monkeypatch, flag, name):
    monkeypatch.delattr(_work, "rank")
    code, _, err = rank(flag, name + (".svg" if flag == "--plot" else ""))
    assert code == 2
    assert err.startswith("Error: Cannot write")


def test_the_trial_leaves_no_trace(rank):
    Path("old.csv").write_text("kept")
    assert rank("-o", "old.csv", "--save", "new", "--target", "absent").code == 2
    assert sorted(path.name for path in Path().iterdir()) == ["houses.csv", "old.csv"]
    assert Path("old.csv").read_text() == "kept"


def test_a_long_name_in_another_script(rank):
    assert rank("-o", "体" * 80 + ".csv").code == 0


@needs_full_disk
def test_a_full_disk_costs_only_its_own_output(rank):
    code, out, err = rank("--save", "/dev/full", "-o", "out.csv", "--report", "out.html")
    assert (code, out) == (2, "")
    assert err.splitlines()[-1] == "Error: Cannot write /dev/full: No space left on device."
    assert "area" in Path("out.csv").read_text()
    assert Path("out.html").exists()


@needs_full_disk
def test_a_result_that_cannot_be_written_is_printed(rank):
    code, out, _ = rank("-o", "/dev/full", "--format", "csv")
    assert (code, out) == (2, rank("--format", "csv").out)


def test_a_fault_in_the_report_does_not_cost_the_plot(rank, monkeypatch):
    monkeypatch.setattr("bayesrank.results.report.write_report", lambda *_: 1 / 0)
    code, _, err = rank("--report", "out.html", "--plot", "out.svg")
    assert code == 2
    assert "Cannot write out.html: ZeroDivisionError" in err
    assert Path("out.svg").exists()


@pytest.mark.parametrize("stream", [None, Failing(errno.EPIPE), Failing(errno.ENOSPC)])
def test_a_closed_standard_error_does_not_stop_the_run(rank, monkeypatch, stream):
    expected = rank("--format", "csv").out
    monkeypatch.setattr(sys, "stderr", stream)
    assert rank("--format", "csv")[:2] == (0, expected)


@pytest.mark.parametrize(("fault", "code"), [(errno.EPIPE, 0), (errno.ENOSPC, 2)])
def test_a_failing_standard_output_does_not_cost_the_report(rank, monkeypatch, fault, code):
    monkeypatch.setattr(sys, "stdout", Failing(fault))
    assert rank("--report", "out.html").code == code
    assert Path("out.html").exists()


@needs_full_disk
def test_data_are_utf_8_in_any_locale_even_with_standard_error_full(rank, houses):
    houses.rename(columns={"area": "Größe 体"}).to_csv("houses.csv", index=False)
    rank("--save", "saved")
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [sys.executable, "-m", "bayesrank", "show", "saved", "--format", "csv"],
            stdout=subprocess.PIPE,
            stderr=full,
            env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        )
    assert done.returncode == 0
    assert "\nGröße 体,1," in done.stdout.decode()

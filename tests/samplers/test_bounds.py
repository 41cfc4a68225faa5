"""No kernel leaves its arrays. `make bounds` runs the whole of Geweke's tests in this mode."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CHECKED = """
import numpy as np, pytest
from geweke import worst_z
from bayesrank.priors import Adaptive, Horseshoe
from bayesrank.samplers.solvers.symmetric import dot

assert dot(np.ones(8), np.ones(8), 8) == 8
with pytest.raises(IndexError):
    dot(np.ones(16)[:8], np.ones(16), 9)
for family, path in ("student_t", "joined"), ("logistic", "set"), ("multinomial", "whole"):
    worst_z(Horseshoe(), family, path, grouped=True, runs=4)
worst_z(Horseshoe(), "logistic", "whole", grouped=True, clustered=True, widest=1, runs=4)
worst_z(Horseshoe(), "logistic", "set", clustered=True, slopes=4, runs=4)
worst_z(Adaptive(), path="set", runs=4)
worst_z(Adaptive(), path="spectrum", grouped=True, runs=4)
"""


@pytest.mark.long
def test_every_path_stays_within_bounds_and_an_overrun_is_caught():
    path = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    variables = {"BAYESRANK_CHECK_BOUNDS": "1", "PYTHONPATH": path}
    done = subprocess.run(
        [sys.executable, "-c", CHECKED], env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr

"""The other measures from the command, and new rows that are read as the first file was."""

import io
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


def table_of(result):
    assert result.code == 0, result.err
    return pd.read_csv(io.StringIO(result.out), index_col=0)


def test_shares_models_and_classes(run, rank, houses):
    assert 0.85 < table_of(rank("--measure", "share", "--format", "csv")).importance.sum() < 0.97
    relied_on = table_of(
        run("rank-model", "houses.csv", "-t", "price", "--model", "linear", "--format", "csv")
    )
    assert list(relied_on.index[:3]) == ["area", "age", "t"]
    assert rank("--target", "town", "--by-class", "classes.csv").code == 0
    assert pd.read_csv("classes.csv").groupby("class").size().to_dict() == dict.fromkeys(
        set(houses.town), 5
    )


def test_a_flag_that_is_given_twice_drops_no_value(rank):
    assert "given twice" in rank("--weights", "t", "--weights", "age").err


@pytest.fixture
def fitted(run, houses):
    houses["region"] = np.where(
        houses.pop("town") == "east", "NA", np.where(houses.t > 0, "EU", "AS")
    )
    houses["price"] += 9 * (houses.region == "NA")
    houses["full"], houses["age"] = (
        [f"{k * 37 % 71}%" for k in range(80)],
        houses.age.mask(houses.index < 3, 1.5555),
    )
    houses.to_csv("first.csv", index=False)
    assert (
        run(
            "rank", "first.csv", "-t", "price", "--na", "1.5555", "--draws", 400, "--save", "fit"
        ).code
        == 0
    )
    return houses


def test_new_rows_are_read_as_the_first_file_was(run, fitted):
    expected = table_of(run("predict", "fit", "first.csv", "--na", "1.5555"))
    for row in (0, fitted.region.eq("NA").argmax()):
        fitted.iloc[[row]].to_csv("one.csv", index=False)
        assert table_of(run("predict", "fit", "one.csv")).iloc[0, 0] == pytest.approx(
            expected.iloc[row, 0]
        )


def test_a_percentage_without_its_sign_is_refused(run, fitted):
    fitted.assign(full=0.8).to_csv("new.csv", index=False)
    assert "'full' was written in %" in run("predict", "fit", "new.csv").err


def test_the_file_on_standard_input_is_not_overwritten(houses):
    command = [sys.executable, "-m", "bayesrank", "rank", "-", "-t", "price", "-o", "houses.csv"]
    with Path("houses.csv").open() as stream:
        assert b"overwrite" in subprocess.run(command, stdin=stream, capture_output=True).stderr
    assert len(pd.read_csv("houses.csv")) == len(houses)


def test_no_scratch_file_outlives_sigterm(tmp_path):
    code = (
        "import os, signal; from bayesrank._support.files import atomic_write\n"
        "with atomic_write('out.csv'): os.kill(os.getpid(), signal.SIGTERM); signal.pause()"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == -signal.SIGTERM
    assert not list(tmp_path.iterdir())

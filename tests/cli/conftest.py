import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from bayesrank.cli import main


class Result(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def run(capsys, monkeypatch):
    """The command, in this process. An exception that would be a traceback fails the test."""

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["bayesrank", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Result(stopped.value.code, *capsys.readouterr())

    return command


@pytest.fixture
def houses(tmp_path, monkeypatch):
    """The frame behind houses.csv, which is in the working folder."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(80, 4)).round(3), columns=["t", "area", "age", "noise"])
    frame["town"] = rng.choice(["east", "north", "west"], 80)
    frame["price"] = (3 * frame.area - 2 * frame.age + frame.t + rng.normal(size=80)).round(3)
    frame.to_csv("houses.csv", index=False)
    return frame


@pytest.fixture
def rank(run, houses):
    quick = {"--target": "price", "--prior": "ridge", "--draws": 200}

    def command(*flags, file="houses.csv"):
        usual = [word for pair in quick.items() if pair[0] not in flags for word in pair]
        return run("rank", file, *usual, *flags)

    return command

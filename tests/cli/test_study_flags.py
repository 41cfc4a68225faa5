"""The flags for a study's design."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bayesrank import InputError
from bayesrank.cli import _work

QUICK = ("--draws", 400, "--format", "json", "--save", "saved")


@pytest.fixture
def sales(houses):
    rng = np.random.default_rng(1)
    frame = houses[["area", "noise", "town"]].assign(
        days=rng.exponential(np.exp(-houses["area"])).round(4),
        fate=rng.choice(["sold", "sold", "withdrawn", "listed"], 80),
        band=pd.cut(houses["price"], 3, labels=["hut", "home", "hall"]),
    )
    frame.to_csv("sales.csv", index=False)
    return frame


def test_survival(run, sales):
    flags = ("rank", "sales.csv", "-t", "days", "--event", "fate", "--strata", "town")
    assert "--positive" in run(*flags).err
    flags += ("--exclude", "band", "--positive", "sold")
    assert "--censored" in run(*flags).err
    result = run(*flags, "--censored", "listed", *QUICK)
    assert "Rows with 'listed' were censored. Rows with 'withdrawn' left" in result.err
    page = json.loads(result.out)
    assert page["fit"]["events"] == (sales["fate"] == "sold").sum()
    assert page["features"][0]["feature"] == "area"
    assert page["features"][0]["hazard_ratio_low"] > 1
    assert run("predict", "saved", "sales.csv").out.startswith("row,log relative hazard\n")


def test_levels_order_an_ordinal_target(run, sales):
    flags = ("rank", "sales.csv", "-t", "band", "--family", "ordinal", "--exclude", "days")
    assert "--levels" in run(*flags).err
    assert "lacks 'home'" in run(*flags, "--levels", "hut,hall").err
    page = json.loads(run(*flags, "--levels", "hut,home,hall", *QUICK).out)
    assert page["classes"] == ["hut", "home", "hall"]
    assert page["features"][0]["odds_ratio_low"] > 1
    chances = pd.read_csv(io.StringIO(run("predict", "saved", "sales.csv").out), index_col=0)
    assert list(chances) == [f"P(band = {level})" for level in page["classes"]]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", ("auto", {}, "auto", None)),
        ("--no-order --no-slopes --no-kinship", (None, {}, False, False)),
        (
            "--ordered-by t --lags area=2 --lags age=1 --slopes area,age --kinship a.rel",
            ("t", {"area": 2, "age": 1}, ["area", "age"], Path("a.rel")),
        ),
    ],
)
def test_flags_for_dependent_rows_reach_rank(rank, monkeypatch, flags, expected):
    given = {}

    def record(*_, **options):
        given.update(options)
        raise InputError("Recorded.")

    monkeypatch.setattr(_work, "rank_quietly", record)
    rank(*flags.split())
    assert tuple(given[name] for name in ("ordered_by", "lags", "slopes", "kinship")) == expected


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--lags area", "COLUMN=N"),
        ("--lags area=1.5", "whole number"),
        ("--ordered-by t --no-order", "contradict"),
        ("--kinship a.rel.bin -o a.rel.id", "a.rel.id"),
    ],
)
def test_faulty_flags_for_dependent_rows(rank, flags, cause):
    Path("a.rel.id").write_text("a a\n")
    result = rank(*flags.split())
    assert result.code == 2
    assert cause in result.err

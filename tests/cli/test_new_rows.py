"""The commands and flags that go from an order to a decision."""

import io
from pathlib import Path

import numpy as np
import pandas as pd

import bayesrank


def table_of(result):
    assert result.code == 0, result.err
    return pd.read_csv(io.StringIO(result.out), index_col=0)


def test_explain_writes_every_row_or_draws_one(rank, run, houses):
    rank("--save", "saved")
    expected = bayesrank.load("saved").explain(houses)
    np.testing.assert_allclose(table_of(run("explain", "saved", "houses.csv")), expected)
    assert "--row" in run("explain", "saved", "houses.csv", "--plot", "why.svg").err
    one = table_of(run("explain", "saved", "houses.csv", "--plot", "why.svg", "--row", 5))
    assert len(one) == 1
    assert Path("why.svg").stat().st_size


def test_intervals_and_scores_are_those_of_the_library(rank, run, houses):
    houses["price"] = np.where(houses.price > 0, "dear", "cheap")
    houses.to_csv("houses.csv", index=False)
    rank("--save", "saved")
    ranking = bayesrank.load("saved")
    ends = table_of(run("predict", "saved", "houses.csv", "--interval", 0.8))
    np.testing.assert_allclose(ends, ranking.predict(houses, interval=0.8))
    score = table_of(run("score", "saved", "houses.csv", "--plot", "calibration.svg"))
    np.testing.assert_allclose(score.loc["AUC"], ranking.score(houses, "price"))
    assert Path("calibration.svg").stat().st_size


def test_fewest_rows_needed_and_modifiers_are_those_of_the_library(rank, run, houses):
    rank("--save", "saved", "--fewest", "fewest.csv")
    ranking = bayesrank.load("saved")
    np.testing.assert_allclose(pd.read_csv("fewest.csv", index_col=0), ranking.fewest())
    first, second = ranking.table.index[:2]
    assert float(run("rows-needed", "saved", first, second).out) == ranking.rows_needed(
        first, second
    )
    result = rank("--modifiers-of", first, "--save", "changes")
    assert "change the effect of" in result.out, result.err
    expected = bayesrank.load("changes").row_effects(houses)
    np.testing.assert_allclose(table_of(run("row-effects", "changes", "houses.csv")), expected)
    assert "each by itself" in rank("--measure", "alone", "--report", "alone.html").out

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

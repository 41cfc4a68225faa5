"""The effects file and the predict command."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import bayesrank


def test_the_effects_file_names_references_and_steps(rank, run):
    flags = ("--adjust", "age", "--reference", "town=west", "--save", "saved")
    assert rank(*flags, "--effects", "out.csv", "--per", "age=10").code == 0
    table = pd.read_csv("out.csv", index_col="term")
    assert list(table.reference.dropna().items()) == [
        ("town[east]", "west"),
        ("town[north]", "west"),
    ]
    assert (table.per["age"], table.adjusted["age"]) == (10, True)
    assert table.estimate["age"] == pytest.approx(-20, abs=3)
    assert run("show", "saved", "--effects", "again.csv", "--per", "age=10").code == 0
    assert pd.read_csv("again.csv", index_col="term").equals(table)


def test_folds_and_warnings_reach_the_json(rank):
    page = json.loads(rank("--folds", 3, "--format", "json").out)
    assert page["fit"]["heldout"] > 0.8
    assert page["warnings"] == []


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--reference", "town"), "COLUMN=LEVEL"),
        (("--per", "age=10"), "needs --effects"),
        (("--effects", "out.csv", "--per", "age=ten"), "number"),
        (("--effects", "out.csv", "--per", "aeg=10"), "Did you mean 'age'"),
        (("--effects", "houses.csv"), "overwrite"),
        (("--effects", "out.xlsx"), ".csv"),
    ],
)
def test_bad_flags_are_named(rank, flags, message):
    result = rank(*flags)
    assert result.code == 2
    assert message in result.err


def test_predict_gives_a_row_for_each_row(rank, run, houses):
    rank("--save", "saved")
    houses.drop(columns="price").iloc[:, ::-1].to_csv("new.csv", index=False)
    predicted = pd.read_csv(io.StringIO(run("predict", "saved", "new.csv").out))
    assert list(predicted.row) == list(range(1, 81))
    np.testing.assert_allclose(predicted.price, bayesrank.load("saved").predict(houses))

    houses.head(1).assign(town="south", age=np.nan).to_csv("new.csv", index=False)
    result = run("predict", "saved", "new.csv", "-o", "out.csv")
    assert "never saw, in 1 row: 'south'" in result.err
    assert "missing values of column 'age'" in result.err
    assert pd.read_csv("out.csv").price.notna().tolist() == [True]

    houses.drop(columns="area").to_csv("new.csv", index=False)
    assert "needs: 'area'" in run("predict", "saved", "new.csv").err

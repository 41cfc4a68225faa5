"""Public files rank as published, and the notes about them are true."""

import json

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def ranked(run, data_dir):
    def table_and_notes(file, target, *flags):
        quick = ("--prior", "ridge", "--draws", 100, "--chains", 1, "--format", "json")
        code, out, err = run("rank", data_dir / file, "--target", target, *quick, *flags)
        assert code == 0, err
        return pd.DataFrame(json.loads(out)["features"]).set_index("feature"), err

    return table_and_notes


def test_titanic(ranked):
    table, notes = ranked("messy/titanic.csv", "Survived")
    assert table.index[0] == "Sex"
    assert sorted(table.index) == ["Age", "Embarked", "Fare", "Parch", "Pclass", "Sex", "SibSp"]
    assert "Set aside IDs or row numbers in column 'PassengerId'" in notes
    assert "in columns 'Name', 'Ticket', 'Cabin'" in notes
    assert "Imputed 179 missing values in 2 columns" in notes


@pytest.mark.parametrize(
    ("arguments", "n_features", "note"),
    [
        ("messy/winequality-red.csv quality", 11, "If its 6 values are class codes"),
        ("messy/Hitters.csv Salary", 19, "Dropped 59 rows with no value of 'Salary'"),
        ("messy/breast-cancer-wisconsin.csv diagnosis", 30, "is 'M', not 'B'"),
        ("messy/imports-85.data last", 25, "Imputed 51 missing values in 6 columns"),
        ("messy/AirQualityUCI.csv C6H6(GT)", 14, "-200 in"),
        pytest.param(
            "paper/communities.data last --exclude x0,x1,x2,x3,x4",
            122,
            "36,851 missing values",
            marks=pytest.mark.long,
        ),
    ],
)
def test_files_rank_as_published(ranked, arguments, n_features, note):
    table, notes = ranked(*arguments.split())
    assert len(table) == n_features
    assert note in notes


@pytest.mark.long
def test_the_air_quality_files_agree(ranked):
    """The workbook has more decimals, so the imputations differ."""
    (text, _), (workbook, _) = (
        ranked(f"messy/AirQualityUCI.{ending}", "C6H6(GT)", "--na", "-200")
        for ending in ("csv", "xlsx")
    )
    assert text.index[0] == workbook.index[0]
    assert (text.importance - workbook.importance).abs().max() < 0.02 * text.importance.sum()


def test_titanic_effects_agree_with_a_plain_logistic_regression(run, data_dir, tmp_path):
    file, out = data_dir / "messy/titanic.csv", tmp_path / "out.csv"
    flags = ("--target", "Survived", "--adjust", "Age", "--reference", "Embarked=S")
    flags += ("--no-nonlinear", "--no-interactions")
    # Complete rows, so that both fits see the same data.
    run("rank", file, *flags, "--missing", "drop", "--draws", 1000, "--effects", out)
    effects = pd.read_csv(out, index_col="term")
    assert effects.reference.dropna().to_dict() == {
        "Sex[male]": "female",
        "Embarked[C]": "S",
        "Embarked[Q]": "S",
    }
    rows = pd.read_csv(file).dropna(subset=["Age", "Embarked"])
    X = np.column_stack(
        [
            *(rows.Age, rows.Sex == "male", rows.Embarked == "C", rows.Embarked == "Q"),
            *(rows.Pclass, rows.SibSp, rows.Parch, rows.Fare, np.ones(len(rows))),
        ]
    )
    coefs = np.zeros(X.shape[1])
    for _ in range(20):  # Newton's method
        chances = 1 / (1 + np.exp(-X @ coefs))
        covariance = np.linalg.inv(X.T * (chances * (1 - chances)) @ X)
        coefs += covariance @ X.T @ (rows.Survived - chances)
    gaps = effects.estimate[["Age", "Sex[male]"]] - coefs[:2]
    assert (gaps.abs() < np.sqrt(np.diag(covariance))[:2] / 2).all()

"""What spreadsheets, typists and other libraries make of a column."""

import numpy as np
import pandas as pd
import pytest

from bayesrank._support.notes import Notes
from bayesrank.read.columns.variable import Variable
from bayesrank.read.inputs.frames import as_pandas
from bayesrank.read.outcome.classes import class_codes


def test_padded_codes_are_categories(rank, frame, rng):
    site = rng.choice(["001", "002", "010", "104"], len(frame))
    frame = frame.assign(site=site, y=frame.y + 20 * (site == "002"))
    ranking = rank(frame, "y")
    assert ranking.table.index[0] == "site"
    assert "site[002]" in ranking.coef_names


@pytest.mark.parametrize(
    ("name", "low", "high", "is_noted"),
    [
        ("visit_date", 45300, 45600, True),
        ("visit", 45300, 45600, True),
        ("dob", 12000, 30000, True),
        ("income", 12000, 60000, False),
        ("update_count", 12000, 30000, False),
    ],
)
def test_a_spreadsheets_day_numbers(rank, frame, rng, noted, name, low, high, is_noted):
    frame[name] = np.append(low, rng.integers(low, high, len(frame) - 1))
    day = str((pd.Timestamp("2024-01-09") + pd.Timedelta(days=low - 45300)).date())
    assert noted(rank(frame, "y"), repr(name), "may hold dates", day) == is_noted
    assert not noted(rank(frame, "y", keep=name), "may hold dates")


@pytest.mark.parametrize(
    ("negative", "positive"),
    [
        ("Healthy control", "Colorectal cancer"),
        ("healthy_donor", "AML"),
        ("HealthyControl", "Case"),
        ("Normal tissue", "Non-small-cell carcinoma"),
        ("normal", "abnormal"),
        ("Healthy", "Not healthy"),
        ("not fraud", "fraud"),
    ],
)
def test_the_negative_class(negative, positive):
    for levels in ([negative, positive], [positive, negative]):
        codes, classes = class_codes(
            Variable("y", np.arange(20) % 2, levels), True, None, np.ones(20), Notes()
        )
        assert classes == [negative, positive]
        assert codes[0] == (levels[0] == positive)


def test_labels_as_typists_vary_them(rank, frame, noted):
    clean = np.resize(["Bath", "York"], len(frame)).astype(object)
    typed = np.concatenate([["Bath.", "Ｙｏｒｋ"], clean[2:]])
    ranking = rank(frame.assign(city=typed), "y")
    pd.testing.assert_frame_equal(ranking.table, rank(frame.assign(city=clean), "y").table)
    assert noted(ranking, "Merged labels of 'city'")


def test_an_arrow_table_and_column(rank, frame):
    table = pytest.importorskip("pyarrow").Table.from_pandas(frame)
    pd.testing.assert_frame_equal(rank(table.drop(["y"]), table["y"]).table, rank(frame, "y").table)


def test_polars_needs_no_pyarrow(monkeypatch):
    polars = pytest.importorskip("polars")
    sizes = polars.Series(["small", "large"], dtype=polars.Enum(["small", "large"]))
    monkeypatch.delattr(polars.DataFrame, "to_pandas")
    frame = as_pandas(polars.LazyFrame({"size": sizes, "n": [1, None]}))
    assert list(frame["size"].cat.categories) == ["small", "large"]
    assert frame["n"].isna().tolist() == [False, True]

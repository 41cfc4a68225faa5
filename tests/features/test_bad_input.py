"""Bad input gets an error that names the cause."""

import numpy as np
import pandas as pd
import pytest

from bayesrank import InputError
from bayesrank._support import memory as _memory

COUNTS = np.arange(120.0) % 7


def with_cell(values, cell):
    values = pd.Series(values, dtype=object)
    values[5] = cell
    return values.infer_objects()


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"b": with_cell(COUNTS, np.inf)}, {}, "'b' has an infinite value in row 5"),
        ({"y": with_cell(COUNTS, -np.inf)}, {}, "'y' has an infinite value in row 5"),
        ({"b": with_cell(COUNTS / 3, "n.d.")}, {}, "'b' holds numbers, but row 5 has 'n.d.'"),
        ({"b": COUNTS * 1j}, {}, "'b' holds complex numbers"),
        ({"b": COUNTS * 1e200}, {}, "'b' is too large or too small"),
        ({"y": COUNTS * 1e200}, {}, "'y' is too large or too small"),
        ({"y": COUNTS * 1e-200}, {}, "'y' is too large or too small"),
        ({"y": 2.5}, {}, "'y' is constant.* 2.5"),
        ({"y": "case"}, {"family": "logistic"}, "only one class or value, 'case'"),
        ({"y": True}, {}, "only one class or value, 'True'"),
        ({"y": np.nan}, {}, "0 rows would be left after dropping 120 with no value of 'y'"),
        ({"y": [f"note {i // 1.1}" for i in range(120)]}, {}, "too many to be classes"),
        ({"y": COUNTS}, {"family": "logistic"}, "needs two classes, but 'y' has 7"),
        (
            {"y": with_cell(COUNTS, -1)},
            {"family": "poisson"},
            "needs counts, but .y. has -1 in row 5",
        ),
        ({"y": with_cell(COUNTS, 0.5)}, {"family": "negbin"}, "has 0.5 in row 5"),
        ({"y": list("uvw") * 40}, {"family": "gaussian"}, "needs numbers.*'u'"),
        ({"y": list("uvw") * 40}, {"offset": "b"}, "cannot take an offset"),
        ({"y": COUNTS, "b": 365}, {"family": "poisson", "offset": "b"}, r"log\(exposure\)"),
        ({"b": with_cell(COUNTS, np.nan)}, {"offset": "b"}, "'b' has a missing value in row 5"),
        ({"b": with_cell(COUNTS, None)}, {"missing": "error"}, "'b' has a missing value in row 5"),
        ({}, {"offset": 2.0}, "offset must be a column's name"),
        ({}, {"adjust": "aa"}, "no column 'aa' for adjust. Did you mean 'a'"),
        ({}, {"adjust": "y"}, "'y' is both the target and in adjust"),
        ({}, {"groups": {"g": ["a"]}, "adjust": "a"}, "'a' is both in adjust and in the group"),
        ({}, {"groups": {"g": []}}, "no columns in the group 'g'"),
        ({}, {"groups": {"c": ["a", "b"]}}, "'c' has the name of a column outside it"),
        ({}, {"groups": [["a", "b"]]}, "groups must map"),
        ({}, {"exclude": ["a", "b", "c"]}, "no features to rank"),
        ({"a": 1, "b": 2, "c": 3}, {}, "no features to rank.*constant"),
        ({"b": np.arange(120)}, {"adjust": "b", "categorical": "b"}, "adjusting for 119 columns"),
        ({}, {"level": 95}, "level must be between 0 and 1"),
        ({}, {"draws": 0}, "draws must be a whole number"),
        ({}, {"chains": 1.5}, "chains must be a whole number"),
        ({}, {"prior": "spike"}, "prior cannot be 'spike'.*'horseshoe'"),
        ({}, {"family": "binomial"}, "family cannot be 'binomial'.*'logistic'"),
        ({}, {"missing": "mean"}, "missing cannot be 'mean'"),
    ],
)
def test_faults_in_columns_and_options(rank, frame, columns, options, message):
    with pytest.raises(InputError, match=message):
        rank(frame.assign(**columns), "y", **options)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.eye(6), np.arange(5), "X has 6 rows, but the target has 5"),
        (np.eye(3), np.arange(3), "Too few rows: X has 3 rows"),
        (np.eye(6), np.eye(6), r"one value for each row.*\(6, 6\)"),
        (np.ones((6, 2, 2)), np.arange(6), r"its shape is \(6, 2, 2\)"),
        ([[1, 2], [3]], [1, 2], "rows of one length"),
        (pd.DataFrame(index=range(6)), np.arange(6), "no features to rank"),
        (pd.DataFrame({"price": range(6)}), "prise", "Did you mean 'price'"),
        ("houses.csv", "price", "not a file name"),
    ],
)
def test_faults_in_shape(rank, X, y, message):
    with pytest.raises(ValueError, match=message):
        rank(X, y)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((200_000, 200_000), {}, "Exact ridge on 200,000 rows.* needs about 2,240.0 GB"),
        ((10, 10**9), {"prior": "horseshoe"}, "1,000,000,000 columns needs about 400.0 GB"),
    ],
)
def test_a_vast_problem_is_refused_before_it_is_read(rank, monkeypatch, shape, options, message):
    monkeypatch.setattr(_memory, "available_bytes", lambda: 8e9)
    monkeypatch.setattr("bayesrank.read.columns.profile.scan", lambda *_: pytest.fail("X was read"))
    with pytest.raises(InputError, match=f"{message} of memory, and 8.0 GB is available. Use"):
        rank(np.broadcast_to(np.int8(1), shape), np.arange(shape[0]), **options)


def test_too_many_dummies_are_refused_before_they_are_made(rank, monkeypatch):
    monkeypatch.setattr(_memory, "available_bytes", lambda: 8e9)
    X = pd.DataFrame({"code": np.arange(100_000)})
    with pytest.raises(InputError, match="Encoding 100,000 rows and 99,999 columns needs about"):
        rank(X, np.sin(X.code), categorical="code")

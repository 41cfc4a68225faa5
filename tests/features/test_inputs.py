"""Every kind of table gives the same answer, and none is changed."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse


@pytest.fixture
def mixed(frame, rng):
    """Whole numbers, labels and truth values, each with gaps."""
    columns = {
        "count": rng.integers(9, size=120).tolist(),
        "colour": rng.choice(["red", "green", "blue"], 120).tolist(),
        "flag": (rng.random(120) < 0.5).tolist(),
        "a": frame.a.tolist(),
    }
    for row, cells in enumerate(columns.values()):
        cells[row] = None
    return columns | {"y": frame.y.tolist()}


def nullable(columns):
    types = {"count": "Int64", "colour": "string", "flag": "boolean", "a": "Float64"}
    return pd.DataFrame(columns).astype(types)


def arrow(columns):
    return pytest.importorskip("pyarrow").table(columns).to_pandas(types_mapper=pd.ArrowDtype)


def polars(columns):
    return pytest.importorskip("polars").DataFrame(columns)


def polars_categorical(columns):
    return polars(columns).cast({"colour": pytest.importorskip("polars").Categorical})


KINDS = {
    "nullable": nullable,
    "categorical": lambda columns: pd.DataFrame(columns).astype({"colour": "category"}),
    "objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "arrow": arrow,
    "polars": polars,
    "polars categorical": polars_categorical,
    "lazy": lambda columns: polars(columns).lazy(),
    "dict": dict,
}


@pytest.mark.parametrize("kind", KINDS)
def test_table_types_agree(rank, mixed, kind):
    expected, ranking = rank(pd.DataFrame(mixed), "y"), rank(KINDS[kind](mixed), "y")
    pd.testing.assert_frame_equal(ranking.table, expected.table, rtol=1e-5)
    assert ranking.notes == expected.notes


@pytest.mark.parametrize("prior", ["ridge", "horseshoe"])
@pytest.mark.parametrize("layout", ["C", "F"])
@pytest.mark.parametrize("options", [{}, {"adjust": [1], "nonlinear": True}, {"missing": "drop"}])
def test_arrays_are_never_changed(rank, frame, prior, layout, options):
    X, y = np.array(frame[["a", "b", "c"]], order=layout) + 5, np.array(frame.y)
    offset = np.array(frame.c)
    if options:
        X[3, 0] = y[4] = np.nan
    copies = [array.copy() for array in (X, y, offset)]
    rank(X, y, offset=offset, prior=prior, draws=20, **options)
    for array, copy in zip((X, y, offset), copies, strict=True):
        np.testing.assert_array_equal(array, copy)
        assert array.flags.writeable


def test_frames_and_sparse_matrices_are_never_changed(rank, mixed, frame):
    table = nullable(mixed).astype({"colour": "category"})
    copy = table.copy(deep=True)
    rank(table, "y", adjust="flag", groups={"g": ["a", "count"]})
    pd.testing.assert_frame_equal(table, copy)
    matrix = sparse.csc_array(frame[["a", "b", "c"]].clip(lower=0).to_numpy())
    before = matrix.toarray()
    rank(matrix, frame.y)
    np.testing.assert_array_equal(matrix.toarray(), before)


def test_a_shuffled_target_is_not_paired_by_position(rank, frame):
    with pytest.raises(ValueError, match="same row labels in different orders"):
        rank(frame.drop(columns="y"), frame.y[::-1])


def test_duplicate_columns_tie(rank, frame):
    table = rank(frame.assign(twin=frame.a), "y").table
    assert table.importance["twin"] == pytest.approx(table.importance["a"], rel=1e-4)
    assert table.coef["twin"] + table.coef["a"] == pytest.approx(3, abs=0.3)


def test_a_single_feature(rank, frame):
    table = rank(frame.a.to_numpy(), frame.y).table
    assert table[["rank", "rank_low", "rank_high"]].loc["x0"].tolist() == [1, 1, 1]


@pytest.mark.parametrize("prior", ["ridge", "horseshoe"])
def test_a_perfect_fit(rank, frame, noted, prior):
    ranking = rank(frame.assign(y=2 * frame.a - frame.b), "y", prior=prior)
    np.testing.assert_allclose(ranking.table.coef[["a", "b", "c"]], [2, -1, 0], atol=1e-3)
    assert noted(ranking, "fit the target perfectly")

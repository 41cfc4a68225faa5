"""Masked, sparse and lazy arrays, and one new row."""

import numpy as np
import pandas as pd
import pytest
from flawed_data import features, quick
from scipy import sparse

from bayesrank.cli import main

X = features(np.random.default_rng(0), 120).clip(lower=0)
Y = (2 * X.a + X.b + np.random.default_rng(1).normal(size=120)).to_numpy()
RIDGE = {"prior": "ridge", "missing": "drop", "nonlinear": False, "interactions": False}


def assert_same(given, plain):
    assert np.allclose(*(quick(each, Y, **RIDGE).table.coef for each in (given, plain)), rtol=1e-4)


def test_a_dask_array_keeps_its_mask():
    values = X.to_numpy().copy()
    values[::7, 0] = 3.21
    masked = np.ma.masked_equal(values, 3.21)
    assert_same(
        pytest.importorskip("dask.array").from_array(masked, (40, 3), asarray=False), masked
    )


def test_dask_chunks_may_be_sparse():
    chunks = pytest.importorskip("dask.array").from_array(X.to_numpy(), (40, 3))
    assert_same(chunks.map_blocks(sparse.csr_matrix), X)


@pytest.mark.filterwarnings("ignore")
def test_anndata_may_be_lazy(tmp_path):
    anndata = pytest.importorskip("anndata", minversion="0.12")
    pytest.importorskip("xarray")
    obs = pd.DataFrame(index=pd.Index(list(map(str, range(120))), dtype=object))
    obs = obs.assign(y=Y).set_axis(pd.Index(["y"], dtype=object), axis=1)
    var = pd.DataFrame(index=pd.Index(list(X), dtype=object))
    anndata.AnnData(X.to_numpy(), obs, var).write_h5ad(tmp_path / "cells.h5ad")
    assert_same(anndata.experimental.read_lazy(tmp_path / "cells.h5ad"), X)


def test_one_row_may_be_a_dict_or_a_series():
    frame = X.assign(site=np.where(X.c > 0, "north", "south"))
    ranking = quick(frame, Y)
    for row in (frame.iloc[3], frame.iloc[3].to_dict()):
        assert ranking.predict(row) == pytest.approx(ranking.predict(frame)[3:4])


def partitioned_table(n_rows):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(n_rows, 5)), columns=list("abcde"))
    table = table.assign(shop=rng.choice(list("uvw"), n_rows), count=rng.integers(9, size=n_rows))
    eta = table.b + table.d / 2 + 1.5 * (table.shop == "v")
    return table.assign(y=rng.logistic(eta) > 0)


def test_a_small_dask_frame_gives_the_frames_result():
    table = partitioned_table(300)
    frame = pytest.importorskip("dask.dataframe").from_pandas(table, npartitions=3)
    pd.testing.assert_frame_equal(quick(frame, "y").table, quick(table, "y").table)


def test_the_numbers_of_a_large_folder_of_parquet_files_stay_there(tmp_path, monkeypatch, capsys):
    pytest.importorskip("dask.dataframe")
    table = partitioned_table(30_000)
    for at in range(3):
        table.iloc[10_000 * at : 10_000 * (at + 1)].to_parquet(tmp_path / f"{at}.parquet")
    monkeypatch.setattr("bayesrank.read.files.partitioned.GATHERED_CELLS", 0)
    saved = tmp_path / "ranking.csv"
    monkeypatch.setattr("sys.argv", ["", "rank", str(tmp_path), "--target", "y", "-o", str(saved)])
    with pytest.raises(SystemExit, match="0"):
        main()
    assert "gathered" not in capsys.readouterr().err
    ours, theirs = pd.read_csv(saved, index_col="feature"), quick(table, "y").table
    assert list(ours.index[:3]) == list(theirs.index[:3]) == ["b", "shop", "d"]
    np.testing.assert_allclose(ours.importance[:3], theirs.importance[:3], rtol=0.02)

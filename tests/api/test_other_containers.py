"""Masked, sparse and lazy arrays, and one new row."""

import numpy as np
import pandas as pd
import pytest
from flawed_data import features, quick
from scipy import sparse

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

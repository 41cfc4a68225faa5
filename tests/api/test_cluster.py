"""Ranking on two worker processes, which listen on loopback only."""

import logging
import os
import sys
import threading

import numpy as np
import pandas as pd
import pytest

import bayesrank
from bayesrank._support import progress as _progress
from bayesrank._support import workers as _workers
from bayesrank.cli import main
from bayesrank.samplers import ensemble, ridge

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")
pytestmark = pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")

RIDGE = {"prior": "ridge", "draws": 40, "chains": 2, "rng": 0}


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=logging.CRITICAL,
    ) as started:
        yield started


def data(n, p):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p))
    return X, 3 * X[:, 0] - 2 * X[:, 1] + rng.normal(size=n)


def in_zarr(X, chunks, folder):
    zarr = pytest.importorskip("zarr")
    zarr.open_array(folder, mode="w", shape=X.shape, chunks=chunks, dtype=X.dtype)[:] = X
    return da.from_zarr(str(folder))


@pytest.mark.long
@pytest.mark.parametrize(("shape", "chunks"), [((40, 9000), (40, 1500)), ((12000, 8), (3000, 8))])
def test_ridge_leaves_x_on_the_workers(cluster, shape, chunks, tmp_path, monkeypatch):
    monkeypatch.setattr("bayesrank.selection.fewest.MOST_ROWS", 50)  # as this table is small
    (X, y), here, fetched = data(*shape), os.getpid(), []
    local = bayesrank.rank(X, y, **RIDGE).table

    def elsewhere(chunk):
        assert os.getpid() != here
        return chunk

    def counted(array, compute=da.Array.compute, **options):
        fetched.append(array.size)
        return compute(array, **options)

    monkeypatch.setattr(da.Array, "compute", counted)
    remote = in_zarr(X, chunks, tmp_path).map_blocks(elsewhere, meta=X[:0, :0])
    with distributed.Client(cluster):
        ranking = bayesrank.rank(remote, y, **RIDGE)
    assert sum(fetched) < X.size / 10  # only some leading columns, in some rows
    assert not any("gathered" in note for note in ranking.notes)
    exact = ["rank", "importance", "coef"]
    pd.testing.assert_frame_equal(ranking.table[exact], local[exact], rtol=1e-7)


def test_the_adaptive_prior_on_a_cluster_agrees_with_memory(cluster, tmp_path):
    (X, y), options = data(40, 3000), {"prior": "adaptive", "draws": 1000, "rng": 0}
    local = bayesrank.rank(X, y, **options).table
    with distributed.Client(cluster):
        ranking = bayesrank.rank(in_zarr(X, (40, 1000), tmp_path), y, **options)
    assert not any("gathered" in note or "brought" in note for note in ranking.notes)
    assert list(ranking.table.index[:2]) == ["x0", "x1"]
    np.testing.assert_allclose(ranking.table.coef[:2], local.coef[:2], rtol=0.05)


def test_a_note_says_when_x_had_to_be_gathered():
    X, y = data(30, 5)
    ranking = bayesrank.rank(da.from_array(X), y, groups={"g": [0, 1]}, **RIDGE)
    assert any("gathered" in note for note in ranking.notes)


@pytest.mark.parametrize("with_gaps", [False, True])
def test_chains_and_imputations_give_the_local_result(cluster, with_gaps, monkeypatch):
    monkeypatch.setattr(ensemble, "WARM_UP_WINDOWS", (10, 10))
    X, y = data(30, 6)
    if with_gaps:
        X[::7, 1] = np.nan
    local = bayesrank.rank(X, y, draws=100, chains=2, rng=0)
    with distributed.Client(cluster), distributed.get_task_stream() as stream:
        remote = bayesrank.rank(X, y, draws=100, chains=2, rng=0)
    assert len(stream.data) >= 3 * 2 * local._contents.facts.imputations
    assert not _workers.has_cluster()
    pd.testing.assert_frame_equal(remote.table, local.table, check_exact=True)
    assert np.array_equal(remote.coef_draws, local.coef_draws)


def test_the_scheduler_flag_runs_the_chains_there(cluster, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(ensemble, "WARM_UP_WINDOWS", (10, 10))
    X, y = data(30, 4)
    pd.DataFrame(X, columns=list("abcd")).assign(y=y).to_csv(tmp_path / "data.csv", index=False)

    def printed(*flags):
        quick = ["--target", "y", "--draws", "100", "--chains", "2", "--format", "csv"]
        command = ["bayesrank", "rank", str(tmp_path / "data.csv"), *quick, *flags]
        monkeypatch.setattr(sys, "argv", command)
        before = cluster.scheduler.n_tasks
        with pytest.raises(SystemExit) as stopped:
            main()
        assert not stopped.value.code
        return capsys.readouterr().out, cluster.scheduler.n_tasks - before

    remote, tasks = printed("--scheduler", cluster.scheduler_address)
    assert tasks >= 3 * 2
    assert printed() == (remote, 0)


@pytest.mark.long
def test_losing_a_worker_midway_gives_the_same_answer(cluster, tmp_path, monkeypatch):
    X, y = data(40, 3000)
    trigger, pulled, draw = tmp_path / "trigger", tmp_path / "pulled", ridge.ExactRidge.draw
    batches = []

    def fatal_once(chunk):
        try:
            trigger.rename(pulled)
        except FileNotFoundError:
            return chunk
        os._exit(1)

    def arm_at_the_second_batch(*arguments):
        batches.append(None)
        if len(batches) == 2:
            trigger.touch()
        return draw(*arguments)

    remote = in_zarr(X, (40, 500), tmp_path / "x").map_blocks(fatal_once, meta=X[:0, :0])
    with distributed.Client(cluster):
        calm = bayesrank.rank(remote, y, **RIDGE)
        monkeypatch.setattr(ridge.ExactRidge, "draw", arm_at_the_second_batch)
        shaken = bayesrank.rank(remote, y, **RIDGE)
    assert pulled.exists()
    pd.testing.assert_frame_equal(shaken.table, calm.table, check_exact=True)
    assert np.array_equal(shaken.coef_draws, calm.coef_draws)


def test_a_cluster_whose_workers_are_queued_is_waited_for(monkeypatch):
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    (X, y), said = data(30, 4), []
    with (
        distributed.LocalCluster(
            n_workers=0, processes=False, protocol="tcp", **settings
        ) as queued,
        distributed.Client(queued) as client,
    ):

        def start_a_worker(self, message):
            said.append(message)
            if not client.nthreads():
                threading.Timer(0.3, queued.scale, [1]).start()

        monkeypatch.setattr(_progress._Messages, "say", start_a_worker)
        ranking = bayesrank.rank(X, y, **RIDGE)
        assert len(client.nthreads()) == 1
    assert "no workers yet" in said[0]
    assert ranking.table.index[0] == "x0"

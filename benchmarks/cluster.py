"""Ridge on a Zarr matrix that is larger than either of two workers' memory limits.

It is ranked three times: in one process from memory, which is the floor; on the cluster; and on
the cluster with a worker killed midway. The cluster listens on loopback only.
"""

import argparse
import logging
import tempfile
import threading
from contextlib import contextmanager
from functools import partial

import dask.array as da
import numpy as np
import psutil
import zarr
from distributed import Client
from measuring import in_fresh_process, measure

import bayesrank

ROWS, CHUNK_COLUMNS, PLANTED = 500, 8000, 10
rank = partial(bayesrank.rank, prior="ridge", draws=400, rng=0, progress=False)


def write(folder, columns):
    rng = np.random.default_rng(0)
    X = zarr.open_array(
        folder, mode="w", shape=(ROWS, columns), chunks=(ROWS, CHUNK_COLUMNS), dtype="float64"
    )
    for start in range(0, columns, CHUNK_COLUMNS):
        width = min(CHUNK_COLUMNS, columns - start)
        X[:, start : start + width] = rng.standard_normal((ROWS, width))
    return X[:, :PLANTED].sum(axis=1) + rng.standard_normal(ROWS)


def compile_kernels():
    rng = np.random.default_rng(0)
    rank(rng.standard_normal((10, 70_000)), rng.standard_normal(10), draws=8)


def in_memory(folder, y):
    compile_kernels()
    X = zarr.open_array(folder, mode="r")[:]
    return measure(lambda: rank(X, y, n_jobs=2).table)


@contextmanager
def watched_workers(limit_gb):
    """The client, two workers' processes, and a growing list of their sizes in GB."""
    with Client(
        n_workers=2,
        threads_per_worker=1,
        memory_limit=int(limit_gb * 1e9),
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=logging.CRITICAL,
    ) as client:
        processes = [psutil.Process(pid) for pid in client.run(process_id).values()]
        done, sizes = threading.Event(), []

        def watch():
            while not done.wait(0.05):
                sizes.extend(map(resident_gb, processes))

        threading.Thread(target=watch, daemon=True).start()
        yield client, processes, sizes
        done.set()


def on_cluster(folder, y, limit_gb, kill_after):
    """The measure, the workers' highest memory in GB, and how many workers were lost."""
    compile_kernels()
    with watched_workers(limit_gb) as (client, processes, sizes):
        client.run(compile_kernels)
        killer = threading.Timer(kill_after or 0, processes[0].kill)
        if kill_after:
            killer.start()
        run = measure(lambda: rank(da.from_zarr(folder), y).table)
        killer.cancel()
        return run, max(sizes), sum(not process.is_running() for process in processes)


def process_id():
    return psutil.Process().pid


def resident_gb(process):
    try:
        return process.memory_info().rss / 1e9
    except psutil.NoSuchProcess:
        return 0.0


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--columns", type=int, default=400_000)
    parser.add_argument("--limit-gb", type=float, default=0.7, help="of each worker")
    options = parser.parse_args()
    size = 8 * ROWS * options.columns / 1e9
    print(
        f"{ROWS} x {options.columns:,}: {size:.1f} GB. Each worker may use {options.limit_gb} GB."
    )
    with tempfile.TemporaryDirectory() as folder:
        y = write(folder, options.columns)
        floor = in_fresh_process(in_memory, folder, y)
        print(f"in memory:     {floor.seconds:6.1f} s", flush=True)
        tables, kill_after = [], None
        for name in ("cluster:", "one killed:"):
            run, most, lost = in_fresh_process(on_cluster, folder, y, options.limit_gb, kill_after)
            print(
                f"{name:<14} {run.seconds:6.1f} s, {run.seconds / floor.seconds:.2f} times that. "
                f"Client +{run.peak_gb:.2f} GB, largest worker {most:.2f} GB, {lost} lost.",
                flush=True,
            )
            tables.append(run.result)
            kill_after = run.seconds / 2
    gap = (tables[0].importance / floor.result.importance - 1).abs().max()
    print(f"Importances differ from those in memory by at most {gap:.0e} of their size.")
    print(f"The same table after losing a worker: {tables[0].equals(tables[1])}")

"""Two classes, from a folder of Parquet files that is larger than both workers' memory together.

It is ranked on the cluster, and then from memory. The cluster listens on loopback only.
"""

import argparse
import tempfile
import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
from cluster import watched_workers
from measuring import in_fresh_process, measure
from scipy.special import expit

import bayesrank

ROWS_A_FILE, N_NUMBERS, N_LEADERS = 250_000, 30, 7
SHOPS = {"north": 0.0, "east": 0.3, "south": -0.2, "west": 0.1}


def simulated(seed, n_rows):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.standard_normal((N_NUMBERS, n_rows)).T).add_prefix("x")
    table["shop"] = rng.choice(list(SHOPS), n_rows)
    eta = table.iloc[:, :5] @ np.linspace(0.6, 0.1, 5) + 0.2 * table.x5**2 + table.shop.map(SHOPS)
    return table.assign(y=rng.random(n_rows) < expit(eta - 1))


def rank(table):
    warnings.simplefilter("ignore")
    ranking = bayesrank.rank(table, "y", rng=0, progress=False)
    return ranking.table, [note for note in ranking.notes if "gathered" in note]


def in_memory(folder):
    rank(simulated(0, 30_000))
    table = pd.read_parquet(folder)
    return measure(lambda: rank(table))


def on_cluster(folder, limit_gb):
    rank(simulated(0, 30_000))
    with watched_workers(limit_gb) as (_, _, sizes):
        return measure(lambda: rank(dd.read_parquet(folder))), max(sizes)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--limit-gb", type=float, default=1.0, help="of each worker")
    given = parser.parse_args()
    size = 8 * N_NUMBERS * given.rows / 1e9
    print(f"{given.rows:,} rows: {size:.1f} GB. Each worker may use {given.limit_gb} GB.")
    with tempfile.TemporaryDirectory() as folder:
        for at in range(given.rows // ROWS_A_FILE):
            simulated(at, ROWS_A_FILE).to_parquet(f"{folder}/part-{at:04}.parquet")
        run, most = in_fresh_process(on_cluster, folder, given.limit_gb)
        print(f"cluster:   {run.seconds:6.1f} s. Client +{run.peak_gb:.1f} GB, ", end="")
        print(f"largest worker {most:.2f} GB.", *run.result[1], flush=True)
        floor = in_fresh_process(in_memory, folder)
        print(f"in memory: {floor.seconds:6.1f} s. +{floor.peak_gb:.1f} GB.")
    ours, theirs = (each.result[0].importance[:N_LEADERS] for each in (run, floor))
    print(f"The same {N_LEADERS} leaders, in the same order: {ours.index.equals(theirs.index)}")
    print(f"Their importances differ by at most {(ours / theirs - 1).abs().max():.1%}.")

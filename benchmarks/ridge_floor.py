"""A whole ridge `rank` call against the least arithmetic it needs, timed in the same run.

The floor is plain single-precision NumPy on columns that are standardised already: the Gram
matrix and its eigendecomposition, the normal draws, the two products, and one sort of each draw.
BLAS gets the same cores as `rank`. Kernels are compiled before the clock starts.
"""

import argparse

import joblib
import numpy as np
from measuring import in_fresh_process, measure
from threadpoolctl import threadpool_limits

import bayesrank

ROWS, PLANTED = 500, 10
CASES = {  # columns, type, draws, the most that the ratio should be
    "20k": (20_000, np.float64, 4000, 1.5),
    "100k": (100_000, np.int8, 1000, None),
    "1m": (1_000_000, np.int8, 1000, 2.0),
}
FLOOR_BATCH = 250  # draws: enough for BLAS to run at full speed


def data(columns, dtype):
    rng = np.random.default_rng(0)
    if dtype == np.int8:
        X = rng.integers(0, 3, (ROWS, columns), dtype)
    else:
        X = rng.standard_normal((ROWS, columns))
    return X, X[:, :PLANTED].sum(axis=1) + rng.standard_normal(ROWS)


def floor(X, draws):
    rng = np.random.default_rng(0)
    np.linalg.eigh(X @ X.T)
    normals, coefs = np.empty((2, FLOOR_BATCH, X.shape[1]), np.float32)
    for _ in range(draws // FLOOR_BATCH):
        rng.standard_normal(dtype=np.float32, out=normals)
        np.matmul(normals @ X.T, X, out=coefs)
        coefs.sort(axis=1)


def time_floor(columns, dtype, draws, jobs):
    X = data(columns, dtype)[0].astype(np.float32)
    X -= X.mean(axis=0)
    X /= np.sqrt(np.einsum("ij,ij->j", X, X))
    with threadpool_limits(jobs):
        return measure(lambda: floor(X, draws))


def time_rank(columns, dtype, draws, jobs):
    X, y = data(columns, dtype)
    options = {"prior": "ridge", "rng": 0, "n_jobs": jobs, "progress": False}
    bayesrank.rank(X[:20, :70_000], y[:20], draws=8, **options)

    def run():
        table = bayesrank.rank(X, y, draws=draws, **options).table
        return sum(int(name[1:]) < PLANTED for name in table.index[: 2 * PLANTED])

    return measure(run)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--jobs", type=int, default=joblib.cpu_count())
    options = parser.parse_args()
    seconds = {}
    for name in options.cases:
        columns, dtype, draws, target = CASES[name]
        least, ours = (
            in_fresh_process(timer, columns, dtype, draws, options.jobs)
            for timer in (time_floor, time_rank)
        )
        seconds[name] = ours.seconds
        print(
            f"{ROWS} x {columns:,} {dtype.__name__}, {draws:,} draws, {options.jobs} cores\n"
            f"  floor {least.seconds:6.2f} s  (CPU {least.cpu_seconds:.2f} s)\n"
            f"  rank  {ours.seconds:6.2f} s  (CPU {ours.cpu_seconds:.2f} s), "
            f"{ours.peak_gb:.2f} GB beyond X, {ours.result} of {PLANTED} planted in the top 20\n"
            f"  ratio {ours.seconds / least.seconds:6.2f}    "
            f"(CPU {ours.cpu_seconds / least.cpu_seconds:.2f})"
            + (f", target {target}" if target else ""),
            flush=True,
        )
    if {"100k", "1m"} <= set(seconds):
        print(f"Ten times the columns: {seconds['1m'] / seconds['100k']:.1f}x the time, target 13")

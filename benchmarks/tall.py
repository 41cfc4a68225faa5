"""A default run on a million rows, against X'X in double precision and a run on 2,000 rows.

The bound is five times X'X, plus the small run. BLAS gets the same cores as `rank`.
"""

import argparse

import joblib
import numpy as np
from measuring import in_fresh_process, measure
from threadpoolctl import threadpool_limits

import bayesrank

COLUMNS, FEW_ROWS = 200, 2000


def data(rows):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, COLUMNS))
    return X, X[:, :10] @ np.linspace(0.1, 1, 10) + rng.standard_normal(rows)


def time_gram(rows, jobs):
    X, _ = data(rows)
    with threadpool_limits(jobs):
        return min(measure(lambda: (X.T @ X).shape) for _ in range(3))


def time_rank(rows, jobs):
    options = {"rng": 0, "n_jobs": jobs, "progress": False}
    bayesrank.rank(*data(FEW_ROWS), **options)  # compiles, or loads the kernels
    X, y = data(rows)
    return measure(lambda: bayesrank.rank(X, y, **options).converged)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--jobs", type=int, default=joblib.cpu_count())
    options = parser.parse_args()
    gram = in_fresh_process(time_gram, options.rows, options.jobs)
    print(f"{options.jobs} cores\nX'X: {gram.seconds:.2f} s (CPU {gram.cpu_seconds:.2f} s)")
    runs = []
    for rows in (FEW_ROWS, options.rows):
        runs.append(run := in_fresh_process(time_rank, rows, options.jobs))
        print(
            f"rank, {rows:,} x {COLUMNS}: {run.seconds:.2f} s (CPU {run.cpu_seconds:.2f} s), "
            f"{run.peak_gb:.2f} GB beyond X, {'' if run.result else 'not '}converged"
        )
    small, large = runs
    wall = (large.seconds - small.seconds) / gram.seconds
    cpu = (large.cpu_seconds - small.cpu_seconds) / gram.cpu_seconds
    print(f"The extra rows cost {wall:.2f} times X'X (CPU {cpu:.2f}), target 5")

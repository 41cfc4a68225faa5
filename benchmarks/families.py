"""How well default runs find the true features of classes, counts and outcomes with outliers."""

import argparse
import time
import warnings

import numpy as np
from joblib import Parallel, delayed

import bayesrank
from bayesrank.experiments import linear_data, logistic_data, poisson_data

DESIGNS = {"logistic": logistic_data, "poisson": poisson_data}
CASES = {
    **{name: [(case, name) for case in ("I", "II", "III")] for name in DESIGNS},
    "outliers": [("I", family) for family in ("student_t", "laplace", "gaussian")],
}


def with_outliers(rng):
    """Function I, with a tenth of the targets moved by 5 to 10 standard deviations of y."""
    data = linear_data("I", n=100, snr=8, rng=rng)
    y, rows = data.y.copy(), rng.choice(100, 10, replace=False)
    y[rows] += rng.choice([-1, 1], 10) * rng.uniform(5, 10, 10) * data.y.std()
    return data, y


def run_one(name, case, family, replicate, draws):
    warnings.simplefilter("ignore", bayesrank.ConvergenceWarning)
    rng = np.random.default_rng([len(case), replicate])
    if name == "outliers":
        data, y = with_outliers(rng)
    else:
        data = DESIGNS[name](case, rng=rng)
        y = data.y
    start = time.perf_counter()
    ranking = bayesrank.rank(data.X, y, family=family, draws=draws, rng=rng, n_jobs=1)
    top_x = ranking.table["rank"][[f"x{j}" for j in data.true]].max()
    return top_x, top_x == len(data.true), ranking.converged, time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=40)
    parser.add_argument("--only", nargs="+", choices=list(CASES), default=list(CASES))
    parser.add_argument("--draws", type=int, help="a fixed number, in place of the default")
    arguments = parser.parse_args()
    print("| Data | Family | Exactly on top | Median TopX | Converged | Median seconds |")
    print("|---|---|---:|---:|---:|---:|")
    for name in arguments.only:
        for case, family in CASES[name]:
            runs = Parallel(n_jobs=-1)(
                delayed(run_one)(name, case, family, replicate, arguments.draws)
                for replicate in range(arguments.replicates)
            )
            top_x, exact, converged, seconds = np.transpose(runs)
            print(
                f"| {name} {case} | {family} | {exact.sum():.0f} of {len(runs)} "
                f"| {np.median(top_x):g} | {converged.sum():.0f} | {np.median(seconds):.1f} |",
                flush=True,
            )

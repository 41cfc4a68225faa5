"""The adaptive prior's speed at genome scale, against the horseshoe and ridge.

python benchmarks/adaptive.py planted | mice | million [--priors NAME ...] [--draws N]
"""

import argparse
import warnings

import numpy as np
from default_runs import PLANTED, data_of
from measuring import in_fresh_process, measure
from ridge_floor import data

import bayesrank

PRIORS = ["adaptive", "horseshoe", "ridge"]


def timed(case, prior, draws):
    warnings.simplefilter("ignore", bayesrank.ConvergenceWarning)
    X, y = data(1_000_000, np.int8) if case == "million" else data_of(case)
    options = {"prior": prior, "rng": 0, "progress": False}
    bayesrank.rank(np.asarray(X)[:200, :300].copy(), y[:200], draws=40, **options)  # compiles
    run = measure(lambda: bayesrank.rank(X, y, draws=draws, **options))
    table, true = run.result.table, range(10) if case == "million" else PLANTED
    state = f"converged: {run.result.converged}, leaders {' '.join(table.index[:5])}"
    if case != "mice":
        state += f", {table.index[:10].isin([f'x{j}' for j in true]).sum()} of 10 planted on top"
    return run._replace(result=state)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=["planted", "mice", "million"])
    parser.add_argument("--draws", type=int)
    parser.add_argument("--priors", nargs="+", choices=PRIORS, default=PRIORS[:1])
    options = parser.parse_args()
    for prior in options.priors:
        run = in_fresh_process(timed, options.part, prior, options.draws)
        print(
            f"{options.part}, {prior}: {run.seconds:.1f} s (CPU {run.cpu_seconds:.1f} s), "
            f"{run.peak_gb:.2f} GB beyond X, {run.result}",
            flush=True,
        )


if __name__ == "__main__":
    main()

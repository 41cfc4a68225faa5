"""The adaptive prior against the horseshoe and ridge: accuracy, and speed at genome scale.

python benchmarks/adaptive.py accuracy [--replicates N] [--draws N] [--only DESIGN ...]
python benchmarks/adaptive.py planted | mice | million [--priors NAME ...] [--draws N]
"""

import argparse
import warnings
import zlib
from functools import partial

import numpy as np
import pandas as pd
from default_runs import PLANTED, data_of
from harder import with_error
from harder_designs import DESIGNS
from measuring import in_fresh_process, measure
from ridge_floor import data

import bayesrank
from bayesrank.experiments import linear_data
from bayesrank.experiments._posterior import posterior_ranks
from bayesrank.experiments._scores import ranks_of

PRIORS = ["adaptive", "horseshoe", "ridge"]
DRAWERS = {
    f"{function}-{snr}": partial(lambda f, s, rng: linear_data(f, snr=s, rng=rng), function, snr)
    for function in ("I", "II", "III")
    for snr in (1, 8)
} | {name: design.draw for name, design in DESIGNS.items() if design.available()}


def accuracy(name, replicates, draws):
    """A row of mean TopX, and the paired difference from the better of the other two."""
    rows = []
    for replicate in range(replicates):
        rng = np.random.default_rng([zlib.crc32(name.encode()), replicate])
        made, row = DRAWERS[name](rng), {}
        for prior in PRIORS:
            scores = posterior_ranks(made.X, made.y, rng, prior=prior, draws=draws)
            row[prior] = ranks_of(scores.score, rng)[made.true].max()
        rows.append(row)
    table = pd.DataFrame(rows)
    difference = table["adaptive"] - table[table[PRIORS[1:]].mean().idxmin()]
    cells = [with_error(column, 1) for column in (*(table[p] for p in PRIORS), difference)]
    print(f"| {name} | {replicates} | {' | '.join(cells)} |", flush=True)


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
    parser.add_argument("part", choices=["accuracy", "planted", "mice", "million"])
    parser.add_argument("--replicates", type=int, default=20)
    parser.add_argument("--draws", type=int)
    parser.add_argument("--only", nargs="+", choices=list(DRAWERS), default=list(DRAWERS))
    parser.add_argument("--priors", nargs="+", choices=PRIORS, default=PRIORS[:1])
    options = parser.parse_args()
    if options.part == "accuracy":
        print("| Design | Data sets | Adaptive | Horseshoe | Ridge | Adaptive less the better |")
        for name in options.only:
            accuracy(name, options.replicates, options.draws)
        return
    for prior in options.priors:
        run = in_fresh_process(timed, options.part, prior, options.draws)
        print(
            f"{options.part}, {prior}: {run.seconds:.1f} s (CPU {run.cpu_seconds:.1f} s), "
            f"{run.peak_gb:.2f} GB beyond X, {run.result}",
            flush=True,
        )


if __name__ == "__main__":
    main()

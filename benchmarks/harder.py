"""Compare ranking methods on harder problems than the authors', and print Markdown tables.

    python benchmarks/harder.py [--replicates N] [--only DESIGN ...] [--methods NAME ...]

BAYESRANK_DATA names the folder that holds wide/riboflavin.csv.gz and wide/mice.npz.
susieR, millipede and abess take part where they are installed.
"""

import argparse
import sys
import zlib

import numpy as np
import pandas as pd
from harder_designs import AUTHORS_DESIGNS, DESIGNS, SNR
from harder_methods import NAMES, warmed_up
from joblib import Parallel, delayed
from peers import PEER_NAMES, installed_peers

from bayesrank.experiments._methods import LABELS, timed_fit
from bayesrank.experiments._scores import ranks_of

EVERY_DESIGN = DESIGNS | AUTHORS_DESIGNS
LEGEND = f"""\
SNR is {SNR} unless stated. ± is a standard error over data sets. TopX is the worst rank of a true
feature. "In top k" is the share of the k true features that rank in the first k. "Coverage" is how
often a true feature's 95% rank interval holds its true rank, by var(x β), and "Width" is the mean
number of ranks in those intervals. Hall–Miller's intervals are for the rank by marginal
correlation, which can differ from that true rank. "Seconds" is the median on one thread; one forest
gives both of its rankings."""


def measure(data, scores, rng):
    ranks = ranks_of(scores.score, rng)[data.true]
    row = {
        "top_x": ranks.max(),
        "in_top_k": np.mean(ranks <= len(data.true)),
        "coverage": np.nan,
        "width": np.nan,
        "seconds": scores.seconds,
        "converged": scores.converged,
    }
    if scores.rank_low is not None:
        low, high = scores.rank_low[data.true], scores.rank_high[data.true]
        row["width"] = np.mean(high - low + 1)
        if data.coef is not None:
            truth = ranks_of(np.var(data.X * data.coef, axis=0), rng)[data.true]
            row["coverage"] = np.mean((low <= truth) & (truth <= high))
    return row


def run_replicate(name, replicate, wanted, seed):
    stream = np.random.SeedSequence(seed, spawn_key=(zlib.crc32(name.encode()), replicate))
    for_data, for_methods, for_ties = (int(word) for word in stream.generate_state(3))
    data = EVERY_DESIGN[name].draw(np.random.default_rng(for_data))
    return [
        {"design": name, "replicate": replicate, "method": method.labels[key]}
        | measure(data, scores, for_ties)
        for method in warmed_up(wanted, EVERY_DESIGN[name].nonlinear)
        for key, scores in timed_fit(method, data.X, data.y, for_methods).items()
        if key in wanted
    ]


def with_error(values, digits):
    if values.isna().all():
        return "–"
    error = f" ± {values.sem():.{digits}f}" if len(values) > 1 else ""
    return f"{values.mean():.{digits}f}{error}"


def markdown(results):
    rows = [
        {
            "Method": label,
            "Median TopX": f"{runs['top_x'].median():g}",
            "Mean TopX": with_error(runs["top_x"], 1),
            "In top k": with_error(runs["in_top_k"], 2),
            "Coverage": with_error(runs["coverage"], 2),
            "Width": with_error(runs["width"], 0),
            "Seconds": f"{runs['seconds'].median():.2f}",
            "Not converged": str((~runs["converged"]).sum() or ""),
        }
        for label, runs in results.groupby("method", sort=False)
    ]
    lines = [list(rows[0]), ["---"] + ["---:"] * (len(rows[0]) - 1), *(r.values() for r in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def adaptive_against_the_better(results):
    top_x = results.pivot(index="replicate", columns="method", values="top_x")
    adaptive, *rivals = (LABELS[name] for name in ("adaptive", "default", "ridge"))
    if not {adaptive, *rivals} <= set(top_x):
        return ""
    difference = top_x[adaptive] - top_x[top_x[rivals].mean().idxmin()]
    return f"\nTopX, adaptive less the better of horseshoe and ridge: {with_error(difference, 1)}\n"


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--replicates", type=int, default=20, help="data sets a design (20)")
    parser.add_argument("--only", nargs="+", choices=list(EVERY_DESIGN), default=list(DESIGNS))
    parser.add_argument("--methods", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--n-jobs", type=int, default=-1)
    arguments = parser.parse_args()
    if arguments.replicates < 1 or arguments.seed < 0 or arguments.n_jobs == 0:
        parser.error("--replicates must be 1 or more, --seed 0 or more, and --n-jobs not 0")
    return arguments


def main():
    arguments = parse_arguments()
    wanted = tuple(arguments.methods)
    print(LEGEND)
    if peers := set(wanted) & set(PEER_NAMES):
        for name in sorted(peers.difference(*(peer.labels for peer in installed_peers()))):
            print(f"\nSkipped {name}: it is not installed.")
    for name in arguments.only:
        design = EVERY_DESIGN[name]
        if not design.available():
            print(f"\nSkipped {name}: set BAYESRANK_DATA to a folder that holds {design.file}.")
            continue
        replicates = Parallel(n_jobs=arguments.n_jobs, return_as="generator")(
            delayed(run_replicate)(name, replicate, wanted, arguments.seed)
            for replicate in range(arguments.replicates)
        )
        rows = []
        for done, replicate in enumerate(replicates, 1):
            rows += replicate
            print(f"{name}: {done} of {arguments.replicates}", file=sys.stderr)
        if rows:
            print(f"\n### {name}\n\n{design.description}. Data sets: {arguments.replicates}.\n")
            results = pd.DataFrame(rows)
            print(markdown(results), adaptive_against_the_better(results), sep="\n", flush=True)


if __name__ == "__main__":
    main()

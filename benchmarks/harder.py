"""The order of true features, beside rival methods, on the authors' simulations and harder ones.

BAYESRANK_DATA names the folder that holds wide/riboflavin.csv.gz and wide/mice.npz.
susieR, millipede and abess take part where they are installed.
"""

import argparse
import sys
import zlib

import numpy as np
import pandas as pd
from harder_designs import AUTHORS_DESIGNS, DESIGNS, SNR
from joblib import Parallel, delayed
from peers import PEER_NAMES, installed_peers, warmed_up
from revisions import print_header, print_row

from bayesrank.experiments._methods import METHODS, timed_fit
from bayesrank.experiments._scores import ranks_of

EVERY_DESIGN = AUTHORS_DESIGNS | DESIGNS
USUAL = ["default", "horseshoe", "adaptive", "ridge", "lasso_path", "isis", "hall_miller"]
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
        for method in warmed_up(wanted)
        for key, scores in timed_fit(method, data.X, data.y, for_methods).items()
        if key in wanted
    ]


def with_error(values, digits):
    if values.isna().all():
        return "–"
    error = f" ± {values.sem():.{digits}f}" if len(values) > 1 else ""
    return f"{values.mean():.{digits}f}{error}"


def print_tables(results):
    """A row for each design, and a column for each method."""
    for title, cell in (
        ("Mean TopX", lambda runs: with_error(runs["top_x"], 1)),
        ("Median TopX", lambda runs: f"{runs['top_x'].median():g}"),
        ("In top k", lambda runs: with_error(runs["in_top_k"], 2)),
        ("Coverage", lambda runs: with_error(runs["coverage"], 2)),
        ("Width", lambda runs: with_error(runs["width"], 0)),
        ("Seconds", lambda runs: f"{runs['seconds'].median():.2f}"),
        ("Not converged", lambda runs: (~runs["converged"]).sum()),
    ):
        print_header(title, *results["method"].unique())
        for name, design in results.groupby("design", sort=False):
            print_row(name, *(cell(runs) for _, runs in design.groupby("method", sort=False)))


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--replicates", type=int, default=20, help="data sets a design (20)")
    parser.add_argument("--only", nargs="+", choices=list(EVERY_DESIGN), default=list(EVERY_DESIGN))
    parser.add_argument("--methods", nargs="+", choices=[*METHODS, *PEER_NAMES], default=USUAL)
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
    rows = []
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
        rows += [row for replicate in replicates for row in replicate]
        print(f"{name}: {design.description}", file=sys.stderr)
    print_tables(pd.DataFrame(rows))

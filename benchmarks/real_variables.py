"""Whether factors, splines and imputed columns are ranked fairly, and found when they matter.

fairness   With no signal, how often a 30-level factor or a spline comes first, against a column.
blanks     The diabetes data with a fifth of the feature cells blanked at random.
friedman   Friedman #1 (n = 150, p = 100, noise 1), with and without nonlinear=True.

    python benchmarks/real_variables.py [--replicates 40] [--only friedman] [--prior ridge]
"""

import argparse
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes, make_friedman1

import bayesrank

PLAIN_COLUMNS = 9
NULL_RUNS_A_REPLICATE = 5  # a rate near one in ten needs more runs than the other figures


def share(hits):
    return f"{np.sum(hits)} of {len(hits)} ({np.mean(hits):.0%})"


def fairness(rank, replicates, rng, n=200):
    """The plain columns have five values, so that nonlinear=True leaves them straight."""
    kinds = {
        "30-level factor": (lambda: pd.Categorical(rng.integers(30, size=n)), False),
        "spline": (lambda: rng.normal(size=n), True),
    }
    for kind, (column, nonlinear) in kinds.items():
        firsts = []
        for _ in range(NULL_RUNS_A_REPLICATE * replicates):
            X = pd.DataFrame(rng.integers(5, size=(n, PLAIN_COLUMNS))).assign(wide=column())
            table = rank(X, rng.normal(size=n), nonlinear=nonlinear).table
            firsts.append(table.index[0] == "wide")
        plain = (1 - np.mean(firsts)) / PLAIN_COLUMNS
        print(
            f"No signal, {kind}: first in {share(firsts)}; a plain column in {plain:.1%}; "
            f"ratio {np.mean(firsts) / plain:.2f}"
        )
    found = []
    for _ in range(replicates):
        X, levels = pd.DataFrame(rng.normal(size=(n, PLAIN_COLUMNS))), rng.integers(30, size=n)
        y = rng.normal(scale=0.7, size=30)[levels] + rng.normal(size=n)
        found.append(rank(X.assign(wide=pd.Categorical(levels)), y).table.index[0] == "wide")
    print(f"A factor that explains a third of the variance: first in {share(found)}")


def blanks(rank, replicates, rng):
    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)

    def widths(table):
        return (table.rank_high - table.rank_low).mean(), (table.coef_sd * X.std()).mean()

    complete = widths(rank(X, y).table)
    tables = [rank(X.mask(rng.random(X.shape) < 0.2), y).table for _ in range(replicates)]
    stayed = [{"bmi", "s5", "bp"} <= set(table.index[:4]) for table in tables]
    blanked = np.array([widths(table) for table in tables])
    print(f"Blanked diabetes: bmi, s5 and bp in the top four in {share(stayed)}")
    for at, figure in enumerate(("width of a rank interval", "SD of a standardised coefficient")):
        print(
            f"  Mean {figure}: {complete[at]:.2f} complete, {blanked[:, at].mean():.2f} blanked; "
            f"larger in {share(blanked[:, at] > complete[at])}"
        )


def friedman(rank, replicates, rng):
    found = {True: [], False: []}
    for _ in range(replicates):
        X, y = make_friedman1(150, 100, noise=1.0, random_state=int(rng.integers(2**31)))
        order = rng.permutation(100)
        true = {f"x{j}" for j in np.flatnonzero(order < 5)}
        for nonlinear, hits in found.items():
            hits.append(set(rank(X[:, order], y, nonlinear=nonlinear).table.index[:5]) == true)
    print(
        f"Friedman #1, the five true features on top: nonlinear {share(found[True])}, "
        f"linear {share(found[False])}"
    )


def main():
    studies = {study.__name__: study for study in (fairness, blanks, friedman)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--replicates", type=int, default=40)
    parser.add_argument("--only", choices=studies, action="append")
    parser.add_argument("--prior", default="horseshoe")
    parser.add_argument("--draws", type=int, help="default: as many as convergence needs")
    parser.add_argument("--chains", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    if given.draws:
        warnings.simplefilter("ignore", bayesrank.ConvergenceWarning)
    for name in given.only or studies:
        rng = np.random.default_rng(given.seed)
        rank = partial(
            bayesrank.rank,
            prior=given.prior,
            draws=given.draws,
            chains=given.chains,
            rng=rng,
            progress=False,
        )
        studies[name](rank, given.replicates, rng)


if __name__ == "__main__":
    main()

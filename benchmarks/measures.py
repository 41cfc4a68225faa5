"""Shares on the crime data, the markers of classes, and the selector on near-copies."""

import argparse
import time
import warnings

import numpy as np
from public_data import load
from revisions import in_parallel, print_header, print_row
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import bayesrank


def crime():
    X, y = load("crime")
    bayesrank.rank(X, y, draws=40, measure="share")  # loads the kernels
    print_header("Measure on crime", "Rank intervals of the first five", "Seconds")
    for measure in ("effect", "share"):
        start = time.perf_counter()
        first = bayesrank.rank(X, y, measure=measure, rng=0).table.head()
        ends = ", ".join(f"{row.rank_low}–{row.rank_high}" for row in first.itertuples())
        print_row(measure, ends, f"{time.perf_counter() - start:.1f}")


def marks_every_class(seed):
    """Each of five classes has one feature of its own among 20, which raises or lowers its odds."""
    rng = np.random.default_rng(seed)
    X, signs = rng.normal(size=(500, 20)), rng.choice([-1, 1], 5)
    y = (1.5 * signs * X[:, :5] + rng.gumbel(size=(500, 5))).argmax(axis=1)
    table = bayesrank.rank(X, [f"c{k}" for k in y], rng=seed, n_jobs=1).by_class()
    own = [table[f"c{k}"].loc[f"x{k}"] for k in range(5)]
    return all((row["rank"], row["direction"]) == (1, s) for row, s in zip(own, signs, strict=True))


def selected(seed):
    """The held-out AUC of the selector with fdr, and of the true features with their copies."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(5400, 30))
    X[:, 3:5] = X[:, :2] + 0.02 * X[:, 3:5]
    y = X[:, :3] @ [2, 1.5, 1] > rng.logistic(size=len(X))
    selector = bayesrank.BayesianRankSelector(fdr=0.1, random_state=seed, n_jobs=1)
    fits = (make_pipeline(selector, LogisticRegression()), X), (LogisticRegression(), X[:, :5])
    return [
        roc_auc_score(y[400:], model.fit(own[:400], y[:400]).decision_function(own[400:]))
        for model, own in fits
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=40)
    seeds = [[seed] for seed in range(parser.parse_args().replicates)]
    warnings.simplefilter("ignore")
    crime()
    print(f"\nAll five markers first: {sum(in_parallel(marks_every_class, seeds))} of {len(seeds)}")
    ours, true = np.mean(in_parallel(selected, seeds), axis=0)
    print(f"AUC on near-copies: {ours:.3f} with the selector, {true:.3f} with every true feature")

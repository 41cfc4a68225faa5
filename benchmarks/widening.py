"""What robust=True costs where the model is right, and the shortlist's errors where it is not."""

import argparse
import time
import warnings
from unittest import mock

import numpy as np
import pandas as pd
from clean_data import clean_data
from default_runs import genotypes
from revisions import in_parallel, print_header, print_row

import bayesrank
from bayesrank.pipeline import fit

FLAWS = ("unequal noise", "repeated visits", "30% missing", "80% missing")
STAGE = ("small_model", "widen")


def right_model(family, seed):
    """The true features' widths over those with robust=False, and TopX each way."""
    X, true, outcome = clean_data(family, 500, 10, np.random.default_rng(seed))
    widths, top_x = [], []
    for robust in (True, False):
        ranking = bayesrank.rank(X, **outcome, robust=robust, rng=seed, n_jobs=1)
        table = ranking.table.loc[[f"x{j}" for j in true]]
        widths.append([table["coef_sd"], table["importance_high"] - table["importance_low"]])
        top_x.append(table["rank"].max())
    return *np.nanmean(np.divide(*widths), axis=1), *top_x


def shortlisted(flaw, seed):
    """The false share of the shortlist, and the share found of three effects among 12 features."""
    warnings.simplefilter("ignore")
    rng, people = np.random.default_rng(seed), np.arange(600) // 10
    X, noise = pd.DataFrame(rng.normal(size=(600, 12))).add_prefix("x"), rng.normal(size=600)
    if flaw == "unequal noise":
        X.iloc[:, 3:8] = rng.exponential(size=(600, 5))
        noise *= (X.iloc[:, 3:6] ** 2).sum(axis=1) / 6
    elif flaw == "repeated visits":
        X = (X / 4 + rng.normal(size=(60, 12))[people]).assign(patient_id=people * 7)
        noise += rng.normal(size=60)[people]
    y = X.x0 + 0.7 * X.x1 + 0.5 * X.x2 + noise
    if "missing" in flaw:
        X.iloc[:, 2:7] = X.iloc[:, 2:7].mask(rng.random((600, 5)) < int(flaw[:2]) / 100)
    is_true = np.isin(bayesrank.rank(X, y, rng=seed, n_jobs=1).shortlist(0.1), ["x0", "x1", "x2"])
    return (~is_true).sum() / max(len(is_true), 1), is_true.sum() / 3


def stage_seconds(X, y):
    """Of the stage, with the small model that the checks share, and of the rest of the run."""
    spent = []

    def timed(step):
        def run(*arguments):
            start = time.perf_counter()
            result = step(*arguments)
            spent.append(time.perf_counter() - start)
            return result

        return run

    bayesrank.rank(X[:, :3000], y, draws=8)  # loads the kernels
    with mock.patch.multiple(fit, **{name: timed(getattr(fit, name)) for name in STAGE}):
        start = time.perf_counter()
        bayesrank.rank(X, y, rng=0, progress=False)
        return sum(spent), time.perf_counter() - start - sum(spent)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=30)
    seeds = range(parser.parse_args().replicates)
    print_header("Right model", "Coefficient's SD", "Importance's interval", "TopX", "Plain TopX")
    for family in ("gaussian", "logistic", "poisson"):
        means = np.mean(in_parallel(right_model, [(family, seed) for seed in seeds]), axis=0)
        print_row(family, *(f"{each:.2f}" for each in means))
    print_header("Flaw", "False discovery rate", "Effects found")
    for flaw in FLAWS:
        false, found = np.mean(in_parallel(shortlisted, [(flaw, seed) for seed in seeds]), axis=0)
        print_row(flaw, f"{false:.3f}", f"{found:.0%}")
    warnings.simplefilter("ignore")
    print_header("Data", "Seconds in the stage", "Over the rest")
    cases = [("gaussian", 150, 4), ("logistic", 1000, 30), ("gaussian", 20_000, 30)]
    for family, n, p in [*cases, ("gaussian", 200, 1000), ("genotypes", 500, 100_000)]:
        if family == "genotypes":
            X, y = genotypes(p)
        else:
            X, _, outcome = clean_data(family, n, p, np.random.default_rng(0))
            y = outcome["y"]
        stage, rest = stage_seconds(X, y)
        print_row(f"{family}, {n:,} × {p:,}", f"{stage:.3f}", f"{stage / rest:.0%}")

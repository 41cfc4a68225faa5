"""Whether surveys, clusters and survival give honest answers, and what they cost."""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from public_tables import from_r
from revisions import in_parallel, print_header, print_row

import bayesrank

EFFECTS, UNITS, ROWS_A_UNIT = np.array([1.0, -0.6, 0.4]), 30, 25


def two_stage(seed):
    """Whether each interval covers, in 30 units of 10 strata. Units differ in level and slopes."""
    rng, units = np.random.default_rng(seed), np.arange(UNITS).repeat(ROWS_A_UNIT)
    X = rng.normal(size=(len(units), 3)) + rng.normal(size=(UNITS, 3))[units] * [1, 0.5, 0]
    slopes = EFFECTS + 0.2 * rng.normal(size=(UNITS, 3))[units]
    y = (X * slopes).sum(axis=1) + rng.normal(size=UNITS)[units] + rng.normal(size=len(units))
    design = {"psu": units, "survey_strata": units // 3, "weights": rng.uniform(1, 4, len(units))}
    effects = bayesrank.rank(X, y, **design, rng=seed, n_jobs=1).effects().iloc[:3]
    return (effects["low"] <= EFFECTS) & (effects["high"] >= EFFECTS)


def survival(n, p, rng):
    X = rng.normal(size=(n, p))
    times, ends = rng.exponential(np.exp(-X[:, :3] @ EFFECTS)), rng.exponential(3, n)
    return X, np.minimum(times, ends), times <= ends


def gains_a_change(seed):
    X, times, events = survival(300, 6, np.random.default_rng(seed))
    return "changes_with_time" in bayesrank.rank(X, times, event=events, rng=seed, n_jobs=1).table


def published():
    table = bayesrank.rank(from_r("survival", "veteran"), "time", event="status", rng=0).table
    print(f"Changes with time in veteran: {list(table.index[table['changes_with_time'] > 0])}")
    mgus = from_r("survival", "mgus2")
    X = mgus[["age", "sex", "hgb", "creat", "mspike"]]
    times = mgus["ptime"].where(mgus["pstat"] == 1, mgus["futime"])
    causes = np.where(mgus["pstat"] == 1, 1, 2 * mgus["death"])
    ours = bayesrank.rank(X, times, event=causes, positive=1, rng=0).predict(X, time=120).mean()
    counts = pd.crosstab(times, causes)
    hazards = counts[[1, 2]].div(counts.sum(axis=1)[::-1].cumsum()[::-1], axis=0)
    alive = (1 - hazards.sum(axis=1)).cumprod().shift(fill_value=1)
    theirs = (alive * hazards[1]).loc[:120].sum()
    print(f"Progression in mgus2 by 120 months: {ours:.4f}, and {theirs:.4f} by Aalen–Johansen")


def seconds(X, y, **options):
    """The median of three default runs."""
    bayesrank.rank(X, y, draws=8, **options)  # loads the kernels
    times = []
    for seed in range(3):
        start = time.perf_counter()
        bayesrank.rank(X, y, rng=seed, progress=False, **options)
        times.append(time.perf_counter() - start)
    return np.median(times)


def costs():
    X, times, events = survival(5000, 20, rng := np.random.default_rng(0))
    rooms = np.arange(5000) // 10
    y = X[:, :3] @ EFFECTS + rng.normal(size=500)[rooms] + rng.normal(size=50)[rooms // 10]
    y += rng.normal(size=5000)
    tied, untied = (seconds(X, each, event=events) for each in (np.ceil(10 * times), times))
    two, one = (seconds(X, y, cluster=each) for each in ([rooms, rooms // 10], rooms))
    print_header("5,000 × 20", "Seconds", "Ratio")
    print_row("Heavy ties, over none", f"{tied:.2f}", f"{tied / untied:.2f}")
    print_row("Two cluster columns, over one", f"{two:.2f}", f"{two / one:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=100)
    seeds = [[seed] for seed in range(parser.parse_args().replicates)]
    warnings.simplefilter("ignore")
    print(f"Covered under two-stage sampling: {np.mean(in_parallel(two_stage, seeds)):.1%}")
    gained = np.mean(in_parallel(gains_a_change, seeds))
    print(f"Proportional data sets that gain a change with time: {gained:.0%}")
    published()
    costs()

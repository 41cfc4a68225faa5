"""Series, panels, units and slopes: false discoveries, power, coverage, false alarms and time."""

import argparse
import time
import warnings

import dependence_designs as designs
import numpy as np
import pandas as pd
from revisions import print_header, print_row
from scipy.signal import lfilter
from scipy.special import ndtri

import bayesrank
from bayesrank.results.ranking import contents_of

SERIES = {
    **{f"autocorrelation {rho}": {"kind": rho} for rho in (0, 0.6, 0.9, 1)},
    "moving average": {"kind": "moving average"},
    "seasonal": {"kind": "seasonal"},
    "60 steps, 0.9": {"kind": 0.9, "n": 60, "effect": 0.7},
    "panel, 0.8": {"kind": 0.8, "n": 20, "units": 40, "effect": 0.18},
    "classes, 0.9": {"kind": 0.9, "family": "logistic", "effect": 0.5},
    "counts, 0.9": {"kind": 0.9, "family": "poisson", "effect": 0.3},
    "counts, 1": {"kind": 1, "family": "poisson", "effect": 0.3},
}


def ranked(table, seed, **options):
    return bayesrank.rank(table, "y", rng=seed, n_jobs=1, **options)


def generalised(whitened, seed):
    """Whether x0 is found when the true correlation is known: by the shortlist, and by its z."""
    y, X, levels = np.split(whitened, [1, 1 + designs.FEATURES], axis=1)
    y, X = (each - levels @ np.linalg.lstsq(levels, each, rcond=None)[0] for each in (y[:, 0], X))
    ranking = bayesrank.rank(X, y, ordered_by=None, rng=seed, n_jobs=1)
    coefs, squares, *_ = np.linalg.lstsq(X, y, rcond=None)
    variance = squares[0] / (len(y) - whitened.shape[1] + 1) * np.linalg.inv(X.T @ X)[0, 0]
    return "x0" in ranking.shortlist(), abs(coefs[0]) > ndtri(1 - 0.05 / X.shape[1]) * variance**0.5


def discoveries(seeds, wanted):
    print_header("Design", "FDR at 0.1", "Power", "On truly whitened rows", "GLS, Bonferroni")
    for name in (name for name in [*SERIES, "numbered schools"] if wanted in name):
        figures, options = [], SERIES.get(name, {})
        for seed in seeds:
            make = designs.series if options else designs.schools
            table, whitened = make(np.random.default_rng(seed), **options)
            family = options.get("family", "auto")
            found = set(ranked(table, seed, family=family).shortlist())
            false = found - {"x0", "unit"}
            is_gaussian = options and family == "auto"
            by_gls = generalised(whitened, seed) if is_gaussian else [np.nan, np.nan]
            figures.append([len(false) / max(len(found), 1), "x0" in found, *by_gls])
        print_row(name, *("" if np.isnan(v) else f"{v:.2f}" for v in np.mean(figures, axis=0)))


def slopes(seeds, wanted):
    makers = {
        "dropout": designs.dropout,
        "6 sites": lambda rng: designs.sites(rng, 6),
        "20 sites": lambda rng: designs.sites(rng, 20),
        "20 sites, classes": lambda rng: designs.sites(rng, 20, family="logistic"),
    }
    print_header("Design", "Covered", "Mean estimate of 0.5", "FDR at 0.1")
    for name in (name for name in makers if wanted in name):
        figures = []
        for seed in seeds:
            ranking = ranked(makers[name](np.random.default_rng(seed)), seed, cluster="unit")
            effect, found = ranking.effects().loc["x0"], set(ranking.shortlist())
            rate = len(found - {"x0"}) / max(len(found), 1)
            figures.append([effect.low < 0.5 < effect.high, effect.estimate, rate])
        print_row(name, *(f"{each:.2f}" for each in np.mean(figures, axis=0)))


def alarms(seeds, wanted):
    """Independent rows, with every kind of column that could be taken for time or for a unit."""
    print_header("Family", "Gained any")
    for family in (name for name in ("gaussian", "logistic", "poisson") if wanted in name):
        count = 0
        for seed in seeds:
            rng = np.random.default_rng(seed)
            table = designs.series(rng, 0, family=family)[0]
            table["shop"] = [f"s{k}" for k in rng.integers(25, size=len(table))]
            table["age"], table["year"] = rng.integers(20, 70, 300), rng.integers(2000, 2015, 300)
            table["date"] = rng.permutation(table.date)
            ranking = ranked(table, seed, family=family, draws=40, chains=2)
            kinds = {note.kind for note in contents_of(ranking).facts.notes}
            count += bool(kinds & {"series", "repeated_ids"} or ranking.table.levels["age"])
        print_row(family, f"{count / len(seeds):.2f}")


def seconds(table, **options):
    times = []
    for seed in range(3):
        start = time.perf_counter()
        bayesrank.rank(table, "y", rng=seed, **options)
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def speed(seeds, wanted):
    rng = np.random.default_rng(0)
    steps = pd.DataFrame(lfilter([1], [1, -0.9], rng.normal(size=(100_000, 10)), axis=0))
    steps = steps.rename(columns={9: "y"}).assign(y=steps[0] + steps[9], day=np.arange(100_000))
    genotypes = rng.binomial(2, 0.3, (2000, 3000)) * 1.0
    people = pd.DataFrame(genotypes[:, :50]).assign(
        y=genotypes @ rng.normal(size=3000) / 40 + rng.normal(size=2000)
    )
    cases = {
        "100,000 steps": (steps, {}, {"ordered_by": None}),
        "5,000 patients": (
            designs.dropout(rng, 5000),
            {"cluster": "unit"},
            {"cluster": "unit", "slopes": False, "ordered_by": None},
        ),
        "kinship of 2,000": (people, {"kinship": np.corrcoef(genotypes)}, {}),
    }
    print_header("Table", "Seconds", "Without")
    for name, (table, options, without) in cases.items():
        if wanted in name:
            print_row(name, f"{seconds(table, **options):.2f}", f"{seconds(table, **without):.2f}")


def main():
    parts = {each.__name__: each for each in (discoveries, slopes, alarms, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts, nargs="?")
    parser.add_argument("--only", default="", help="the designs whose names have this")
    parser.add_argument("--sets", type=int, default=50, help="of data, for each design")
    parser.add_argument("--seed", type=int, default=0, help="of the first")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for name in [arguments.part] if arguments.part else parts:
        parts[name](range(arguments.seed, arguments.seed + arguments.sets), arguments.only)

"""How often clean data get a warning, and the share of a default run that the checks take.

python benchmarks/checks.py alarms [--replicates 100] [--families gaussian logistic] [--seed 0]
python benchmarks/checks.py evidence [--replicates 100]
python benchmarks/checks.py time [--only million]
"""

import argparse
import time
import warnings
from collections import Counter
from unittest import mock

import numpy as np
from clean_data import FAMILIES, clean_data

import bayesrank
from bayesrank.api import _fit
from bayesrank.experiments import linear_data

SHAPES = {"tall": (300, 10), "wide": (80, 200)}
TIMED = {
    "small": ("gaussian", 442, 10, "horseshoe"),
    "wide": ("gaussian", 100, 1000, "horseshoe"),
    "square": ("gaussian", 500, 200, "horseshoe"),
    "tall": ("gaussian", 500_000, 30, "horseshoe"),
    "logistic": ("logistic", 20_000, 30, "horseshoe"),
    "classes": ("multinomial", 1000, 50, "horseshoe"),
    "million": ("gaussian", 100, 1_000_000, "ridge"),
}
# These are about the length of the run or the strength of the effects, and not about a flaw.
NO_ALARM = {"not_converged", "no_evidence"}


def alarms(options):
    for family in options.families:
        for shape, (n, p) in SHAPES.items():
            kinds, warned = Counter(), 0
            for at in range(options.replicates):
                rng = np.random.default_rng([options.seed, FAMILIES.index(family), n, at])
                X, _, outcome = clean_data(family, n, p, rng)
                ranking = bayesrank.rank(X, **outcome, draws=200, chains=1, rng=rng, n_jobs=1)
                found = {note.kind for note in ranking._contents.facts.warnings}
                kinds.update(found - {"not_converged"})
                warned += bool(found - NO_ALARM)
            print(f"{family} {shape}: {warned} of {options.replicates}", dict(kinds), flush=True)


def evidence(options):
    """The test for evidence ignores the prior, so the quickest one will do."""

    def count(datasets):
        rankings = (bayesrank.rank(X, y, prior="ridge", draws=100, rng=0) for X, y in datasets)
        return f"{sum(r._contents.facts.evidence is False for r in rankings)} of {len(datasets)}"

    rng, replicates = np.random.default_rng(options.seed), range(options.replicates)
    for n, p in ((50, 100), (20, 3), (200, 10)):
        noise = [(rng.normal(size=(n, p)), rng.normal(size=n)) for _ in replicates]
        print(f"No evidence in pure noise, {n} × {p}: {count(noise)}", flush=True)
    made = [linear_data("I", snr=8, rng=rng) for _ in replicates]
    print(f"No evidence in Function I at SNR 8: {count([(data.X, data.y) for data in made])}")


def seconds(family, n, p, prior):
    """Of a default run, and of its checks."""
    spent, run_checks = [], _fit.run_checks

    def timed(fitted, has_rows):
        start = time.perf_counter()
        notes = run_checks(fitted, has_rows)
        spent.append(time.perf_counter() - start)
        return notes

    X, _, outcome = clean_data(family, n, p, np.random.default_rng(0))
    with mock.patch.object(_fit, "run_checks", timed):
        start = time.perf_counter()
        bayesrank.rank(X, **outcome, prior=prior, rng=0)
        return time.perf_counter() - start - spent[0], spent[0]


def times(options):
    for name in options.only or TIMED:
        family, n, p, prior = TIMED[name]
        seconds(family, min(n, 1000), min(p, 1000), prior)  # load the compiled code
        rest, checks = seconds(family, n, p, prior)
        print(f"{family} {n:,} × {p:,}: {checks:.3f} s on {rest:.2f} s, {checks / rest:.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["alarms", "evidence", "time"])
    parser.add_argument("--replicates", type=int, default=100)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=FAMILIES)
    parser.add_argument("--only", nargs="+", choices=TIMED)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore", bayesrank.ConvergenceWarning)
    {"alarms": alarms, "evidence": evidence, "time": times}[options.what](options)


if __name__ == "__main__":
    main()

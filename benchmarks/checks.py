"""How often clean data get a warning, and how often pure noise passes for evidence."""

import argparse
import warnings
from collections import Counter

import numpy as np
from clean_data import FAMILIES, clean_data

import bayesrank
from bayesrank.experiments import linear_data

SHAPES = {"tall": (300, 10), "wide": (80, 200)}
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


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["alarms", "evidence"])
    parser.add_argument("--replicates", type=int, default=100)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=FAMILIES)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore", bayesrank.ConvergenceWarning)
    {"alarms": alarms, "evidence": evidence}[options.what](options)

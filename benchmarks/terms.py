"""What the default's choice of terms finds, and what it costs where the truth is straight.

Every run has default settings and one core. The revision, if any, runs on the other.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from clean_data import FAMILIES, clean_data
from revisions import THIS_TREE, call, print_header, print_row, unpacked

FUNCTIONS = [f"{function} at SNR {snr}" for function in ("I", "II", "III") for snr in (1, 8)]


def make(design, rng):
    """X, the true columns, and the other arguments of `rank`."""
    from bayesrank.experiments import friedman_data, linear_data

    if design in FAMILIES:
        return clean_data(design, 300, 10, rng)
    if design == "noise":
        return rng.normal(size=(200, 30)), [], {"y": rng.normal(size=200)}
    if design == "Friedman":
        data = friedman_data(n=500, p=100, rng=rng)
    else:
        data = linear_data(design.split()[0], snr=int(design.split()[-1]), rng=rng)
    return data.X, data.true, {"y": data.y}


def ranked(design, replicates, seed):
    """For each data set: whether a term was added, TopX, and the shortlist's false share."""
    import bayesrank

    rows = []
    for at in range(replicates):
        X, true, outcome = make(design, np.random.default_rng([seed, at]))
        ranking, names = bayesrank.rank(X, **outcome, rng=at, n_jobs=1), {f"x{j}" for j in true}
        shortlist, ranks = ranking.shortlist(0.1), ranking.table["rank"]
        false = len(set(shortlist) - names) / max(len(shortlist), 1)
        added = any(note.startswith("Added what") for note in ranking.notes)
        rows.append([added, max((int(ranks[name]) for name in names), default=0), false])
    return rows


def covered(spread, replicates, seed):
    """How often the interval holds zero, for a marker that only tracks a confounder's square."""
    import bayesrank

    count = 0
    for at in range(replicates):
        rng = np.random.default_rng([seed, at])
        X = pd.DataFrame(rng.normal(size=(500, 4)), columns=["age", "marker", "exercise", "noise"])
        X["marker"] = X["age"] ** 2 + spread * X["marker"]
        y = 0.5 * X["age"] ** 2 + X["age"] / 2 + 0.4 * X["exercise"] + rng.normal(size=500)
        effect = bayesrank.rank(X, y, adjust="age", rng=at, n_jobs=1).effects().loc["marker"]
        count += bool(effect["low"] <= 0 <= effect["high"])
    return f"{count} of {replicates}"


def summary(rows):
    added, top_x, false = np.array(rows, float).T
    error = top_x.std(ddof=1) / len(top_x) ** 0.5
    return f"{top_x.mean():.1f} ± {error:.1f} ({np.median(top_x):g})", f"{false.mean():.3f}", added


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    designs = [*FUNCTIONS, *FAMILIES, "noise", "Friedman", "confounder"]
    parser.add_argument("--only", nargs="+", choices=designs, default=designs)
    parser.add_argument("--replicates", type=int, default=40)
    parser.add_argument("--beside", metavar="REVISION")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    sources = {"now": THIS_TREE}
    if options.beside:
        sources[options.beside] = unpacked(options.beside)

    def on_each(function, case):
        arguments = case, options.replicates, options.seed
        with ThreadPoolExecutor() as pool:
            return list(pool.map(lambda each: call(each, function, *arguments), sources.values()))

    titles = [f"{figure}, {name}" for name in sources for figure in ("TopX", "FDR")]
    print_header("Design", "Gained a term", *titles)
    for design in (each for each in options.only if each != "confounder"):
        results = list(map(summary, on_each(ranked, design)))
        print_row(design, f"{results[0][2].mean():.0%}", *(cell for r in results for cell in r[:2]))
    if "confounder" in options.only:
        print_header("The marker's own noise", *sources)
        for spread in (0.1, 0.3, 1.0):
            print_row(spread, *on_each(covered, spread))

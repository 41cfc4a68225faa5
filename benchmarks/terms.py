"""What the default's choice of terms finds, and what it costs where the truth is straight.

Every run has default settings and one core. The revision, if any, runs on the other. Width is that
of the intervals for the five leading importances, over the revision's, as a geometric mean.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from clean_data import FAMILIES, clean_data
from revisions import THIS_TREE, call, print_header, print_row, unpacked
from scipy.stats import rankdata

FUNCTIONS = [f"{function} at SNR {snr}" for function in ("I", "II", "III") for snr in (1, 8)]
GAPS = [f"{family} with gaps" for family in FAMILIES]
TIES = ["cox with ties", "noise with ties"]


def with_gaps(family, rng):
    """Two columns, of which one matters, are missing more often where the target is high."""
    X, true, outcome = clean_data(family, 300, 10, rng)
    heights = rankdata(outcome["y"]) / len(X)
    other = rng.choice(np.setdiff1d(np.arange(10), true))
    for j in (true[0], other):
        X[rng.random(len(X)) < 0.5 * heights**2, j] = np.nan
    return X, [*true, other], outcome


def with_ties(has_effects, rng):
    """Times in whole years, of which there are only a few."""
    X, true, outcome = clean_data("cox", 1000, 10, rng)
    outcome["y"] = np.minimum(np.ceil(outcome["y"]), 4)
    return (X, true, outcome) if has_effects else (rng.permutation(X), [], outcome)


def make(design, rng):
    """X, the true columns, and the other arguments of `rank`."""
    from bayesrank.experiments import friedman_data, linear_data

    if design in FAMILIES:
        return clean_data(design, 300, 10, rng)
    if design in GAPS:
        return with_gaps(design.split()[0], rng)
    if design in TIES:
        return with_ties(design.startswith("cox"), rng)
    if design == "noise":
        return rng.normal(size=(200, 30)), [], {"y": rng.normal(size=200)}
    if design == "Friedman":
        data = friedman_data(n=500, p=100, rng=rng)
    else:
        data = linear_data(design.split()[0], snr=int(design.split()[-1]), rng=rng)
    return data.X, data.true, {"y": data.y}


def ranked(design, replicates, seed):
    """For each data set: whether it gained a shape or a pair, TopX, FDR, and the log width."""
    import bayesrank

    rows = []
    for at in range(replicates):
        X, true, outcome = make(design, np.random.default_rng([seed, at]))
        ranking, names = bayesrank.rank(X, **outcome, rng=at, n_jobs=1), {f"x{j}" for j in true}
        shortlist, ranks = ranking.shortlist(0.1), ranking.table["rank"]
        false = len(set(shortlist) - names) / max(len(shortlist), 1)
        said = "".join(note for note in ranking.notes if note.startswith("Added what"))
        added = any(word in said for word in ("a curve", "steps in", "each level", "the pair"))
        leaders = ranking.table.iloc[:5]
        width = np.log((leaders["importance_high"] - leaders["importance_low"]).sum())
        rows.append([added, max((int(ranks[name]) for name in names), default=0), false, width])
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
    added, top_x, false, widths = np.array(rows, float).T
    error = top_x.std(ddof=1) / len(top_x) ** 0.5
    top = f"{top_x.mean():.1f} ± {error:.1f} ({np.median(top_x):g})"
    return f"{added.mean():.0%}", top, f"{false.mean():.3f}", widths.mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    designs = [*FUNCTIONS, *FAMILIES, *GAPS, *TIES, "noise", "Friedman", "confounder"]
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

    titles = [f"{figure}, {name}" for name in sources for figure in ("Gained", "TopX", "FDR")]
    print_header("Design", *titles, "Width")
    for design in (each for each in options.only if each != "confounder"):
        results = list(map(summary, on_each(ranked, design)))
        width = np.exp(results[0][3] - results[-1][3])
        print_row(design, *(cell for each in results for cell in each[:3]), f"{width:.2f}")
    if "confounder" in options.only:
        print_header("The marker's own noise", *sources)
        for spread in (0.1, 0.3, 1.0):
            print_row(spread, *on_each(covered, spread))

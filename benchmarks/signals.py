"""Measure signals, the shortlist and `rank_summary` on data whose truth is known.

BAYESRANK_DATA names the folder that holds wide/mice.npz and wide/riboflavin.csv.gz. susieR takes
part if Rscript can load it. Every method sees the same data sets, and runs on one thread.
"""

import argparse
import warnings
import zlib

import numpy as np
import pandas as pd
import signals_designs as designs
from r_samplers import is_installed
from scipy import stats
from sklearn.linear_model import LassoCV
from susie_peer import susie_fits

import bayesrank

FDR = 0.1


def generators(name, count, seed):
    keys = ((zlib.crc32(name.encode()), replicate) for replicate in range(count))
    return (np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key)) for key in keys)


def fit(data, prior, arguments, rng=0):
    names = [str(j) for j in range(data.X.shape[1])]
    settings = {"draws": arguments.draws, "chains": 2, "n_jobs": 1, "progress": False}
    return bayesrank.rank(data.X, data.y, names=names, prior=prior, rng=rng, **settings)


def show(title, rows):
    table = pd.DataFrame(rows).fillna("–")
    lines = [table.columns, ["---"] * table.shape[1], *table.astype(str).to_numpy()]
    print(
        f"\n### {title}\n", *(f"| {' | '.join(cells)} |" for cells in lines), sep="\n", flush=True
    )


def true_ranks(data, sets):
    """Of each set, among the sets and the remaining features."""
    joint = np.array([np.var(data.X[:, members] @ data.coef[members]) for members in sets])
    rest = np.setdiff1d(data.true, [j for members in sets for j in members])
    rivals = np.append(joint, np.var(data.X[:, rest] * data.coef[rest], axis=0))
    return 1 + (rivals > joint[:, None]).sum(axis=1)


def set_scores(method, traits, found):
    pairs = [(data, s) for data, sets in zip(traits, found, strict=True) for s in sets]
    held = np.array([np.isin(data.true, members).sum() for data, members in pairs])
    return {
        "Method": method,
        "Sets": str(len(pairs)),
        "False": f"{np.mean(held == 0):.1%}",
        "True effects held": str(held.sum()),
        "Mean size": f"{np.mean([len(members) for _, members in pairs]):.2f}",
    }


def planted(arguments):
    traits = [designs.trait(rng) for rng in generators("traits", arguments.traits, arguments.seed)]
    rows = []
    for prior in arguments.priors:
        found, covered, widths = [], [], []
        for data in traits:
            signals = fit(data, prior, arguments).signals()
            found.append(sets := [list(map(int, members)) for members in signals["members"]])
            truth, low, high = true_ranks(data, sets), signals["rank_low"], signals["rank_high"]
            is_real = np.array([np.isin(data.true, members).any() for members in sets], bool)
            covered += list((low <= truth) & (truth <= high) & is_real)  # a false set is a miss
            widths += list(high - low + 1)
        ranks = {"Coverage": f"{np.mean(covered):.1%}", "Median width": f"{np.median(widths):g}"}
        rows.append(set_scores(prior, traits, found) | ranks)
    if arguments.peers and is_installed("susieR"):
        fits = susie_fits((data.X, data.y) for data in traits)
        rows.append(set_scores("susieR", traits, [fit.sets for fit in fits]))
    show(f"95% signals on {len(traits)} traits with {designs.EFFECTS} effects each", rows)


def noise(arguments):
    count, rows = arguments.traits // 4, []
    for prior in arguments.priors:
        traits = (designs.trait(rng, 0) for rng in generators("noise", count, arguments.seed))
        empty = sum(fit(data, prior, arguments).signals().empty for data in traits)
        rows.append({"Prior": prior, "With no signal": f"{empty} of {count}"})
    show("Pure noise", rows)


def benjamini_hochberg(data):
    r = stats.zscore(data.y.astype(float)) @ stats.zscore(data.X) / len(data.y)
    t = np.abs(r) * np.sqrt((len(data.y) - 2) / (1 - r**2))
    return np.flatnonzero(stats.false_discovery_control(2 * stats.t.sf(t, len(data.y) - 2)) <= FDR)


def lasso(data):
    """The support at the penalty that five folds choose. Classes are fitted as 0 and 1."""
    X, y = stats.zscore(data.X), stats.zscore(data.y.astype(float))
    alphas = np.abs(y @ X).max() / len(y) * np.logspace(0, -1.7, 20)
    return np.flatnonzero(LassoCV(alphas=alphas, cv=5, tol=1e-3).fit(X, y).coef_)


def shortlist(arguments):
    methods = {
        prior: lambda data, prior=prior: list(map(int, fit(data, prior, arguments).shortlist(FDR)))
        for prior in arguments.priors
    }
    if arguments.peers:
        methods |= {"Benjamini–Hochberg": benjamini_hochberg, "lasso path": lasso}
    for classes in (False, True):
        scores = {}
        for name in arguments.designs:
            for rng in generators(f"{name} {classes}", arguments.replicates, arguments.seed):
                data = designs.sparse(name, classes, rng)
                for method, select in methods.items():
                    is_true = np.isin(select(data), data.true)
                    score = (~is_true).sum() / max(len(is_true), 1), is_true.sum() / len(data.true)
                    scores.setdefault(name, {}).setdefault(method, []).append(score)
        scores["all"] = {m: [s for each in scores.values() for s in each[m]] for m in methods}
        rows = [
            {"Design": name}
            | {
                method: "{0[0]:.2f} ± {1[0]:.2f}, {0[1]:.2f}".format(np.mean(s, 0), stats.sem(s))
                for method, s in each.items()
            }
            for name, each in scores.items()
        ]
        target = "two classes" if classes else "numbers"
        show(f"False discovery rate ± its standard error, and power, for {target}", rows)


def summary(arguments):
    """Beside the gap between `rank_summary` and `rank` stands that between two seeds of `rank`."""
    rows = []
    for prior in arguments.priors:
        gaps = {"rank_summary": [], "rank, another seed": []}
        for rng in generators("summary", arguments.replicates, arguments.seed):
            data = designs.trait(rng)
            X, y, n = stats.zscore(data.X), stats.zscore(data.y), len(data.y)
            data, r = designs.Dataset(X, y, data.true, data.coef), y @ X / n
            first = fit(data, prior, arguments).table
            z = pd.Series(r * np.sqrt((n - 2) / (1 - r**2)), [str(j) for j in range(len(r))])
            settings = {"draws": arguments.draws, "chains": 2, "n_jobs": 1, "progress": False}
            from_summary = bayesrank.rank_summary(z, X.T @ X / n, n, prior=prior, rng=1, **settings)
            others = from_summary, fit(data, prior, arguments, rng=2)
            leaders = first.nlargest(20, "prob_matters")
            for each, other in zip(gaps.values(), others, strict=True):
                second = other.table.loc[leaders.index]
                error = np.hypot(leaders["importance_mcse"], second["importance_mcse"])
                change = second[["importance", "prob_matters"]] - leaders
                each += zip(change["importance"] / error, change["prob_matters"], strict=True)
        for name, each in gaps.items():
            errors, chances = np.sqrt(np.mean(np.square(each), axis=0))
            rows.append(
                {"Prior": prior, "Against rank": name}
                | {"Importance, in MCSEs": f"{errors:.2f}", "prob_matters": f"{chances:.3f}"}
            )
    show("Root mean square differences over 20 leaders a trait", rows)


def main():
    parts = {part.__name__: part for part in (planted, noise, shortlist, summary)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--priors", nargs="+", default=["auto"])
    parser.add_argument("--parts", nargs="+", choices=list(parts), default=list(parts)[:3])
    parser.add_argument("--designs", nargs="+", choices=designs.SPARSE, default=designs.SPARSE)
    parser.add_argument("--peers", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--traits", type=int, default=100, help="a quarter as many are noise")
    parser.add_argument("--replicates", type=int, default=8, help="data sets a design")
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", bayesrank.ConvergenceWarning)
    for name in arguments.parts:
        parts[name](arguments)

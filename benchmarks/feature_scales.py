"""Skewed features, counts of unequal depth and ordered labels, beside the same coded by hand.

Power is the share of true features on the shortlist at 0.1, and FDR its false share. Without any
effect, the last column says how often there was "no evidence". The depth counts as neither true
nor false. Every run has default settings and one core.
"""

import argparse
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from revisions import THIS_TREE, call, print_header, print_row, unpacked

ANSWERS = np.array(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])


class Study(NamedTuple):
    given: pd.DataFrame
    by_hand: pd.DataFrame
    y: Any
    n_true: int  # they are the first columns


def named(values):
    return pd.DataFrame(values).add_prefix("x")


def abundances(rng, size, n=120, p=60):
    """Shares with many zeros, of which one is raised in the cases."""
    y = rng.permutation(n) % 2
    values = rng.lognormal(rng.normal(size=p), 1.4, (n, p))
    values[:, 1:] *= rng.random((n, p - 1)) < 0.6
    values[:, 0] *= np.exp(size * y) / 4
    values /= values.sum(axis=1, keepdims=True)
    lowest = np.where(values > 0, values, 1).min(axis=0)
    return Study(named(values), named(np.log(values + lowest)), y, int(size > 0))


def skewed(rng, size, through, n=200, p=30):
    """Three lognormal columns act on a number, `through` a function."""
    values = rng.lognormal(0, 1.3, (n, p))
    acting = through(values)
    y = size * (acting[:, :3] / acting[:, :3].std(axis=0)).sum(axis=1) + rng.normal(size=n)
    by_hand = acting - acting.mean(axis=0)  # with negative values, it gets no logarithm
    return Study(named(values), named(by_hand), y, 3 * (size > 0))


def counts(rng, size, n=60, p=200, level=3.5, deeper=2.0, n_changed=3):
    """Cases are sequenced `deeper`. The changed columns are the most abundant."""
    y = rng.permutation(n) % 2
    depth = rng.lognormal(0, 0.4, n) * deeper**y
    means = np.tile(np.sort(rng.lognormal(level, 1.5, p))[::-1], (n, 1))
    means[:, :n_changed] *= np.exp(size * y)[:, None]
    values = rng.poisson(means * depth[:, None] * rng.gamma(4, 1 / 4, (n, p)))
    by_hand = named(np.log1p(values / depth[:, None])).assign(depth=np.log(depth))
    return Study(named(values), by_hand, y, n_changed * (size > 0))


def answers(rng, size, shape, n=400, p=12):
    """Three items act on a number, by the `shape` of their five answers."""
    codes = rng.integers(5, size=(n, p))
    y = size * (np.array(shape) / np.std(shape))[codes[:, :3]].sum(axis=1) + rng.normal(size=n)
    # Labels without a scale have all their contrasts from the start, as a U needs.
    is_straight = np.ptp(np.diff(shape)) == 0
    by_hand = codes if is_straight else np.array(list("abcde"))[codes]
    return Study(named(ANSWERS[codes]), named(by_hand), y, 3 * (size > 0))


#: Each with the size of its effect.
DESIGNS = {
    "abundances": (abundances, 1.1),
    "logarithms": (partial(skewed, through=np.log), 0.25),
    "logarithms, wide": (partial(skewed, through=np.log, n=150, p=1500), 0.42),
    "skewed lines": (partial(skewed, through=np.asarray), 0.25),
    "counts": (counts, 0.8),
    "counts, equal groups": (partial(counts, deeper=1.0), 0.7),
    "counts, sparse": (partial(counts, n=300, level=-1.5, deeper=3.0), 0.4),
    "trends": (partial(answers, shape=range(5)), 0.16),
    "U shapes": (partial(answers, shape=[4, 1, 0, 1, 4]), 0.2),
}


def ranked(design, has_effect, by_hand, replicates, seed):
    """The mean power, false share and share without evidence."""
    import bayesrank

    (make, size), rows = DESIGNS[design], []
    for at in range(replicates):
        study = make(np.random.default_rng([seed, at]), size * has_effect)
        ranking = bayesrank.rank(
            study.by_hand if by_hand else study.given, study.y, rng=at, n_jobs=1
        )
        found = {name for name in ranking.shortlist(0.1) if "depth" not in name}
        hits = len(found & {f"x{j}" for j in range(study.n_true)})
        is_silent = any("no evidence" in text for text in ranking.warnings)
        rows.append([hits / max(study.n_true, 1), 1 - hits / len(found) if found else 0, is_silent])
    return np.mean(rows, axis=0).tolist()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    parser.add_argument("--replicates", type=int, default=40)
    parser.add_argument("--beside", metavar="REVISION")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    runs = {"default": (THIS_TREE, False), "by hand": (THIS_TREE, True)}
    if options.beside:
        runs[options.beside] = unpacked(options.beside), False
    titles = [f"Power and FDR, {name}" for name in runs]
    print_header("Design", *titles, "No effect: FDR", "No evidence")
    for design in options.only:
        repeats = options.replicates, options.seed
        found = [call(tree, ranked, design, True, hand, *repeats) for tree, hand in runs.values()]
        _, false, silent = call(THIS_TREE, ranked, design, False, False, *repeats)
        cells = [f"{power:.2f}, {share:.2f}" for power, share, _ in found]
        print_row(design, *cells, f"{false:.2f}", f"{silent:.0%}")

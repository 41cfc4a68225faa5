"""Signals from summary statistics, with the study's own LD and with a reference panel's.

Real genotypes are the population: windows of the mice, and susieR's human region if R has it. A
study of 50,000 has one to three effects. The panel is 500 other draws from the population. A signal
is false if it holds no true variant. susieR runs at its defaults, where it is installed.
"""

import argparse
import subprocess
import tempfile
import time
import warnings
from functools import cache
from pathlib import Path

import numpy as np
from public_data import load
from r_samplers import is_installed
from revisions import THIS_TREE, call, in_parallel, print_header, print_row, unpacked

ROWS, PANEL, VARIANTS = 50_000, 500, 300
KINDS = ("own LD", "own LD, one flip", "panel", "panel, one flip")
SUSIE = """
a <- commandArgs(TRUE); v <- readBin(a[1], "double", file.size(a[1]) / 8)
d <- matrix(v[-1], v[1]); suppressMessages(library(susieR))
fit <- suppressWarnings(suppressMessages(susie_rss(d[, 1], d[, -1], n = as.integer(a[2]))))
for (s in fit$sets$cs) cat(s - 1, "\\n")
"""


def rscript(code, *arguments):
    return subprocess.check_output(
        ["Rscript", "-e", code.replace("\n", "; ").strip("; "), *map(str, arguments)], text=True
    )


@cache
def genotypes(source):
    if source == "mice":
        return np.asarray(load("mice")[0])
    text = rscript('data(N3finemapping, package = "susieR"); cat(round(N3finemapping$X, 3))')
    return np.array(text.split(), float).reshape(-1, 574).T


def region(source, kind, seed):
    rng, X = np.random.default_rng(seed), genotypes(source)
    start = rng.integers(X.shape[1] - VARIANTS)
    X = X[:, start : start + VARIANTS].astype(float)
    panel = X[rng.choice(len(X), PANEL, replace=source != "mice")]
    X, panel = (each[:, panel.std(axis=0) > 0] for each in (X, panel))
    X = (X - X.mean(axis=0)) / X.std(axis=0) / len(X) ** 0.5
    true, effects = rng.choice(X.shape[1], 1 + seed % 3, replace=False), np.zeros(X.shape[1])
    effects[true] = np.exp(rng.uniform(np.log(6), np.log(50), len(true))) * rng.choice(
        [-1, 1], len(true)
    )
    left = 1 - ((X @ effects) ** 2).sum() / ROWS
    r = X.T @ (X @ effects + left**0.5 * rng.normal(size=len(X))) / ROWS**0.5
    z = r * np.sqrt((ROWS - 2) / (1 - r**2))
    if "flip" in kind:
        z[rng.choice(np.argsort(-np.abs(z))[:20])] *= -1
    return z, np.corrcoef((panel if "panel" in kind else X).T), true


def ours(z, ld, seed):
    import bayesrank

    warnings.simplefilter("ignore")
    try:
        found = bayesrank.rank_summary(z, ld, ROWS, rng=seed, n_jobs=1, progress=False).signals()
    except bayesrank.InputError:
        return []
    return [[int(name[1:]) for name in members] for members in found["members"]]


def susie(z, ld, _):
    with tempfile.TemporaryDirectory() as folder:
        np.concatenate([[len(z)], z, ld.ravel()]).tofile(file := Path(folder) / "data")
        return [list(map(int, line.split())) for line in rscript(SUSIE, file, ROWS).splitlines()]


def scores(method, source, kind, count):
    signals = false = found = total = 0
    start = time.perf_counter()
    for seed in range(count):
        z, ld, true = region(source, kind, seed)
        sets = globals()[method](z, ld, seed)
        signals, total = signals + len(sets), total + len(true)
        false += sum(set(true).isdisjoint(each) for each in sets)
        found += len(set(true) & {j for each in sets for j in each})
    return [
        signals,
        f"{false / max(signals, 1):.0%}",
        f"{found / total:.0%}",
        f"{(time.perf_counter() - start) / count:.1f}",
    ]


def row(label, tree, method, source, kind, count):
    return [source, kind, label, *call(tree, scores, method, source, kind, count)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--regions", type=int, default=30)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--beside", metavar="REVISION", help="with the study's own LD")
    parser.add_argument("--no-peers", action="store_true")
    given, has_susie = parser.parse_args(), is_installed("susieR")
    runs = []
    for source in ("mice", "human")[: 1 + has_susie]:
        for kind in given.kinds:
            methods = [("bayesrank", THIS_TREE, "ours")]
            methods += [("susieR", THIS_TREE, "susie")] * (has_susie and not given.no_peers)
            if given.beside and kind == KINDS[0]:
                methods.append((given.beside, unpacked(given.beside), "ours"))
            runs += [(*method, source, kind, given.regions) for method in methods]
    print_header(
        "Genotypes", "Statistics", "Method", "Signals", "False", "Effects found", "Seconds"
    )
    for cells in in_parallel(row, runs):
        print_row(*cells)

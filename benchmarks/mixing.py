"""Effective draws a second, beside R's bayesreg where it is installed. About 15 minutes.

    python benchmarks/mixing.py [--only CASE ...] [--seed N]

Each side gets one core, and is timed over its whole call, warm-up and summaries included.
Effective draws are ArviZ's bulk ESS of the same 20 leading coefficients.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import warnings
from pathlib import Path

import arviz
import numpy as np
from measuring import measure
from public_data import load

import bayesrank
from bayesrank.experiments import linear_data, logistic_data

# data, prior, our draws, bayesreg's draws
CASES = {
    "ridge-crime": ("crime", "ridge", 10_000, 10_000),
    "ridge-riboflavin": ("riboflavin", "ridge", 10_000, 2000),
    "crime": ("crime", "horseshoe", 20_000, 20_000),
    "function-iii": ("function-iii", "horseshoe", 20_000, 20_000),
    "riboflavin": ("riboflavin", "horseshoe", 20_000, 10_000),
    "function-iii-wide": ("function-iii-wide", "horseshoe", 8000, 1000),
    "logistic-iii": ("logistic-iii", "horseshoe", 8000, 3000),
    "logistic-iii-no-slab": ("logistic-iii", "horseshoe", 8000, 3000),
}
SIMULATED = {
    "function-iii": lambda seed: linear_data("III", snr=8, rng=seed),
    "function-iii-wide": lambda seed: linear_data("III", n=500, p=5000, snr=8, rng=seed),
    "logistic-iii": lambda seed: logistic_data("III", rng=seed),
}
CALL_BAYESREG = """
a <- commandArgs(TRUE); setwd(a[1]); set.seed(as.integer(a[6])); draws <- as.integer(a[5])
d <- as.data.frame(matrix(readBin("data", "double", file.size("data") / 8), as.integer(a[2])))
if (a[3] == "logistic") d$V1 <- factor(d$V1)
took <- system.time(fit <- bayesreg::bayesreg(V1 ~ ., d, model = a[3], prior = a[4],
  n.samples = draws, burnin = draws / 10, thin = 1, n.cores = 1))
writeBin(c(took[["elapsed"]], as.vector(fit$beta)), "result")
"""


def has_bayesreg():
    check = ["Rscript", "-e", "library(bayesreg)"]
    return shutil.which("Rscript") and not subprocess.run(check, capture_output=True).returncode


def run_bayesreg(X, y, family, prior, draws, seed):
    """Seconds, and draws as (chain, draw, column)."""
    with tempfile.TemporaryDirectory() as folder:
        np.column_stack([y, X]).T.tofile(Path(folder, "data"))
        Path(folder, "call.R").write_text(CALL_BAYESREG)
        settings = [folder, len(y), family, prior.replace("horseshoe", "hs"), draws, seed]
        subprocess.run(
            ["Rscript", Path(folder, "call.R"), *map(str, settings)],
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
            check=True,
            stdout=subprocess.DEVNULL,
        )
        result = np.fromfile(Path(folder, "result"))
    return result[0], result[1:].reshape(1, draws, X.shape[1])


def rates(draws, seconds):
    """The worst and the median."""
    sizes = [float(arviz.ess(draws[..., j].astype(float))) for j in range(draws.shape[-1])]
    return np.array([min(sizes), np.median(sizes)]) / seconds


def pair(values):
    return " / ".join(f"{float(f'{value:.2g}'):,g}" for value in values)


def run_case(name, seed, with_peer, peer_runs):
    source, prior, ours, theirs = CASES[name]
    if source in SIMULATED:
        data = SIMULATED[source](seed)
        X, y = data.X, data.y
    else:
        X, y = map(np.asarray, load(source))
    family = "logistic" if "logistic" in name else "gaussian"
    # bayesreg has no slab, so for classes only that case has both sample the same posterior.
    chosen = bayesrank.priors.Horseshoe(slab=np.inf) if name.endswith("no-slab") else prior
    settings = {"prior": chosen, "family": family, "rng": seed, "n_jobs": 1, "progress": False}
    bayesrank.rank(X, y, draws=40, **settings)  # compiles
    run = measure(lambda: bayesrank.rank(X, y, draws=ours, **settings))
    leaders = [int(feature[1:]) for feature in run.result.table.index[:20]]
    our_rates = rates(run.result.coef_draws[..., leaders], run.seconds)
    cells = [name, f"{len(X)} × {X.shape[1]:,}", pair(our_rates), "–", "–", "–"]
    if with_peer:
        if (source, prior) not in peer_runs:
            peer_runs[source, prior] = run_bayesreg(X, y, family, prior, theirs, seed)
        seconds, draws = peer_runs[source, prior]
        their_rates = rates(draws[..., leaders], seconds)
        took = f"{seconds:.0f} s for {theirs + theirs // 10:,}"
        cells[3:] = pair(their_rates), pair(our_rates / their_rates), took
    print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(CASES), default=list(CASES))
    parser.add_argument("--seed", type=int, default=0)
    arguments, with_peer = parser.parse_args(), has_bayesreg()
    warnings.simplefilter("ignore", bayesrank.ConvergenceWarning)
    print("| Worst / median | Shape | bayesrank | bayesreg | Ratio | bayesreg's iterations |")
    print("|---|---|---:|---:|---:|---:|")
    peer_runs = {}
    for name in arguments.only:
        run_case(name, arguments.seed, with_peer, peer_runs)


if __name__ == "__main__":
    main()

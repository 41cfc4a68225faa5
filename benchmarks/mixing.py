"""Effective draws a second, beside R's bayesreg and Mhorseshoe where they are installed.

Each side gets one core, and is timed over its whole call, warm-up and summaries included.
Effective draws are ArviZ's bulk ESS of the same 20 leading coefficients. Mhorseshoe has only the
Gaussian horseshoe, and r_samplers.py says how its model differs. All cases take about half an hour.
"""

import argparse
import warnings

import arviz
import numpy as np
from measuring import measure
from public_data import load
from r_samplers import blas_of_r, is_installed, run_bayesreg, run_mhorseshoe

import bayesrank
from bayesrank.experiments import linear_data, logistic_data

# data, prior, our draws, a peer's draws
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
TEXTBOOK = {"nonlinear": False, "interactions": False, "robust": False, "progress": False}
PEERS = ["bayesreg", "Mhorseshoe-exact", "Mhorseshoe-approx"]


def rates(draws, seconds):
    """The worst and the median."""
    sizes = [float(arviz.ess(draws[..., j].astype(float))) for j in range(draws.shape[-1])]
    return np.array([min(sizes), np.median(sizes)]) / seconds


def pair(values):
    return " / ".join(f"{float(f'{value:.2g}'):,g}" for value in values)


def run_peer(peer, X, y, family, prior, draws, seed):
    """Seconds and draws, or None if the peer lacks this model."""
    if peer == "bayesreg":
        return run_bayesreg(X, y, family, prior, draws, seed)
    if (family, prior) == ("gaussian", "horseshoe"):
        return run_mhorseshoe(X, y, peer.split("-")[1], draws, seed)
    return None


def run_case(name, seed, scale, peers, peer_runs):
    source, prior, *lengths = CASES[name]
    ours, theirs = (int(length * scale) for length in lengths)
    if source in SIMULATED:
        data = SIMULATED[source](seed)
        X, y = data.X, data.y
    else:
        X, y = map(np.asarray, load(source))
    family = "logistic" if "logistic" in name else "gaussian"
    # bayesreg has no slab, so for classes only that case has both sample the same posterior.
    chosen = bayesrank.priors.Horseshoe(slab=np.inf) if name.endswith("no-slab") else prior
    settings = {"prior": chosen, "family": family, "rng": seed, "n_jobs": 1} | TEXTBOOK
    bayesrank.rank(X, y, draws=40, **settings)  # compiles
    run = measure(lambda: bayesrank.rank(X, y, draws=ours, **settings))
    leaders = [int(feature[1:]) for feature in run.result.table.index[:20]]
    our_rates = rates(run.result.coef_draws[..., leaders], run.seconds)
    rows = []
    for peer in peers:
        if (peer, source, prior) not in peer_runs:
            peer_runs[peer, source, prior] = run_peer(peer, X, y, family, prior, theirs, seed)
        if result := peer_runs[peer, source, prior]:
            seconds, draws = result
            their_rates = rates(draws[..., leaders], seconds)
            took = f"{seconds:.0f} s for {theirs + theirs // 10:,}"
            effective = pair(their_rates * seconds)  # a ratio is rough where these are few
            rows.append([peer, pair(their_rates), pair(our_rates / their_rates), took, effective])
    for row in rows or [["–"] * 5]:
        cells = [name, f"{len(X)} × {X.shape[1]:,}", pair(our_rates), *row]
        print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(CASES), default=["function-iii"])
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every run's length")
    arguments = parser.parse_args()
    peers = [peer for peer in arguments.peers if is_installed(peer.split("-")[0])]
    if peers:
        print(f"R's BLAS: {blas_of_r()}\n")
    warnings.simplefilter("ignore", bayesrank.ConvergenceWarning)
    print("| Worst / median | Shape | bayesrank | Peer | Rate | Ratio | Iterations | Peer's ESS |")
    print("|---|---|---:|---|---:|---:|---:|---:|")
    peer_runs = {}
    for name in arguments.only:
        run_case(name, arguments.seed, arguments.scale, peers, peer_runs)

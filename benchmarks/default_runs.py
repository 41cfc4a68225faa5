"""Default runs on real and wide data: time, memory, convergence and agreement between seeds.

    python benchmarks/default_runs.py [--only CASE ...]

Where they are installed, bayesreg takes part on riboflavin, and millipede on the genotypes.
"""

import argparse
import warnings

import numpy as np
import peers
from measuring import in_fresh_process, measure
from public_data import load
from r_samplers import is_installed, run_bayesreg

import bayesrank

# seeds, leaders compared
CASES = {
    "diabetes": (1, 3),
    "crime": (1, 3),
    "riboflavin": (5, 4),
    "golub": (3, 5),
    "mice": (1, 5),
    "planted": (1, 10),
}
# 2,000 is its default. An iteration of the planted case is too slow for that.
MILLIPEDE_DRAWS = {"mice": 2000, "planted": 200}
PLANTED = np.arange(10) * 9973 + 17


def planted():
    """Ten variants of 100,000 explain equal shares, and together 80% of the variance."""
    rng = np.random.default_rng(0)
    X = rng.binomial(2, rng.uniform(0.1, 0.5, 100_000), (500, 100_000)).astype(np.int8)
    signal = X[:, PLANTED] @ (rng.choice([-1, 1], 10) / X[:, PLANTED].std(axis=0))
    return X, signal + rng.normal(0, signal.std() / 2, 500)


def data_of(name):
    return planted() if name == "planted" else load(name)


def run_ours(name, seed):
    warnings.simplefilter("ignore", bayesrank.ConvergenceWarning)
    X, y = data_of(name)
    few = np.asarray(X)[:60, :300] if X.shape[1] > 300 else X
    bayesrank.rank(few.copy(), y[: len(few)], draws=40, progress=False)  # compiles
    run = measure(lambda: bayesrank.rank(X, y, rng=seed, progress=False))
    top = run.result.table.head(20)
    state = "converged" if run.result.converged else "NOT converged"
    return run._replace(result=(list(top.index), f"{state}, ESS {top['ess'].min():.0f}"))


def run_millipede(name, seed):
    draws = MILLIPEDE_DRAWS[name]
    X, y = data_of(name)
    peers.installed_peers()
    rng = np.random.default_rng(seed)
    run = measure(lambda: peers.millipede(X, y, rng, draws=draws, burn_in=draws // 2))
    leaders = [f"x{j}" for j in np.argsort(-run.result.score)[:20]]
    return run._replace(result=(leaders, f"{draws + draws // 2:,} iterations"))


def report(runner, label, name, seed):
    run = in_fresh_process(runner, name, seed)
    leaders, state = run.result[0][: CASES[name][1]], run.result[1]
    found = " ".join(leaders)
    if name == "planted":
        found = f"{len(set(leaders) & {f'x{j}' for j in PLANTED})} of 10 planted on top"
    print(
        f"{name}, {label}: {run.seconds:.1f} s, {run.peak_gb:.2f} GB, {state}: {found}", flush=True
    )
    return set(leaders)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(CASES), default=list(CASES))
    has_millipede = any("millipede" in peer.labels for peer in peers.installed_peers())
    for name in parser.parse_args().only:
        seeds, count = CASES[name]
        sets = [report(run_ours, f"seed {seed}", name, seed) for seed in range(seeds)]
        if seeds > 1:
            print(f"{name}: all seeds share {len(set.intersection(*sets))} of the top {count}")
        if name == "riboflavin" and is_installed("bayesreg"):
            seconds, _ = run_bayesreg(
                *map(np.asarray, load(name)), "gaussian", "horseshoe", 10_000, 0
            )
            print(f"{name}, bayesreg: {seconds:.0f} s for 11,000 iterations")
        if has_millipede and name in MILLIPEDE_DRAWS:
            report(run_millipede, "millipede", name, 0)


if __name__ == "__main__":
    main()

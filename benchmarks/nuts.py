"""Effective draws a CPU second on one core, beside NumPyro's NUTS on the same logistic posterior.

Both sides are timed with their warm-up and without compiling, in double precision. Effective draws
are ArviZ's bulk ESS of every coefficient. The run fails if the two posteriors differ.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import arviz
import numpy as np
from everyday_cases import DEFAULT_RUNS
from measuring import measure
from mixing import TEXTBOOK, pair, rates

import bayesrank
from bayesrank._support.workers import SERIAL
from bayesrank.design import Design
from bayesrank.families import FAMILIES, Target
from bayesrank.samplers.slab import squared_steps
from bayesrank.study import Study

# our draws, and NUTS's warm-up and draws
CASES = {"breast-cancer": (20_000, 1000, 4000), "logistic-20k": (8000, 400, 1000)}
# At NumPyro's default of 0.8, many of a horseshoe's trajectories diverge.
TARGET_ACCEPTANCE = 0.95
# In Monte Carlo standard errors, which are themselves rough, over some sixty comparisons.
LARGEST_GAP = 5.0
ONE_THREAD = {"XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false", "OPENBLAS_NUM_THREADS": "1"}


def run_nuts(python, **problem):
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "problem.npz"), Path(folder, "result.npz")
        np.savez(files[0], accept=TARGET_ACCEPTANCE, **problem)
        script = Path(__file__).with_name("nuts_peer.py")
        subprocess.run([python, script, *files], env=os.environ | ONE_THREAD, check=True)
        with np.load(files[1]) as result:
            return float(result["seconds"]), result["coefs"][None], result["diverging"].mean()


def largest_gap(ours, theirs):
    """Between the means of any coefficient or of its size, in Monte Carlo standard errors."""
    gaps = []
    for j in range(ours.shape[-1]):
        for transform in (np.positive, np.abs):
            a, b = (transform(draws[..., j].astype(float)) for draws in (ours, theirs))
            error = np.sqrt(sum(x.var() / float(arviz.ess(x, method="mean")) for x in (a, b)))
            gaps.append(abs(a.mean() - b.mean()) / error)
    return np.max(gaps)


def run_case(name, arguments):
    draws, warm_up, nuts_draws = (int(count * arguments.scale) for count in CASES[name])
    X, y = (np.asarray(values, float) for values in DEFAULT_RUNS[name]()[:2])
    settings = {"family": "logistic", "prior": "horseshoe", "rng": arguments.seed, "n_jobs": 1}
    settings |= TEXTBOOK
    bayesrank.rank(X, y, draws=40, chains=1, **settings)  # compiles
    run = measure(lambda: bayesrank.rank(X, y, draws=draws, **settings))
    centred = X - X.mean(axis=0)
    design = Design.of(centred / np.linalg.norm(centred, axis=0))
    scores = FAMILIES["logistic"].scores(Target(y), Study.independent(len(y)))
    steps = squared_steps(design, scores, SERIAL)
    lengths = {"warm_up": warm_up, "draws": nuts_draws, "seed": arguments.seed}
    seconds, theirs, diverging = run_nuts(
        arguments.python, X=X, y=y, squared_steps=steps, **lengths
    )
    ours = run.result.coef_draws
    our_rates, their_rates = rates(ours, run.cpu_seconds), rates(theirs, seconds)
    gap = largest_gap(ours, theirs)
    cells = [name, pair(our_rates), pair(their_rates), pair(our_rates / their_rates)]
    cells += [pair([run.cpu_seconds, seconds]), f"{diverging:.1%}", f"{gap:.1f}"]
    print(f"| {' | '.join(cells)} |", flush=True)
    return gap <= LARGEST_GAP


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--only", nargs="+", choices=list(CASES), default=["breast-cancer"])
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every run's length")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", bayesrank.ConvergenceWarning)
    if hasattr(os, "sched_setaffinity"):  # JAX starts a thread for each core that it may use
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print("| Worst / median | bayesrank | NUTS | Ratio | Seconds | Divergent | Largest gap |")
    print("|---|---:|---:|---:|---:|---:|---:|")
    if differing := [name for name in arguments.only if not run_case(name, arguments)]:
        sys.exit(f"The posteriors differ on {' and '.join(differing)}.")

"""Everyday tables: seconds for default runs, effective draws a second, and first commands.

    python benchmarks/everyday.py [--only CASE ...] [--beside REVISION] [--seed N]

Every case runs in a fresh process. Default runs use every core, and rates one; both are timed over
a whole call, after a short call has compiled the kernels. Effective draws are ArviZ's bulk ESS of
the 20 leading coefficients. Commands are timed whole, with an empty cache and then with that cache.

--beside also runs each case on a git revision of this project. A ratio above 1 favours this tree.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from everyday_cases import DEFAULT_RUNS, RATES
from public_data import data_file

PROJECT = Path(__file__).resolve().parents[1]
RATE_DRAWS = 10_000
COMMANDS = {
    "demo-command": lambda: ["demo"],
    "titanic-command": lambda: ["rank", data_file("messy/titanic.csv"), "--target", "Survived"],
}


def unpacked(revision):
    """The revision's source, in a folder that is kept so that its kernels compile once."""

    def git(*arguments):
        return subprocess.check_output(["git", "-C", PROJECT, *arguments])

    commit = git("rev-parse", "--verify", f"{revision}^{{commit}}").decode().strip()
    folder = PROJECT / "build" / "revisions" / commit
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(dir=folder.parent))
        with tarfile.open(fileobj=io.BytesIO(git("archive", commit, "src"))) as archive:
            archive.extractall(partial, filter="data")
        partial.rename(folder)
    return folder / "src"


def measure_here(name, seed):
    """Runs in the fresh process, whose path decides which bayesrank this is."""
    import bayesrank

    warnings.simplefilter("ignore", bayesrank.ConvergenceWarning)
    X, y, options = (DEFAULT_RUNS | RATES)[name]()
    options |= {"rng": seed, "progress": False}
    if name in RATES:
        options |= {"n_jobs": 1, "draws": RATE_DRAWS}
    bayesrank.rank(X, y, **options | {"draws": 40, "chains": 1})  # compiles
    start = time.perf_counter()
    ranking = bayesrank.rank(X, y, **options)
    figures = [time.perf_counter() - start]
    if name in RATES:
        from mixing import rates

        terms = {term: j for j, term in enumerate(ranking.coef_names)}
        leaders = [terms[feature] for feature in ranking.table.index if feature in terms][:20]
        figures = rates(ranking.coef_draws[..., leaders], figures[0]).tolist()
    return figures, bool(ranking.converged)


def run_python(source, arguments, **variables):
    environment = os.environ | {"PYTHONPATH": str(source)} | variables
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    return done


def measure(source, name, seed):
    """The case's figures, and whether it converged."""
    if name not in COMMANDS:
        return json.loads(run_python(source, [__file__, "--here", name, "--seed", seed]).stdout)
    seconds, arguments = [], ["-m", "bayesrank", *COMMANDS[name](), "--seed", seed]
    with tempfile.TemporaryDirectory() as cache:
        for _ in ("empty", "warm"):
            start = time.perf_counter()
            done = run_python(source, arguments, NUMBA_CACHE_DIR=cache)
            seconds.append(time.perf_counter() - start)
    return seconds, "did not converge" not in done.stderr


def cell(figures, converged=True):
    text = " / ".join(f"{float(f'{figure:.3g}'):,g}" for figure in figures)
    return text if converged else f"{text} (not converged)"


def main():
    cases = [*DEFAULT_RUNS, *RATES, *COMMANDS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=cases, default=cases, metavar="CASE")
    parser.add_argument("--beside", metavar="REVISION")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--here", help=argparse.SUPPRESS)
    parser.epilog = f"Cases: {', '.join(cases)}."
    arguments = parser.parse_args()
    if arguments.here:
        print(json.dumps(measure_here(arguments.here, arguments.seed)))
        return
    other = arguments.beside and unpacked(arguments.beside)
    for title, group in (
        ("Seconds", DEFAULT_RUNS),
        ("Effective draws a second, worst / median", RATES),
        ("Seconds, empty / warm cache", COMMANDS),
    ):
        names = [name for name in group if name in arguments.only]
        if names:
            header = [title, "This tree", *([arguments.beside, "Ratio"] if other else [])]
            print(f"\n| {' | '.join(header)} |\n|---|{'---:|' * (len(header) - 1)}")
        for name in names:
            ours = measure(PROJECT / "src", name, arguments.seed)
            cells = [name, cell(*ours)]
            if other:
                theirs = measure(other, name, arguments.seed)
                ratios = np.divide(ours[0], theirs[0])
                cells += [cell(*theirs), cell(ratios if group is RATES else 1 / ratios)]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

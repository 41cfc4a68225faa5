"""Everyday tables: seconds for default runs, effective draws a second, and first commands.

Every case runs in a fresh process. Default runs use every core, and rates one; both are timed over
a whole call, after a short call has compiled the kernels. Effective draws are ArviZ's bulk ESS of
the 20 leading coefficients. Commands are timed whole, with an empty cache and then with that cache.

--beside also runs each case on a git revision of this project. A ratio above 1 favours this tree.
"""

import argparse
import tempfile
import time

import numpy as np
from everyday_cases import DEFAULT_RUNS, RATES
from public_data import data_file
from revisions import THIS_TREE, call, print_header, print_row, run_python, unpacked

RATE_DRAWS = 10_000
COMMANDS = {
    "demo-command": lambda: ["demo"],
    "titanic-command": lambda: ["rank", data_file("messy/titanic.csv"), "--target", "Survived"],
}


def measure_here(name, seed):
    """Runs in the fresh process, whose path decides which bayesrank this is."""
    import bayesrank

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


def measure(source, name, seed):
    """The case's figures, and whether it converged."""
    if name not in COMMANDS:
        return call(source, measure_here, name, seed)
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
    parser.epilog = f"Cases: {', '.join(cases)}."
    arguments = parser.parse_args()
    other = arguments.beside and unpacked(arguments.beside)
    for title, group in (
        ("Seconds", DEFAULT_RUNS),
        ("Effective draws a second, worst / median", RATES),
        ("Seconds, empty / warm cache", COMMANDS),
    ):
        names = [name for name in group if name in arguments.only]
        if names:
            print_header(title, "This tree", *([arguments.beside, "Ratio"] if other else []))
        for name in names:
            ours = measure(THIS_TREE, name, arguments.seed)
            cells = [name, cell(*ours)]
            if other:
                theirs = measure(other, name, arguments.seed)
                ratios = np.divide(ours[0], theirs[0])
                cells += [cell(*theirs), cell(ratios if group is RATES else 1 / ratios)]
            print_row(*cells)

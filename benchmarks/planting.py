"""How often an effect of the size in `fit["detectable"]` is shortlisted.

Each planting keeps a real table's columns. A target is drawn from a few effects, the stated size is
read from its ranking, and an effect of that size is added to a feature that had none.
"""

import argparse
import warnings

import numpy as np
from public_data import load
from revisions import in_parallel, print_header, print_row

import bayesrank

#: Rows and columns of independent numbers, or a public table. Then the true effects and the family.
CASES = {
    "200 × 10": ((200, 10), 3, "gaussian"),
    "200 × 10, one other": ((200, 10), 1, "gaussian"),
    "500 × 50, nothing else": ((500, 50), 0, "gaussian"),
    "100 × 1,000": ((100, 1000), 2, "gaussian"),
    "600 × 20, two classes": ((600, 20), 3, "logistic"),
    "300 × 30, counts": ((300, 30), 3, "poisson"),
    "diabetes": ("diabetes", 2, "gaussian"),
    "riboflavin": ("riboflavin", 1, "gaussian"),
}


def planted(name, seed):
    warnings.simplefilter("ignore")
    (source, count, family), rng = CASES[name], np.random.default_rng(seed)
    X = np.asarray(load(source)[0]) if isinstance(source, str) else rng.normal(size=source)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    *true, new = rng.choice(X.shape[1], count + 1, replace=False)
    eta = X[:, true].sum(axis=1) * (0.3 if family == "poisson" else 0.8)

    def ranked(eta):
        if family == "poisson":
            y = rng.poisson(np.exp(eta))
        else:
            y = (
                eta + rng.normal(size=len(X))
                if family == "gaussian"
                else eta > rng.logistic(size=len(X))
            )
        return bayesrank.rank(X, y, family=family, rng=seed, n_jobs=1, draws=1000)

    size = ranked(eta).fit["detectable"]
    return size, f"x{new}" in ranked(eta + rng.choice([-size, size]) * X[:, new]).shortlist()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--plantings", type=int, default=40)
    given = parser.parse_args()
    print_header("Table", "Median stated size", "Shortlisted")
    for name in given.only:
        sizes, found = np.transpose(
            in_parallel(planted, [(name, s) for s in range(given.plantings)])
        )
        print_row(name, f"{np.median(sizes):.2f}", f"{found.mean():.0%}")

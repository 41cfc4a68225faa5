"""What interactions=True finds and costs, beside gradient boosting with permutation importance.

python benchmarks/interactions.py product|friedman|additive|time [--replicates 40] [--boosted 10]
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

import bayesrank

DRAWS = 400


def product(rng):
    X = rng.normal(size=(500, 200))
    true = np.sort(rng.choice(200, 2, replace=False))
    return X, X[:, true].prod(axis=1) + rng.normal(size=500), true


def friedman(rng):
    X = rng.random((500, 10))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + X[:, 3:5] @ [10, 5]
    return X, y + rng.normal(size=500), np.arange(5)


def additive(rng, n=500, p=200):
    X = rng.normal(size=(n, p))
    true = rng.choice(p, 5, replace=False)
    return X, X[:, true] @ [1, -0.7, 0.5, -0.3, 0.2] + rng.normal(size=n), true


def top_x(order, true):
    """The worst rank of any true feature."""
    return 1 + max(list(order).index(f"x{j}") for j in true)


def boosted_order(X, y, rng):
    """By the rise in held-out error when a column is shuffled, over three shuffles."""
    cut = 3 * len(y) // 4
    model = HistGradientBoostingRegressor(random_state=0).fit(X[:cut], y[:cut])
    errors = np.zeros(X.shape[1])
    for _ in range(3):
        copies, shuffled = np.tile(X[cut:], (X.shape[1], 1, 1)), rng.permutation(X[cut:])
        for j, copy in enumerate(copies):
            copy[:, j] = shuffled[:, j]
        predicted = model.predict(copies.reshape(-1, X.shape[1])).reshape(X.shape[1], -1)
        errors += ((predicted - y[cut:]) ** 2).mean(axis=1)
    return [f"x{j}" for j in np.argsort(-errors)]


def trial(design, rng, with_boosting):
    X, y, true = design(rng)
    options = {"draws": DRAWS, "chains": 2, "rng": 0, "n_jobs": 1}
    ranking = bayesrank.rank(X, y, interactions=True, **options)
    order, pair = list(ranking.table.index), f"x{true[0]} × x{true[1]}"
    result = {"pairs": sum("×" in name for name in order)}
    if design is product:
        result["pair first"] = order[0] == pair
    elif design is friedman:
        result["pair in shortlist"] = pair in ranking.shortlist(0.1)
    else:
        result["a pair in shortlist"] = any("×" in name for name in ranking.shortlist(0.1))
        result["TopX"] = top_x(order, true)
        plain = (
            bayesrank.rank(X, y, interactions=False, **options).table.index
            if result["pairs"]
            else order
        )
        result["TopX without"] = top_x(plain, true)
    if with_boosting:
        result["boosting's TopX"] = top_x(boosted_order(X, y, rng), true)
        result["boosting's true on top"] = result["boosting's TopX"] == len(true)
    return result


def compare_times():
    for n, p in [(100, 10), (1000, 1000)]:  # the first loads the compiled code
        X, y, _ = additive(np.random.default_rng(0), n, p)
        y, seconds = y + X[:, 0] * X[:, 1], []
        for interactions in (False, True):
            start = time.perf_counter()
            bayesrank.rank(X, y, interactions=interactions, rng=0)
            seconds.append(time.perf_counter() - start)
    print(f"{seconds[0]:.2f} s, and {seconds[1]:.2f} s with pairs: {seconds[1] / seconds[0]:.2f}×")


def main():
    designs = {design.__name__: design for design in (product, friedman, additive)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=[*designs, "time"])
    parser.add_argument("--replicates", type=int, default=40)
    parser.add_argument("--boosted", type=int, default=10, help="how many of them to boost")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore", bayesrank.ConvergenceWarning)
    if options.what == "time":
        compare_times()
        return
    results = [
        trial(
            designs[options.what], np.random.default_rng([options.seed, at]), at < options.boosted
        )
        for at in range(options.replicates)
    ]
    print(pd.DataFrame(results).astype(float).agg(["count", "mean", "median"]).T.to_string())


if __name__ == "__main__":
    main()

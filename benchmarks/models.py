"""Coverage, false calls and time of `rank_model`, beside scikit-learn and hidimstat.

The data are Friedman's function on 400 rows, with five features of noise. The truth is the model's
mean importance on new rows, over fits to other samples. A feature is called real if its interval is
above zero, or for a peer if its mean is 1.96 of its own standard deviations above.
"""

import argparse
import importlib.util
import time
import warnings

import numpy as np
from revisions import in_parallel, print_header, print_row
from sklearn import ensemble
from sklearn.datasets import make_friedman1
from sklearn.inspection import permutation_importance
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import bayesrank

ROWS, FOLDS, TRUE_FITS = 400, 5, 30
MODELS = {
    "boosting": lambda: ensemble.HistGradientBoostingRegressor(),
    "forest": lambda: ensemble.RandomForestRegressor(50),
    "linear": lambda: make_pipeline(StandardScaler(), Ridge()),
}


def data(n, seed):
    return make_friedman1(n, 10, noise=2, random_state=seed)


def one_truth(name, seed):
    with threadpool_limits(1):
        model = MODELS[name]().fit(*data(ROWS - ROWS // FOLDS, 1000 + seed))
        return permutation_importance(model, *data(4000, 2000 + seed), n_repeats=1).importances_mean


def ours(model, X, y, seed):
    table = bayesrank.rank_model(model, X, y, rng=seed, n_jobs=1, progress=False).table.sort_index()
    return table[["importance_low", "importance_high", "rank_low", "rank_high"]].to_numpy().T


def _from_draws(draws):
    ranks = (-draws).argsort(axis=0).argsort(axis=0) + 1
    ends = draws.mean(axis=1) + np.outer([-1.96, 1.96], draws.std(axis=1))
    return np.vstack([ends, np.quantile(ranks, [0.025, 0.975], axis=1, method="nearest")])


def shuffles(model, X, y, seed):
    """The spread is that of five repeats, each averaged over the folds."""
    each = [
        permutation_importance(model.fit(X[train], y[train]), X[test], y[test]).importances
        for train, test in KFold(FOLDS, shuffle=True, random_state=seed).split(X)
    ]
    return _from_draws(np.mean(each, axis=0))


def hidimstat(model, X, y, seed):
    """The spread is the standard error over the folds."""
    from hidimstat import PFI

    each = []
    for train, test in KFold(FOLDS, shuffle=True, random_state=seed).split(X):
        peer = PFI(model.fit(X[train], y[train]), n_permutations=5, random_state=seed)
        peer.fit(X[train], y[train])
        found = peer.importance(X[test], y[test])
        each.append((found["importance"] if isinstance(found, dict) else found) / y.var())
    normal = np.random.default_rng(seed).normal(size=(X.shape[1], 2000))
    errors = np.std(each, axis=0, ddof=1) / FOLDS**0.5
    return _from_draws(np.mean(each, axis=0)[:, None] + errors[:, None] * normal)


def replicate(method, name, seed):
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        if not seed:  # imports
            method(MODELS["linear"](), *data(50, 0), 0)
        start = time.perf_counter()
        return method(MODELS[name](), *data(ROWS, seed), seed), time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--replicates", type=int, default=30)
    given = parser.parse_args()
    methods = {"rank_model": ours, "permutation_importance": shuffles}
    methods |= {"hidimstat": hidimstat} if importlib.util.find_spec("hidimstat") else {}
    print_header(
        "Model",
        "Method",
        "True five: importances covered",
        "Ranks covered",
        "Noise called real",
        "Seconds",
    )
    for name in given.only:
        truth = np.mean(
            in_parallel(one_truth, [(name, seed) for seed in range(TRUE_FITS)]), axis=0
        )[:5]
        ranks = (-truth).argsort().argsort() + 1
        for label, method in methods.items():
            runs = in_parallel(
                replicate, [(method, name, seed) for seed in range(given.replicates)]
            )
            low, high, best, worst = np.array([run[0] for run in runs]).swapaxes(0, 1)
            shares = (
                (low[:, :5] <= truth) & (truth <= high[:, :5]),
                (best[:, :5] <= ranks) & (ranks <= worst[:, :5]),
                low[:, 5:] > 0,
            )
            print_row(
                name,
                label,
                *(f"{each.mean():.0%}" for each in shares),
                f"{np.median([run[1] for run in runs]):.2f}",
            )

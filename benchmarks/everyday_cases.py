"""Everyday tables, each as the arguments of `rank`: X, y and options."""

from functools import partial

import numpy as np
import pandas as pd
from public_data import data_file, load
from sklearn import datasets


def bundled(loader, **options):
    return *loader(return_X_y=True, as_frame=True), options


def from_file(name, target):
    return pd.read_csv(data_file(name)), target, {}


def simulated(family, n_rows=20_000, n_columns=30, missing=0.0):
    """Five effects from 1 down to 0.2, and an intercept of -1."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    eta = X[:, :5] @ np.linspace(1, 0.2, 5) - 1
    y = {
        "gaussian": lambda: rng.normal(eta),
        "logistic": lambda: rng.logistic(eta) > 0,
        "poisson": lambda: rng.poisson(np.exp(eta)),
        "negbin": lambda: rng.poisson(np.exp(eta) * rng.gamma(2, 0.5, n_rows)),
    }[family]()
    X[rng.random(X.shape) < missing] = np.nan
    return X, y, {"family": family}


def gaussian(name, with_factor):
    if name == "function-iii":
        from bayesrank.experiments import linear_data

        data = linear_data("III", snr=8, rng=0)
        X, y = pd.DataFrame(data.X).add_prefix("x"), data.y
    else:
        X, y = load(name)
    if with_factor:
        X = X.copy().assign(site=np.random.default_rng(0).choice(list("abc"), len(X)))
    return X, y, {"family": "gaussian"}


DEFAULT_RUNS = {
    "iris": partial(bundled, datasets.load_iris, family="multinomial"),
    "penguins": partial(from_file, "studies/penguins.csv", "species"),
    "titanic": partial(from_file, "messy/titanic.csv", "Survived"),
    "credit": partial(from_file, "studies/credit_data.csv", "Status"),
    "breast-cancer": partial(bundled, datasets.load_breast_cancer),
    "golub": partial(from_file, "wide/golub.csv.gz", "y"),
    "logistic-20k": partial(simulated, "logistic"),
    "logistic-200k": partial(simulated, "logistic", 200_000),
    "gaussian-20k": partial(simulated, "gaussian"),
    "gaussian-20k-missing": partial(simulated, "gaussian", missing=0.05),
    "wine": partial(bundled, datasets.load_wine, family="multinomial"),
    "poisson": partial(simulated, "poisson", 1000, 20),
    "negbin": partial(simulated, "negbin", 1000, 20),
}
RATES = {
    name + suffix: partial(gaussian, name, bool(suffix))
    for name in ("crime", "function-iii", "riboflavin")
    for suffix in ("", "+factor")
}

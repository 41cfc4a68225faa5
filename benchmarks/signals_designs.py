"""The data of the benchmark of signals. Each design maps a random generator to a Dataset."""

from functools import cache

import numpy as np
from harder_designs import DESIGNS, data_file
from scipy.special import expit

from bayesrank.experiments import Dataset

SPARSE = ("function_iii", "autoregressive", "blocks", "riboflavin", "mice")
MICE, MARKERS, EFFECTS = 600, 500, 3
SHARES = 0.02, 0.12  # of a trait's variance, for each effect alone
LOG_ODDS_SD = 4.0  # about as much signal as the harder suite's numbers have


@cache
def _genotypes():
    with np.load(data_file("wide/mice.npz")) as archive:
        return archive["X"]


def window(rng):
    """Neighbouring markers of some mice. Identical columns stay, as they would in a study."""
    genotypes = _genotypes()
    rows = rng.choice(len(genotypes), MICE, replace=False)
    start = rng.integers(genotypes.shape[1] - MARKERS)
    X = genotypes[rows, start : start + MARKERS].astype(float)
    return X[:, np.ptp(X, axis=0) > 0]


def trait(rng, count=EFFECTS):
    X, shares = window(rng), rng.uniform(*SHARES, count)
    true, coef = rng.choice(X.shape[1], count, replace=False), np.zeros(X.shape[1])
    coef[true] = np.sqrt(shares) * rng.choice([-1, 1], count) / X[:, true].std(axis=0)
    return Dataset(X, X @ coef + rng.normal(0, np.sqrt(1 - shares.sum()), len(X)), true, coef)


def sparse(name, classes, rng):
    """A sparse design of the harder suite. Two classes follow a logistic model of its signal."""
    data = DESIGNS[name].draw(rng)
    if not classes:
        return data
    signal = data.X @ data.coef
    chances = expit(LOG_ODDS_SD * (signal - signal.mean()) / signal.std())
    return Dataset(data.X, rng.random(len(signal)) < chances, data.true, data.coef)

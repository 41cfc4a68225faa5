"""The data of the harder suite. Each design maps a random generator to a Dataset."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from bayesrank.experiments import Dataset, friedman_data, linear_data

# All different, so that the true order is one that data could reveal.
EFFECTS = np.linspace(2, 1, 10)
SNR = 4


@dataclass(frozen=True)
class Design:
    description: str
    draw: Callable[[np.random.Generator], Dataset]
    file: str | None = None

    def available(self):
        return self.file is None or (
            bool(os.environ.get("BAYESRANK_DATA")) and data_file(self.file).is_file()
        )


def data_file(name):
    return Path(os.environ["BAYESRANK_DATA"]) / name


def respond(X, coef, true, rng, snr=SNR):
    signal = X @ coef
    return Dataset(X, signal + rng.normal(0, signal.std() / np.sqrt(snr), len(X)), true, coef)


def plant(X, rng, effects=EFFECTS):
    """Shuffle the columns, and give random ones these standardised effects with random signs."""
    X = rng.permutation(X, axis=1).astype(float)
    true = rng.choice(X.shape[1], len(effects), replace=False)
    coef = np.zeros(X.shape[1])
    coef[true] = effects * rng.choice([-1, 1], len(effects)) / X[:, true].std(axis=0)
    return respond(X, coef, true, rng)


def distinct_columns(X):
    """Drop constant columns, and keep one of each set that is equal up to sign, scale and shift.

    No method could tell a true column from its copy, so a copy would only add luck to the scores.
    """
    X = X[:, np.ptp(X, axis=0) > 0]
    scaled = (X - X.mean(axis=0)) / X.std(axis=0)
    repeats = np.triu(np.abs(scaled.T @ scaled) > len(X) * (1 - 1e-9), k=1).any(axis=0)
    return X[:, ~repeats]


def function_iii(rng):
    return linear_data("III", n=200, p=1000, snr=1, rng=rng)


def autoregressive(rng, n=200, p=1000, correlation=0.9):
    X = rng.standard_normal((n, p))
    for j in range(1, p):
        X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
    return plant(X, rng)


def blocks(rng, n=200, count=100, size=20, correlation=0.8):
    shared = np.repeat(rng.standard_normal((n, count)), size, axis=1)
    own = rng.standard_normal(shared.shape)
    return plant(np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own, rng)


@cache
def _riboflavin_genes():
    frame = pd.read_csv(data_file("wide/riboflavin.csv.gz"))
    return distinct_columns(frame.drop(columns="y").to_numpy())


def riboflavin(rng):
    return plant(_riboflavin_genes(), rng, EFFECTS[::2])


def mice(rng, n=300, p=1000):
    with np.load(data_file("wide/mice.npz")) as archive:
        genotypes = archive["X"]
    # Neighbouring markers keep their linkage. Copies are found after the rows are drawn, as
    # columns that differ in a few mice may not differ in these.
    rows = rng.choice(len(genotypes), n, replace=False)
    start = rng.integers(genotypes.shape[1] - 3 * p)
    return plant(distinct_columns(genotypes[rows, start : start + 3 * p])[:, :p], rng)


def dense(rng, n=300, p=300):
    X, coef = rng.standard_normal((n, p)), rng.standard_normal(p)
    largest = np.argsort(-np.var(X * coef, axis=0))[: p // 10]
    return respond(X, coef, largest, rng)


def friedman(rng):
    return friedman_data(n=200, p=200, rng=rng)


DESIGNS = {
    "function_iii": Design("Function III, 200 × 1,000, 5 true, SNR 1", function_iii),
    "autoregressive": Design("Neighbours correlate at 0.9, 200 × 1,000, 10 true", autoregressive),
    "blocks": Design("Blocks of 20 correlate at 0.8, 200 × 2,000, 10 true", blocks),
    "riboflavin": Design(
        "Real gene expression, 71 × 4,088, 5 planted", riboflavin, "wide/riboflavin.csv.gz"
    ),
    "mice": Design("Real linked genotypes, 300 × 1,000, 10 planted", mice, "wide/mice.npz"),
    "dense": Design("All effects Gaussian, 300 × 300; the 30 largest count as true", dense),
    "nonlinear": Design("Friedman #1, 200 × 200, 5 true, noise sd 1", friedman),
}


def authors(function, snr, rng):
    return linear_data(function, snr=snr, rng=rng)


# `bayesrank experiments` has these too, but cannot run the peers.
AUTHORS_DESIGNS = {
    f"{function}-{snr}": Design(
        f"Function {function}, 50 × 100, SNR {snr}", partial(authors, function, snr)
    )
    for function in ("I", "II", "III")
    for snr in (1, 8)
}

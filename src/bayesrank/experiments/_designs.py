"""Simulated data whose true features are known.

Makalic and Schmidt (2011) do not give the coefficients of their three functions in the material
we have. These are a reconstruction from Fan, Samworth and Wu (JMLR 2009, section 4.1).
"""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from scipy.special import expit

from bayesrank._support.errors import InputError, check_choice, check_count
from bayesrank.experiments._scores import Floats, Integers, Seed

FUNCTIONS = ("I", "II", "III")

_COEFFICIENTS = {
    "I": (1.2439, -1.3416, -1.3500, -1.7971, -1.5810, -1.5967),
    "II": (4.0, 4.0, 4.0, -6 * sqrt(2)),
    "III": (4.0, 4.0, 4.0, -6 * sqrt(2), 4 / 3),
}
_POISSON_COEFFICIENTS = {
    "I": (-0.5423, 0.5314, -0.5012, -0.4850, -0.4133, 0.5234),
    "II": (0.6, 0.6, 0.6, -0.9 * sqrt(2)),
    "III": (0.6, 0.6, 0.6, -0.9 * sqrt(2), 0.15),
}
_POISSON_INTERCEPT = 5.0


@dataclass(frozen=True, eq=False)
class Dataset:
    """Simulated data, with its columns in random order."""

    X: Floats
    y: Floats
    true: Integers
    """The true columns, in the design's order: `true[3]` is where its x4 went."""
    coef: Floats | None
    """One coefficient for every column of X, or None where the truth is not linear."""


def linear_data(
    function: str, *, n: int = 50, p: int = 100, snr: float = 8.0, rng: Seed = None
) -> Dataset:
    """Function "I", "II" or "III" with Gaussian noise, where `snr` is var(x'β) / σ².

    I has six independent true features. II has four among correlated features, and its x4 is
    marginally independent of y. III adds a weak x5 that is independent of all the others.
    """
    if not snr > 0:
        raise InputError(f"snr must be above 0, not {snr!r}.")
    generator = np.random.default_rng(rng)
    X, true, coef = _draw_design(function, _COEFFICIENTS, n, p, generator)
    # The population's variance, not the sample's, so that σ is the same in every data set.
    shared = _loadings(function, true.size)
    signal_variance = (coef[true] @ shared) ** 2 + coef[true] ** 2 @ (1 - shared**2)
    noise = generator.normal(scale=sqrt(signal_variance / snr), size=n)
    return Dataset(X, X @ coef + noise, true, coef)


def logistic_data(function: str, *, n: int = 400, p: int = 1000, rng: Seed = None) -> Dataset:
    """Fan, Samworth and Wu's logistic case "I", "II" or "III": y is 0 or 1, the intercept 0."""
    generator = np.random.default_rng(rng)
    X, true, coef = _draw_design(function, _COEFFICIENTS, n, p, generator)
    return Dataset(X, (generator.random(n) < expit(X @ coef)).astype(float), true, coef)


def poisson_data(function: str, *, n: int = 200, p: int = 1000, rng: Seed = None) -> Dataset:
    """Fan, Samworth and Wu's Poisson case "I", "II" or "III": a log link, the intercept 5."""
    generator = np.random.default_rng(rng)
    X, true, coef = _draw_design(function, _POISSON_COEFFICIENTS, n, p, generator)
    counts = generator.poisson(np.exp(_POISSON_INTERCEPT + X @ coef))
    return Dataset(X, counts.astype(float), true, coef)


def friedman_data(*, n: int = 200, p: int = 100, noise: float = 1.0, rng: Seed = None) -> Dataset:
    """Friedman #1: 10 sin(π x1 x2) + 20 (x3 − ½)² + 10 x4 + 5 x5 + N(0, noise²), x uniform."""
    check_count("n", n, 1)
    check_count("p", p, 5)
    if not noise >= 0:
        raise InputError(f"noise must be 0 or more, not {noise!r}.")
    generator = np.random.default_rng(rng)
    X = generator.random((n, p))
    true = generator.permutation(p)[:5]
    x1, x2, x3, x4, x5 = X[:, true].T
    signal = 10 * np.sin(np.pi * x1 * x2) + 20 * (x3 - 0.5) ** 2 + 10 * x4 + 5 * x5
    return Dataset(X, signal + generator.normal(scale=noise, size=n), true, None)


def _loadings(function: str, p: int) -> Floats:
    """Each feature's correlation with one common factor. In II and III that factor is x4."""
    if function == "I":
        return np.zeros(p)
    loadings = np.full(p, sqrt(0.5))
    loadings[3] = 1.0
    if function == "III":
        loadings[4] = 0.0
    return loadings


def _draw_design(
    function: str,
    coefficients: dict[str, tuple[float, ...]],
    n: int,
    p: int,
    rng: np.random.Generator,
) -> tuple[Floats, Integers, Floats]:
    check_choice("function", function, FUNCTIONS)
    effects = coefficients[function]
    check_count("n", n, 1)
    check_count("p", p, len(effects))
    place = rng.permutation(p)
    shared = np.empty(p)
    shared[place] = _loadings(function, p)
    X = rng.standard_normal((n, p))
    X *= np.sqrt(1 - shared**2)
    X += rng.standard_normal((n, 1)) * shared
    true = place[: len(effects)]
    coef = np.zeros(p)
    coef[true] = effects
    return X, true, coef

"""Tables whose rows depend on each other. In each, `x0` matters, and the other x do not."""

import numpy as np
import pandas as pd
from scipy.linalg import cholesky, solve_triangular, toeplitz
from scipy.special import expit

FEATURES = 9


def correlation(kind, n):
    """Of a stationary series, or the covariance of a random walk with small steps."""
    lags = np.arange(n)
    if kind == 1:
        return np.minimum.outer(lags + 1, lags + 1) * 6 / n
    if kind == "moving average":
        return toeplitz(np.maximum(1 - lags / 5, 0))
    if kind == "seasonal":
        return toeplitz(np.where(lags % 12 == 0, 0.85 ** (lags // 12), 0))
    return toeplitz(float(kind) ** lags)


def outcome(family, eta, noise, rng):
    if family == "logistic":
        return (rng.random(len(eta)) < expit(2 * eta + 1.5 * noise)) * 1
    if family == "poisson":
        return rng.poisson(np.exp(1 + eta + noise / 2))
    return eta + noise


def series(rng, kind, n=300, units=1, family="gaussian", effect=0.28):
    """The table, and its rows as the true correlation whitens them, with the units' levels."""
    root = cholesky(correlation(kind, n), lower=True)
    values = (root @ rng.normal(size=(FEATURES + 1, units, n, 1))).reshape(FEATURES + 1, -1)
    X, noise = values[:-1].T, values[-1]
    table = pd.DataFrame(X, columns=[f"x{j}" for j in range(FEATURES)])
    table["date"] = np.tile(pd.date_range("2000-01-01", periods=n, freq="MS"), units)
    levels = np.zeros(len(X))
    if units > 1:
        table["unit"] = np.repeat([f"u{k}" for k in range(units)], n)
        levels = np.repeat(rng.normal(size=units), n)
        for j in range(5, FEATURES):  # laws that come into force in some of the units
            table[f"x{j}"] = (np.arange(n) >= rng.integers(3, 2 * n, (units, 1))).ravel() * 1
    table["y"] = outcome(family, effect * X[:, 0] + levels, noise, rng)
    columns = np.column_stack(
        [table.y, table.filter(like="x"), np.kron(np.eye(units), np.ones((n, 1)))]
    )
    whitened = np.vstack(
        [solve_triangular(root, part, lower=True) for part in np.split(columns, units)]
    )
    return table, whitened


def schools(rng, count=80, size=20):
    """Numbered, with traits that do nothing."""
    school = np.repeat(np.arange(count), size)
    table = pd.DataFrame({f"x{j}": rng.normal(size=count)[school] for j in range(1, 5)})
    table["x0"], table["unit"] = rng.normal(size=len(school)), school + 1
    table["y"] = (
        0.3 * table.x0 + rng.normal(size=count)[school] * 0.7 + rng.normal(size=len(school))
    )
    return table.sample(frac=1, random_state=rng), None


def sites(rng, count, size=100, family="gaussian"):
    """The effect of x0 is 0.5 in the average site."""
    site = np.repeat(np.arange(count), size)
    table = pd.DataFrame(rng.normal(size=(len(site), 3)), columns=["x0", "x1", "x2"])
    eta = rng.normal(size=count)[site] / 2 + (0.5 + rng.normal(size=count)[site] * 0.4) * table.x0
    if family == "logistic":
        return table.assign(unit=site, y=(rng.random(len(site)) < expit(eta)) * 1)
    return table.assign(unit=site, y=eta + rng.normal(size=len(site)))


def dropout(rng, count=200, visits=6):
    """The slope in x0 is 0.5 in the average patient, and patients leave after a high value."""
    x0, traits = np.arange(visits), rng.normal(size=(2, count))
    y = rng.normal(size=(count, 1)) + (0.5 + 0.5 * rng.normal(size=(count, 1))) * x0
    y += 0.5 * rng.normal(size=y.shape)
    has_left = np.cumsum(y > 2, axis=1) - (y > 2) > 0
    unit, visit = np.nonzero(~has_left)
    columns = {"x0": visit, "x1": traits[0, unit], "x2": traits[1, unit], "unit": unit}
    return pd.DataFrame(columns | {"y": y[unit, visit]})

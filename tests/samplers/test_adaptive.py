"""The adaptive prior's posterior, against a sum over all 1,024 sets of ten features."""

import itertools
import math
from functools import cache

import numpy as np
import pytest
from responses import gaussian
from scipy import stats

from bayesrank._support.workers import SERIAL
from bayesrank.design import Design
from bayesrank.priors import Adaptive
from bayesrank.samplers.adaptive import rotated
from bayesrank.samplers.adaptive.chains import AdaptiveChains
from bayesrank.samplers.clock import Clock
from bayesrank.samplers.model import Model
from bayesrank.samplers.run import Chains

# Rows, and the first column of each feature.
SHAPES = {"tall": (40, range(11)), "wide": (9, range(11)), "grouped": (30, [0, 1, 2, 4, 7, 8, 10])}


def model_of(shape):
    (n, starts), rng = SHAPES[shape], np.random.default_rng(3)
    values = rng.normal(size=(n, 10))
    values[:, 1] = values[:, 0] + 0.3 * values[:, 1]
    adjuster = np.linspace(-1, 1, n) + 0.2 * values[:, 9] - 0.2 * values[:, 9].mean()
    y = values @ [1.6, 0, -0.7, 0, 0, 0, 0, 0.5, 0.2, 0] + adjuster + 0.7 * rng.normal(size=n)
    parts = np.split(values - values.mean(axis=0), list(starts)[1:-1], axis=1)
    columns = np.hstack([np.linalg.qr(part)[0] / part.shape[1] ** 0.5 for part in parts])
    design, response = Design.of(columns, np.array(starts)), gaussian((y - y.mean()) / y.std())
    return Model.of(design, adjuster[None] / np.linalg.norm(adjuster), response, Adaptive())


@cache
def enumerated(shape):
    """Inclusion probabilities, and the means of β and β², by quadrature over h and g."""
    model = model_of(shape)
    design, n, p = model.design, model.n_rows, model.design.n_features
    free = np.linalg.svd(model.fixed)[2][2:]
    X, y = free @ design.read(np.arange(10)).T, free @ model.response.y
    ratio, size = (
        np.exp(axis).ravel() for axis in np.meshgrid(np.arange(-17.5, 9), np.arange(-1.0, 11))
    )
    h = ratio * n / p
    g = size * (1 + h * max(p / n, 1))
    prior = stats.betaprime(0.125, 1).logpdf(ratio) + stats.invgamma(0.5, scale=8).logpdf(size)
    prior += np.log(ratio * size) - 1e-7 / ratio
    heights, moments = [], []
    for included in itertools.product([0, 1], repeat=p):
        k, variances = sum(included), h[:, None] + np.outer(g, design.per_column(included))
        covariance = np.linalg.inv(X.T @ X + np.eye(10) / variances[:, None])
        means = covariance @ (X.T @ y)
        misfit = ((y - means @ X.T) ** 2).sum(axis=1) + (means**2 / variances).sum(axis=1)
        volume = np.linalg.slogdet(covariance)[1] - np.log(variances).sum(axis=1)
        height = prior + (volume - (n - 2) * np.log(misfit)) / 2
        heights.append(height - math.log((k + 1) ** 2 * math.comb(p, k)))
        squares = means**2 + np.einsum("ijj->ij", covariance) * misfit[:, None] / (n - 4)
        moments.append(np.hstack([np.tile(included, (len(h), 1)), means, squares]))
    weights = np.exp(np.concatenate(heights) - np.max(heights))
    return np.split(weights @ np.vstack(moments) / weights.sum(), [p, p + 10])


def errors(kind, shape, model=None, calls=4):
    """The largest error in a probability, in a mean over its sd, and in a mean square's log."""
    chains = kind([model or model_of(shape)], 4, np.random.SeedSequence(0), SERIAL)
    chains.warm_up(0, Clock(None))
    thin = 5 if kind is Chains else 1  # its iterations do less
    batches = [
        b.included for _ in range(calls) for _, b in chains.advance(4000 // calls, thin, False)
    ]
    probabilities, means, squares = enumerated(shape)
    return (
        np.abs(np.vstack(batches).mean(axis=0) - probabilities).max(),
        np.abs((chains.means()[0][0] - means) / np.sqrt(squares - means**2)).max(),
        np.abs(np.log(chains.squares()[0] / squares)).max(),
    )


LIMITS = np.array([0.02, 0.05, 0.12])


@pytest.mark.long
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kind", [AdaptiveChains, Chains])
def test_both_samplers_match_enumeration(kind, shape):
    assert 0.2 < np.sort(enumerated(shape)[0])[-2] < 0.9  # there is something to get wrong
    assert (errors(kind, shape) < LIMITS).all()


def test_compressed_rows_match_enumeration():
    assert (errors(AdaptiveChains, "tall", model_of("tall").compressed(SERIAL)) < LIMITS).all()


@pytest.fixture
def small_pools(monkeypatch):
    for name, value in {"WHOLE_CELLS": 0, "POOL_CELLS": 0, "FEWEST_IN_POOL": 2}.items():
        monkeypatch.setattr(rotated, name, value)
    monkeypatch.setattr("bayesrank.samplers.adaptive.chains.LONGEST_CALL", 1e-3)


@pytest.mark.long
def test_pools_of_some_features_match_enumeration(small_pools):
    assert (errors(AdaptiveChains, "grouped") < 1.5 * LIMITS).all()


def test_pools_that_forget_how_they_were_chosen_fail(small_pools, monkeypatch):
    real = rotated._pool
    monkeypatch.setattr(
        rotated, "_pool", lambda *arguments: real(*arguments[:3], 1.0, arguments[4])
    )
    assert errors(AdaptiveChains, "grouped")[0] > 1.5 * LIMITS[0]

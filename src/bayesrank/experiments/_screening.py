"""Iterated sure independence screening (Fan, Samworth and Wu 2009), with SCAD and BIC."""

import numpy as np
from scipy.linalg import orth

from bayesrank.experiments._scores import Floats, Integers, Scores, ranks_of, unit_columns

_ROUNDS = 10
_SCAD_A = 3.7
_PENALTIES = 50


def iterated_screening(X: Floats, y: Floats, rng: np.random.Generator) -> Scores:
    """Recruit up to n / log n features by what each adds to the model, prune them, and repeat.

    The method gives a set. To make that an order, its members come first, by the size of their
    coefficients, and the rest follow in the order in which another round would recruit them.
    """
    n, p = X.shape
    X, y = unit_columns(X), unit_columns(y)
    budget = min(p, int(n / np.log(n)))
    model = np.empty(0, dtype=np.int64)
    coef = np.empty(0)
    seen = set()
    for round_ in range(_ROUNDS):
        # A short first round leaves room for features that matter only jointly.
        room = max(1, 2 * budget // 3) if round_ == 0 else budget - model.size
        gain = _gain(X, y, model)
        recruits = np.argsort(ranks_of(gain, rng))[:room]
        candidates = np.append(model, recruits[gain[recruits] > 0])
        if candidates.size == 0:
            break
        fitted = scad_by_bic(X[:, candidates], y)
        model, coef = candidates[fitted != 0], fitted[fitted != 0]
        if model.size >= budget or frozenset(model) in seen:
            break
        seen.add(frozenset(model))
    score = _gain(X, y, model)
    score[model] = 1 + np.abs(coef)  # no gain exceeds 1
    return Scores(score)


def _gain(X: Floats, y: Floats, model: Integers) -> Floats:
    """The fall in the residual sum of squares from adding each feature to the model."""
    if model.size:
        basis = orth(X[:, model])
        X = X - basis @ (basis.T @ X)
    lengths = (X**2).sum(axis=0)
    return (y @ X) ** 2 / np.where(lengths > 1e-10, lengths, np.inf)


def scad_by_bic(X: Floats, y: Floats) -> Floats:
    """The one-step SCAD estimate (Zou and Li 2008) with the lowest BIC, for unit columns."""
    n = len(y)
    gram, correlation = X.T @ X, X.T @ y
    least_squares = np.linalg.lstsq(X, y)[0][:, None]
    largest = max(np.abs(correlation).max(), np.abs(least_squares).max())
    penalties = largest * np.geomspace(1, 1e-3, _PENALTIES)
    slopes = np.clip((_SCAD_A * penalties - np.abs(least_squares)) / (_SCAD_A - 1), 0, penalties)
    # Coordinate descent on the weighted lasso, for all the penalties at once.
    coef = np.tile(least_squares, _PENALTIES)
    for _ in range(1000):
        before = coef.copy()
        for j, slope in enumerate(slopes):
            free = coef[j] + correlation[j] - gram[j] @ coef
            coef[j] = free - np.minimum(np.maximum(free, -slope), slope)
        if np.abs(coef - before).max() < 1e-5:
            break
    residual = np.maximum(((y[:, None] - X @ coef) ** 2).sum(axis=0), 1e-12)
    bic = n * np.log(residual) + np.log(n) * np.count_nonzero(coef, axis=0)
    return coef[:, bic.argmin()]

"""A variance over the rows only estimates the population's, so each draw gets its own."""

import numpy as np
from scipy.special import ndtri, stdtrit

from bayesrank._support.arrays import Array
from bayesrank.quickfit.model import QuickModel
from bayesrank.study.units import FEWEST_DEGREES
from bayesrank.widen.sandwich import Sandwich

MOST_LOG_SPREAD, UPWARD = 1.0, 1.4
USUAL_KURTOSIS, TAILS = 12.0, 2.0  # the first is that of the influences when rows are normal


def _unit_rows(values: Array) -> Array:
    return values / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-300)


def _for_long_tails(influences: Array) -> Array:
    """More spread for each log importance, from the (feature, unit) influences on it.

    If a few units hold most of a variance, the sample may well lack others like them. The interval
    then becomes Student's, with as many degrees of freedom as there are such units.
    """
    excess = (_unit_rows(influences) ** 4).sum(axis=1) - USUAL_KURTOSIS / influences.shape[1]
    degrees = np.maximum(1 / np.maximum(TAILS * excess, 1e-6), FEWEST_DEGREES)
    growth = np.maximum((stdtrit(degrees, 0.975) / ndtri(0.975)) ** 2 - 1, 0)
    return np.minimum(np.linalg.norm(influences, axis=1) * np.sqrt(growth), MOST_LOG_SPREAD)


def _lopsided(normals: Array) -> Array:
    """Factors for these draws. Rare, large rows are more often missed than overdrawn."""
    return np.where(normals > 0, UPWARD, 1 / UPWARD)


def variance_ratios(
    model: QuickModel,
    sandwiches: list[Sandwich],
    members: Array,
    deviations: Array,
    rng: np.random.Generator,
) -> Array:
    """(draw, feature), from the (draw, predictor, column) `deviations` of the coefficients.

    Their logarithms are normal, with the covariance that resampling the units would give. The rows
    that raise a column's variance also move its coefficient, so the two are drawn together.
    """
    units, coefs = model.units, model.response.contrasts(model.coefs)
    squares = sum(((members * each) @ model.columns) ** 2 for each in coefs) * model.weights
    shares = squares / np.maximum(squares.sum(axis=1, keepdims=True), 1e-300)
    influences = units.deviations(units.totals(shares - model.weights / model.weights.sum()))
    spreads = np.linalg.norm(influences, axis=1) * np.sqrt(units.allowance(units.totals(shares)))
    by_predictor = model.contrast_matrix.T @ coefs
    gradients = members * (by_predictor * (model.columns**2 @ model.weights))[:, None]
    moves = np.sum([g @ s.influences for g, s in zip(gradients, sandwiches, strict=True)], axis=0)
    totals = np.maximum(squares.sum(axis=1, keepdims=True), 1e-300)
    unseen = rng.standard_normal((len(deviations), len(members)))
    unseen *= _lopsided(unseen) * _for_long_tails(influences + 2 * moves / totals)
    influences, moved = (
        _unit_rows(influences),
        np.tensordot(deviations, gradients, ((1, 2), (0, 2))),
    )
    together = np.clip((influences * _unit_rows(moves)).sum(axis=1), -1, 1)
    sizes, axes = np.linalg.eigh(influences @ influences.T)
    apart = rng.standard_normal(moved.shape) @ (axes * np.sqrt(np.maximum(sizes, 0))).T
    normal = (
        together * moved / np.maximum(moved.std(axis=0), 1e-300) + np.sqrt(1 - together**2) * apart
    )
    return np.exp(np.clip(normal, -4, 4) * np.minimum(spreads, MOST_LOG_SPREAD) + unseen)


def widened_explained(explained: Array, model: QuickModel, rng: np.random.Generator) -> Array:
    """Draws of a Gaussian R², which has taken the errors to be normal and the columns as given."""
    units, errors = model.units, model.errors
    target = errors + model.eta[0] - np.average(model.eta[0], weights=model.weights)
    left, total = (each**2 * model.weights for each in (errors, target))
    influences = left / (left.sum() + 1e-300) - total / (total.sum() + 1e-300)
    influences = units.deviations(units.totals(influences[None]))
    logs = np.log(np.maximum(1 - explained, 1e-300))
    unseen = rng.standard_normal((2, len(logs)))
    logs += unseen[0] * max((influences**2).sum() - logs.var(), 0) ** 0.5
    logs += unseen[1] * _lopsided(unseen[1]) * _for_long_tails(influences)
    return np.maximum(-np.expm1(logs), explained / 100)

"""Stretch the leading coefficients' draws about their mean, and draw their columns' variances."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, stdtrit

from bayesrank._support.arrays import Array
from bayesrank.design import Credit, Design
from bayesrank.posterior.leading import Leading
from bayesrank.quickfit.model import QuickModel
from bayesrank.quickfit.residuals import Whitened
from bayesrank.widen.sandwich import Sandwich
from bayesrank.widen.units import FEWEST_DEGREES, Units

MOST_LOG_SPREAD, UPWARD = 1.0, 1.4
USUAL_KURTOSIS, TAILS = 12.0, 2.0  # the first is that of the pulls when rows are normal


@dataclass
class Widened:
    leading: Leading
    inflation: Array  # of each feature's sampling variance
    features: Array  # those that have `variances`
    #: (imputation, draw, feature): the population's variance of a feature's part, over the rows'.
    variances: Array

    @classmethod
    def not_at_all(cls, leading: Leading, n_features: int) -> "Widened":
        variances = np.empty((*leading.coefs.shape[:2], 0))
        return cls(leading, np.ones(n_features), np.empty(0, int), variances)


def _places(model: QuickModel, leading: Leading) -> tuple[Array, Array]:
    """Of the coefficients that both have: in the model, and in `leading.coefs`."""
    n_fixed, shared = (
        leading.n_adjusters + 1,
        np.flatnonzero(np.isin(model.origins, leading.columns)),
    )
    theirs = n_fixed - 1 + np.searchsorted(leading.columns, model.origins[shared])
    return np.append(np.arange(1, n_fixed), shared), np.append(np.arange(n_fixed - 1), theirs)


def _members(design: Design, credit: Credit, origins: Array) -> tuple[Array, Array]:
    """The features that have any of these columns, and a (feature, column) array of which."""
    parts = np.searchsorted(design.starts, origins, "right") - 1
    owners = [credit.features_of(part) if part >= 0 else [] for part in parts.tolist()]
    features = np.unique(np.array([f for each in owners for f in each], int))
    members = np.zeros((len(features), len(origins)))
    for column, each in enumerate(owners):
        members[np.searchsorted(features, each), column] = 1
    return features, members


def _unit_rows(values: Array) -> Array:
    return values / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-300)


def _for_long_tails(pulls: Array) -> Array:
    """More spread for each log importance, from the (feature, unit) pulls on it.

    If a few units hold most of a variance, the sample may well lack others like them. The interval
    then becomes Student's, with as many degrees of freedom as there are such units.
    """
    excess = (_unit_rows(pulls) ** 4).sum(axis=1) - USUAL_KURTOSIS / pulls.shape[1]
    degrees = np.maximum(1 / np.maximum(TAILS * excess, 1e-6), FEWEST_DEGREES)
    growth = np.maximum((stdtrit(degrees, 0.975) / ndtri(0.975)) ** 2 - 1, 0)
    return np.minimum(np.linalg.norm(pulls, axis=1) * np.sqrt(growth), MOST_LOG_SPREAD)


def _lopsided(normals: Array) -> Array:
    """Factors for these draws. Rare, large rows are more often missed than overdrawn."""
    return np.where(normals > 0, UPWARD, 1 / UPWARD)


def _variances(
    model: QuickModel,
    units: Units,
    sandwiches: list[Sandwich],
    members: Array,
    deviations: Array,
    rng: np.random.Generator,
) -> Array:
    """(draw, feature), from the (draw, predictor, column) `deviations` of the coefficients.

    Their logarithms are normal, with the covariance that resampling the units would give. The rows
    that raise a column's variance also move its coefficient, so the two are drawn together.
    """
    coefs = model.coefs - model.coefs.mean(axis=0) * (len(model.coefs) > 1)
    squares = sum(((members * each) @ model.columns) ** 2 for each in coefs) * model.weights
    shares = squares / np.maximum(squares.sum(axis=1, keepdims=True), 1e-300)
    pulls = units.deviations(units.totals(shares - model.weights / model.weights.sum()))
    spreads = np.linalg.norm(pulls, axis=1) * np.sqrt(units.allowance(units.totals(shares)))
    gradients = members * (coefs * (model.columns**2 @ model.weights))[:, None]
    moves = np.sum([g @ s.influences for g, s in zip(gradients, sandwiches, strict=True)], axis=0)
    totals = np.maximum(squares.sum(axis=1, keepdims=True), 1e-300)
    unseen = rng.standard_normal((len(deviations), len(members)))
    unseen *= _lopsided(unseen) * _for_long_tails(pulls + 2 * moves / totals)
    pulls, moved = _unit_rows(pulls), np.tensordot(deviations, gradients, ((1, 2), (0, 2)))
    together = np.clip((pulls * _unit_rows(moves)).sum(axis=1), -1, 1)
    sizes, axes = np.linalg.eigh(pulls @ pulls.T)
    apart = rng.standard_normal(moved.shape) @ (axes * np.sqrt(np.maximum(sizes, 0))).T
    normal = (
        together * moved / np.maximum(moved.std(axis=0), 1e-300) + np.sqrt(1 - together**2) * apart
    )
    return np.exp(np.clip(normal, -4, 4) * np.minimum(spreads, MOST_LOG_SPREAD) + unseen)


def widen_explained(explained: Array, model: QuickModel, rng: np.random.Generator) -> Array:
    """Draws of a Gaussian R², which has taken the errors to be normal and the columns as given."""
    units, errors = Units(model), model.errors
    target = errors + model.eta[0] - np.average(model.eta[0], weights=model.weights)
    left, total = (each**2 * model.weights for each in (errors, target))
    pulls = left / (left.sum() + 1e-300) - total / (total.sum() + 1e-300)
    pulls = units.deviations(units.totals(pulls[None]))
    logs = np.log(np.maximum(1 - explained, 1e-300))
    unseen = rng.standard_normal((2, len(logs)))
    logs += unseen[0] * max((pulls**2).sum() - logs.var(), 0) ** 0.5
    logs += unseen[1] * _lopsided(unseen[1]) * _for_long_tails(pulls)
    return np.maximum(-np.expm1(logs), explained / 100)


def _for_gaps(coefs: Array, observed: Array) -> Array:
    """A few imputations can agree by luck, but a coefficient is known only from observed rows."""
    means = coefs.mean(axis=1, keepdims=True)
    within, between = coefs.var(axis=1).mean(axis=0), means.var(axis=0)[0]
    lacking = 1 / observed - between / np.maximum(within, 1e-300)
    return means + (coefs - means) * np.sqrt(np.maximum(lacking, 1)).astype(coefs.dtype)


def _from_others_gaps(coefs: Array) -> float:
    """Rubin's factor for the variance of complete columns, pooled as imputations are few."""
    between, within = coefs.mean(axis=1).var(axis=0, ddof=1), coefs.var(axis=1).mean(axis=0)
    ratios = between / np.maximum(within, 1e-30)
    return 1 + (1 + 1 / len(coefs)) * float(ratios.sum()) / max(ratios.size, 1)


def widen(
    leading: Leading,
    models: list[QuickModel],
    design: Design,
    credit: Credit,
    observed: Array,
    rng: np.random.Generator,
) -> Widened:
    """`models` go by imputation. `observed` is each part's share of rows that were not imputed."""
    coefs, units, inflations, variances = leading.coefs.copy(), Units(models[0]), [], []
    features, members = _members(design, credit, models[0].origins)
    for model, draws in zip(models, coefs, strict=True):
        rows, (own, theirs) = Whitened(model), _places(model, leading)
        sandwiches = [Sandwich(rows, k, units) for k in range(len(model.coefs))]
        deviations = np.zeros((len(draws), *model.coefs.shape))
        for k, sandwich in enumerate(sandwiches if len(own) else ()):
            mean = draws[:, k, theirs].mean(axis=0)
            deviations[:, k, own] = (draws[:, k, theirs] - mean) @ sandwich.stretch(own).T
            draws[:, k, theirs] = mean + deviations[:, k, own]
        inflations.append(np.mean([each.inflation for each in sandwiches], axis=0))
        variances.append(_variances(model, units, sandwiches, members, deviations, rng))
    measured = members @ np.mean(inflations, axis=0) / members.sum(axis=1)
    inflation = np.full(credit.n_features, np.median(measured) if len(features) else 1.0)
    inflation[features] = measured
    if len(models) > 1:
        shrunk = coefs[..., leading.n_adjusters :]
        shares = design.per_column(observed)[leading.columns]
        inflation *= np.maximum(
            1 / observed[: credit.n_features], _from_others_gaps(shrunk[..., shares == 1])
        )
        shrunk[:] = _for_gaps(shrunk, shares)
    return Widened(replace(leading, coefs=coefs), inflation, features, np.array(variances))

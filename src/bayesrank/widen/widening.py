"""Spread the leading coefficients' draws about their mean, as far as the sandwich says."""

from dataclasses import replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.design import Credit, Design
from bayesrank.posterior.leading import Leading
from bayesrank.posterior.posterior import Posterior, Widening
from bayesrank.posterior.small_model import small_model
from bayesrank.quickfit.model import QuickModel
from bayesrank.widen.choice import choice_ratios
from bayesrank.widen.redraw import with_leading
from bayesrank.widen.sandwich import Sandwich
from bayesrank.widen.variances import variance_ratios, widened_explained


def _places(model: QuickModel, leading: Leading) -> tuple[Array, Array]:
    """Of the coefficients that both have: in the model, and in `leading.coefs`."""
    n_fixed = leading.n_adjusters + 1
    shared = np.flatnonzero(np.isin(model.origins, leading.columns))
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


def _for_missing(coefs: Array, observed: Array) -> Array:
    """A few imputations can agree by luck, but a coefficient is known only from observed rows."""
    means = coefs.mean(axis=1, keepdims=True)
    within, between = coefs.var(axis=1).mean(axis=0), means.var(axis=0)[0]
    lacking = 1 / observed - between / np.maximum(within, 1e-300)
    return means + (coefs - means) * np.sqrt(np.maximum(lacking, 1)).astype(coefs.dtype)


def _from_other_imputed(coefs: Array) -> float:
    """Rubin's factor for the variance of complete columns, pooled as imputations are few."""
    between, within = coefs.mean(axis=1).var(axis=0, ddof=1), coefs.var(axis=1).mean(axis=0)
    ratios = between / np.maximum(within, 1e-30)
    return 1 + (1 + 1 / len(coefs)) * float(ratios.sum()) / max(ratios.size, 1)


def _widen_in_place(
    draws: Array, leading: Leading, model: QuickModel, members: Array, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """For one imputation. Gives the (predictor, column) inflation, `variance_ratios`, and the
    variance that each predictor's intercept lacks."""
    own, theirs = _places(model, leading)
    sandwiches = [Sandwich(model, k) for k in range(len(model.coefs))]
    deviations = np.zeros((len(draws), *model.coefs.shape))
    if len(own):
        for k, sandwich in enumerate(sandwiches):
            mean = draws[:, k, theirs].mean(axis=0)
            deviations[:, k, own] = (draws[:, k, theirs] - mean) @ sandwich.widening(own).T
            draws[:, k, theirs] = mean + deviations[:, k, own]
    inflation = np.array([each.evident_inflation for each in sandwiches])
    lacking = np.array([each.added_to_intercept for each in sandwiches]) * model.columns[0, 0] ** 2
    return inflation, variance_ratios(model, sandwiches, members, deviations, rng), lacking


def _with_wider_intercepts(
    posterior: Posterior, variances: Array, rng: np.random.Generator
) -> Posterior:
    """By adding to them, as those of grades vary with the cut points, and cannot be rescaled."""
    draws = posterior.draws
    if not (intercepts := draws.shared["intercepts"]).size:
        return posterior
    steps = rng.standard_normal((draws.count, len(variances), 1)) * np.sqrt(variances)[:, None]
    steps = posterior.data.response.reported(steps - steps.mean(axis=0)).reshape(intercepts.shape)
    shared = draws.shared | {"intercepts": intercepts + steps.astype(intercepts.dtype)}
    return replace(posterior, draws=replace(draws, shared=shared))


def _with_choice(
    posterior: Posterior,
    model: QuickModel,
    features: Array,
    members: Array,
    ratios: Array,
    rng: np.random.Generator,
) -> Array:
    """The (imputation, draw, feature) `ratios`, times those for the choice of terms."""
    data, is_kept = posterior.data, np.isin(features, posterior.draws.tracked)
    is_chosen = data.design.per_column(data.parts_where(lambda term: term.is_chosen))
    is_chosen = is_chosen[model.origins] & (model.origins >= 0)
    if is_chosen.any():
        importances = posterior.squared_effects(features[is_kept]) * ratios[..., is_kept]
        ratios[..., is_kept] *= choice_ratios(model, members[is_kept], is_chosen, importances, rng)
    return ratios


def widen(
    posterior: Posterior, first: QuickModel, rng: np.random.Generator, workers: Workers
) -> Posterior:
    """`first` is the small model of the first imputation."""
    data, leading = posterior.data, posterior.leading
    features, members = _members(data.design, data.credit, first.origins)
    coefs, found = leading.coefs.copy(), []
    for m, draws in enumerate(coefs):
        model = small_model(posterior, m, workers) if m else first
        found.append(_widen_in_place(draws, leading, model, members, rng))
    inflations, by_imputation, lacking = zip(*found, strict=True)
    measured = np.mean(inflations, axis=0) @ members.T / members.sum(axis=1)
    inflation = np.ones((len(measured), len(data.names)))
    if len(features):
        inflation *= np.median(measured, axis=1, keepdims=True)
        inflation[:, features] = measured
    if len(coefs) > 1:
        shrunk = coefs[..., leading.n_adjusters :]
        observed = data.design.per_column(data.observed)[leading.columns]
        from_others = _from_other_imputed(shrunk[..., observed == 1])
        inflation *= np.maximum(1 / data.observed[: len(data.names)], from_others)
        shrunk[:] = _for_missing(shrunk, observed)
    explained = posterior.explained
    if first.family.is_gaussian:
        explained = widened_explained(explained, first, rng)
    posterior = with_leading(posterior, replace(leading, coefs=coefs), workers)
    posterior = _with_wider_intercepts(posterior, np.mean(lacking, axis=0), rng.spawn(1)[0])
    ratios = _with_choice(posterior, first, features, members, np.array(by_imputation), rng)
    widening = Widening(inflation.mean(axis=0), inflation, features, ratios)
    return replace(posterior, explained=explained, widening=widening)

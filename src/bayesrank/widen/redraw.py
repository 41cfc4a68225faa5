"""Bring the kept draws into line with new values of the leading coefficients."""

from dataclasses import replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.draws.kept import Draws, by_chain
from bayesrank.draws.recorder import Moments
from bayesrank.posterior.collector import for_products
from bayesrank.posterior.leading import Leading
from bayesrank.posterior.posterior import Posterior


def _effects(posterior: Posterior, new: Leading) -> Array:
    draws, old, credit = posterior.draws, posterior.leading, posterior.credit
    features, n_chains = posterior.leading_features, len(draws.effects)
    design = posterior.models[0].design.of_features(old.parts)
    slots, effects = np.searchsorted(draws.tracked, features), draws.effects.copy()
    before, after = (posterior.data.response.contrasts(each.shrunk) for each in (old, new))
    is_lone = (posterior.models[0].design.widths[features] == 1) & (after.shape[2] == 1)
    is_lone &= ~np.isin(features, credit.extended)
    lone = design.starts[np.searchsorted(old.parts, features[is_lone])]
    effects[..., slots[is_lone]] = by_chain(after[:, :, 0, lone], n_chains)
    if not is_lone.all():
        others = features[~is_lone]
        members = np.array([np.isin(others, credit.features_of(part)) for part in old.parts], float)
        changes = np.einsum("mdkc,mdkc->mdc", after - before, after + before)
        growth = by_chain(design.importance(changes) @ members, n_chains)
        squares = effects[..., slots[~is_lone]].astype(float) ** 2 + growth
        effects[..., slots[~is_lone]] = np.sqrt(np.maximum(squares, 0))
    return effects


def _extras(posterior: Posterior, new: Leading) -> Array:
    draws, old, imputed = posterior.draws, posterior.leading, posterior.data.imputed
    n_predictors = posterior.data.response.n_reported
    rows = np.append(posterior.data.design.n_columns + np.arange(old.n_adjusters), old.columns)
    ids = draws.extra_ids[::n_predictors] // n_predictors
    moved = np.unique(imputed[0].to_extras[rows][:, ids].nonzero()[1])
    if not len(moved):
        return draws.extras
    steps = posterior.data.response.reported(new.coefs - old.coefs)
    moves = [
        step.reshape(-1, len(rows)) @ for_products(each.to_extras[rows][:, ids[moved]], step.dtype)
        for step, each in zip(steps, imputed, strict=True)
    ]
    by_class = np.reshape(moves, (*steps.shape[:3], -1)).swapaxes(2, 3)
    places = (moved[:, None] * n_predictors + np.arange(n_predictors)).ravel()
    extras = draws.extras.copy()
    extras[..., places] += by_chain(by_class.reshape(*steps.shape[:2], -1), len(extras))
    return extras


def _variances(draws: Draws, features: Array, workers: Workers) -> Array:
    """Of these features' effects, then of the kept extras."""
    effects = draws.effects[..., np.searchsorted(draws.tracked, features)]
    return np.append(Moments.variance(effects, workers), Moments.variance(draws.extras, workers))


def with_leading(posterior: Posterior, new: Leading, workers: Workers) -> Posterior:
    old, features = posterior.draws, posterior.leading_features
    draws = replace(old, effects=_effects(posterior, new), extras=_extras(posterior, new))
    before, after = (_variances(each, features, workers) + 1e-300 for each in (old, draws))
    variances = posterior.variances.copy()
    variances[np.append(features, draws.n_features + draws.extra_ids)] *= after / before
    return replace(posterior, draws=draws, leading=new, variances=variances)

"""How much less is known of a coefficient whose column goes with a random effect's."""

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.design import Design
from bayesrank.design.blocks import Block
from bayesrank.posterior.posterior import Posterior
from bayesrank.quickfit.ridge import RidgePath, principal_components
from bayesrank.study import RandomEffect, Whitening


def _between_squares(block: Block, whitening: Whitening, factors: Array) -> Array:
    return whitening.cluster_means(block.dense().T) ** 2 @ factors


def _lost(
    design: Design, weights: Array, effect: RandomEffect, variance: Array, workers: Workers
) -> Array:
    """The part of each column's squares that the effect could fit instead."""
    if effect.is_intercept:
        whitening = Whitening(weights, effect.factor.codes)
        sizes = whitening.cluster_precisions
        factors = sizes * RidgePath(sizes, variance).fitted[0]
        parts = design.map_columns(_between_squares, lambda _: (whitening, factors), workers)
        return np.concatenate(list(parts))
    columns = effect.columns()
    sizes, axes = principal_components(columns * np.sqrt(weights), 1e-10)
    along = design.correlate((axes / np.sqrt(sizes)).T @ columns * weights, workers)
    return RidgePath(sizes, variance).fitted[0] @ along**2


def variance_inflation(posterior: Posterior, workers: Workers) -> Array:
    """(random effect, feature): how many times as uncertain it makes the coefficient."""
    draws, study, count = posterior.draws, posterior.models[0].study, posterior.credit.n_features
    design = posterior.models[0].design.of_features(np.arange(count))
    inflations = np.empty((len(study.random_effects), count))
    for at, effect in enumerate(study.random_effects):
        variance = np.median(draws.shared["variances"][..., at] / draws.monitors[..., 1])
        lost = _lost(design, study.weights, effect, np.array([variance]), workers)
        inflations[at] = 1 / np.maximum(1 - design.per_feature(lost), 1e-12)
    return inflations

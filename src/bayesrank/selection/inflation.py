"""How much less is known of a coefficient whose column goes with what the rows share."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.design import Design
from bayesrank.design.blocks import Block
from bayesrank.posterior.posterior import Posterior
from bayesrank.quickfit.ridge import RidgePath, principal_components
from bayesrank.study import RandomEffect
from bayesrank.study.study import FEWEST_UNITS
from bayesrank.terms.term import Levels

MOST_CATEGORIES = 3


class Inflation(NamedTuple):
    """Of each feature's sampling variance."""

    total: Array
    beyond_tests: Array  # the part that the test for evidence does not allow for by itself


def _between_squares(block: Block, sums: sparse.csr_array, factors: Array) -> Array:
    return factors @ (sums @ block.dense()) ** 2


def _lost(
    design: Design, weights: Array, effect: RandomEffect, variance: Array, workers: Workers
) -> Array:
    """The part of each column's squares that the effect could fit instead."""
    if effect.precision is None:
        codes, loadings = effect.factor.codes, weights * effect.multipliers
        sizes = np.bincount(codes, loadings * effect.multipliers) + 1e-300
        sums = sparse.csr_array((loadings, (codes, np.arange(len(codes)))))
        factors = RidgePath(sizes, variance).fitted[0] / sizes
        parts = design.map_columns(_between_squares, lambda _: (sums, factors), workers)
        return np.concatenate(list(parts))
    columns = effect.columns()
    sizes, axes = principal_components(columns * np.sqrt(weights), 1e-10)
    along = design.correlate((axes / np.sqrt(sizes)).T @ columns * weights, workers)
    return RidgePath(sizes, variance).fitted[0] @ along**2


def _by_random_effects(posterior: Posterior, workers: Workers) -> Array:
    """(random effect, feature)"""
    draws, study, count = posterior.draws, posterior.models[0].study, posterior.credit.n_features
    design = posterior.models[0].design.of_features(np.arange(count))
    inflations = np.empty((len(study.random_effects), count))
    for at, effect in enumerate(study.random_effects):
        variance = np.median(draws.shared["variances"][..., at] / draws.monitors[..., 1])
        lost = _lost(design, study.weights, effect, np.array([variance]), workers)
        inflations[at] = 1 / np.maximum(1 - design.per_feature(lost), 1e-12)
    return inflations


def _by_categories(posterior: Posterior, unit_inflation: Array, workers: Workers) -> Array:
    """A ranked category's many levels act as random intercepts, which hide their traits."""
    data, credit = posterior.data, posterior.credit
    design = posterior.sampled_models[0].design
    is_category = data.parts_where(lambda term: isinstance(term, Levels))
    owners = data.terms.feature[data.encoder.first_terms * data.response.n_reported]
    labelled = owners[[j for j, each in data.encoder.expansions.items() if each.levels]]
    is_category[labelled[labelled >= 0]] = True
    parts = np.flatnonzero(is_category & (design.widths >= FEWEST_UNITS - 2))
    noise = np.median(posterior.draws.monitors[..., 1]) * unit_inflation[parts]
    ratios = (
        data.design.importance(posterior.sampled.squares[0])[parts] / design.widths[parts] / noise
    )
    inflation = np.ones(credit.n_features)
    for at in np.argsort(-ratios)[:MOST_CATEGORIES]:
        shared = design.overlaps(parts[[at]], workers)[0, : credit.n_features].astype(float)
        shared *= np.maximum(design.widths[parts[at]] / design.widths[: len(shared)], 1)
        shared[credit.features_of(parts[at])] = 0
        inflation += 1 / (1 - np.minimum(shared, 1) * ratios[at] / (1 + ratios[at])) - 1
    return inflation


def variance_inflation(posterior: Posterior, workers: Workers) -> Inflation:
    count = posterior.credit.n_features
    if posterior.independent is not None:
        of_parts = posterior.independent.inflation
        return Inflation(
            of_parts[:count] * _by_categories(posterior, of_parts, workers), np.ones(count)
        )
    by_effect = _by_random_effects(posterior, workers)
    total = 1 + (by_effect - 1).sum(axis=0)
    beyond_tests = total if posterior.models[0].study.clusters is None else total / by_effect[0]
    of_parts = np.append(total, np.ones(posterior.data.design.n_features - count))
    return Inflation(total + _by_categories(posterior, of_parts, workers) - 1, beyond_tests)

"""What is kept of the model for new rows, and the posterior mean of their predictions."""

from dataclasses import dataclass, field

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import spans
from bayesrank.draws.kept import Draws, find
from bayesrank.families.links import Link
from bayesrank.read.files.options import Habits
from bayesrank.results.incidence import Baseline
from bayesrank.terms.dataset import Terms
from bayesrank.terms.encoder import Encoder
from bayesrank.terms.new_rows import NewRows

CHUNK_CELLS = 1 << 22
MOST_ABOVE_MEDIAN = 4.0


@dataclass
class Spread:
    """A few whole draws, less their own mean, on the scale of `Draws`.

    When memory was bounded, they stand in for the discarded draws' spread about the exact mean.
    """

    terms: Array  # (draw, term)
    intercepts: Array  # (draw, predictor)
    parameters: Array  # (draw, k), with their mean left in


@dataclass
class Clusters:
    """Of one column."""

    role: str
    labels: list[str]
    intercepts: Array  # posterior means, in the units of η
    share: float = 1.0  # of the variance of all columns' intercepts


@dataclass
class Predictor:
    """η = centre + scale × intercept + (terms - their centres) @ coefficients + offset."""

    encoder: Encoder
    outcome: dict[str, str]  # the name of the column in each role
    centre: float
    scale: float
    parameter_names: list[str]
    means: Array  # the posterior mean of every term's coefficient, in the data's units
    spread: Spread | None = None
    clusters: list[Clusters] = field(default_factory=list)
    baseline: Baseline | None = None
    habits: Habits = field(default_factory=Habits)


def term_draws(draws: Draws, terms: Terms, chosen: Array) -> Array | None:
    """(chain, draw, term) in the data's units, or None if any of them was not kept."""
    source = terms.source[chosen]
    values = np.zeros((*draws.effects.shape[:2], len(chosen)))
    for wanted, ids, kept, first in (
        ((source >= 0) & (source < draws.n_features), draws.tracked, draws.effects, 0),
        (source >= draws.n_features, draws.extra_ids, draws.extras, draws.n_features),
    ):
        slots = find(ids, source[wanted] - first)
        if (slots < 0).any():
            return None
        for chain, recorded in zip(values, kept, strict=True):
            chain[:, wanted] = recorded[:, slots]
    values *= terms.unit[chosen]
    return values


def mean_prediction(
    predictor: Predictor,
    draws: Draws,
    terms: Terms,
    link: Link,
    new: NewRows,
    offset: Array | float,
    unknown_share: Array | float = 1.0,
) -> Array:
    """(output, row): the link's mean, averaged over the posterior and over new clusters.

    `unknown_share` is that of the clusters' variance whose intercepts are not in `offset`.
    """
    n_predictors, spread = len(terms.names) // len(predictor.encoder.centres), predictor.spread
    intercepts, parameters = (
        draws.shared[name].reshape(draws.count, -1) for name in ("intercepts", "parameters")
    )
    if not intercepts.size:
        intercepts = np.zeros((draws.count, n_predictors))
    if link.is_linear:
        intercepts, parameters = intercepts.mean(axis=0)[None], parameters.mean(axis=0)[None]
    elif spread is not None:
        steps = spread.intercepts if spread.intercepts.size else np.zeros((len(spread.terms), 1))
        intercepts, parameters = intercepts.mean(axis=0) + steps, spread.parameters

    def coefficients(chosen: Array) -> Array:
        """(draw and predictor, term)"""
        ids = (chosen * n_predictors + np.arange(n_predictors)[:, None]).ravel()
        values: Array | None = predictor.means[ids]
        if spread is not None:
            values = predictor.means[ids] + spread.terms[:, ids] * terms.unit[ids]
        elif not link.is_linear:
            values = term_draws(draws, terms, ids)
        assert values is not None
        return values.reshape(intercepts.size, len(chosen))

    offsets, parts = np.broadcast_to(offset, new.source.n_rows), []
    unknown, outputs = np.broadcast_to(unknown_share, len(offsets)), max(parameters.shape[1], 1)
    for rows in spans(len(offsets), max(CHUNK_CELLS // max(intercepts.size, 32), 256) // outputs):
        eta = predictor.centre + predictor.scale * intercepts[..., None] + offsets[rows]
        for chosen, block in new.blocks(rows):
            eta += block.combine(coefficients(chosen)).reshape(eta.shape)
        if link.is_unbounded:  # or a few draws from a flat tail would make the whole mean
            eta = np.minimum(
                eta, np.median(eta[:: len(eta) // 200 + 1], axis=0) + MOST_ABOVE_MEDIAN
            )
        if not predictor.clusters:
            means = link.mean(eta, parameters)
        else:
            variances = parameters[:, -1:, None] * unknown[rows]
            means = link.mean_over_clusters(eta, parameters[:, :-1], variances)
        parts.append(means.mean(axis=0))
    return np.hstack(parts)

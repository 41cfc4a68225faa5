"""What is kept of the model for new rows, and the posterior mean of their predictions."""

from dataclasses import dataclass, field, replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.thresholds import CHUNK_CELLS
from bayesrank._support.workers import spans
from bayesrank.draws.kept import Draws
from bayesrank.families.links import Link
from bayesrank.posterior.effects import term_draws
from bayesrank.posterior.posterior import Posterior
from bayesrank.posterior.whole import Spread
from bayesrank.read.files.options import Habits
from bayesrank.read.lags import Lags
from bayesrank.read.outcome.target import Outcome
from bayesrank.results.incidence import Baseline
from bayesrank.results.latest import Latest
from bayesrank.terms.dataset import TermTable
from bayesrank.terms.encoder import Encoder
from bayesrank.terms.new_rows import NewRows

MOST_ABOVE_MEDIAN = 4.0


@dataclass(frozen=True)
class FittedEffect:
    """What new rows need of a random effect."""

    column: str
    labels: list[str]
    means: Array  # each label's posterior mean, in the units of η
    #: The variance for a label that is not among those, over the effect's own.
    new_variance: float = 1.0
    # It is multiplied by (covariate - centre) / scale, if it has one.
    covariate: str | None = None
    centre: float = 0.0
    scale: float = 1.0


@dataclass(frozen=True)
class Predictor:
    """η = centre + scale × intercept + (terms - their centres) @ coefficients + offset."""

    encoder: Encoder
    outcome: dict[str, str]  # the name of the column in each role
    centre: float
    scale: float
    parameter_names: list[str]
    means: Array  # the posterior mean of every term's coefficient, in the data's units
    spread: Spread | None = None
    random_effects: list[FittedEffect] = field(default_factory=list)
    baseline: Baseline | None = None
    habits: Habits = field(default_factory=Habits)
    latest: Latest | None = None
    lags: Lags | None = None
    #: The largest target, if the data chose a log link. They cannot vouch for it beyond that.
    largest: float | None = None

    @classmethod
    def of(cls, posterior: Posterior, outcome: Outcome) -> "Predictor":
        data, effects = posterior.data, []
        by_effect = zip(*posterior.sampled.random_means, strict=True)
        for effect, means in zip(outcome.study.random_effects, by_effect, strict=True):
            fitted = FittedEffect(
                effect.factor.name,
                effect.factor.labels,
                outcome.spread * np.mean(means, axis=0),
                float(effect.cluster_variances.mean()),
            )
            if own := effect.covariate:
                fitted = replace(fitted, covariate=own.name, centre=own.centre, scale=own.scale)
            effects.append(fitted)
        is_tamed = outcome.is_family_chosen and outcome.family.link.is_unbounded
        return cls(
            data.encoder,
            {role: variable.name for role, variable in outcome.columns.items()},
            outcome.centre,
            outcome.spread,
            list(data.response.parameter_names),
            posterior.means[data.terms.source] * data.terms.unit,
            posterior.spread,
            effects,
            largest=float(outcome.response.y.max()) if is_tamed else None,
        )

    def without_labels(self) -> "Predictor":
        """To which every cluster is new."""
        effects = [replace(each, labels=[], means=np.empty(0)) for each in self.random_effects]
        return replace(self, random_effects=effects)


def mean_prediction(
    predictor: Predictor,
    draws: Draws,
    terms: TermTable,
    link: Link,
    new: NewRows,
    offset: Array | float,
    unknown: Array,
) -> Array:
    """(output, row): the link's mean, averaged over the posterior and over new clusters.

    `unknown` is (random effect, row): the multiple of its variance that is not in `offset`.
    """
    n_predictors, spread = len(terms.names) // len(predictor.encoder.centres), predictor.spread
    intercepts, parameters, variances = (
        draws.shared[name].reshape(draws.count, -1)
        for name in ("intercepts", "parameters", "variances")
    )
    if not intercepts.size:
        intercepts = np.zeros((draws.count, n_predictors))
    if link.is_linear:
        intercepts, parameters = intercepts.mean(axis=0)[None], parameters.mean(axis=0)[None]
    elif spread is not None:
        steps = spread.intercepts if spread.intercepts.size else np.zeros((len(spread.terms), 1))
        intercepts = intercepts.mean(axis=0) + steps
        parameters, variances = spread.parameters, spread.variances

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
    outputs = max(parameters.shape[1], 1)
    for rows in spans(len(offsets), max(CHUNK_CELLS // max(intercepts.size, 32), 256) // outputs):
        eta = predictor.centre + predictor.scale * intercepts[..., None] + offsets[rows]
        for chosen, block in new.blocks(rows):
            eta += block.combine(coefficients(chosen)).reshape(eta.shape)
        if link.is_unbounded:  # or a few draws from a flat tail would make the whole mean
            eta = np.minimum(
                eta, np.median(eta[:: len(eta) // 200 + 1], axis=0) + MOST_ABOVE_MEDIAN
            )
        if link.is_linear or not predictor.random_effects:
            means = link.mean(eta, parameters)
        else:
            added = variances @ unknown[:, rows]
            means = link.mean_over_clusters(eta, parameters, added[:, None])
        parts.append(means.mean(axis=0))
    means = np.hstack(parts)
    if top := predictor.largest:  # along the exponential's tangent
        means = np.minimum(means, top * (1 + np.log(np.maximum(means / top, 1))))
    return means

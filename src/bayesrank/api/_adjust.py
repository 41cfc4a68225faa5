"""The stages that follow sampling, for the fit on all rows: widen, measure and rank."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import listing
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.api._infer import Inferred
from bayesrank.measure.effect import Measured, measure_effects
from bayesrank.quickfit.model import QuickModel
from bayesrank.ranking.collector import by_chain, by_imputation
from bayesrank.ranking.draws import Draws
from bayesrank.ranking.ordering import with_ranks
from bayesrank.ranking.posterior import Posterior
from bayesrank.results.summary import Estimates
from bayesrank.terms.dataset import Dataset
from bayesrank.widen.small_model import small_model
from bayesrank.widen.stretch import widen

NAMED_LEADERS = 10


class Adjusted(NamedTuple):
    posterior: Posterior
    estimates: Estimates


def small_models(
    data: Dataset, posterior: Posterior, count: int, workers: Workers
) -> list[QuickModel]:
    """For the first imputations."""
    family, order = data.outcome.family, np.argsort(-posterior.importance, kind="stable")
    return [
        small_model(
            each.design,
            each.fixed,
            family,
            data.credit,
            order,
            posterior.sampled,
            m,
            posterior.whole_draws(m),
            workers,
        )
        for m, each in enumerate(data.imputed[:count])
    ]


def _variances(draws: Draws, features: Array) -> Array:
    """Of these features' effects, then of the kept extras."""
    effects = draws.effects[..., np.searchsorted(draws.tracked, features)]
    return np.append(
        effects.var(axis=(0, 1), dtype=float), draws.extras.var(axis=(0, 1), dtype=float)
    )


def _note_cancelling(measured: Measured, data: Dataset, importance: Array, notes: Notes) -> None:
    leaders = set(np.argsort(-importance)[:NAMED_LEADERS].tolist())
    for features in measured.cancelling:
        if len(features) > 1 and leaders.intersection(features):
            names = list(data.names[sorted(features, key=lambda f: -importance[f])])
            text = (
                f"The effects of {listing(names)} largely cancel, so their importance was capped "
                "by what they explain together. Their coefficients are as fitted. To rank them "
                "as one, put them in groups (--groups). For no cap, use robust=False "
                "(--no-robust)."
            )
            notes.add("cancelling", text, names)


def adjusted(
    data: Dataset,
    inferred: Inferred,
    models: list[QuickModel],
    is_robust: bool,
    rng: np.random.Generator,
    workers: Workers,
    notes: Notes,
) -> Adjusted:
    """The list keeps its order by the posterior's own means, so that doubt raises no feature."""
    posterior, estimates, _, collector = inferred
    draws, leading = posterior.draws, collector.take_leading(posterior.draws)
    if not is_robust:
        return Adjusted(replace(posterior, draws=with_ranks(draws, workers)), estimates)
    widened = widen(leading, models, data.imputed[0].design, data.credit, data.observed, rng)
    candidates = np.unique(
        [f for part in leading.parts.tolist() for f in data.credit.features_of(part)]
    )
    features = np.intersect1d(candidates, draws.tracked).astype(int)
    before = _variances(draws, features)
    collector.put_leading(draws, leading, widened.leading, features)
    variances, moved = (
        estimates.variances.copy(),
        np.append(features, draws.n_features + draws.extra_ids),
    )
    variances[moved] *= (_variances(draws, features) + 1e-300) / (before + 1e-300)

    effects = by_imputation(
        draws.effects[..., np.searchsorted(draws.tracked, features)], len(models)
    )
    designs = [model.design for model in posterior.models]
    measured = measure_effects(designs, data.credit, widened, features, effects.astype(float) ** 2)
    _note_cancelling(measured, data, posterior.importance, notes)
    importances = estimates.importances.copy()
    importances[:, features] *= measured.factors
    kept = by_chain(measured.importances, len(draws.effects)).astype(draws.effects.dtype)
    draws = with_ranks(replace(draws, measured=features, importances=kept), workers)
    return Adjusted(
        replace(posterior, draws=draws, inflation=widened.inflation),
        replace(estimates, importances=importances, variances=variances),
    )

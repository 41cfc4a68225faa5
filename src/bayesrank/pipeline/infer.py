"""The stages from terms to draws, which the fit on all rows and each fold share."""

from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.draws.kept import Draws
from bayesrank.posterior.collector import Collector
from bayesrank.posterior.default_prior import automatic_prior
from bayesrank.posterior.posterior import Posterior
from bayesrank.posterior.run import Run
from bayesrank.priors import Prior
from bayesrank.read.outcome.study import OUTER_CLUSTERS
from bayesrank.results.predictor import Clusters, Predictor, Spread
from bayesrank.results.table import Estimates
from bayesrank.samplers.model import Model
from bayesrank.samplers.outcome import Sampled
from bayesrank.terms.dataset import Dataset, Imputed


@dataclass(frozen=True)
class Settings:
    prior: Prior | None  # None leaves it to the data's shape
    order: str
    level: float
    draws: int | None
    chains: int
    seed: int
    max_seconds: float | None = None
    measure: str = "effect"
    #: If the rows were made from summary statistics, how many real ones they stand for.
    summarised_rows: int | None = None


class Inferred(NamedTuple):
    posterior: Posterior
    estimates: Estimates
    predictor: Predictor
    collector: Collector


def _exact_moments(
    data: Imputed, n_features: int, mean: Array, variance: Array
) -> tuple[Array, Array]:
    """Of the effects, then the extras. Variances hold for lone columns, as the table shows."""
    firsts, to_extras = data.design.starts[:n_features], data.to_extras[: len(variance)]
    return (
        np.append(mean[0, firsts], mean[0] @ to_extras),
        np.append(variance[firsts], variance @ to_extras**2),
    )


def _estimates(data: Dataset, posterior: Posterior, collector: Collector) -> Estimates:
    sampled = posterior.sampled
    recorded = collector.effect_moments, collector.extra_moments
    means, variances = np.hstack([moments.mean_and_variance() for moments in recorded])
    if sampled.variances is not None:
        exact = np.array(
            list(
                map(
                    _exact_moments,
                    data.imputed,
                    repeat(len(data.names)),
                    sampled.means,
                    sampled.variances,
                )
            )
        )
        # The closed form leaves out the adjusters, which own no feature.
        known = np.append(np.ones(len(data.names), bool), data.extra_owners >= 0)
        means[known] = exact[:, 0].mean(0)[known]
        variances[known] = (exact[:, 1].mean(0) + exact[:, 0].var(0))[known]
    return Estimates(posterior.importances, means, variances)


def curved_shares(data: Dataset, posterior: Posterior) -> Array:
    """Of each feature's importance, the part that straight lines miss."""
    is_curved = data.parts_where(lambda added: added.kind != "gap")
    pairs = zip(posterior.models, posterior.sampled.squares, strict=True)
    curved = sum(data.credit.totals(model.design.importance(s) * is_curved) for model, s in pairs)
    return curved / posterior.importances.sum(axis=0)


def _spread(data: Dataset, collector: Collector) -> Spread:
    parts = []
    for imputation in range(len(data.imputed)):
        batch = collector.whole_draws(imputation)
        effects, extras, intercepts = collector.converted(imputation, batch)
        terms = np.hstack([effects, extras], dtype=np.float32)[:, data.terms.source]
        parts.append((terms, intercepts, batch.parameters))
    terms, intercepts, parameters = map(np.concatenate, zip(*parts, strict=True))
    return Spread(terms - terms.mean(axis=0), intercepts - intercepts.mean(axis=0), parameters)


def _predictor(
    data: Dataset, collector: Collector, draws: Draws, means: Array, sampled: Sampled
) -> Predictor:
    outcome = data.outcome
    needs_spread = draws.tail is not None and not outcome.family.link.is_linear
    intercepts = (
        [] if sampled.cluster_means is None else [sampled.cluster_means, *sampled.outer_means]
    )
    shares = [1 - sum(sampled.outer_shares), *sampled.outer_shares]
    clusters = [
        Clusters(
            role, outcome.columns[role].levels or [], outcome.spread * np.mean(each, axis=0), share
        )
        for role, each, share in zip(("cluster", *OUTER_CLUSTERS), intercepts, shares, strict=False)
    ]
    return Predictor(
        data.encoder,
        {role: variable.name for role, variable in outcome.columns.items()},
        outcome.centre,
        outcome.spread,
        list(outcome.family.parameter_names),
        means[data.terms.source] * data.terms.unit,
        _spread(data, collector) if needs_spread else None,
        clusters,
    )


def infer(
    data: Dataset, settings: Settings, seed: np.random.SeedSequence, workers: Workers, notes: Notes
) -> Inferred:
    family, n_chains = data.outcome.family, settings.chains
    prior = settings.prior or automatic_prior(data.imputed[0].design, family)
    models = [
        Model.of(each.design, each.adjusters, family, prior, data.prior_odds, data.prior_shares)
        for each in data.imputed
    ]
    if settings.summarised_rows:
        models = [model.standing_for(settings.summarised_rows) for model in models]
    run = Run.plan(models, n_chains, settings.draws, workers, notes)
    del models  # any weighted copy, now that it may have been compressed

    # The draws may not fit in memory, so they are recorded as they arrive.
    to_terms = [e.to_extras for e in data.imputed], [e.shift for e in data.imputed]
    collector = Collector(run.models, data.credit, *to_terms, data.extra_owners, n_chains, workers)
    sampled = run.draw(seed, collector, settings.max_seconds, workers)
    workers.progress.begin("Summarising", 1)
    draws = collector.finish(n_chains)
    posterior = Posterior(run.models, data.credit, sampled, draws, collector.whole_draws)
    estimates = _estimates(data, posterior, collector)
    predictor = _predictor(data, collector, draws, estimates.means, sampled)
    return Inferred(posterior, estimates, predictor, collector)

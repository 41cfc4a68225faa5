"""Prepared data in, a posterior out. The fit on all rows and the fit in each fold share this."""

import math
from dataclasses import dataclass

import numpy as np

from bayesrank._arrays import Array
from bayesrank._notes import Notes
from bayesrank._workers import Workers
from bayesrank.features.dataset import Dataset, Imputed
from bayesrank.priors import Prior
from bayesrank.ranking.collector import Collector
from bayesrank.ranking.draws import Draws
from bayesrank.results.predictor import Clusters, Predictor, Spread
from bayesrank.results.summary import Estimates
from bayesrank.samplers import plan
from bayesrank.samplers.adaptive.chains import AdaptiveChains
from bayesrank.samplers.model import Model
from bayesrank.samplers.outcome import Sampled
from bayesrank.samplers.ridge import sample_ridge
from bayesrank.samplers.run import Chains, sample_chains


@dataclass(frozen=True)
class Settings:
    prior: Prior
    order: str
    level: float
    draws: int | None
    chains: int
    seed: int
    #: If the rows were made from summary statistics, how many real ones they stand for.
    summarised_rows: int | None = None


@dataclass
class Posterior:
    models: list[Model]  # one for each imputation
    exact: bool
    sampled: Sampled
    collector: Collector
    draws: Draws
    estimates: Estimates
    predictor: Predictor


def _exact_moments(data: Imputed, mean: Array, variance: Array) -> tuple[Array, Array]:
    """Of the effects, then the extras. Variances hold for lone columns, as the table shows."""
    firsts, to_extras = data.design.starts[:-1], data.to_extras[: len(variance)]
    return (
        np.append(mean[0, firsts], mean[0] @ to_extras),
        np.append(variance[firsts], variance @ to_extras**2),
    )


def _estimates(data: Dataset, sampled: Sampled, collector: Collector, nonlinear: bool) -> Estimates:
    pairs = list(zip(data.imputed, sampled.squares, strict=True))
    importances = np.array([each.design.importance(squares) for each, squares in pairs])
    recorded = collector.effect_moments, collector.extra_moments
    means, variances = np.hstack([moments.mean_and_variance() for moments in recorded])
    if sampled.variances is not None:
        exact = np.array(list(map(_exact_moments, data.imputed, sampled.means, sampled.variances)))
        # The closed form leaves out the adjusters, which own no feature.
        known = np.append(np.ones(len(data.names), bool), data.extra_owners >= 0)
        means[known] = exact[:, 0].mean(0)[known]
        variances[known] = (exact[:, 1].mean(0) + exact[:, 0].var(0))[known]
    if not nonlinear:
        return Estimates(importances, means, variances)
    curved = sum(each.design.importance(s * ~each.is_linear) for each, s in pairs)
    return Estimates(importances, means, variances, curved / importances.sum(axis=0))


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
    clusters = None
    if sampled.cluster_means is not None:
        intercepts = outcome.spread * np.mean(sampled.cluster_means, axis=0)
        clusters = Clusters(outcome.columns["cluster"].levels or [], intercepts)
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


def sample(
    data: Dataset,
    settings: Settings,
    nonlinear: bool,
    seed: np.random.SeedSequence,
    workers: Workers,
    notes: Notes,
) -> Posterior:
    family, n_chains = data.outcome.family, settings.chains
    models = [
        Model.of(each.design, each.adjusters, family, settings.prior, data.prior_odds)
        for each in data.imputed
    ]
    if settings.summarised_rows:
        models = [model.standing_for(settings.summarised_rows) for model in models]
    n_streams, exact = n_chains * len(models), plan.is_exact(models[0])
    total = settings.draws or (plan.EXACT_DRAWS if exact else None)
    count = None if total is None else math.ceil(total / n_streams)
    if count and settings.draws not in (None, count * n_streams):
        text = f"Kept {count * n_streams:,} draws, so that every chain has the same number."
        notes.add("draws", text)
    notes.extend(plan.announce(models, n_chains, count, workers))
    models = [plan.with_fewest_rows(model, workers) for model in models]

    to_extras, shifts = [e.to_extras for e in data.imputed], [e.shift for e in data.imputed]
    collector = Collector(models, to_extras, shifts, data.extra_owners, n_chains, workers)
    if exact and count:
        sampled = sample_ridge(models, n_chains, count, seed, collector, workers)
    else:
        kind = AdaptiveChains if plan.walks_on_spectrum(models[0]) else Chains
        sampled = sample_chains(kind(models, n_chains, seed, workers), count, collector)

    workers.progress.begin("Summarising", 1)
    draws, estimates = collector.finish(n_chains), _estimates(data, sampled, collector, nonlinear)
    predictor = _predictor(data, collector, draws, estimates.means, sampled)
    return Posterior(models, exact, sampled, collector, draws, estimates, predictor)

"""From a data set to its posterior, for the fit on all rows and for each fold."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.posterior.ceiling import with_ceiling
from bayesrank.posterior.collector import Collector
from bayesrank.posterior.default_prior import automatic_prior
from bayesrank.posterior.mapped import Mapped
from bayesrank.posterior.posterior import Independent, Posterior
from bayesrank.posterior.run import Run
from bayesrank.posterior.sloped import Sloped
from bayesrank.posterior.tall.mode import NotQuadratic
from bayesrank.posterior.tall.random_effects import RandomColumns, with_independent_rows
from bayesrank.posterior.tall.summarised import Summarised, are_faithful, is_worth_summarising
from bayesrank.posterior.whitened import WhitenedRows, Working, unwhitened
from bayesrank.posterior.whole import Spread
from bayesrank.priors import Prior
from bayesrank.samplers.model import Batch, Model
from bayesrank.samplers.outcome import Sampled
from bayesrank.terms.dataset import Dataset, Imputed

MOST_FAILURES, PILOT_DRAWS = 3, 240


@dataclass(frozen=True)
class Sampling:
    """The arguments of `rank` that concern this stage."""

    prior: Prior | None  # None leaves it to the data's shape
    draws: int | None
    chains: int
    max_seconds: float | None


def _exact_moments(
    data: Imputed, n_features: int, mean: Array, variance: Array
) -> tuple[Array, Array]:
    """Of the effects, then the extras. Variances hold for lone columns, as the table shows."""
    firsts, to_extras = data.design.starts[:n_features], data.to_extras[: len(variance)]
    return (
        np.append(mean[0, firsts], mean[0] @ to_extras),
        np.append(variance[firsts], variance @ to_extras**2),
    )


def _moments(data: Dataset, sampled: Sampled, collector: Collector) -> tuple[Array, Array]:
    """The means and variances of the effects and the extras, in closed form where there is one."""
    recorded = collector.effect_moments, collector.extra_moments
    means, variances = np.hstack([moments.mean_and_variance() for moments in recorded])
    if sampled.variances is not None:
        parts = zip(data.imputed, sampled.means, sampled.variances, strict=True)
        exact = np.array([_exact_moments(each, len(data.names), *own) for each, *own in parts])
        # The closed form leaves out the adjusters, which own no feature.
        known = np.append(np.ones(len(data.names), bool), data.extra_owners >= 0)
        means[known] = exact[:, 0].mean(0)[known]
        variances[known] = (exact[:, 1].mean(0) + exact[:, 0].var(0))[known]
    return means, variances


def _spread(data: Dataset, collector: Collector, whole: list[Batch]) -> Spread:
    parts = []
    for imputation, batch in enumerate(whole):
        effects, extras, intercepts = collector.converted(imputation, batch)
        terms = np.hstack([effects, extras], dtype=np.float32)[:, data.terms.source]
        parts.append((terms, intercepts, batch.parameters, batch.variances))
    terms, intercepts, *others = map(np.concatenate, zip(*parts, strict=True))
    return Spread(terms - terms.mean(axis=0), intercepts - intercepts.mean(axis=0), *others)


def _models(data: Dataset, prior: Prior, workers: Workers) -> list[Model]:
    response, priors = data.response, (prior, data.prior_odds, data.prior_shares)
    models = [
        Model.of(each.design, each.adjusters, response, *priors, workers, data.are_indicators)
        for each in data.imputed
    ]
    if n_rows := response.study.summarised_rows:
        return [model.standing_for(n_rows) for model in models]
    return models


def _draw_summarised(
    models: list[Model],
    data: Dataset,
    sampling: Sampling,
    seed: np.random.SeedSequence,
    workers: Workers,
    notes: Notes,
) -> tuple[Collector, Sampled, None] | None:
    """None if the summary proves too far from the rows' own likelihood."""
    workers.progress.begin("Reading the rows", 1)
    rng = np.random.default_rng(seed.spawn(1)[0])

    def restored(m: int, batch: Batch) -> Batch:
        return random.without(m, summaries[m].batch(batch, rng))

    with suppress(NotQuadratic, np.linalg.LinAlgError):
        summaries = Summarised.of(list(map(with_independent_rows, models)), rng, workers)
        for failures in range(MOST_FAILURES):
            is_pilot = not failures and any(each.is_doubtful for each in summaries)
            small, own_notes = [each.model for each in summaries], Notes()
            draws = PILOT_DRAWS if is_pilot else sampling.draws
            run = Run.plan(small, sampling.chains, draws, workers, own_notes)
            collector = Collector(models, data, sampling.chains, workers)
            random = RandomColumns(models)
            sink = Mapped([partial(restored, m) for m in range(len(models))], collector)
            sampled = run.draw(seed, sink, sampling.max_seconds, workers)
            whole = random.whole.finished(len(models))
            if not is_pilot and are_faithful(summaries, whole):
                notes.extend(own_notes)
                remarks = summaries[0].remarks(whole[0]) + sampled.notes
                return collector, replace(sampled, notes=remarks, random_means=random.means), None
            if failures + 1 < MOST_FAILURES:
                pairs = zip(summaries, whole, strict=True)
                summaries = [each.refined(batch, rng, failures + 1) for each, batch in pairs]
    return None


def _draw(
    data: Dataset, sampling: Sampling, seed: np.random.SeedSequence, workers: Workers, notes: Notes
) -> tuple[Collector, Sampled, Independent | None]:
    prior = sampling.prior or automatic_prior(data.design, data.response)
    models = _models(with_ceiling(data, workers), prior, workers)
    if is_worth_summarising(models[0]) and (
        drawn := _draw_summarised(models, data, sampling, seed, workers, notes)
    ):
        return drawn
    run = Run.plan(models, sampling.chains, sampling.draws, workers, notes)
    # The draws may not fit in memory, so they are recorded as they arrive.
    collector = Collector(run.models, data, sampling.chains, workers)
    return collector, run.draw(seed, collector, sampling.max_seconds, workers), None


def _draw_sloped(
    data: Dataset, sampling: Sampling, seed: np.random.SeedSequence, workers: Workers, notes: Notes
) -> tuple[Collector, Sampled, Independent | None]:
    prior, sloped = sampling.prior or automatic_prior(data.design, data.response), Sloped.of(data)
    run = Run.plan(sloped.models(prior), sampling.chains, sampling.draws, workers, notes)
    collector = Collector(_models(data, prior, workers), data, sampling.chains, workers)
    sink = Mapped([sloped.batch] * len(run.models), collector, 1 / sloped.shares)
    return (
        collector,
        sloped.sampled(run.draw(seed, sink, sampling.max_seconds, workers), sink),
        None,
    )


def _draw_whitened(
    data: Dataset, sampling: Sampling, seed: np.random.SeedSequence, workers: Workers, notes: Notes
) -> tuple[Collector, Sampled, Independent | None]:
    working = Working.of(data, workers)
    rows = [WhitenedRows(working, each, workers) for each in data.imputed]
    prior = sampling.prior or automatic_prior(rows[0].design, rows[0].response)
    models = [each.model(prior, data.prior_odds, data.prior_shares) for each in rows]
    run = Run.plan(models, sampling.chains, sampling.draws, workers, notes)
    collector = Collector(_models(data, prior, workers), data, sampling.chains, workers)
    sink = Mapped([each.batch for each in rows], collector, 1 / rows[0].information)
    sampled = unwhitened(run.draw(seed, sink, sampling.max_seconds, workers), rows, sink)
    inflation = np.median(rows[0].information) / rows[0].information
    return collector, sampled, Independent(run.models, inflation, working.latest(data, sampled))


def sample(
    data: Dataset, sampling: Sampling, seed: np.random.SeedSequence, workers: Workers, notes: Notes
) -> Posterior:
    drawn = _draw
    if data.response.study.is_whitened:
        drawn = _draw_whitened
    elif len(Sloped.of(data).features):
        drawn = _draw_sloped
    collector, sampled, independent = drawn(data, sampling, seed, workers, notes)
    workers.progress.begin("Summarising", 1)
    draws, leading = collector.finished(sampling.chains)
    whole = collector.whole.finished(len(collector.models))
    means, variances = _moments(data, sampled, collector)
    spread = None if draws.tail is None else _spread(data, collector, whole)
    parts = data, collector.models, sampled, draws, leading, whole, means, variances, spread
    return Posterior(*parts, independent)

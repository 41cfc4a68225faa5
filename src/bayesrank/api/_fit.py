"""Data in, the contents of a ranking out."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from bayesrank._arrays import Array
from bayesrank._workers import Workers
from bayesrank.api import _findings
from bayesrank.features.dataset import Dataset, Version
from bayesrank.features.prepare import prepare
from bayesrank.features.roles import Request
from bayesrank.features.source import library_of
from bayesrank.priors import Prior, Ridge
from bayesrank.ranking.collector import Collector
from bayesrank.results.contents import Contents, Facts
from bayesrank.results.summary import Estimates, summarise
from bayesrank.samplers import plan
from bayesrank.samplers.model import Model
from bayesrank.samplers.outcome import Outcome
from bayesrank.samplers.ridge import sample_ridge
from bayesrank.samplers.run import sample_chains


@dataclass(frozen=True)
class Settings:
    prior: Prior
    order: str
    level: float
    draws: int | None
    chains: int
    seed: int


def _exact_moments(version: Version, mean: Array, variance: Array) -> tuple[Array, Array]:
    """Of the effects, then the extras. They hold for lone columns, which is all the table shows."""
    firsts, to_extras = version.design.starts[:-1], version.to_extras[: len(variance)]
    return (
        np.append(mean[0, firsts], mean[0] @ to_extras),
        np.append(variance[firsts], variance @ to_extras**2),
    )


def _estimates(data: Dataset, outcome: Outcome, collector: Collector, nonlinear: bool) -> Estimates:
    pairs = list(zip(data.versions, outcome.squares, strict=True))
    importances = np.array([version.design.importance(squares) for version, squares in pairs])
    if outcome.variances is None:
        recorded = collector.effect_moments, collector.extra_moments
        means, variances = np.hstack([moments.mean_and_variance() for moments in recorded])
    else:
        each = np.array(list(map(_exact_moments, data.versions, outcome.means, outcome.variances)))
        means, variances = each[:, 0].mean(0), each[:, 1].mean(0) + each[:, 0].var(0)
    if not nonlinear:
        return Estimates(importances, means, variances)
    curved = sum(version.design.importance(s * ~version.is_linear) for version, s in pairs)
    return Estimates(importances, means, variances, curved / importances.sum(axis=0))


def fit(X: Any, y: Any, request: Request, settings: Settings, workers: Workers) -> Contents:
    imputing, sampling, checking = np.random.SeedSequence(settings.seed).spawn(3)
    notes: list[str] = []
    prior, n_chains = settings.prior, settings.chains

    def check_size(n_rows: int, n_columns: int) -> None:
        if isinstance(prior, Ridge) and request.family in ("auto", "gaussian"):
            plan.require_memory_for_ridge(n_rows, n_columns)

    data = prepare(X, y, request, check_size, imputing, workers, notes)
    versions, family = data.versions, data.target.family
    if library_of(X) == "dask" and not versions[0].design.matrix.is_remote:
        notes.append(
            "X was gathered in this process, because groups, categories, splines and imputation "
            "need a dense copy. Plain numbers, with missing='drop', stay where they are."
        )
    models = [Model.of(v.design, v.adjusters, family, prior) for v in versions]
    n_streams, exact = n_chains * len(models), plan.is_exact(models[0])
    total = settings.draws or (plan.EXACT_DRAWS if exact else None)
    draws = None if total is None else math.ceil(total / n_streams)
    if draws and settings.draws not in (None, draws * n_streams):
        notes.append(f"Kept {draws * n_streams:,} draws, so that every chain has the same number.")
    notes += plan.announce(models, n_chains, draws, workers)
    models = [plan.with_fewest_rows(model, workers) for model in models]

    designs, to_extras = [m.design for m in models], [v.to_extras for v in versions]
    collector = Collector(designs, to_extras, data.extra_owners, n_chains, workers)
    if exact and draws:
        outcome = sample_ridge(models, n_chains, draws, sampling, collector, workers)
    else:
        outcome = sample_chains(models, n_chains, draws, sampling, collector, workers)

    workers.progress.begin("Summarising", 1)
    prior_settings = asdict(models[0].prior) | {"slab": models[0].slab}
    facts = Facts(
        settings.order,
        settings.level,
        outcome.converged,
        notes,
        target=data.target.name,
        classes=data.target.classes,
        n_rows=models[0].n_rows,
        family=family.name,
        prior=prior.name,
        prior_settings={
            k: float(v) for k, v in prior_settings.items() if v not in (None, math.inf)
        },
        adjusted=data.adjusted,
        imputations=len(models),
        seed=settings.seed,
        exact=exact,
    )
    estimates = _estimates(data, outcome, collector, request.nonlinear)
    contents = summarise(
        collector.finish(n_chains),
        estimates,
        data.names,
        data.target.spread / math.sqrt(models[0].n_rows),
        data.terms,
        data.curves,
        facts,
        family.ratio,
        workers,
    )
    _findings.add(contents, models, outcome, np.random.default_rng(checking), workers)
    facts.notes = list(dict.fromkeys(notes + outcome.notes))
    return contents

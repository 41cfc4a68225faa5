"""Data in, the contents of a ranking out. Each step reads only what the earlier ones gave."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from bayesrank._notes import Notes
from bayesrank._workers import Workers
from bayesrank.api._clusters import with_cluster_share
from bayesrank.api._folds import assign_folds, heldout_score
from bayesrank.api._pairs import add_pairs
from bayesrank.api._sample import Posterior, Settings, sample
from bayesrank.checks import Fitted, run_checks
from bayesrank.families import FAMILIES, Gaussian
from bayesrank.features.frames import library_of
from bayesrank.features.prepare import prepare
from bayesrank.features.roles import Request
from bayesrank.features.rows import Rows, read_rows
from bayesrank.features.source import Source
from bayesrank.ranking.whole import share_explained
from bayesrank.results.contents import Contents, Facts, ModelFit
from bayesrank.results.summary import bounded_memory_notes, summarise
from bayesrank.samplers import plan


def _require_memory(rows: Rows, request: Request, settings: Settings) -> None:
    """Refuse an impossible run before the first pass over a large X."""
    is_gaussian = FAMILIES.get(request.family, Gaussian).is_gaussian and "event" not in rows.outcome
    if settings.prior._has_closed_form and is_gaussian:
        n_columns = len(rows.columns.plain) + len(rows.columns.others)
        plan.require_memory_for_ridge(len(rows.numbers), n_columns)


def _explained(
    posterior: Posterior, level: float, rng: np.random.Generator, workers: Workers
) -> list[float]:
    """The median R², and the ends of its interval."""
    shares = [
        share_explained(model, posterior.collector.whole_draws(imputation), rng, workers)
        for imputation, model in enumerate(posterior.models)
    ]
    levels = [0.5, (1 - level) / 2, (1 + level) / 2]
    # This rule keeps the interval's coverage when the draws are few.
    return list(np.quantile(np.concatenate(shares), levels, method="weibull").tolist())


def fit(
    X: Any, names: Any, request: Request, settings: Settings, folds: Any, workers: Workers
) -> Contents:
    seeds = np.random.SeedSequence(settings.seed).spawn(6)
    imputing, sampling, checking, dealing, folding, searching = seeds
    notes = Notes()
    rows = read_rows(Source(X, notes, names), request, notes)
    _require_memory(rows, request, settings)
    prepared = prepare(rows, request, imputing, workers, notes)
    data, outcome, family = (
        prepared.dataset,
        prepared.dataset.outcome,
        prepared.dataset.outcome.family,
    )
    if library_of(X) == "dask" and not data.imputed[0].design.matrix.is_remote:
        notes.add(
            "gathered",
            "X was gathered in this process, because groups, categories, splines and imputation "
            "need a dense copy. Plain numbers, with missing='drop', stay where they are.",
        )
    heldout = n_folds = None
    if folds is not None:  # first, so that a fold's draws are gone before the main ones come
        held = assign_folds(folds, prepared, np.random.default_rng(dealing), notes)
        n_folds = held.shape[0]
        heldout = heldout_score(rows, prepared, held, request, settings, folding, workers, notes)

    prepared, evidence = add_pairs(prepared, request, settings, searching, workers, notes)
    data = prepared.dataset
    posterior = sample(data, settings, request.nonlinear, sampling, workers, notes)
    model, draws, sampled = posterior.models[0], posterior.draws, posterior.sampled
    effect_unit = outcome.spread / math.sqrt(model.n_rows)
    table, order = summarise(
        draws,
        posterior.estimates,
        data.names,
        effect_unit,
        data.terms,
        settings.order,
        settings.level,
        posterior.exact,
        family.ratio,
        workers,
    )
    importance, rng = posterior.estimates.importances.mean(axis=0), np.random.default_rng(checking)
    models, whole = posterior.models, posterior.collector.whole_draws
    fitted = Fitted(prepared, models, sampled, draws, importance, order, rng, workers, whole)
    fitted.evidence = evidence
    table = table.assign(prob_matters=fitted.prob_matters[order])
    found = run_checks(fitted, has_rows=not settings.summarised_rows)
    notes.extend([*bounded_memory_notes(draws), *found, *sampled.notes])
    r2, r2_low, r2_high = _explained(posterior, settings.level, rng, workers)
    model_fit = ModelFit(outcome.n_events, r2, r2_low, r2_high, heldout, n_folds)
    model_fit = with_cluster_share(model_fit, outcome, draws, settings.level, notes)
    prior_settings = asdict(model.prior) | {"slab": model.slab}
    facts = Facts(
        settings.order,
        settings.level,
        sampled.converged,
        list(notes),
        target=outcome.name,
        classes=outcome.classes,
        n_rows=outcome.n_rows,
        family=family.name,
        prior=settings.prior.name,
        prior_settings={
            k: float(v) for k, v in prior_settings.items() if v not in (None, math.inf)
        },
        adjusted=data.adjusted,
        imputations=len(posterior.models),
        seed=settings.seed,
        exact=posterior.exact,
        evidence=fitted.has_evidence,
        standing_out=fitted.standing.n_features,
        near_copies=[list(data.names[members]) for members in fitted.near_copies],
        fit=model_fit,
    )
    marks = fitted.marks if settings.prior._can_select() else None
    return Contents(
        table, order, draws, effect_unit, data.terms, data.curves, facts, posterior.predictor, marks
    )

"""Data in, the contents of a ranking out. Each stage reads only what the earlier ones gave."""

import math
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.checks import Fitted, run_checks
from bayesrank.design.weighting import require_memory_to_copy
from bayesrank.families import FAMILIES, Gaussian
from bayesrank.measures.measured import Measured
from bayesrank.pipeline.adjust import (
    at_unit_variance,
    capped_effects,
    ranked,
    shares,
    small_models,
    widened_draws,
)
from bayesrank.pipeline.baseline import with_baseline
from bayesrank.pipeline.clusters import note_between_effects, with_cluster_share
from bayesrank.pipeline.folds import assign_folds, heldout_score
from bayesrank.pipeline.infer import Settings, curved_shares, infer
from bayesrank.pipeline.other_views import class_ranks, standby
from bayesrank.posterior.explained import share_explained
from bayesrank.posterior.leading import Leading
from bayesrank.posterior.posterior import Posterior
from bayesrank.read.inputs.frames import library_of
from bayesrank.read.inputs.roles import Request
from bayesrank.read.inputs.source import Source
from bayesrank.read.rows import Rows, read_rows
from bayesrank.read.table import clean
from bayesrank.results.added import added_columns, additions
from bayesrank.results.contents import Contents, Facts, ModelFit
from bayesrank.results.table import (
    bounded_memory_notes,
    error_of_means,
    importance_ends,
    summarise,
)
from bayesrank.samplers import plan
from bayesrank.selection.answer import conclude
from bayesrank.selection.detectable import detectable
from bayesrank.selection.evidence import favourites, screen_of
from bayesrank.selection.independent import variance_inflation
from bayesrank.terms.dataset import Dataset
from bayesrank.terms.prepare import prepare
from bayesrank.widen.stretch import widen_explained

ALIKE = 2.0
ROUGH = 0.1  # the effort that shares get when they were not asked for


def _require_memory(rows: Rows, request: Request, settings: Settings) -> None:
    """Refuse an impossible run before the first pass over a large X."""
    is_gaussian = FAMILIES.get(request.family, Gaussian).is_gaussian and "event" not in rows.outcome
    if settings.prior and settings.prior._has_closed_form and is_gaussian:
        n_columns = len(rows.columns.plain) + len(rows.columns.others)
        plan.require_memory_for_ridge(len(rows.numbers), n_columns)
    if {"weights", "frequency", "strata", "cluster"} & set(rows.outcome):
        require_memory_to_copy(len(rows.numbers), len(rows.columns.plain))


def _explained(posterior: Posterior, rng: np.random.Generator, workers: Workers) -> Array:
    """Draws of R²."""
    return np.concatenate(
        [
            share_explained(model, posterior.whole_draws(imputation), rng, workers)
            for imputation, model in enumerate(posterior.models)
        ]
    )


def _note_shares(measured: Measured, data: Dataset, leading: Leading, notes: Notes) -> None:
    text = (
        "Importance is each feature's share of the outcome's variance. Sampling the orders of "
        f"entry left a Monte Carlo error of at most {np.max(measured.errors):.1g} in any share."
    )
    if data.adjusted:
        text += " The adjusted columns entered first, so the shares add up to R² less theirs."
    if len(leading.parts) < data.imputed[0].design.n_features:
        text += (
            f" Only the {len(leading.parts):,} largest effects divided their credit. Any other "
            "feature has just its own effect, as if it were uncorrelated with the rest."
        )
    notes.add("shares", text)


def _evidence(
    data: Dataset, posterior: Posterior, rng: np.random.Generator, workers: Workers
) -> tuple[bool, Array]:
    """Whether any feature matters, and the share of the target's variance that each has alone.

    Terms that were picked from many would pass for evidence, so they bring their own verdict.
    """
    model, count = posterior.models[0], len(data.names)
    tested = np.flatnonzero(~data.parts_where(lambda added: added.is_chosen))
    screen = screen_of(model, tested, workers)
    alone = np.zeros(model.design.n_features)
    alone[tested] = screen.fits.mean(axis=0)
    if data.has_evident_terms:
        return True, alone[:count]
    inflation = np.broadcast_to(posterior.inflation, count)
    if model.family.outer_clusters:  # the test itself allows only for the first set
        each = variance_inflation(model.design, model.family, posterior, workers)[:, :count]
        inflation = inflation * (1 + (each[1:] - 1).sum(axis=0) / each[0])
    inflation = np.append(inflation, inflation[[each[0] for each in data.credit.added]])[tested]
    # The test has one inflation, that of the surest part, and leaves out those with far more.
    common = float(inflation[np.argmax(alone[tested] / inflation)])
    squares = posterior.sampled.squares[0]
    if (is_alike := inflation < ALIKE * common).sum() < len(tested):
        # A leader that is left out is adjusted for, or its effect would be noise to the others.
        adjusted = np.intersect1d(favourites(squares), model.design.columns_of(tested[~is_alike]))
        tested = tested[is_alike]
        screen = screen_of(model, tested, workers, adjusted)
    squares = squares[model.design.columns_of(tested)]
    return screen.has_evidence(squares, common, rng), alone[:count]


def fit(
    X: Any, names: Any, request: Request, settings: Settings, folds: Any, workers: Workers
) -> Contents:
    choosing, sampling, checking, dealing, folding = np.random.SeedSequence(settings.seed).spawn(5)
    notes, rng = Notes(), np.random.default_rng(checking)
    rows = read_rows(Source(X, notes, names), request, notes)
    _require_memory(rows, request, settings)
    clean_table = clean(rows, request, workers, notes)
    prepared = prepare(clean_table, request, choosing, workers, notes)
    data, outcome = prepared.dataset, clean_table.outcome
    if library_of(X) == "dask" and not data.imputed[0].design.matrix.is_remote:
        notes.add(
            "gathered",
            "X was gathered in this process, because groups, categories and imputation need a "
            "dense copy. Plain numbers, with missing='drop', stay where they are.",
        )
    heldout = n_folds = None
    if folds is not None:  # first, so that a fold's draws are gone before the main ones come
        held = assign_folds(folds, clean_table, np.random.default_rng(dealing), notes)
        n_folds = held.shape[0]
        if settings.max_seconds:
            settings = replace(settings, max_seconds=settings.max_seconds / (n_folds + 1))
        heldout = heldout_score(rows, clean_table, held, request, settings, folding, workers, notes)

    inferred = infer(data, settings, sampling, workers, notes)
    has_rows, predictor = not settings.summarised_rows, inferred.predictor
    small = small_models(
        data, inferred.posterior, len(data.imputed) if request.robust else 1, workers
    )
    widened, estimates = widened_draws(data, inferred, small, request.robust, rng, workers)
    posterior, leading = inferred.posterior, widened.leading
    explained, is_share = _explained(posterior, rng, workers), settings.measure == "share"
    if request.robust and outcome.family.is_gaussian:
        explained = widen_explained(explained, small[0], rng)
    shares_with = partial(shares, data, posterior, leading, explained, request.robust)
    measured = None
    if is_share:
        _note_shares(measured := shares_with(1, rng, workers), data, leading, notes)
    elif request.robust:
        measured = capped_effects(data, posterior, widened, notes)
    elif settings.summarised_rows:
        measured = at_unit_variance(data, posterior)
    if measured is not None:
        estimates.importances = measured.means
    posterior = replace(
        posterior, draws=ranked(posterior.draws, measured, workers), inflation=widened.inflation
    )
    model, draws, sampled = posterior.models[0], posterior.draws, posterior.sampled
    if request.nonlinear not in ("auto", False):
        estimates.nonlinear = curved_shares(data, posterior)
    effect_unit, family = outcome.spread / math.sqrt(model.n_rows), outcome.family
    unit = 1.0 if is_share else effect_unit
    table, order = summarise(
        draws,
        estimates,
        data.names,
        unit,
        data.terms,
        settings.order,
        settings.level,
        sampled.is_exact,
        family.ratio,
        workers,
    )
    has_evidence, alone = _evidence(data, posterior, rng, workers)
    answer = conclude(posterior, order, has_evidence, workers)
    added = added_columns(additions(data.encoder, data.terms, data.names), len(order))
    later = (
        {"prob_matters": answer.prob_matters}
        | added
        | importance_ends(draws, unit, settings.level, workers)
    )
    table = table.assign(**{name: values[order] for name, values in later.items()})
    if is_share and measured is not None:
        table["importance_mcse"] = error_of_means(draws, measured, workers)[order]
    beside = None
    if has_evidence and not is_share:
        rough = partial(shares_with, ROUGH, rng, workers)
        beside = standby(
            data, posterior, leading, table, order, alone, rough, settings.level, workers, notes
        )

    fitted = Fitted(
        prepared.table,
        data,
        posterior,
        answer,
        prepared.left_by_adjusters,
        alone,
        small[0],
        workers,
    )
    # The check for influence is of the effects, and says nothing of a place among shares.
    found = [n for n in run_checks(fitted, has_rows) if not (is_share and n.kind == "influence")]
    notes.extend([*bounded_memory_notes(draws), *found, *sampled.notes])
    levels = [0.5, (1 - settings.level) / 2, (1 + settings.level) / 2]
    # This rule keeps the interval's coverage when the draws are few.
    r2, r2_low, r2_high = np.quantile(explained, levels, method="weibull").tolist()
    model_fit = ModelFit(outcome.n_events, r2, r2_low, r2_high, heldout, n_folds)
    model_fit = with_cluster_share(model_fit, outcome, posterior, settings.level, notes)
    if model.prior._can_select() and (
        size := detectable(data.imputed[0].design, small[0], answer, workers)
    ):
        model_fit.detectable = size * effect_unit
    note_between_effects(data, draws, settings.level, notes)
    leaders = list(table.index[:10])
    predictor, model_fit.concordance = with_baseline(
        predictor, clean_table, prepared.table, data, leaders
    )
    if "cluster" not in request.outcome:  # IDs that were only found are not to be saved
        predictor.clusters = [
            replace(c, labels=[], intercepts=np.empty(0)) for c in predictor.clusters
        ]
    units = {each.name: each.unit for each in rows.columns.others.values() if each.unit}
    predictor.habits = replace(rows.source.habits, units=rows.source.habits.units | units)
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
        prior=model.prior.name,
        prior_settings={
            k: float(v) for k, v in prior_settings.items() if v not in (None, math.inf)
        },
        adjusted=data.adjusted,
        imputations=len(posterior.models),
        seed=settings.seed,
        exact=sampled.is_exact,
        evidence=has_evidence,
        standing_out=answer.standing.n_features,
        near_copies=[list(data.names[members]) for members in answer.near_copies],
        fit=model_fit,
        measure=settings.measure,
        robust=request.robust,
        standby=beside,
    )
    marks = answer.marks if model.prior._can_select() else None
    contents = Contents(
        table, order, draws, effect_unit, data.terms, data.curves, facts, predictor, marks
    )
    if facts.per_class:
        contents.class_ranks = class_ranks(data, posterior, leading, settings.level, workers)
    return contents

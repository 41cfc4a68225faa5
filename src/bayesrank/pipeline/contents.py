"""Gather what the stages gave into the contents of a ranking."""

import math
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Notes
from bayesrank.checks import Fitted
from bayesrank.draws.kept import interval_ends
from bayesrank.draws.ordering import Order
from bayesrank.measures import Measured
from bayesrank.measures.classes import class_ranks
from bayesrank.measures.fallback import Fallback
from bayesrank.pipeline.baseline import with_baseline
from bayesrank.pipeline.clusters import cluster_share, note_between_effects
from bayesrank.pipeline.noise import for_intervals
from bayesrank.pipeline.series import latest_errors
from bayesrank.pipeline.settings import Seeds, Settings
from bayesrank.posterior.posterior import Posterior
from bayesrank.read.inputs.roles import Request
from bayesrank.results.added import added_columns, additions
from bayesrank.results.contents import Contents, Facts, ModelFit
from bayesrank.results.heldout import Heldout
from bayesrank.results.predictor import Predictor
from bayesrank.results.table import Estimates, bounded_memory_notes, error_of_means, ranking_table
from bayesrank.selection.detectable import detectable
from bayesrank.selection.fewest import find_fewest
from bayesrank.terms.term import OfCells


def _curved_shares(posterior: Posterior) -> Array:
    """Of each feature's importance, the part that straight lines miss."""
    is_curved = posterior.data.parts_where(lambda term: not isinstance(term, OfCells))
    pairs = zip(posterior.models, posterior.sampled.squares, strict=True)
    curved = sum(posterior.credit.totals(m.design.importance(s) * is_curved) for m, s in pairs)
    return curved / posterior.importances.sum(axis=0)


def _table(fitted: Fitted, measured: Measured, order: Order, request: Request) -> pd.DataFrame:
    posterior, data, workers = fitted.posterior, fitted.data, fitted.workers
    estimates = Estimates(
        measured.means,
        posterior.means,
        posterior.variances,
        posterior.effect_unit,
        posterior.sampled.is_exact,
    )
    if not fitted.measure.is_squared_effect:
        errors = error_of_means(posterior.draws, measured, workers)
        estimates = replace(estimates, unit=1.0, errors=errors)
    if request.nonlinear not in ("auto", False):
        estimates = replace(estimates, nonlinear=_curved_shares(posterior))
    more = {"prob_matters": fitted.answer.prob_matters}
    more |= added_columns(additions(data.encoder, data.terms, data.names), len(data.names))
    ratio = data.response.family.ratio
    return ranking_table(
        posterior.draws, order, estimates, data.names, data.terms, workers, ratio, more
    )


def _model_fit(fitted: Fitted, heldout: Heldout | None, level: float, notes: Notes) -> ModelFit:
    posterior = fitted.posterior
    # This rule keeps the interval's coverage when the draws are few.
    r2 = np.quantile(posterior.explained, [0.5, *interval_ends(level)], method="weibull").tolist()
    fit = ModelFit(fitted.prepared.table.outcome.n_events, *r2)
    fit = replace(fit, cluster_share=cluster_share(posterior, level, notes))
    if heldout is not None:
        fit = replace(fit, heldout=heldout.score, folds=heldout.n_folds)
        fit = replace(fit, heldout_low=heldout.low, heldout_high=heldout.high)
        fit = replace(fit, calibration=heldout.slope)
    if posterior.models[0].prior._can_select():
        size = detectable(fitted.data.design, fitted.small_model, fitted.answer, fitted.workers)
        fit = replace(fit, detectable=size and size * posterior.effect_unit)
    return fit


def _predictor(fitted: Fitted, request: Request, rng: np.random.Generator) -> Predictor:
    rows = fitted.prepared.table.rows
    predictor = Predictor.of(fitted.posterior, fitted.table.outcome)
    units = {each.name: each.unit for each in rows.columns.others.values() if each.unit}
    habits = rows.source.habits
    habits, latest = (
        replace(habits, units=habits.units | units),
        latest_errors(fitted.prepared, fitted.posterior),
    )
    predictor = replace(predictor, habits=habits, latest=latest, lags=request.lagged)
    predictor = replace(predictor, limits=None if request.limits is None else list(request.limits))
    predictor = for_intervals(
        predictor, fitted.posterior, fitted.small_model, fitted.table.outcome, rng, fitted.workers
    )
    # IDs that were only found are not to be saved.
    return predictor if "cluster" in request.outcome else predictor.without_labels()


def _facts(fitted: Fitted, settings: Settings, notes: Notes) -> Facts:
    posterior, answer, outcome = fitted.posterior, fitted.answer, fitted.prepared.table.outcome
    model = posterior.models[0]
    prior_settings = asdict(model.prior) | {"slab": model.slab}
    return Facts(
        settings.order,
        settings.level,
        posterior.sampled.converged,
        list(notes),
        target=outcome.name,
        classes=outcome.classes,
        n_rows=outcome.n_rows,
        family=outcome.family.name,
        prior=model.prior.name,
        prior_settings={
            k: float(v) for k, v in prior_settings.items() if v not in (None, math.inf)
        },
        adjusted=fitted.data.adjusted,
        imputations=len(posterior.models),
        seed=settings.seed,
        exact=posterior.sampled.is_exact,
        evidence=answer.evidence.is_found,
        standing_out=answer.n_standing_out,
        near_copies=[list(fitted.data.names[members]) for members in answer.near_copies],
        measure=settings.measure.name,
        robust=posterior.widening is not None,
    )


def contents_of(
    fitted: Fitted,
    measured: Measured,
    order: Order,
    fallback: Fallback | None,
    heldout: Heldout | None,
    request: Request,
    settings: Settings,
    notes: Notes,
) -> Contents:
    posterior, data = fitted.posterior, fitted.data
    notes.extend([*bounded_memory_notes(posterior.draws), *posterior.sampled.notes])
    fit = _model_fit(fitted, heldout, settings.level, notes)
    note_between_effects(posterior, settings.level, notes)
    predictor = _predictor(
        fitted, request, np.random.default_rng(Seeds.of(settings.seed).predicting)
    )
    if data.response.family.target == "times":
        leaders = list(data.names[order.features[:10]])
        predictor, concordance = with_baseline(predictor, fitted.prepared, leaders)
        fit = replace(fit, concordance=concordance)
    facts = replace(_facts(fitted, settings, notes), fit=fit, fallback=fallback)
    return Contents(
        _table(fitted, measured, order, request),
        order.features,
        posterior.draws,
        posterior.effect_unit,
        data.terms,
        data.curves,
        facts,
        predictor,
        fitted.answer.marks if posterior.models[0].prior._can_select() else None,
        class_ranks(posterior, settings.level, fitted.workers) if facts.per_class else None,
        calibration=None if heldout is None else heldout.groups,
        fewest=find_fewest(posterior, settings.level, fitted.workers),
    )

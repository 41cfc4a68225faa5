"""Data in, the contents of a ranking out. Each stage gives a new value, and changes none."""

from dataclasses import replace

import numpy as np

from bayesrank._support.errors import InputError
from bayesrank._support.workers import Workers
from bayesrank.checks import Fitted, run_checks
from bayesrank.measures.alone import ALONE
from bayesrank.measures.fallback import fallback_order
from bayesrank.pipeline.alone import rank_alone
from bayesrank.pipeline.contents import contents_of
from bayesrank.pipeline.folds import cross_validate
from bayesrank.pipeline.memory import require_memory
from bayesrank.pipeline.modifiers import rank_modifiers
from bayesrank.pipeline.ranks import rank_features
from bayesrank.pipeline.settings import Seeds, Settings
from bayesrank.posterior.explained import with_explained
from bayesrank.posterior.posterior import Posterior
from bayesrank.posterior.sampling import sample
from bayesrank.posterior.small_model import small_model
from bayesrank.read.inputs.roles import Request
from bayesrank.read.inputs.source import Source
from bayesrank.read.kinship import read_kinship
from bayesrank.read.lags import with_lags
from bayesrank.read.rows import read_rows
from bayesrank.read.settle import settle
from bayesrank.read.table import make_table
from bayesrank.results.contents import Contents
from bayesrank.selection.answer import conclude
from bayesrank.terms.prepare import prepare
from bayesrank.widen.widening import widen


def _require_finite(posterior: Posterior) -> None:
    """The kernels that summarise draws would read out of bounds."""
    if not np.isfinite(np.ptp(posterior.draws.effects)):
        raise InputError(
            "The coefficients grew without bound, which can happen when the features fit the "
            "target perfectly. Check for columns that restate the target, and exclude them."
        )


def fit(source: Source, request: Request, settings: Settings, workers: Workers) -> Contents:
    seeds, notes, measure = Seeds.of(settings.seed), source.notes, settings.measure
    rng = np.random.default_rng(seeds.summarising)

    prior = settings.sampling.prior
    request = replace(request, has_prior_odds=prior is None or prior._is_sparse)
    if measure is ALONE:  # a term that suits the joint model says nothing of a feature by itself
        curves = False if request.nonlinear == "auto" else request.nonlinear
        pairs = request.interactions if isinstance(request.interactions, list) else False
        request = replace(request, nonlinear=curves, interactions=pairs)
    request = with_lags(source, request, notes)
    request = replace(request, kinship=read_kinship(request.kinship, source, notes))
    rows = read_rows(source, request, notes)
    require_memory(rows, request, settings)
    usable = settle(rows, request, workers, notes)
    table = make_table(usable, request, workers, notes)
    prepared = prepare(table, request, seeds.choosing, workers, notes)
    if measure.compute is None:
        return rank_alone(prepared, settings, rng, workers, notes)
    # First, so that a fold's draws are gone before the main ones come.
    heldout = cross_validate(usable.rows, prepared, request, settings, seeds, workers, notes)

    sampling = settings.sampling_among(1 if heldout is None else (heldout.n_folds or 0) + 1)
    posterior = sample(prepared.dataset, sampling, seeds.sampling, workers, notes)
    posterior = with_explained(posterior, rng, workers)
    small = small_model(posterior, 0, workers)
    if request.robust:
        posterior = widen(posterior, small, rng, workers)
    _require_finite(posterior)

    measured = measure.compute(posterior, rng, workers)
    notes.extend(measured.notes)
    posterior, order = rank_features(posterior, measured, settings, workers)
    answer = conclude(posterior, small, order.features, rng, workers)
    fallback = fallback_order(posterior, measure, order, answer.evidence, rng, workers, notes)

    fitted = Fitted(prepared, posterior, measure, answer, small, workers)
    notes.extend(run_checks(fitted))
    contents = contents_of(fitted, measured, order, fallback, heldout, request, settings, notes)
    if request.modifiers_of is None:
        return contents
    column = source.names[source.find(request.modifiers_of, "modifiers_of")]
    return rank_modifiers(contents, column, workers)

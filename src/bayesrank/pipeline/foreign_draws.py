"""The last stages alone, for draws from another sampler."""

from typing import Any

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, listing
from bayesrank._support.notes import Notes, warning
from bayesrank._support.thresholds import CHUNK_CELLS
from bayesrank._support.workers import Workers, spans
from bayesrank.draws.ordering import Order, with_ranks
from bayesrank.draws.recorder import Recorder
from bayesrank.pipeline.importances import ranked_importances
from bayesrank.read.foreign.groups import Features
from bayesrank.read.foreign.matching import ForeignDraws
from bayesrank.results.contents import Contents, Facts
from bayesrank.results.table import Estimates, bounded_memory_notes, ranking_table
from bayesrank.samplers.convergence import judge, leaders
from bayesrank.samplers.model import storage_type
from bayesrank.terms.dataset import Curves, TermTable


def _judged(traces: Array, notes: Notes) -> bool:
    verdict = judge(traces)
    if not verdict.converged:
        text = f"These draws may not have converged: {verdict.describe()}. Run the sampler longer."
        notes.extend([warning("not_converged", text)])
    return verdict.converged


def _features(given: ForeignDraws, groups: Any, notes: Notes) -> Features:
    if given.read is None:
        notes.add("unscaled", "Without X, the draws were taken to be for standardised features.")
    constant = given.names[given.spreads == 0]
    if len(constant) == len(given.names):
        raise InputError("Every column of X is constant, so there are no features to rank.")
    if len(constant):
        text = f"Left out of the ranks, being constant: {listing(list(constant))}."
        notes.add("left_out", text, constant)
    return Features(groups, given.names, given.spreads, given.read, notes)


def _record(
    given: ForeignDraws, features: Features, unit: float, workers: Workers
) -> tuple[Recorder, Array, TermTable]:
    """The recorded draws, each feature's mean importance, and where each column's draws are."""
    values = given.values
    n_chains, n_draws, count = values.shape
    n_features = len(features.names)
    factors = given.spreads / unit
    scales = np.where(given.spreads > 0, factors, 1)
    others = np.flatnonzero(~features.is_lone)
    blocks = [(c, span) for c in range(n_chains) for span in spans(n_draws, CHUNK_CELLS // count)]

    # The recorder must know the leaders first, as it may keep only their draws.
    importance = np.zeros(n_features)
    for block in blocks:
        importance += (features.effects(values[block] * factors) ** 2).sum(axis=0)
    importance /= n_chains * n_draws

    owners = features.owners[others]
    recorder = Recorder(n_chains, n_features, owners, storage_type(count), workers, {})
    recorder.reserve(n_draws, importance)
    for chain, span in blocks:
        extras = np.ascontiguousarray(values[chain, span][:, others] * scales[others])
        effects = features.effects(values[chain, span] * factors)
        recorder.record(chain, effects, extras, np.nan, {})

    source = features.owners.copy()
    source[others] = n_features + np.arange(len(others))
    terms = TermTable(given.names, source, 1 / scales, features.owners, *np.zeros((2, count), bool))
    return recorder, importance, terms


def rank_coefficients(
    given: ForeignDraws, groups: Any, order: str, level: float, workers: Workers, notes: Notes
) -> Contents:
    features = _features(given, groups, notes)
    # A power of two scales without rounding, and keeps effects in single precision's range.
    unit = float(2.0 ** np.ceil(np.log2((given.largest * given.spreads).max() or 1.0)))
    recorder, importance, terms = _record(given, features, unit, workers)
    converged = _judged(recorder.traces(importance), notes)
    means, variances = recorder.effect_moments.mean_and_variance()
    estimates = Estimates(importance[None], means, variances, unit, is_exact=False)
    kept = with_ranks(recorder.finish(len(given.values)), workers)
    listed = Order.of(kept, importance, features.names, order, level, workers)
    table = ranking_table(kept, listed, estimates, features.names, terms, workers)
    facts = Facts(order, level, converged, [*notes, *bounded_memory_notes(kept)])
    return Contents(table, listed.features, kept, unit, terms, Curves.none(), facts)


def rank_given(
    given: ForeignDraws, groups: Any, order: str, level: float, workers: Workers, notes: Notes
) -> Contents:
    """For draws that are importances already. A group has the sum of its members'."""
    values, names = given.values, given.names
    if groups is not None:
        features = Features(groups, names, given.spreads, None, Notes())
        values = values @ np.eye(len(features.names))[features.owners]
        names = features.names
    means = values.mean(axis=(0, 1), dtype=float)
    converged = _judged(values[..., leaders(means)], notes)
    facts = Facts(order, level, converged, list(notes), measure="given")
    return ranked_importances(values, means, names, facts, {}, workers)

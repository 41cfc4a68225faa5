"""`rank_draws`: rank coefficients that any sampler drew."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support import defaults
from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, check_choice, check_probability, listing
from bayesrank._support.notes import Notes, from_reader, warning
from bayesrank._support.workers import Workers, spans, working
from bayesrank.design import DenseMatrix, scan
from bayesrank.design.blocks import as_dense
from bayesrank.draws.ordering import with_ranks
from bayesrank.draws.recorder import Recorder
from bayesrank.pipeline.importances import ranked_importances
from bayesrank.read.foreign.formulas import with_term_columns
from bayesrank.read.foreign.groups import Features
from bayesrank.read.foreign.posteriors import coefficient_draws
from bayesrank.read.inputs.containers import array_names
from bayesrank.read.inputs.frames import as_pandas
from bayesrank.read.inputs.source import Source, checked_names
from bayesrank.results.contents import Contents, Facts
from bayesrank.results.ranking import Ranking
from bayesrank.results.table import (
    ORDERS,
    Estimates,
    bounded_memory_notes,
    importance_ends,
    summarise,
)
from bayesrank.samplers.convergence import judge, leaders
from bayesrank.samplers.model import storage_type
from bayesrank.terms.dataset import Curves, Terms

BLOCK_CELLS = 1 << 22
_NUMBERED = re.compile(r"\w*(\[\d+\]|\.\d+|\d)")  # such as beta[3], which says only its place


def _check_same_places(names: Array, others: Array, owner: str) -> None:
    """Two lists of names are about to be paired by position."""
    if (moved := pd.Index(names).isin(others) & (names != others)).any():
        raise InputError(
            f"The names are in another order in {owner}: {listing(list(names[moved]))}. Use the "
            "same names in the same order."
        )


def _spreads(
    X: Any, count: int, names: Array | None, are_terms: bool, workers: Workers, notes: Notes
) -> tuple[Array, Array, Callable[[Array], Array]]:
    """The standard deviation of each drawn column of X, its name, and a way to read columns."""
    if names is not None and isinstance(frame := as_pandas(X), pd.DataFrame):
        X = with_term_columns(frame, names)
    source, columns = Source(X, notes), np.arange(count)
    if source.matrix is None and names is not None and set(names) <= set(source.names):
        columns = pd.Index(source.names).get_indexer(pd.Index(names))
    elif source.matrix is None and names is not None and are_terms:
        absent = [name for name in names if name not in source.by_name]
        raise InputError(
            f"X has no column for {listing(absent)}, and terms are matched by name. Add each such "
            "term's values as a column of that name, or give X as an array in the draws' order."
        )
    elif len(source.names) != count:
        raise InputError(f"X has {len(source.names):,} columns, but the draws have {count:,}.")
    elif source.matrix is None and names is not None:
        _check_same_places(names, source.names, "X")
        notes.add(
            "paired_by_position",
            "X and the draws have different names, and were paired by position.",
        )
    try:
        matrix = source.matrix or DenseMatrix(source.frame.iloc[:, columns].to_numpy(float))
    except (TypeError, ValueError) as error:
        raise InputError(f"X must be the numbers that the model was fitted to: {error}") from error
    stats = scan(matrix, workers)
    if (faulty := stats.infinite | (stats.present < max(matrix.shape[0], 2))).any():
        raise InputError(
            f"X has missing or infinite values in {listing(list(source.names[columns][faulty]))}. "
            "Give the numbers that the model was fitted to."
        )
    spreads = np.where(stats.constant, 0, np.sqrt(stats.squares / stats.present))
    return spreads, source.names[columns], lambda chosen: as_dense(matrix.read(slice(None), chosen))


def _judged(traces: Array, notes: Notes) -> bool:
    if not (verdict := judge(traces)).converged:
        text = f"These draws may not have converged: {verdict.describe()}. Run the sampler longer."
        notes.extend([warning("not_converged", text)])
    return verdict.converged


def _given(
    values: Array, names: Array, groups: Any, facts: Facts, notes: Notes, workers: Workers
) -> Ranking:
    if groups is not None:
        features = Features(groups, names, np.ones(len(names)), None, Notes())
        values, names = values @ np.eye(len(features.names))[features.owners], features.names
    means = values.mean(axis=(0, 1), dtype=float)
    converged = _judged(values[..., leaders(means)], notes)
    facts = replace(facts, converged=converged, notes=list(notes), measure="given")
    return Ranking(ranked_importances(values, means, names, facts, {}, workers))


def rank_draws(
    draws: Any,
    *,
    names: Sequence[str] | None = None,
    X: Any = None,
    order: str = defaults.ORDER,
    level: float = defaults.LEVEL,
    variable: str | Sequence[str] | None = None,
    groups: Mapping[Any, Any] | None = None,
    measure: str = defaults.MEASURE,
) -> Ranking:
    """Rank features from posterior draws of their coefficients.

    Parameters
    ----------
    draws : array-like or posterior
        A (draw, feature) or (chain, draw, feature) array, a data frame, or the output of ArviZ,
        PyMC, Bambi, NumPyro or CmdStanPy.
    names : list of str, optional
        The features' names, if the draws and X do not carry them.
    X : table or matrix
        The model's columns. Without it, the draws must be for standardised features.
    order, level : optional
        As in `rank`.
    variable : str or list of str, optional
        Which of a model's variables holds the coefficients, if that is not clear, or a list of the
        scalars and vectors to rank together.
    groups : dict, optional
        {"name": [columns]}; each group gets one rank.
    measure : str
        "effect" for coefficients, or "given" if the draws are importances already: signed, and
        higher is better. A group then has the sum of its members'.

    Returns
    -------
    Ranking
        The table of ranks, with its notes, effects, plots and report.
    """
    check_choice("order", order, ORDERS)
    check_choice("measure", measure, ["effect", "given"])
    if measure == "given" and X is not None:
        raise InputError("X scales coefficients, but given importances are ranked as they are.")
    level, notes = check_probability("level", level), Notes()
    sentences: list[str] = []
    values, labels = coefficient_draws(draws, variable, sentences)
    notes.extend(from_reader(sentences))
    n_chains, n_draws, count = values.shape
    known = labels if names is None else names
    known = None if known is None else checked_names(known, count, "features in the draws")
    if known is not None and labels is not None:
        _check_same_places(known, np.array(list(map(str, labels)), object), "the draws")
    are_terms = (
        names is None
        and labels is not None
        and not all(_NUMBERED.fullmatch(str(each)) for each in labels)
    )
    with working() as workers:
        spreads, x_names, read = np.ones(count), None, None
        if X is not None:
            spreads, x_names, read = _spreads(X, count, known, are_terms, workers, notes)
        elif measure == "effect":
            notes.add(
                "unscaled", "Without X, the draws were taken to be for standardised features."
            )
        if known is None:
            known = array_names(count) if x_names is None else x_names
        sizes = np.maximum(values.max(axis=(0, 1)), -1.0 * values.min(axis=(0, 1)))
        if not np.isfinite(sizes).all():
            faulty = listing(list(known[~np.isfinite(sizes)]))
            raise InputError(f"The draws of {faulty} have missing or infinite values.")
        if measure == "given":
            return _given(values, known, groups, Facts(order, level, True, []), notes, workers)
        constant = np.flatnonzero(spreads == 0)
        if len(constant) == count:
            raise InputError("Every column of X is constant, so there are no features to rank.")
        if len(constant):
            text = f"Left out of the ranks, being constant: {listing(list(known[constant]))}."
            notes.add("left_out", text, known[constant])

        # A power of two scales without rounding, and keeps effects in single precision's range.
        unit = 2.0 ** np.ceil(np.log2((sizes * spreads).max() or 1.0))
        factors, features = spreads / unit, Features(groups, known, spreads, read, notes)
        others, n_features = np.flatnonzero(~features.is_lone), len(features.names)
        blocks = [(c, s) for c in range(n_chains) for s in spans(n_draws, BLOCK_CELLS // count)]
        importance = sum((features.effects(values[b] * factors) ** 2).sum(axis=0) for b in blocks)
        importance = importance / (n_chains * n_draws)
        owners, scales = features.owners[others], np.where(spreads > 0, factors, 1)
        recorder = Recorder(n_chains, n_features, owners, storage_type(count), workers, {})
        recorder.reserve(n_draws, importance)
        for block in blocks:
            extras = np.ascontiguousarray(values[block][:, others] * scales[others])
            effects = features.effects(values[block] * factors)
            recorder.record(block[0], effects, extras, np.nan, {})

        converged = _judged(recorder.traces(importance), notes)
        source = features.owners.copy()
        source[others] = n_features + np.arange(len(others))
        terms = Terms(known, source, 1 / scales, features.owners, *np.zeros((2, count), bool))
        estimates = Estimates(importance[None], *recorder.effect_moments.mean_and_variance())
        kept, unit = with_ranks(recorder.finish(n_chains), workers), float(unit)
        table, best_first = summarise(
            kept, estimates, features.names, unit, terms, order, level, False, None, workers
        )
        table = table.assign(
            **{k: v[best_first] for k, v in importance_ends(kept, unit, level, workers).items()}
        )
    facts = Facts(order, level, converged, [*notes, *bounded_memory_notes(kept)])
    return Ranking(Contents(table, best_first, kept, unit, terms, Curves.none(), facts))

"""The last stage alone, for importances that come without coefficients."""

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.draws.kept import Draws
from bayesrank.draws.ordering import with_ranks
from bayesrank.results.contents import Contents, Facts
from bayesrank.results.table import Estimates, importance_ends, summarise
from bayesrank.samplers.diagnostics import diagnose
from bayesrank.terms.dataset import Curves, Terms


def ranked_importances(
    values: Array,
    means: Array,
    names: Array,
    facts: Facts,
    more: dict[str, Array],
    workers: Workers,
) -> Contents:
    """`values` are (chain, draw, feature). `more` has further columns for the table."""
    count, empty = len(names), np.empty((*values.shape[:2], 0))
    # A power of two scales without rounding, and keeps the ranked roots in single precision.
    unit = float(2.0 ** np.ceil(np.log2(np.abs(values).max() or 1.0) / 2))
    values, every, none = values.astype(float) / unit**2, np.arange(count), np.full(count, -1)
    roots = np.sign(values) * np.sqrt(np.abs(values))
    draws = Draws(every, empty, roots, every[:0], empty, empty, measured=every, importances=values)
    draws = with_ranks(draws, workers)
    terms = Terms(names, none, np.ones(count), none, *np.zeros((2, count), bool))
    estimates = Estimates(means[None] / unit**2, *np.full((2, count), np.nan))
    table, order = summarise(
        draws, estimates, names, unit, terms, facts.order, facts.level, True, None, workers
    )
    if not facts.exact:
        found = diagnose(values, workers, 1)
        errors = values.std(axis=(0, 1)) * unit**2 / np.sqrt(found.ess)
        more = {"importance_mcse": errors, "rhat": found.rhat, "ess": found.ess} | more
    more = more | importance_ends(draws, unit, facts.level, workers)
    table = table.assign(**{name: column[order] for name, column in more.items()})
    return Contents(table, order, draws, unit, terms, Curves.none(), facts)

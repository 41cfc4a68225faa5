"""The last stage alone, for importances that come without coefficients."""

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.draws.kept import Draws
from bayesrank.draws.ordering import Order, with_ranks
from bayesrank.results.contents import Contents, Facts
from bayesrank.results.table import Estimates, ranking_table
from bayesrank.samplers.diagnostics import diagnose
from bayesrank.terms.dataset import Curves, TermTable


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
    terms = TermTable(names, none, np.ones(count), none, *np.zeros((2, count), bool))
    unknown, errors = np.full(count, np.nan), None
    if not facts.exact:
        found = diagnose(values, workers, 1)
        errors = values.std(axis=(0, 1)) / np.sqrt(found.ess)
        more = {"rhat": found.rhat, "ess": found.ess} | more
    estimates = Estimates(means[None] / unit**2, unknown, unknown, unit, True, errors)
    order = Order.of(draws, means, names, facts.order, facts.level, workers)
    table = ranking_table(draws, order, estimates, names, terms, workers, more=more)
    return Contents(table, order.features, draws, unit, terms, Curves.none(), facts)

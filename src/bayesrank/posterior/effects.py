"""The variance of each feature's part of the linear predictor, and its root, the *effect*.

A feature's parts are orthogonal to its own columns, so their variances add up. The effect of a
feature of one column has its coefficient's sign.
"""

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.design import Credit, Design
from bayesrank.draws.kept import Draws, find
from bayesrank.terms.dataset import TermTable


def importance_of(design: Design, credit: Credit, squares: Array) -> Array:
    """By feature, from the squared coefficients along the last axis, or from their means."""
    return credit.totals(design.importance(squares))


def effects_of(design: Design, credit: Credit, coefs: Array) -> Array:
    """(draw, feature) from the coefficients' (draw, contrast, column)."""
    if coefs.shape[1] > 1:
        squares = (coefs**2).sum(axis=1)
        return np.sqrt(importance_of(design, credit, squares)).astype(coefs.dtype)
    if not (design.has_groups or credit.added):
        return coefs[:, 0]
    effects = np.take(coefs[:, 0], design.starts[: credit.n_features], axis=1)
    several = np.union1d(np.flatnonzero(design.widths[: credit.n_features] > 1), credit.extended)
    parts = np.append(several, np.arange(credit.n_features, design.n_features))
    among = Credit(len(several), [np.searchsorted(several, f).tolist() for f in credit.added])
    squares = coefs[:, 0, design.columns_of(parts)] ** 2
    effects[:, several] = np.sqrt(importance_of(design.of_features(parts), among, squares))
    return effects


def term_draws(draws: Draws, terms: TermTable, chosen: Array) -> Array | None:
    """(chain, draw, term) in the data's units, or None if any of them was not kept."""
    source = terms.source[chosen]
    values = np.zeros((*draws.effects.shape[:2], len(chosen)))
    for wanted, ids, kept, first in (
        ((source >= 0) & (source < draws.n_features), draws.tracked, draws.effects, 0),
        (source >= draws.n_features, draws.extra_ids, draws.extras, draws.n_features),
    ):
        slots = find(ids, source[wanted] - first)
        if (slots < 0).any():
            return None
        for chain, recorded in zip(values, kept, strict=True):
            chain[:, wanted] = recorded[:, slots]
    values *= terms.unit[chosen]
    return values

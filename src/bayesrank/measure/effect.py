"""Importance as the variance of a feature's part of the linear predictor.

A feature's parts are orthogonal to its own columns, so their variances add up. An *effect* is the
root of an importance. That of a feature of one column has its coefficient's sign.
"""

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.design import Credit, Design
from bayesrank.samplers.model import class_contrasts


def importance_of(design: Design, credit: Credit, squares: Array) -> Array:
    """By feature, from the squared coefficients along the last axis, or from their means."""
    return credit.totals(design.importance(squares))


def effects_of(design: Design, credit: Credit, coefs: Array) -> Array:
    """(draw, feature) from (draw, predictor, column)."""
    if coefs.shape[1] > 1:
        squares = (class_contrasts(coefs) ** 2).sum(axis=1)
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


def in_order_of_importance(effects: Array) -> Array:
    """Numbers that rank as the importances do. The squares themselves could underflow."""
    return np.abs(effects)

"""Importance as the variance of a feature's part of the linear predictor.

A feature's parts are orthogonal to its own columns, so their variances add up. An *effect* is the
root of an importance. That of a feature of one column has its coefficient's sign.
"""

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.design import Credit, Design
from bayesrank.measures.cancelling import cancelled
from bayesrank.measures.measured import Measured
from bayesrank.samplers.model import class_contrasts
from bayesrank.widen.stretch import Widened

WORTH_SAYING = 0.2  # of a feature's importance, if the cap takes it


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


def measure_effects(
    designs: list[Design],
    credit: Credit,
    widened: Widened,
    features: Array,
    squares: Array,
    means: Array,
) -> Measured:
    """`squares` are the (imputation, draw, feature) squared effects of the leading `features`.

    The `means` of all features come from before widening, so that doubt raises no feature.
    """
    parts, coefs = widened.leading.parts, class_contrasts(widened.leading.shrunk)
    designs = [design.of_features(parts) for design in designs]
    importances = designs[0].importance((coefs.astype(float) ** 2).sum(axis=2))
    excess, sums = cancelled(designs, coefs, importances)
    capped, sets = squares.copy(), list[set[int]]()
    for at, members in sums.items():
        own = np.flatnonzero(np.isin(features, credit.features_of(parts[at])))
        capped[..., own] -= excess[..., at, None]
        if (excess[..., at].mean() > WORTH_SAYING * squares[..., own].mean(axis=(0, 1))).any():
            # The others that matter to the sum are those of a like size.
            sizes = importances[..., members].mean(axis=(0, 1))
            large = parts[members][sizes > 0.1 * importances[..., at].mean()]
            named = {f for part in large.tolist() for f in credit.features_of(part)}
            sets = [s for s in sets if not s & named] + [
                named.union(*(s for s in sets if s & named))
            ]
    capped = np.maximum(capped, 0)
    means = means.copy()
    means[:, features] *= (capped.mean(axis=(0, 1)) + 1e-300) / (squares.mean(axis=(0, 1)) + 1e-300)
    _, places, theirs = np.intersect1d(features, widened.features, return_indices=True)
    capped[..., places] *= widened.variances[..., theirs]
    return Measured(features, capped, means, cancelling=list(map(sorted, sets)))

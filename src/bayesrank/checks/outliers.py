"""A target whose unexplained variance is mostly that of a few rows."""

from collections.abc import Iterator

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note, warning
from bayesrank.checks.fitted import Fitted
from bayesrank.read.outcome.design import use

MOSTLY = 0.5
LEAST_OTHERS = 8
FAR_ERROR = 6.0  # in standard deviations of the other errors


def _far_out(errors: Array, weights: Array) -> Array:
    """Up to three rows that hold most of the squared error, or none."""
    squares = (errors - np.median(errors)) ** 2
    total, most = squares @ weights, int(np.clip(len(errors) // 20, 1, 3))
    worst = np.argsort(-squares)[:most]
    for count in range(most, 0, -1):
        held = squares[worst[:count]].sum()
        is_far = squares[worst[count - 1]] > FAR_ERROR**2 * (total - held) / (weights.sum() - count)
        # The target has a variance of one, so the last test passes over an all but perfect fit.
        if held > MOSTLY * total and is_far and held > 0.05 * weights.sum():
            return worst[:count]
    return worst[:0]


def check(fitted: Fitted) -> Iterator[Note]:
    model, target = fitted.small_model, fitted.table.rows.outcome["target"]
    if not model.family.is_gaussian or len(model.rows) <= 2 * LEAST_OTHERS:
        return
    far = _far_out(model.errors, model.weights)
    is_wide = fitted.data.design.n_columns > len(model.rows) / 2
    if not len(far) and is_wide:  # some column will fit it
        far = _far_out(model.response.y[model.rows], model.weights)
    if len(far := np.sort(model.rows[far])):
        values = ", ".join(f"{value:.7g}" for value in target.values[far])
        # Student's t would take most of a target with many ties, or a long tail, for outliers.
        family = "student_t"
        if target.values.min() == 0 and np.median(target.values) == 0:
            family = "hurdle"
        elif target.values.min() > 0 and target.values.std() > target.values.mean():
            family = "gamma"
        text = (
            f"Most of the unexplained variance of {target.name!r} is in {fitted.places(far)} "
            f"({values}). Such extremes hide real effects, and lift features that happen to fit "
            f"them. Correct them, transform the target, or use {use(family)}."
        )
        yield warning("outlier", text, [target.name])

"""A column, or the target, whose variance is mostly that of one row."""

from collections.abc import Iterator

import numpy as np
from scipy.special import betainc

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note, warning
from bayesrank.checks.fitted import Fitted
from bayesrank.quickfit.residuals import Residuals
from bayesrank.read.columns import dense_values

MOSTLY = 0.5
WORTH_SAYING = 0.05  # of the greatest importance
MOST_COLUMNS_READ, MOST_NOTES, LEAST_OTHERS = 50, 3, 8
MOST_CHANCE = 1e-3
# A skewed column's largest value is often twice the next, and more in the worst of many columns.
FAR_BEYOND_NEXT = 5.0
FAR_ERROR = 6.0  # in standard deviations of the other errors


def _suspects(fitted: Fitted) -> Array:
    """Columns with an extreme that no normal column would have. The survey knows without a pass."""
    survey = fitted.table.survey
    present, mean, squares, low, high = survey.stats
    shares = np.maximum(high - mean, mean - low) ** 2 / squares * present / (present - 1 + 1e-9)
    at = np.flatnonzero((shares > MOSTLY) & (present > LEAST_OTHERS))
    at = at[~survey.is_yes_no[at]] if len(at) else at
    chances = present[at] * betainc(present[at] / 2 - 1, 0.5, np.maximum(1 - shares[at], 0))
    at = at[chances * len(shares) < MOST_CHANCE]
    return survey.numbers[at[np.argsort(-shares[at])][:MOST_COLUMNS_READ]]


def _hides_an_effect(fitted: Fitted, values: Array, row: int, count: int) -> bool:
    others = np.nan_to_num(values - np.nanmedian(values))
    others[row] = 0
    chance, importance, *_ = Residuals(fitted.small_model).gain(
        others[None, fitted.small_model.rows]
    )
    is_large = importance > WORTH_SAYING * fitted.posterior.importance.max()
    return chance * count < MOST_CHANCE and bool(is_large)


def check_columns(fitted: Fitted) -> Iterator[Note]:
    rows, suspects, said = fitted.table.rows, _suspects(fitted), 0
    far = FAR_BEYOND_NEXT * len(fitted.table.survey.numbers) ** (1 / 3)
    for j in suspects:
        if said == MOST_NOTES or (j in rows.columns.others and rows.columns.others[j].levels):
            continue
        values = dense_values(rows.columns, np.array([j]))[:, 0]
        distances = np.nan_to_num(np.abs(values - np.nanmedian(values)))
        if np.count_nonzero(distances) <= LEAST_OTHERS:  # a rare feature, not a stray value
            continue
        following, row = np.argpartition(distances, -2)[-2:]
        is_far = distances[row] > far * distances[following]
        if is_far or _hides_an_effect(fitted, values, row, len(suspects)):
            name, others = rows.source.names[j], np.delete(values, row)
            text = (
                f"Most of the variance of {name!r} comes from one value, {values[row]:.7g} in "
                f"{rows.place(row)}, where the rest lie between {np.nanmin(others):.4g} and "
                f"{np.nanmax(others):.4g}. That row all but sets the column's effect, and can hide "
                "a real one. Correct the value, make it missing, or transform the column."
            )
            said += 1
            yield warning("outlier", text, [name])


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


def check_target(fitted: Fitted) -> Iterator[Note]:
    model, target = fitted.small_model, fitted.table.rows.outcome["target"]
    if not model.family.is_gaussian or len(model.rows) <= 2 * LEAST_OTHERS:
        return
    far = _far_out(model.errors, model.weights)
    if (
        not len(far) and fitted.data.imputed[0].design.n_columns > len(model.rows) / 2
    ):  # some column will fit it
        far = _far_out(model.family.y[model.rows], model.weights)
    if len(far := np.sort(model.rows[far])):
        values = ", ".join(f"{value:.7g}" for value in target.values[far])
        text = (
            f"Most of the unexplained variance of {target.name!r} is in {fitted.places(far)} "
            f"({values}). Such extremes hide real effects, and lift features that happen to fit "
            "them. Correct them, transform the target, or use family='student_t' "
            "(--family student_t)."
        )
        yield warning("outlier", text, [target.name])

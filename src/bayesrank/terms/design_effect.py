"""Scale sampling weights so that the weighted likelihood claims no more than the sample knows.

With weights w of mean 1, let t be a row's influence on a coefficient. That coefficient's sampling
variance is Σ w²t², but the likelihood implies Σ wt². Their ratio is its design effect. A quick fit
of the leading columns gives t, and all weights are divided by the largest ratio.
"""

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.design import Design
from bayesrank.families import Family
from bayesrank.terms.dataset import Dataset, Imputed

MOST_COLUMNS, ROWS_A_COLUMN = 40, 8
NEWTON_STEPS, LONGEST_STEP = 15, 2.0
RIDGE = 0.1  # a precision for a standard deviation of a column, lest separation run away
# A rare column's ratio rests on a few rows, so it is pooled with this many of an average column.
POOLED_ROWS = 3


def _pilot_columns(data: Imputed, family: Family, workers: Workers) -> Array:
    """(column, row): the intercept, the adjusters, and the columns most like the target."""
    design, weights, scores = data.design, family.weights, family.scores()
    centred = scores - np.average(scores, axis=1, weights=weights)[:, None]
    strength = (design.correlate(centred * weights, workers) ** 2).sum(axis=0)
    count = np.clip(weights.sum() ** 2 / (weights @ weights) // ROWS_A_COLUMN, 1, MOST_COLUMNS)
    chosen = np.sort(np.argsort(-strength * design.column_widths)[: int(count)])
    intercept = np.full(design.n_rows, weights.sum() ** -0.5)
    return np.vstack([intercept, data.adjusters, design.read(chosen)]) * weights.sum() ** 0.5


def _derivatives(family: Family, eta: Array) -> tuple[Array, Array]:
    if family.has_noise:
        return family.weights * (family.scores() - eta), family.weights[None]
    return family.derivatives(eta, family.empty_parameters())


def design_effect(data: Imputed, family: Family, workers: Workers) -> float:
    columns, weights = _pilot_columns(data, family, workers), family.weights
    coefs, ridge = np.zeros((family.n_predictors, len(columns))), RIDGE * np.eye(len(columns))
    coefs[:, 0], ridge[0, 0] = family.intercepts(), 1e-9
    for step in range(NEWTON_STEPS * len(coefs)):
        k = step % len(coefs)
        slopes, curvatures = (each[k] for each in _derivatives(family, coefs @ columns))
        hessian = (columns * curvatures) @ columns.T + ridge
        change = np.linalg.solve(hessian, columns @ slopes - ridge @ coefs[k])
        coefs[k] += change / max(np.abs(change).max() / LONGEST_STEP, 1)
    ratios = []
    for slopes, curvatures in zip(*_derivatives(family, coefs @ columns), strict=True):
        levers = np.linalg.solve((columns * curvatures) @ columns.T + ridge, columns)
        # A heavy row pulls the fit towards itself, which hides its residual.
        slopes = slopes / np.maximum(1 - curvatures * (levers * columns).sum(axis=0), 0.2)
        squares = np.vstack([slopes, levers[1:] * slopes]) ** 2
        squares = squares / (squares.max(axis=1, keepdims=True) + 1e-300) + 1e-30
        each = squares.sum(axis=1) / (squares / weights).sum(axis=1)
        rows = squares.sum(axis=1) ** 2 / (squares**2).sum(axis=1)
        ratios.append(((rows * each + POOLED_ROWS * each[0]) / (rows + POOLED_ROWS)).max())
    # With more observations than rows, enough features would fit them all without noise.
    return float(max(*ratios, 1.0 if family.has_noise else 0.0))


def allow_for_design(dataset: Dataset, least_rows: int, workers: Workers, notes: Notes) -> None:
    """Divides the family's weights, and lengthens the columns to match."""
    family, name = dataset.outcome.family, dataset.outcome.columns["weights"].name
    n = len(family.y)
    total = round(n / design_effect(dataset.imputed[0], family, workers))
    if total < least_rows:
        raise InputError(
            f"The weights in {name!r} are so uneven that the {n:,} rows count as {total:,}, which "
            "is too few. Trim the largest weights."
        )
    family.weights, factor = family.weights * (total / n), (n / total) ** 0.5
    for each in dataset.imputed:
        old = each.design
        parts = old.matrix, old.columns, old.centre, old.scale * factor, old.starts
        each.design = Design(*parts, family.weights)
        each.adjusters, each.shift = each.adjusters * factor, each.shift * factor
    dataset.terms.unit *= factor
    text = (
        f"Weighted the rows by {name!r}. Intervals allow for a design effect of {n / total:.2f}, "
        "the largest among the leading columns."
    )
    notes.add("weights", text, [name])

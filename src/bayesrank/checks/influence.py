"""A leader whose place rests on a few rows, such as those of a rare level."""

import math
from collections.abc import Iterator

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note, warning
from bayesrank.checks.fitted import Fitted
from bayesrank.quickfit.model import QuickModel

LEADERS, MOST_NOTES, MOST_ROWS = 10, 3, 3
LEAST_SIGNAL = 2.0  # the square of a leader's effect, in standard errors
MOST_LEFT = 0.25  # of the importance, without the rows
# Among n ordinary rows, the most helpful one adds about log(n) / √n standard errors to an effect.
BEYOND_CHANCE = 1.5


def _effect(model: QuickModel, own: Array) -> Array:
    return model.coefs[:, own] @ model.columns[own]


class _Rows:
    """What each row does for each coefficient, to first order. `own` are a feature's columns."""

    def __init__(self, model: QuickModel) -> None:
        self.model = model
        self.fits = model.whitened
        #: One of the rows that a weight stands for is this share of it.
        self.single = 1 / np.maximum(model.weights, 1)
        #: (predictor, row): its error, had the model been fitted without it.
        self.left_out = [
            fit.errors * self.single / np.maximum(1 - self.single * fit.leverage, 0.05)
            for fit in self.fits
        ]

    def signal(self, own: Array) -> float:
        """The square of the feature's effect in standard errors, for each of its columns."""
        coefs = self.model.coefs[:, own]
        covariances = np.array([fit.covariance[np.ix_(own, own)] for fit in self.fits])
        return float((coefs * np.linalg.solve(covariances, coefs[..., None])[..., 0]).mean())

    def shares(self, own: Array) -> Array:
        """The share of the feature's importance that would go with each row."""
        model = self.model
        effect = model.response.contrasts(_effect(model, own))
        gradients = model.contrast_matrix.T @ (effect * model.weights) @ model.columns[own].T
        moves = [g @ fit.sensitivities[own] for g, fit in zip(gradients, self.fits, strict=True)]
        squares = (effect**2).sum(axis=0) * model.weights
        through_coefs = 2 * model.class_share * np.multiply(moves, self.left_out).sum(axis=0)
        return (squares * self.single + through_coefs) / max(squares.sum(), 1e-300)


def _resting_on(fitted: Fitted, rows: _Rows, feature: int) -> tuple[Array, float] | None:
    """The fewest rows without which little is left, and the importance that is."""
    wanted = fitted.data.design.columns_of(np.array(fitted.data.credit.parts_of(feature)))
    if len(own := np.flatnonzero(np.isin(rows.model.origins, wanted))) < len(wanted):
        return None
    in_small_model = rows.signal(own) / fitted.posterior.inflation[feature]
    signal = max(fitted.posterior.importance[feature] / fitted.noise[feature], in_small_model)
    if signal < LEAST_SIGNAL:
        return None
    model, shares = rows.model, rows.shares(own)
    n_rows, before = len(shares), model.importance(_effect(model, own))
    most = int(np.clip(n_rows // 15, 1, MOST_ROWS))
    helpful = np.argsort(-shares)[:most]
    if shares[helpful].sum() < (1 - MOST_LEFT) / 2:
        return None
    by_chance = BEYOND_CHANCE * math.log(n_rows) / math.sqrt(n_rows)
    for count in range(1, most + 1):
        kept = np.ones(n_rows)
        kept[helpful[:count]] -= rows.single[helpful[:count]]
        left = model.importance(_effect(model.refitted(kept), own), kept) / max(before, 1e-300)
        lost = math.sqrt(signal) * (1 - math.sqrt(left))
        if left < MOST_LEFT and lost > count * by_chance:
            return np.sort(model.rows[helpful[:count]]), left * fitted.posterior.importance[feature]
    return None


def check(fitted: Fitted) -> Iterator[Note]:
    if fitted.is_perfect:  # with no errors, what a row does cannot be measured
        return
    if not fitted.measure.is_squared_effect:  # it would say nothing of a place in this list
        return
    model, said = fitted.small_model, 0
    leaders = fitted.answer.order[: LEADERS if fitted.answer.evidence.is_found else 1]
    # Where most draws rank a feature far down, its interval already says not to trust its place.
    lowest = min(LEADERS, math.ceil(len(fitted.answer.order) / 2))
    is_placed = [np.median(fitted.posterior.draws.rank_bounds(f)[1]) <= lowest for f in leaders]
    rows = _Rows(model)
    for place in np.flatnonzero(is_placed):
        if said == MOST_NOTES or not (found := _resting_on(fitted, rows, leaders[place])):
            continue
        few, left = found
        others = np.delete(fitted.posterior.importance, leaders[place])
        fallen = 1 + int((others > left).sum())
        if fallen < place + 3 and left > LEAST_SIGNAL * fitted.noise[leaders[place]]:
            continue
        name, them = fitted.data.names[leaders[place]], "it" if len(few) == 1 else "them"
        result = f"rank about {fallen:,}" if fallen > place + 1 else "have no clear effect"
        text = (
            f"The place of {name!r}, rank {place + 1}, rests on {fitted.places(few)}. Without "
            f"{them}, it would {result}. Check {them} for errors, merge any rare level, "
            f"or rank again without {them} and report both."
        )
        said += 1
        yield warning("influence", text, [name])

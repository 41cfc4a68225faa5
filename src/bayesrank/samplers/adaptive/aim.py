"""One matrix product gives each feature's probability of joining the members or replacing one."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import expit

from bayesrank._support.arrays import Array
from bayesrank.samplers.adaptive.factor import mean_square
from bayesrank.samplers.adaptive.state import Problem

MOST_REPLACED = 24  # members of one state whose stand-ins are looked for


class View(NamedTuple):
    """What one state of one chain makes of a column, in single precision."""

    h: float
    g: float
    degrees: float
    weights: Array  # the diagonal of D
    vectors: Array  # C⁻¹y, and then factor⁻¹Z'D
    left: float  # y'C⁻¹y
    log_odds: float  # of one more member, before the data
    baseline: float
    # Taking member i out adds (turns[i] @ factor⁻¹Z'Dx)² to a column's precision.
    turns: Array
    scores: Array  # the members' own, each over the root of its precision
    bars: Array  # the log Bayes factor that is as good as the member, or as nobody
    columns: Array  # of the members
    member_squares: Array

    @classmethod
    def of(
        cls,
        problem: Problem,
        h: float,
        g: float,
        count: int,
        columns: Array,
        values: Array,
        own_odds: Array,
    ) -> "View":
        """`count` features are included. They have these `columns`, with these rotated `values`."""
        n, degrees, odds = problem.n_rows, problem.degrees, problem.inclusion_odds
        target, weights = problem.target[:n], 1 / (1 + h * problem.eigenvalues[:n])
        weighted = values * weights
        # From the square root, since twins make the Gram matrix singular to rounding.
        stacked = np.vstack([(values * np.sqrt(weights)).T, np.eye(len(values)) / math.sqrt(g)])
        inverse = np.empty((0, 0))
        if len(values):
            inverse = solve_triangular(np.linalg.qr(stacked, mode="r"), np.eye(len(values)))
        whitened = inverse.T @ weighted
        solved = whitened @ target
        residual = weights * target - solved @ whitened
        left = problem.unexplained + max(float(residual @ target), 0.0)
        variances = (inverse**2).sum(axis=1)
        turns = inverse / np.sqrt(variances)[:, None]
        scores, log_odds = turns @ solved, odds[max(count - 1, 0)]
        gains = (degrees * np.log1p(scores**2 / left) - np.log(g / variances)) / 2
        own = 1 / variances - 1 / g, scores / np.sqrt(variances), left + scores**2
        best = np.argsort(-gains)[:MOST_REPLACED]
        spread = h * (1 - (1 - weights).sum() / problem.n_columns)
        return cls(
            h,
            g,
            degrees,
            weights.astype(np.float32),
            np.vstack([residual, whitened]).astype(np.float32),
            left,
            float(odds[count]),
            float(spread * left / max(degrees - 2, 1)),
            turns[best].astype(np.float32),
            scores[best, None].astype(np.float32),
            np.logaddexp(gains, -log_odds)[best, None].astype(np.float32),
            columns,
            mean_square(*own, expit(gains + log_odds + own_odds), h, g, degrees),
        )

    def log_gain(self, precisions: Array, scores: Array, left: Array | float) -> Array:
        growth = 1 + self.g * precisions
        share = np.minimum(self.g * scores * scores / (growth * left), np.float32(1 - 1e-6))
        return (np.log(1 - share) * -self.degrees - np.log(growth)) / 2


def aim(values: Array, first: int, odds: Array, views: list[View]) -> Array:
    """For rotated (column, row) `values` from column `first` on, two sums over the views.

    They are each column's probability of joining or replacing, and its mean β² less the baseline.
    """
    sums = np.zeros((2, len(values)))
    lengths = np.stack([view.weights for view in views]) @ (values * values).T
    products = np.vstack([view.vectors for view in views]) @ values.T
    parts = np.split(products, np.cumsum([len(view.vectors) for view in views])[:-1])
    for view, length, part in zip(views, lengths, parts, strict=True):
        scores, along = part[0], part[1:]
        precisions = np.maximum(length - np.einsum("ij,ij->j", along, along), 0)
        logits = view.log_gain(precisions, scores, view.left) + view.log_odds + odds
        own = precisions.astype(float), scores.astype(float), view.left, expit(logits)
        squares = mean_square(*own, view.h, view.g, view.degrees)
        is_here = (first <= view.columns) & (view.columns < first + len(values))
        squares[view.columns[is_here] - first] = view.member_squares[is_here]
        if len(along):
            turned = view.turns @ along
            freed = precisions + turned * turned, scores + turned * view.scores
            gains = view.log_gain(*freed, view.left + view.scores**2)
            logits = np.maximum(logits, (gains - view.bars).max(axis=0) + odds)
        sums += expit(logits), squares - view.baseline
    return sums

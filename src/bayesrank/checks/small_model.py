"""A model of the leading features alone, which can be refitted in milliseconds.

It is the posterior mode when each coefficient has a normal prior whose variance is its posterior
mean square. It needs only a family's slopes and curvatures, so it serves every family.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from bayesrank._arrays import Array
from bayesrank._workers import Workers
from bayesrank.design import Design
from bayesrank.design.blocks import Block
from bayesrank.design.weighting import Weighting
from bayesrank.families import Family
from bayesrank.features.dataset import Imputed
from bayesrank.samplers.model import ADJUSTED_SD, Batch
from bayesrank.samplers.outcome import Sampled

MOST_FEATURES, MOST_COLUMNS, ROWS_A_COLUMN = 30, 150, 4
# A Gaussian fit reads its rows only once, so a check of all of them would cost as much as the fit.
SAMPLED_ROWS, FEWEST_ROWS, REMOTE_SHARE = 10_000, 300, 25
MOST_STEPS, DONE = 25, 0.05  # the deviance that another step would gain


@dataclass
class SmallModel:
    """η = rest + coefs @ columns, on some or all of the rows."""

    family: Family
    parameters: Array
    rows: Array
    weights: Array  # how many rows each stands for
    design: Design  # of all features, on these rows
    columns: Array  # (column, row)
    owners: Array  # each column's feature, or -1
    precisions: Array
    coefs: Array  # (predictor, column)
    rest: Array  # (predictor, row)
    noise: float = 1.0  # the variance of the errors, if the family has them

    @property
    def errors(self) -> Array:
        """Of a numeric target."""
        return self.family.y[self.rows] - (self.rest + self.coefs @ self.columns)[0]

    @property
    def class_share(self) -> float:
        """K classes have only K - 1 free predictors."""
        return 1 - 1 / len(self.coefs) if len(self.coefs) > 1 else 1.0

    def derivatives(self) -> tuple[Array, Array]:
        """The slopes and curvatures of the log likelihood, as (predictor, row)."""
        if self.family.has_noise:  # a robust family pulls in its outliers, as Huber's loss does
            precisions = self.weights[None] / self.noise
            return precisions * self.family.typical(self.errors), precisions
        eta = self.rest + self.coefs @ self.columns
        slopes, curvatures = self.family.derivatives(eta, self.parameters)
        return slopes, np.maximum(curvatures, 0)

    def hessians(self, curvatures: Array) -> Array:
        """(predictor, column, column)"""
        weighted = (self.columns * np.sqrt(each) for each in curvatures)
        return np.array([each @ each.T + np.diag(self.precisions) for each in weighted])

    def refitted(self, kept: Array | float = 1.0) -> "SmallModel":
        """By Newton's method. `kept` is the share of each row that stays in."""
        model, inverses = self, None
        for _ in range(MOST_STEPS):
            slopes, curvatures = model.derivatives()
            gradient = (slopes * kept) @ self.columns.T - self.precisions * model.coefs
            if inverses is not None and np.einsum("ki,kij,kj", gradient, inverses, gradient) < DONE:
                break
            if inverses is None or not self.family.has_noise:
                inverses = np.linalg.inv(model.hessians(curvatures * kept))
            step = self.class_share * np.einsum("kij,kj->ki", inverses, gradient)
            if not self.family.has_noise:  # a long step on a log scale overshoots
                reach = 2 + np.abs(model.coefs @ self.columns) / 2
                step /= max(1, (np.abs(step @ self.columns) / reach).max())
            model = replace(model, coefs=model.coefs + step)
        return model

    def centred(self, terms: Array) -> Array:
        """(term, row), within any strata."""
        return Weighting(self.weights, self.family.strata).centred(terms.T).T

    def with_terms(self, terms: Array) -> "SmallModel":
        """Refitted with these (term, row) too, unshrunk."""
        terms = self.centred(terms)
        terms = terms / np.maximum(terms.std(axis=1, keepdims=True), 1e-6)
        return replace(
            self,
            columns=np.vstack([self.columns, terms]),
            owners=np.append(self.owners, np.full(len(terms), -1)),
            precisions=np.append(self.precisions, np.full(len(terms), ADJUSTED_SD**-2)),
            coefs=np.hstack([self.coefs, np.zeros((len(self.coefs), len(terms)))]),
        ).refitted()

    def importance(self, effect: Array, kept: Array | float = 1.0) -> float:
        """Of a (predictor, row) part of η, on the scale of the draws."""
        weights = self.weights * kept
        effect = effect - (effect @ weights / weights.sum())[:, None]
        if len(effect) > 1:
            effect = (effect - effect.mean(axis=0)) * math.sqrt(2 / (len(effect) - 1))
        return float((effect**2).sum(axis=0) @ weights)

    def effect(self, feature: int) -> Array:
        own = self.owners == feature
        return self.coefs[:, own] @ self.columns[own]


def _sampled_rows(y: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The target's extremes and a sample of the others, with how many rows each stands for."""
    ends = count // 100 + 3
    order = np.argpartition(y, [ends, len(y) - ends])
    middle, counts = order[ends:-ends], np.ones(len(y))
    counts[middle] = 0
    counts[rng.choice(middle, count, replace=False)] = len(middle) / count
    return np.flatnonzero(counts), counts[counts > 0]


def _leaders(design: Design, order: Array) -> Array:
    room, chosen = min(MOST_COLUMNS, max(design.n_rows // ROWS_A_COLUMN, 1)), []
    for feature in order[:MOST_FEATURES]:
        if design.widths[feature] <= room:
            chosen.append(feature)
            room -= design.widths[feature]
    return np.array(chosen, int)


def _combine(block: Block, coefs: Array) -> Array:
    return block.combine(coefs)


def small_model(
    data: Imputed,
    family: Family,
    sampled: Sampled,
    whole: Batch,
    order: Array,
    sampling: np.random.Generator | None,
    workers: Workers,
) -> SmallModel:
    """With `sampling`, not all rows need be used."""
    design, n, fixed = data.design, data.design.n_rows, data.fixed
    means, squares = sampled.means[0], sampled.squares[0]
    rows, weights = np.arange(n), family.weights
    # Little of a matrix on a cluster is to be fetched.
    count = min(SAMPLED_ROWS, n // REMOTE_SHARE) if design.matrix.is_remote else SAMPLED_ROWS
    if sampling and family.is_gaussian and family.clusters is None and n > 2 * count > FEWEST_ROWS:
        rows, counts = _sampled_rows(family.y, count, sampling)
        design, fixed, weights = design.on_rows(rows), fixed[:, rows], weights[rows] * counts
    features = _leaders(design, order)
    chosen = design.columns_of(features)
    rest, others = np.zeros((len(means), len(rows))), means.astype(float)
    # With more columns than this, the others fit the noise and leave no residuals to look at.
    if len(chosen) < design.n_columns <= n / 2:
        others[:, chosen] = 0
        rest = sum(design.map_columns(_combine, lambda span: (others[:, span],), workers), rest)
    if sampled.cluster_means is not None:
        rest = rest + sampled.cluster_means[0][family.clusters]
    variances = np.append(np.full(len(fixed), weights.sum() * ADJUSTED_SD**2), squares[chosen])
    model = SmallModel(
        family,
        whole.parameters.mean(axis=0),
        rows,
        weights,
        design,
        np.vstack([fixed, design.read(chosen)]) if len(chosen) else fixed,
        np.append(np.full(len(fixed), -1), features.repeat(design.widths[features])),
        1 / np.maximum(variances, 1e-30),
        np.hstack([whole.fixed.mean(axis=0), means[:, chosen]]),
        rest,
    )
    if family.has_noise:
        variance = np.average(family.typical(model.errors) ** 2, weights=weights)
        model.noise = max(float(variance), 1e-10)
    return model.refitted()

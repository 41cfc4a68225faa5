"""A model of the leading features alone, which can be refitted in milliseconds.

It is the posterior mode when each coefficient has a normal prior whose variance is its posterior
mean square.
"""

import math

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.design import Credit, Design
from bayesrank.families import Family
from bayesrank.quickfit.model import QuickModel, rows_for
from bayesrank.samplers.model import Batch
from bayesrank.samplers.outcome import Sampled

MOST_FEATURES, FEWEST_COLUMNS, MOST_COLUMNS, ROWS_A_COLUMN = 100, 40, 200, 4
MOST_WORK = 1e8  # rows × columns² × predictors


def leading_columns(
    design: Design, credit: Credit, order: Array, n_rows: int, n_predictors: int
) -> Array:
    room = np.clip(math.sqrt(MOST_WORK / n_rows / n_predictors), FEWEST_COLUMNS, MOST_COLUMNS)
    room, parts = min(room, max(n_rows // ROWS_A_COLUMN, 1)), set[int]()
    for feature in order[: 10 if design.matrix.is_remote else MOST_FEATURES].tolist():
        more = set(credit.parts_of(feature)) - parts
        if (width := sum(design.widths[part] for part in more)) <= room:
            room, parts = room - width, parts | more
    return design.columns_of(np.array(sorted(parts), int))


def small_model(
    design: Design,
    fixed: Array,
    family: Family,
    credit: Credit,
    order: Array,
    sampled: Sampled,
    imputation: int,
    whole: Batch,
    workers: Workers,
) -> QuickModel:
    """`design` has every row, and `order` lists the features from the first."""
    rows, weights = rows_for(design, family)
    has_room = design.n_columns <= design.n_rows / 2
    design = design if len(rows) == design.n_rows else design.on_rows(rows)
    chosen = leading_columns(design, credit, order, len(rows), family.n_predictors)
    model, means = QuickModel.empty(family, fixed, rows, weights), sampled.means[imputation]
    if len(chosen):
        model = model.with_columns(design.read(chosen), chosen)
    model.precisions[len(fixed) :] = 1 / np.maximum(sampled.squares[imputation][chosen], 1e-30)
    model.coefs = np.hstack([whole.fixed.mean(axis=0), means[:, chosen]])
    model.parameters = whole.parameters.mean(axis=0)
    # With more columns, the others fit the noise and leave no residuals to look at.
    if len(chosen) < design.n_columns and has_room:
        others = means.astype(float)
        others[:, chosen] = 0
        model.rest = design.combine(others, workers)
    if sampled.cluster_means is not None:
        model.intercepts = sampled.cluster_means[imputation][family.clusters]
        model.cluster_variance = float(model.parameters[-1]) * (1 - sum(sampled.outer_shares))
        for codes, outer in zip(family.outer_clusters, sampled.outer_means, strict=True):
            model.rest = model.rest + outer[imputation][codes]
    return model.with_noise().refitted()

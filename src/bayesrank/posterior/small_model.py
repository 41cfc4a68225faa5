"""A model of the leading features alone, which can be refitted in milliseconds.

It is the posterior mode when each coefficient has a normal prior whose variance is its posterior
mean square.
"""

import math
from dataclasses import replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.design import Credit, Design
from bayesrank.posterior.posterior import Posterior
from bayesrank.quickfit.model import QuickModel
from bayesrank.quickfit.rows import sample_of_rows

MOST_FEATURES, FEWEST_COLUMNS, MOST_COLUMNS, ROWS_A_COLUMN = 100, 40, 200, 4
MOST_WORK = 1e8  # rows × columns² × predictors


def _leading_columns(
    design: Design, credit: Credit, order: Array, n_rows: int, n_predictors: int
) -> Array:
    room = np.clip(math.sqrt(MOST_WORK / n_rows / n_predictors), FEWEST_COLUMNS, MOST_COLUMNS)
    room, parts = min(room, max(n_rows // ROWS_A_COLUMN, 1)), set[int]()
    for feature in order[: 10 if design.matrix.is_remote else MOST_FEATURES].tolist():
        more = set(credit.parts_of(feature)) - parts
        if (width := sum(design.widths[part] for part in more)) <= room:
            room, parts = room - width, parts | more
    return design.columns_of(np.array(sorted(parts), int))


def small_model(posterior: Posterior, imputation: int, workers: Workers) -> QuickModel:
    data, sampled, whole = posterior.data, posterior.sampled, posterior.whole[imputation]
    design, response = data.imputed[imputation].design, data.response
    rows, weights = np.arange(design.n_rows), response.weights
    if response.study.units is None:  # whose totals need every row
        rows, weights = sample_of_rows(design, response)
    has_room = design.n_columns <= design.n_rows / 2
    if len(rows) < design.n_rows:
        design = design.on_rows(rows)
    order = np.argsort(-posterior.importance, kind="stable")
    chosen = _leading_columns(design, data.credit, order, len(rows), response.n_predictors)
    model = QuickModel.empty(response, data.imputed[imputation].fixed, (rows, weights))
    if len(chosen):
        precisions = 1 / np.maximum(sampled.squares[imputation][chosen], 1e-30)
        model = model.with_columns(design.read(chosen), chosen, precisions)
    means = sampled.means[imputation]
    rest: Array | float = 0.0
    # With more columns, the others fit the noise and leave no residuals to look at.
    if len(chosen) < design.n_columns and has_room:
        others = means.astype(float)
        others[:, chosen] = 0
        rest = design.combine(others, workers)
    pairs = zip(response.study.random_effects, sampled.random_means[imputation], strict=True)
    random_parts = [effect.of_rows(coefs) for effect, coefs in pairs]
    if (covariance := response.study.covariance) is not None:
        if not covariance.is_marginal:
            model = replace(model, intercepts=sum(random_parts))
        random_parts = []
    elif response.study.clusters is not None:
        variance = float(whole.variances[:, 0].mean())
        model = replace(model, intercepts=random_parts.pop(0), cluster_variance=variance)
    model = replace(
        model,
        coefs=np.hstack([whole.fixed.mean(axis=0), means[:, chosen]]),
        parameters=whole.parameters.mean(axis=0),
        rest=sum(random_parts, rest),
    )
    return model.with_noise().refitted()

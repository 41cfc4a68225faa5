"""A model of the leading features alone, which can be refitted in milliseconds.

It is the posterior mode when each coefficient has a normal prior whose variance is its posterior
mean square.
"""

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.quickfit.model import QuickModel, rows_for
from bayesrank.ranking.posterior import Posterior
from bayesrank.terms.dataset import Dataset

MOST_FEATURES, MOST_COLUMNS, ROWS_A_COLUMN = 30, 150, 4


def columns_of(data: Dataset, feature: int) -> Array:
    """In the first imputation's design."""
    return data.imputed[0].design.columns_of(np.array(data.credit.parts_of(feature)))


def _leading_columns(data: Dataset, order: Array, n_rows: int) -> Array:
    room, chosen = min(MOST_COLUMNS, max(n_rows // ROWS_A_COLUMN, 1)), np.empty(0, int)
    for feature in order[:MOST_FEATURES]:
        more = np.union1d(chosen, columns_of(data, feature))
        chosen = more if len(more) <= room else chosen
    return chosen


def small_model(data: Dataset, posterior: Posterior, order: Array, workers: Workers) -> QuickModel:
    first, family, sampled = data.imputed[0], data.outcome.family, posterior.sampled
    rows, weights = rows_for(first.design, family)
    design = first.design if len(rows) == first.design.n_rows else first.design.on_rows(rows)
    chosen, means, whole = (
        _leading_columns(data, order, len(rows)),
        sampled.means[0],
        posterior.whole_draws(0),
    )
    model = QuickModel.empty(family, first.fixed, rows, weights)
    if len(chosen):
        model = model.with_columns(design.read(chosen), chosen)
    model.precisions[len(first.fixed) :] = 1 / np.maximum(sampled.squares[0][chosen], 1e-30)
    model.coefs = np.hstack([whole.fixed.mean(axis=0), means[:, chosen]])
    model.parameters = whole.parameters.mean(axis=0)
    # With more columns than this, the others fit the noise and leave no residuals to look at.
    if len(chosen) < design.n_columns <= first.design.n_rows / 2:
        others = means.astype(float)
        others[:, chosen] = 0
        model.rest = design.combine(others, workers)
    if sampled.cluster_means is not None:
        model.intercepts = sampled.cluster_means[0][family.clusters]
        model.cluster_variance = float(model.parameters[-1])
    return model.with_noise().refitted()

"""How much of the target the whole model explains, and how much of that is background."""

import math

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers, spans
from bayesrank.design import Design
from bayesrank.samplers.model import Batch, Model, class_contrasts

CHUNK_CELLS = 1 << 22


def _fits(design: Design, coefs: Array, workers: Workers) -> Array:
    """Xβ, from (draw, predictor, column) to (draw, predictor, row)."""
    return design.combine(coefs.reshape(-1, design.n_columns), workers).reshape(
        *coefs.shape[:2], -1
    )


def background_share(model: Model, batch: Batch, workers: Workers) -> Array:
    """In each draw, the variance of the excluded features' fit, over that plus the others'."""
    assert batch.included is not None
    design, shares = model.design, []
    cells = max(design.n_rows, design.n_columns // 8) * model.family.n_predictors
    for span in spans(len(batch.coefs), CHUNK_CELLS // cells):
        coefs = class_contrasts(batch.coefs[span])
        is_large = design.per_column(batch.included[span])[:, None]
        fits = _fits(design, np.concatenate([coefs * ~is_large, coefs * is_large]), workers)
        small, large = np.split((fits**2 * model.family.weights).sum(axis=(1, 2)), 2)
        shares.append(small / (small + large))
    return np.concatenate(shares)


def share_explained(
    model: Model, batch: Batch, rng: np.random.Generator, workers: Workers
) -> Array:
    """R² in each draw: the variance of the fit, over that plus the variance left over."""
    design, family, shares = model.design, model.family, []
    for span in spans(len(batch.coefs), CHUNK_CELLS // (design.n_rows * family.n_predictors)):
        eta = batch.fixed[span, :, 1:] @ model.fixed[1:]
        eta += _fits(design, batch.coefs[span], workers)
        intercepts = batch.fixed[span, :, 0] / math.sqrt(model.n_rows)
        explained, left = family.variances(rng, eta, intercepts, batch.parameters[span])
        shares.append(explained / (explained + left))
    return np.concatenate(shares)

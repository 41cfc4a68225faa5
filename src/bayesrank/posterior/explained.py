"""How much of the target the whole model explains, and how much of that is background."""

from typing import Any

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers, spans
from bayesrank.design import Design
from bayesrank.samplers.model import Batch, Model, class_contrasts

CHUNK_CELLS, CACHED_CELLS = 1 << 22, 1 << 16
BACKGROUND_DRAWS = 300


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
    step = len(batch.coefs) // BACKGROUND_DRAWS + 1
    for span in spans(len(batch.coefs[::step]), CHUNK_CELLS // cells):
        coefs = class_contrasts(batch.coefs[::step][span])
        is_large = design.per_column(batch.included[::step][span])[:, None]
        fits = _fits(design, np.concatenate([coefs * ~is_large, coefs * is_large]), workers)
        small, large = np.split((fits**2 * model.family.weights).sum(axis=(1, 2)), 2)
        shares.append(small / (small + large))
    return np.concatenate(shares)


def share_explained(
    model: Model, batch: Batch, rng: np.random.Generator, workers: Workers
) -> Array:
    """R² in each draw: the variance of the fit, over that plus the variance left over."""
    design, family, shares = model.design, model.family, list[Array]()
    cells = design.n_rows * family.n_predictors

    def of_piece(piece: tuple[Array, Array, Array, np.random.Generator]) -> Array:
        fits, fixed, parameters, own = piece
        eta, intercepts = fits + fixed[..., 1:] @ model.fixed[1:], fixed[..., 0]
        explained, left = family.variances(own, eta, intercepts / model.n_rows**0.5, parameters)
        return explained / (explained + left)

    for span in spans(len(batch.coefs), CHUNK_CELLS // cells):
        draws = _fits(design, batch.coefs[span], workers), batch.fixed[span], batch.parameters[span]
        pieces = spans(len(draws[0]), max(CACHED_CELLS // cells, 4))
        tasks: Any = [(*(each[piece] for each in draws), *rng.spawn(1)) for piece in pieces]
        shares += workers.map(of_piece, tasks)
    return np.concatenate(shares)

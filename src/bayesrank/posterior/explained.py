"""How much of the target the whole model explains, and how much of that is background."""

from dataclasses import replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.thresholds import CHUNK_CELLS
from bayesrank._support.workers import Workers, spans
from bayesrank.design import Design
from bayesrank.posterior.posterior import Posterior
from bayesrank.quickfit.rows import spread_rows
from bayesrank.samplers.model import Batch, Model
from bayesrank.study import Study

CELLS_IN_CACHE = 1 << 16
BACKGROUND_DRAWS, MOST_ROWS = 300, 100_000
MOST_CELLS, FEWEST_DRAWS = 3_000_000, 100  # the first are draws times rows


def _fits(design: Design, coefs: Array, workers: Workers) -> Array:
    """Xβ, from (draw, predictor, column) to (draw, predictor, row)."""
    return design.combine(coefs.reshape(-1, design.n_columns), workers).reshape(
        *coefs.shape[:2], -1
    )


def background_share(model: Model, batch: Batch, workers: Workers) -> Array:
    """In each draw, the variance of the excluded features' fit, over that plus the others'."""
    assert batch.included is not None
    design, shares = model.design, []
    cells = max(design.n_rows, design.n_columns // 8) * model.n_predictors
    step = len(batch.coefs) // BACKGROUND_DRAWS + 1
    for span in spans(len(batch.coefs[::step]), CHUNK_CELLS // cells):
        coefs = model.response.contrasts(batch.coefs[::step][span])
        is_large = design.per_column(batch.included[::step][span])[:, None]
        fits = _fits(design, np.concatenate([coefs * ~is_large, coefs * is_large]), workers)
        small, large = np.split((fits**2 * model.study.weights).sum(axis=(1, 2)), 2)
        shares.append(small / (small + large))
    return np.concatenate(shares)


def _total_variance(values: Array, weights: Array) -> Array:
    """Over the rows, added up over the outputs."""
    centred = values - values @ weights.swapaxes(1, 2)
    return (np.square(centred, out=centred) @ weights.swapaxes(1, 2)).sum(axis=(1, 2))


def _resampled_weights(study: Study, rng: np.random.Generator, count: int) -> Array:
    """A Bayesian bootstrap. With these very rows taken as given, R² looks far too sure."""
    if (codes := study.related) is None:
        shapes = study.weights if study.is_weighted else 1.0  # which is much faster
        weights = rng.standard_gamma(shapes, (count, 1, len(study.weights)))
    else:
        weights = rng.standard_exponential((count, 1, codes.max() + 1))
        weights = weights[..., codes] * study.weights
    return weights / weights.sum(axis=2, keepdims=True)


def _variances(
    model: Model, fits: Array, batch: Batch, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The variance that each draw explains beyond the offset, and the variance left.

    `fits` are the design's part of η, as (draw, predictor, row).
    """
    family, response, study, link = model.family, model.response, model.study, model.family.link
    eta = fits + batch.fixed[..., 1:] @ model.fixed[1:]
    between = study.added_variances(batch.variances).sum(axis=1)
    # Sums of squares survive the compression of Gaussian rows, and the other targets have no mean.
    if family.is_gaussian or link.is_latent:
        explained = eta[:, 0] ** 2 @ study.weights / model.n_rows
        return explained, response.error_variance(batch.parameters) + between
    eta = eta + batch.fixed[..., :1] * model.fixed[0, 0] + response.target.offset
    if study.random_effects:
        mean = link.mean_over_clusters(eta, batch.parameters, between[:, None, None])
    else:
        mean = link.mean(eta, batch.parameters)
    gained = mean - family.baseline(response.target, study)
    left = link.observed(response.y) - mean
    weights = _resampled_weights(study, rng, len(eta))
    within = weights[:, 0] @ link.scatter(response.y)
    return _total_variance(gained, weights), _total_variance(left, weights) + within


def _on_fewer_rows(model: Model) -> Model:
    """So many give R² to about 0.002, which the interval then allows for."""
    count, study = model.design.n_rows, model.study
    is_plain = study.related is None and study.strata is None and not study.random_effects
    if (
        count < 2 * MOST_ROWS
        or not is_plain
        or model.family.is_gaussian
        or model.family.link.is_latent
    ):
        return model
    rows = spread_rows(count, MOST_ROWS)
    response = model.response.on_rows(rows, study.weights[rows])
    return replace(
        model, design=model.design.on_rows(rows), fixed=model.fixed[:, rows], response=response
    )


def _shares_explained(
    model: Model, batch: Batch, rng: np.random.Generator, workers: Workers
) -> Array:
    model = _on_fewer_rows(model)
    cells = model.design.n_rows * model.n_predictors

    def of_piece(piece: tuple[Array, Batch, np.random.Generator]) -> Array:
        explained, left = _variances(model, *piece)
        return explained / (explained + left)

    shares: list[Array] = []
    for span in spans(len(batch.coefs), 4 * CHUNK_CELLS // cells):
        some = batch.at(span)
        fits = _fits(model.design, some.coefs, workers)
        pieces = spans(len(fits), max(CELLS_IN_CACHE // cells, 4))
        shares += workers.map(of_piece, [(fits[p], some.at(p), rng.spawn(1)[0]) for p in pieces])
    return np.concatenate(shares)


def with_explained(posterior: Posterior, rng: np.random.Generator, workers: Workers) -> Posterior:
    """With R² in some whole draws: the variance of the fit, over that plus the variance left."""
    first, count = posterior.models[0], sum(len(batch.coefs) for batch in posterior.whole)
    affordable = MOST_CELLS // (first.design.n_rows * first.n_predictors)
    some = slice(None, None, max(count // max(affordable, FEWEST_DRAWS), 1))
    pairs = zip(posterior.models, posterior.whole, strict=True)
    shares = [_shares_explained(model, batch.at(some), rng, workers) for model, batch in pairs]
    return replace(posterior, explained=np.concatenate(shares))

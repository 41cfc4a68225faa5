"""What the intervals for new rows need of the fitted ones."""

from dataclasses import replace

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from bayesrank._support.arrays import Array
from bayesrank._support.means import group_means
from bayesrank._support.workers import Workers
from bayesrank.posterior.posterior import Posterior
from bayesrank.quickfit.model import QuickModel
from bayesrank.quickfit.rows import spread_rows
from bayesrank.read.outcome.target import Outcome
from bayesrank.results.latest import Latest
from bayesrank.results.noise import Noise, amounts_of, scale_of
from bayesrank.results.predictor import FittedEffect, Predictor
from bayesrank.samplers.model import Batch
from bayesrank.study.series import Series

MOST_ROWS, MOST_ERRORS, FEWEST_DRAWS, MOST_DRAWS = 5000, 6000, 2, 40


def _with_doubt(
    effects: list[FittedEffect], posterior: Posterior, small: QuickModel
) -> list[FittedEffect]:
    """With the share of each effect's variance that each cluster's rows leave."""
    response, whole, found = posterior.data.response, posterior.whole[0], []
    if response.family.has_noise:
        curvatures = response.weights / whole.parameters[:, 0].mean()
    else:
        curvatures = small.derivatives()[1][0]
    variances = whole.variances.mean(axis=0).tolist()
    for fitted, effect, variance in zip(
        effects, response.study.random_effects, variances, strict=True
    ):
        seen = np.bincount(effect.factor.codes, curvatures * effect.multipliers**2)
        scaled = variance * posterior.data.spread**2
        found.append(replace(fitted, variance=scaled, left=1 / (1 + variance * seen)))
    return found


def _etas(
    posterior: Posterior,
    effects: list[FittedEffect],
    batch: Batch,
    rows: Array,
    rng: np.random.Generator,
    workers: Workers,
) -> Array:
    """(draw, predictor, row). A cluster's effect makes up for what a draw does to all its rows."""
    data, response = posterior.data.imputed[0], posterior.data.response
    design = data.design if len(rows) == data.design.n_rows else data.design.on_rows(rows)
    coefs = np.concatenate([batch.coefs, posterior.sampled.means[0][None]])
    fixed = np.concatenate([batch.fixed, posterior.whole[0].fixed.mean(axis=0)[None]])
    eta = design.combine(coefs.reshape(-1, design.n_columns), workers).reshape(*coefs.shape[:2], -1)
    eta = eta + fixed @ data.fixed[:, rows]
    steps, eta = (
        eta[:-1] - eta[-1],
        eta[-1] + (response.target.offset + np.zeros_like(response.y))[rows],
    )
    means = posterior.sampled.random_means[0] if effects else []
    for effect, fitted, own in zip(response.study.random_effects, effects, means, strict=True):
        codes, eta = effect.factor.codes[rows], eta + effect.of_rows(own)[rows]
        if effect.is_intercept:
            for step in steps[:, 0]:
                step -= (1 - fitted.left[codes]) * group_means(step, codes)
        spreads = np.sqrt(fitted.left * fitted.variance) / posterior.data.spread
        for step in steps[:, 0]:
            step += effect.of_rows(spreads * rng.standard_normal(len(spreads)))[rows]
    # Half are mirrored, as a few draws that all lean one way would shift every interval.
    steps[1::2] = -steps[: len(steps) // 2 * 2 : 2]
    return np.asarray(eta + steps)


def _uncensored(
    y: Array, means: Array, limits: tuple[float, float], sds: Array, rng: np.random.Generator
) -> Array:
    """(draw, row). A row at a limit gets a value from the normal tail beyond it."""
    side = (y >= limits[1]) * 1.0 - (y <= limits[0])
    log_tails = log_ndtr(side * (means - y) / sds) - rng.standard_exponential(means.shape)
    return np.where(side == 0, y, means - side * sds * ndtri_exp(log_tails))


def _forecast_errors(series: Series, errors: Array, latest: Latest) -> tuple[Array, Array, Latest]:
    """The (draw, row) errors of forecasting one step, and which rows have a step before them."""
    innovations = series.innovations(np.ones(errors.shape[1]))
    timeline = series.timeline
    has_past = np.empty(errors.shape[1], bool)
    has_past[timeline.order] = np.isfinite(timeline.steps)
    own = float(np.mean(innovations(errors) ** 2))
    ahead = innovations.forecast_errors(errors)
    wander = max(float(errors.var(axis=1).mean() - ahead[:, has_past].var()), 0)
    latest = replace(latest, variance=own * series.ratio, step=timeline.usual_step, wander=wander)
    if latest.slope:
        ones, times = innovations(np.array([np.ones(len(has_past)), timeline.times]))
        times = times - ones * (ones @ times) / (ones @ ones)
        spread = float(timeline.times.var())
        latest = replace(latest, slope_variance=own / float(times @ times), time_variance=spread)
    return ahead, has_past, latest


def _with_noise(
    predictor: Predictor,
    posterior: Posterior,
    outcome: Outcome,
    rng: np.random.Generator,
    workers: Workers,
) -> Predictor:
    """The errors are taken from draws, as those from the mean fit are too small for new rows."""
    response, whole, latest = outcome.response, posterior.whole[0], predictor.latest
    family, study = response.family, response.study
    if (scale := scale_of(family)) is None:
        return predictor
    rows = spread_rows(len(response.y), MOST_ROWS)
    series = study.covariance.series if study.covariance and latest else None
    if series is not None and family.has_noise:
        rows = np.sort(series.timeline.order[-MOST_ROWS:])
    elif family.link.parts:
        rows = np.flatnonzero(response.y)
        rows = rows[spread_rows(len(rows), MOST_ROWS)]
    count = int(np.clip(MOST_ERRORS // len(rows), FEWEST_DRAWS, MOST_DRAWS))
    batch = whole.at(slice(None, None, -(-len(whole.coefs) // count)))
    eta = _etas(posterior, predictor.random_effects, batch, rows, rng, workers)
    if series is not None and latest is not None and latest.slope:
        eta += latest.slope / outcome.spread * (series.timeline.times[rows] - latest.centre)
    means = amounts_of(family).link.mean(eta[:, -1:], batch.parameters)[:, 0]
    y = response.y[rows] + scale.is_whole * rng.random(means.shape)
    if family.target == "censored":
        sds = np.sqrt(response.error_variance(batch.parameters))[:, None]
        y = _uncensored(y, means, response.target.limits, sds, rng)
    means = scale.of_means(means)
    errors, is_kept = outcome.spread * (scale.forward(y) - means), np.ones(len(rows), bool)
    means = outcome.centre + outcome.spread * means + family.has_noise * outcome.offset[rows]
    if series is not None and latest is not None and family.has_noise:
        errors, is_kept, latest = _forecast_errors(series.on_rows(rows), errors, latest)
    weights, copies = study.weights[rows][is_kept], study.copies[rows][is_kept]
    noise = Noise.of(
        means[:, is_kept].ravel(),
        errors[:, is_kept].ravel(),
        np.tile(weights, len(means)),
        weights.sum() ** 2 / (weights**2 / copies).sum(),
    )
    return replace(predictor, noise=noise, latest=latest)


def for_intervals(
    predictor: Predictor,
    posterior: Posterior,
    small: QuickModel,
    outcome: Outcome,
    rng: np.random.Generator,
    workers: Workers,
) -> Predictor:
    if outcome.study.summarised_rows:
        return predictor
    if predictor.random_effects:
        effects = _with_doubt(predictor.random_effects, posterior, small)
        predictor = replace(predictor, random_effects=effects)
    return _with_noise(predictor, posterior, outcome, rng, workers)

"""Estimate a covariance by restricted maximum likelihood, from a fit's errors and columns."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from bayesrank._support.arrays import Array
from bayesrank.design.weighting import Weighting
from bayesrank.quickfit.forward import ForwardSelection
from bayesrank.quickfit.model import QuickModel
from bayesrank.quickfit.ridge import principal_components
from bayesrank.quickfit.whitened import WhitenedFit
from bayesrank.study import Factor, RandomEffect
from bayesrank.study.covariance import Covariance
from bayesrank.study.series import Series, Timeline

LOG_RATIOS = (-9.0, 12.0)
MOST_SHIFT = 6.0  # of a slope's centre, in standard deviations of its column
SHORTEST_MEMORY, LONGEST_MEMORY = 0.2, 10.0  # in usual steps, and in spans
MOST_CELLS_FITTED, FEWEST_COLUMNS = 30_000, 8
REACH = 2.5  # standard deviations
ALPHA = 0.05  # that any part which does nothing is taken to matter
LONGEST_LAG, MOST_ECHOES, ROWS_A_LAG = 60, 6, 5


def _memories(series: Series) -> tuple[float, float]:
    """The bounds of its logarithm."""
    timeline = series.timeline
    return np.log(SHORTEST_MEMORY * timeline.usual_step), np.log(LONGEST_MEMORY * timeline.span)


def _as_vector(covariance: Covariance) -> tuple[list[float], list[tuple[float, float]]]:
    """Its free parameters and their bounds."""
    parts = [(np.log(ratio), LOG_RATIOS) for ratio in covariance.ratios]
    for effect in covariance.effects:
        if effect.covariate is not None:
            middle = float(effect.covariate.values.mean())
            parts.append((0.0, (middle - MOST_SHIFT, middle + MOST_SHIFT)))
    if relatives := covariance.relatives:
        parts.append((np.log(relatives.ratio), (LOG_RATIOS[0], 4.0)))
    if series := covariance.series:
        parts += [(np.log(series.ratio), LOG_RATIOS), (np.log(series.memory), _memories(series))]
    return [value for value, _ in parts], [bounds for _, bounds in parts]


def _from_vector(start: Covariance, vector: Array) -> Covariance:
    values = iter(vector.tolist())
    ratios = tuple(float(np.exp(next(values))) for _ in start.effects)
    effects = tuple(
        replace(each, covariate=each.covariate.shifted(next(values))) if each.covariate else each
        for each in start.effects
    )
    found = replace(start, effects=effects, ratios=ratios)
    if start.relatives:
        found = replace(found, relatives=replace(start.relatives, ratio=np.exp(next(values))))
    if start.series:
        ratio, memory = np.exp(list(values)).tolist()
        found = replace(found, series=replace(start.series, ratio=ratio, memory=memory))
    return found


def _best_start(start: Covariance, deviance: Callable[[Covariance], float]) -> Covariance:
    """A short memory and a long one can each be a local optimum."""
    if (series := start.series) is None:
        return start
    memories = np.exp(np.linspace(*_memories(series), 6)[1:-1]).tolist()
    grid = [replace(series, memory=m, ratio=r) for m, r in product(memories, (0.5, 5.0, 200.0))]
    return min((replace(start, series=each) for each in (series, *grid)), key=deviance)


def restricted_fit(
    start: Covariance, precisions: Array, columns: Array, errors: Array
) -> tuple[Covariance, float]:
    """With its deviance. `columns` are (column, row). A marginal covariance has a free scale."""
    from scipy.optimize import minimize  # slow to import, and seldom needed

    sizes, axes = principal_components(columns, 1e-10)
    both = np.vstack([(axes / np.sqrt(sizes)).T @ columns, errors / (np.linalg.norm(errors) or 1)])

    def deviance(covariance: Covariance) -> float:
        whitening = covariance.whitening(precisions)
        whitened = whitening(both)
        gram = whitened @ whitened.T
        pivots = np.diag(np.linalg.cholesky(gram + 1e-12 * np.trace(gram) * np.eye(len(gram)))) ** 2
        misfit = pivots[-1] * (errors @ errors)
        if covariance.is_marginal:
            misfit = (len(errors) - len(sizes)) * np.log(pivots[-1])
        return misfit + np.log(pivots[:-1]).sum() + sum(s.log_determinant for s in whitening.steps)

    start = _best_start(start, deviance)
    first, bounds = _as_vector(start)
    level = deviance(start)
    if not first:
        return start, level
    best = minimize(
        lambda vector: (deviance(_from_vector(start, vector)) - level) / len(errors) ** 0.5,
        first,
        method="L-BFGS-B",
        bounds=bounds,
        options={"eps": 1e-5, "ftol": 0.01 / len(errors) ** 0.5, "maxiter": 40},
    )
    return _from_vector(start, best.x), level + float(best.fun) * len(errors) ** 0.5


def _with_echoes(series: Series, left: Array) -> Series:
    """With an autoregression at those lags at which the whitened errors are still correlated."""
    timeline = series.timeline
    longest = min(LONGEST_LAG, int(np.bincount(timeline.units).max()) // ROWS_A_LAG)
    if not longest or (timeline.steps == 0).any():
        return series
    # Neither a unit nor a spell with large errors is to decide alone.
    squares_by_unit = np.bincount(timeline.units, left**2)[timeline.units]
    left = left / np.sqrt(squares_by_unit / np.bincount(timeline.units)[timeline.units] + 1e-300)
    left = np.clip(left, -REACH, REACH)
    past = np.zeros((longest, len(left)))
    for lag in range(1, longest + 1):
        later, earlier = timeline.pairs(lag)
        past[lag - 1, later] = left[earlier]
    selection, squares = ForwardSelection(past, left), float(left @ left)
    least = np.log(len(left)) + 2 * np.log(longest)
    while len(selection.chosen) < MOST_ECHOES:
        gains = selection.gains()
        if gains.max() * len(left) <= least * squares:
            break
        squares -= gains.max()
        selection.add(int(gains.argmax()))
    if not (chosen := selection.chosen):
        return series
    rows = timeline.pairs(max(chosen) + 1)[0]
    slopes = np.linalg.lstsq(past[chosen][:, rows].T, left[rows], rcond=None)[0]
    share = np.mean((left - slopes @ past[chosen])[rows] ** 2) / np.mean(left**2)
    echoes = tuple((lag + 1, float(slope)) for lag, slope in zip(chosen, slopes, strict=True))
    return replace(series, echoes=echoes, left=float(np.clip(share, 1e-6, 1)))


def _clear_columns(model: QuickModel, starts: Array) -> Array:
    """Those of the parts that surely matter, and the unshrunk ones."""
    parts = np.searchsorted(starts, model.origins, "right") - 1
    covariance, coefs, is_clear = model.whitened[0].covariance, model.coefs[0], model.origins < 0
    for part in np.unique(parts[~is_clear]):
        own = np.flatnonzero(parts == part)
        chi_square = coefs[own] @ np.linalg.solve(covariance[np.ix_(own, own)], coefs[own])
        is_clear[own] = chdtrc(len(own), chi_square) < ALPHA / (len(starts) - 1)
    return is_clear


def _levels_of_units(model: QuickModel, series: Series) -> tuple[RandomEffect, Array]:
    """A random intercept for a panel's units, and the columns that it can stand for."""
    codes = np.unique(series.timeline.units, return_inverse=True)[1]
    within = Weighting(strata=codes).centred(model.columns.T)
    is_level = within.std(axis=0) < 1e-6 * model.columns.std(axis=1)
    return RandomEffect("", Factor("", [""] * (codes.max() + 1), codes)), is_level


def _deviance_without_memory(
    found: Covariance, precisions: Array, columns: Array, errors: Array
) -> float:
    """Beside unequal precisions, a series also gains by evening them out, which is no memory."""
    assert found.series is not None
    alone = None
    if np.ptp(precisions) > 0:
        timeline = Timeline.of(found.series.timeline.times, np.arange(len(errors)))
        alone = Series(timeline, ratio=found.series.ratio)
    return restricted_fit(replace(found, series=alone), precisions, columns, errors)[1]


class Estimate(NamedTuple):
    covariance: Covariance
    gain: float  # the deviance that its series gains


def estimated(model: QuickModel, starts: Array | None) -> Estimate:
    """For the model's study. `starts` are those of its design, or None to go by no feature.

    Features that drift would fit much of a series by chance, and hide it. So what does not surely
    matter counts as noise.
    """
    start, whole = model.covariance, model.study.covariance
    assert start is not None
    assert whole is not None
    ((whitening, errors),) = model.working_errors()
    is_fitted = model.origins < 0 if starts is None else _clear_columns(model, starts)
    if (series := start.series) is not None:
        start = replace(start, series=replace(series, echoes=(), left=1.0, trend=None))
        if series.timeline.units.max() > 0 and not start.effects:
            effect, is_level = _levels_of_units(model, series)
            start, is_fitted = (
                replace(start, effects=(effect,), ratios=(1.0,)),
                is_fitted & ~is_level,
            )
    errors = errors + model.coefs[0, ~is_fitted] @ model.columns[~is_fitted]
    # The intercept stays. Many more columns would cost much, and change little.
    is_fitted[0], most = True, max(MOST_CELLS_FITTED // len(errors), FEWEST_COLUMNS)
    columns = model.columns[is_fitted][:most]
    if series is not None and series.trend is not None:
        columns = np.vstack([columns, series.trend / len(errors) ** 0.5])
    rows = whitening.precisions, columns, errors
    found, deviance = restricted_fit(start, *rows)
    if found.series is None or whole.series is None:
        return Estimate(found, 0.0)
    whitening = found.whitening(whitening.precisions)
    left = WhitenedFit.least_squares(whitening, *rows[1:]).errors
    if (series := _with_echoes(found.series, left)).echoes:
        found, deviance = restricted_fit(replace(found, series=series), *rows)
    gain = _deviance_without_memory(found, *rows) - deviance
    assert found.series is not None
    count, series = (
        len(whole.effects),
        replace(found.series, timeline=whole.series.timeline, trend=whole.series.trend),
    )
    found = replace(
        found, effects=found.effects[:count], ratios=found.ratios[:count], series=series
    )
    return Estimate(found, gain)

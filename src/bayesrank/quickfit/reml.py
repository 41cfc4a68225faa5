"""Estimate a covariance by restricted maximum likelihood, from a fit's errors and columns."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.quickfit.forward import ForwardSelection
from bayesrank.quickfit.model import QuickModel
from bayesrank.quickfit.ridge import principal_components
from bayesrank.study.covariance import Covariance
from bayesrank.study.series import Series

LOG_RATIOS = (-9.0, 12.0)
MOST_SHIFT = 6.0  # of a slope's centre, in standard deviations of its column
SHORTEST_MEMORY, LONGEST_MEMORY = 0.2, 10.0  # in usual steps, and in spans
MOST_CELLS_FITTED, MOST_COLUMNS_KEPT = 100_000, 20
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
) -> Covariance:
    """`columns` are (column, row). A marginal covariance leaves the errors' scale free."""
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
    best = minimize(
        lambda vector: (deviance(_from_vector(start, vector)) - level) / len(errors) ** 0.5,
        first,
        method="L-BFGS-B",
        bounds=bounds,
        options={"eps": 1e-5, "ftol": 0.01 / len(errors) ** 0.5, "maxiter": 40},
    )
    return _from_vector(start, best.x)


def _with_echoes(series: Series, left: Array) -> Series:
    """With an autoregression at those lags at which the whitened errors are still correlated."""
    timeline = series.timeline
    longest = min(LONGEST_LAG, int(np.bincount(timeline.units).max()) // ROWS_A_LAG)
    if not longest or (timeline.steps == 0).any():
        return series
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


def _reduced(model: QuickModel) -> tuple[Array, Array, Array]:
    """Precisions, columns and errors. Of many columns, the unclear ones count as noise."""
    ((whitening, errors),) = model.working_errors()
    n_columns, n_rows = model.columns.shape
    has_relatives = model.covariance is not None and model.covariance.relatives is not None
    if n_columns <= MOST_COLUMNS_KEPT or (
        model.columns.size <= MOST_CELLS_FITTED and not has_relatives
    ):
        return whitening.precisions, model.columns, errors
    squares = model.coefs[0] ** 2 / model.whitened[0].covariance.diagonal()
    is_kept = (squares > 2 * np.log(n_rows)) & (
        np.argsort(np.argsort(-squares)) < MOST_COLUMNS_KEPT
    )
    is_kept |= model.origins < 0
    # A large effect that found no room stays fitted.
    is_noise = ~is_kept & (squares <= 2 * np.log(n_rows))
    errors = errors + model.coefs[0, is_noise] @ model.columns[is_noise]
    return whitening.precisions, model.columns[is_kept], errors


def estimated(model: QuickModel) -> Covariance:
    """The covariance of the model's study, with the parameters that suit the model's errors."""
    covariance, whole = model.covariance, model.study.covariance
    assert covariance is not None
    assert whole is not None
    precisions, columns, errors = _reduced(model)
    if covariance.series:
        covariance = replace(covariance, series=replace(covariance.series, echoes=(), left=1.0))
    found = restricted_fit(covariance, precisions, columns, errors)
    if found.series is None:
        return found
    whitening = found.whitening(precisions)
    columns_seen, errors_seen = whitening(columns), whitening(errors)
    left = errors_seen - np.linalg.lstsq(columns_seen.T, errors_seen, rcond=None)[0] @ columns_seen
    if (series := _with_echoes(found.series, left)).echoes:
        found = restricted_fit(replace(found, series=series), precisions, columns, errors)
    assert found.series is not None
    assert whole.series is not None
    return replace(found, series=replace(found.series, timeline=whole.series.timeline))

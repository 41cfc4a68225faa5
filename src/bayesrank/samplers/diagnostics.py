"""Rank-normalised split R-hat and effective sample sizes (Vehtari et al. 2021)."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from bayesrank._native.kernel import kernel
from bayesrank._native.memory import shifted
from bayesrank._native.structs import Floats, IntMatrix, Ints, Matrix
from bayesrank._support.arrays import Array
from bayesrank._support.workers import SERIAL, Workers, spans

LEAST_DRAWS = 8  # in a chain
MOST_LAGS = 4000
TAIL = 0.05


class Diagnostics(NamedTuple):
    """Each is the worse of two: of the draws, and of their distances from the median."""

    rhat: Array
    ess: Array
    #: The Monte Carlo standard error of the mean square.
    square_error: Array


@kernel
def _autocovariance(values: Floats, count: int, length: int, lag: int) -> float:
    total = 0.0
    for c in range(count):
        early, late = shifted(values, c * length), shifted(values, c * length + lag)
        for t in range(length - lag):
            total += early[t] * late[t]
    return total / (count * length)


@kernel
def _mixing(series: Matrix, n_series: int, count: int, length: int, out: Matrix) -> None:
    """R-hat, effective size and variance of each series of `count` chains. It centres those."""
    for at in range(n_series):
        values, first, mean_sum, mean_squares = series[at], 0.0, 0.0, 0.0
        for c in range(count):
            chain, mean = shifted(values, c * length), 0.0
            for t in range(length):
                mean += chain[t]
            mean /= length
            for t in range(length):
                chain[t] -= mean
            first = first if c else mean
            mean_sum, mean_squares = mean_sum + mean - first, mean_squares + (mean - first) ** 2.0
        biased = _autocovariance(values, count, length, 0)
        within = biased * length / (length - 1)
        variance = biased + (mean_squares - mean_sum * mean_sum / count) / (count - 1)
        # Geyer's sum: pairs of autocorrelations, while they stay positive, made decreasing.
        time, least = -1.0, math.inf
        for lag in range(0, length - 1, 2):
            even = 1 - (within - _autocovariance(values, count, length, lag)) / variance
            even = even if lag else 1.0
            pair = even + 1 - (within - _autocovariance(values, count, length, lag + 1)) / variance
            least = least if least < pair else pair
            if not least > 0 or lag >= MOST_LAGS:
                time += least * (length - lag) if least > 0 else (even if even > 0 else 0.0)
                break
            time += 2 * least
        out[0][at], out[1][at], out[2][at] = math.sqrt(variance / within), time, variance


@kernel
def _normal_scores(ordered: Floats, places: Ints, size: int, scores: Floats, out: Floats) -> None:
    """`ordered` came from `places`. Ties share their mean rank."""
    start = 0
    for stop in range(1, size + 1):
        if stop == size or ordered[stop] != ordered[start]:
            for i in range(start, stop):
                out[places[i]] = scores[start + stop - 1]
            start = stop


@kernel
def _fill_scores(
    keys: IntMatrix, count: int, size: int, mask: int, room: Ints, work: Matrix, out: Matrix
) -> None:
    """Of the values, and then of their distances from the median. `mask` covers a key's place."""
    scores, ordered, distances, by_distance = work[0], work[1], work[2], room
    for at in range(count):
        order, plain, folded = keys[at], out[at], out[count + at]
        for i in range(size):
            ordered[i], order[i] = np.int64(order[i] & ~mask).view(np.float64), order[i] & mask
        _normal_scores(ordered, order, size, scores, plain)
        below, above = size // 2 - 1, size // 2
        median = (ordered[below] + ordered[above]) / 2
        for i in range(size):  # merge the two sides of the median
            lower = median - ordered[below] if below >= 0 else math.inf
            upper = ordered[above] - median if above < size else math.inf
            is_lower = lower <= upper
            distances[i] = lower if is_lower else upper
            by_distance[i] = order[below if is_lower else above]
            below, above = below - is_lower, above + 1 - is_lower
        _normal_scores(distances, by_distance, size, scores, folded)


KERNELS: list[Any] = [_mixing, _fill_scores]


@lru_cache(2)
def _scores_of_ranks(size: int) -> Array:
    """In steps of half a rank."""
    return ndtri((np.arange(2 * size) / 2 + 5 / 8) / (size + 1 / 4))


def _series(values: Array, with_tails: bool) -> Array:
    """(kind, set, draw): the two normal scores, the centred squares, and whether in each tail."""
    count, size = values.shape
    series, work = np.empty((5 if with_tails else 3, count, size)), np.empty((3, 2 * size))
    work[0] = _scores_of_ranks(size)
    # Sorting beats an argsort, so the last bits of each value give way to its place.
    mask = (1 << size.bit_length()) - 1
    keys = values.view(np.int64) & ~mask | np.arange(size)
    keys.view(np.float64).sort(axis=1)
    _fill_scores(keys, count, size, mask, np.empty(size, np.int64), work, series.reshape(-1, size))
    np.square(values, out=series[2])
    series[2] -= series[2].mean(axis=1, keepdims=True)
    if with_tails:
        series[3:] = values <= np.quantile(values, [TAIL, 1 - TAIL], axis=1, keepdims=True)
    return series


def diagnose(
    draws: Array, workers: Workers = SERIAL, n_imputations: int = 1, with_tails: bool = False
) -> Diagnostics:
    """Diagnose each quantity of (chain, draw, quantity). Too few draws give NaN.

    Imputations follow one another in each chain. They are meant to differ, so each is normalised
    alone, and half a chain takes its half of them all. `with_tails` adds the effective sizes of
    the 5% and 95% quantiles to those of which the worst is given.
    """
    n_chains, n_draws, n_quantities = draws.shape
    result, half = np.full((3, n_quantities), np.nan), n_draws // n_imputations // 2
    if 2 * half < LEAST_DRAWS:
        return Diagnostics(*result)
    draws = draws.reshape(n_chains, n_imputations, -1, n_quantities)[:, :, -2 * half :]
    size = 2 * n_chains * n_imputations * half

    def of_span(span: slice) -> None:
        values = np.array(draws[..., span].transpose(3, 1, 0, 2), np.float64, order="C")
        count, largest = len(values), np.maximum(np.abs(values).max(axis=(1, 2, 3)), 1e-100)
        values /= largest[:, None, None, None]
        series = _series(values.reshape(count * n_imputations, -1), with_tails)
        series = series.reshape(-1, n_imputations, 2 * n_chains, half).transpose(0, 2, 1, 3)
        series, out = np.ascontiguousarray(series).reshape(-1, size), np.empty((3, len(series)))
        _mixing(series, len(series), 2 * n_chains, n_imputations * half, out)
        rhat, time, variance = out.reshape(3, -1, count)
        varies = variance > 1e-25
        ess = size / np.where(varies, np.maximum(time, 1 / math.log10(size)), 1)
        result[0, span] = np.where(varies, rhat, 1)[:2].max(axis=0)
        result[1, span] = np.delete(ess, 2, axis=0).min(axis=0)
        result[2, span] = largest**2 * np.sqrt(np.where(varies[2], variance[2], 0) / ess[2])

    workers.each(of_span, spans(n_quantities, max(1, (1 << 17) // size)))
    return Diagnostics(*result)

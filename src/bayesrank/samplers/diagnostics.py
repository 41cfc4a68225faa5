"""Rank-normalised split R-hat and effective sample sizes (Vehtari et al. 2021)."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from bayesrank._arrays import Array
from bayesrank._compile import compiled
from bayesrank._workers import SERIAL, Workers, spans

LEAST_DRAWS = 8  # in a chain
MOST_LAGS = 4000


class Diagnostics(NamedTuple):
    """Each is the worse of two: of the draws, and of their distances from the median."""

    rhat: Array
    ess: Array
    #: The Monte Carlo standard error of the mean square.
    square_error: Array


@compiled
def _autocovariance(chains: Array, lag: int) -> float:
    total = 0.0
    for c in range(chains.shape[0]):
        early, late = chains[c], chains[c, lag:]
        for t in range(late.size):
            total += early[t] * late[t]
    return total / chains.size


@compiled
def _mixing(chains: Array) -> tuple[float, float, float]:
    """R-hat, effective sample size and variance. The chains are centred in place."""
    count, length = chains.shape
    first = mean_sum = mean_squares = 0.0
    for c in range(count):
        mean = 0.0
        for t in range(length):
            mean += chains[c, t]
        mean /= length
        for t in range(length):
            chains[c, t] -= mean
        first = mean if c == 0 else first
        mean_sum, mean_squares = mean_sum + mean - first, mean_squares + (mean - first) ** 2
    biased = _autocovariance(chains, 0)
    within = biased * length / (length - 1)
    variance = biased + (mean_squares - mean_sum**2 / count) / (count - 1)
    if not variance > 1e-25:
        return 1.0, float(chains.size), 0.0
    # Geyer's sum: pairs of autocorrelations, while they stay positive, made decreasing.
    time, pair = -1.0, math.inf
    for lag in range(0, length - 1, 2):
        even = 1.0 if lag == 0 else 1 - (within - _autocovariance(chains, lag)) / variance
        pair = min(pair, even + 1 - (within - _autocovariance(chains, lag + 1)) / variance)
        if pair <= 0:
            time += max(even, 0.0)
            break
        if lag >= MOST_LAGS:
            time += pair * (length - lag)
            break
        time += 2 * pair
    time = max(time, 1 / math.log10(chains.size))
    return math.sqrt(variance / within), chains.size / time, variance


@compiled
def _normal_scores(values: Array, order: Array, scores: Array, out: Array) -> None:
    """`values` are sorted, and came from places `order`. Ties share their mean rank."""
    start = 0
    while start < values.size:
        stop = start + 1
        while stop < values.size and values[stop] == values[start]:
            stop += 1
        for i in range(start, stop):
            out[order[i]] = scores[start + stop - 1]
        start = stop


@compiled
def _diagnose(draws: Array, orders: Array, scores: Array, n_halves: int, out: Array) -> None:
    size = draws.shape[1]
    chains, ordered = np.empty((n_halves, size // n_halves)), np.empty(size)
    flat, distances, by_distance = chains.reshape(size), np.empty(size), np.empty(size, np.int64)
    for f in range(draws.shape[0]):
        order = orders[f]
        for i in range(size):
            ordered[i] = draws[f, order[i]]
        _normal_scores(ordered, order, scores, flat)
        rhat, ess, _ = _mixing(chains)

        below, above = size // 2 - 1, size // 2
        median = (ordered[below] + ordered[above]) / 2
        for i in range(size):  # merge the two sides of the median
            down = above == size or (
                below >= 0 and median - ordered[below] <= ordered[above] - median
            )
            at = below if down else above
            distances[i], by_distance[i] = abs(ordered[at] - median), order[at]
            below, above = below - down, above + (not down)
        _normal_scores(distances, by_distance, scores, flat)
        folded_rhat, folded_ess, _ = _mixing(chains)

        largest = max(abs(ordered[0]), abs(ordered[-1]), 1e-100)
        for i in range(size):
            flat[i] = (draws[f, i] / largest) ** 2
        _, square_ess, variance = _mixing(chains)
        out[0, f], out[1, f] = max(rhat, folded_rhat), min(ess, folded_ess)
        out[2, f] = largest**2 * math.sqrt(variance / square_ess)


def diagnose(draws: Array, workers: Workers = SERIAL) -> Diagnostics:
    """Diagnose each quantity of (chain, draw, quantity). Too few draws give NaN."""
    n_chains, n_draws, n_quantities = draws.shape
    result = np.full((3, n_quantities), np.nan)
    if n_draws < LEAST_DRAWS:
        return Diagnostics(*result)
    draws = draws[:, n_draws % 2 :]
    size = n_chains * draws.shape[1]
    scores = ndtri((np.arange(2 * size) / 2 + 5 / 8) / (size + 1 / 4))

    def of_span(span: slice) -> None:
        values = np.ascontiguousarray(draws[:, :, span].reshape(size, -1).T, np.float64)
        out = np.empty((3, len(values)))
        _diagnose(values, np.argsort(values, axis=1), scores, 2 * n_chains, out)
        result[:, span] = out

    workers.each(of_span, spans(n_quantities, max(16, (1 << 18) // size)))
    return Diagnostics(*result)

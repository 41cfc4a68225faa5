"""Loops for the moves of the global scale and the noise."""

import math

import numpy as np

from bayesrank._arrays import Array
from bayesrank._compile import compiled, inlined
from bayesrank.samplers.kernels.law import look_up


@compiled
def choose(rng: np.random.Generator, local: Array, rate: float, base_rates: Array) -> Array:
    """Pick each feature with chance 1 - exp(-base_rate - rate * λ²).

    A move may treat the chosen features differently if its target includes these chances. A hard
    threshold would forbid crossing it; this soft one only tilts the prior.
    """
    chosen, count = np.empty(local.size, np.int64), 0
    credit = rng.standard_exponential()
    for f in range(local.size):
        credit -= base_rates[f] + rate * local[f]
        if credit < 0:
            chosen[count] = f
            count += 1
            credit = rng.standard_exponential()
    return chosen[:count].copy()


@compiled
def shifted_log_density(table: Array, points: Array, shift: float) -> float:
    total = 0.0
    for x in points:
        total += look_up(table, x + shift)
    return total


@compiled
def sum_log1p(values: Array, factor: float) -> float:
    """Σ log(1 + factor * value), with few logarithms."""
    total, product = 0.0, 1.0
    for value in values:
        product *= 1 + factor * value
        if product > 1e100:
            total, product = total + math.log(product), 1.0
    return total + math.log(product)


@inlined
def _marginal_likelihood(
    diagonal: Array, beside: Array, n_rows: int, log_noise: float, log_factor: float
) -> float:
    ratio, volume, product = math.exp(log_factor - log_noise), n_rows * log_noise, 1.0
    pivot = 1 + ratio * diagonal[-1]
    for i in range(diagonal.size - 2, 0, -1):
        if not pivot > 0:  # rounding, at a ratio far beyond what the data allow
            return -math.inf
        product *= pivot
        if product > 1e100:
            volume, product = volume + math.log(product), 1.0
        pivot = 1 + ratio * diagonal[i] - (ratio * beside[i]) ** 2 / pivot
    misfit = beside[0] ** 2 / pivot * math.exp(-log_noise)
    return -(volume + math.log(product * pivot) + misfit) / 2


@compiled
def walk_marginal_scales(
    rng: np.random.Generator,
    diagonal: Array,
    beside: Array,
    n_rows: int,
    most_ratio: float,
    table: Array,
    scale: float,
    noise: float,
    has_noise: bool,
    noise_prior: tuple[float, float],
) -> tuple[float, float]:
    """Draw a factor for the prior covariance K of Xβ, and σ², given y ~ N(0, σ²I + factor K).

    `diagonal` and `beside` are the tridiagonal form of [[0, y'], [y, K]]. Each step is cheap, so
    many are taken, of random length: σ² may be pinned down, or free over orders of magnitude.
    """
    log_factor, log_noise, height = 0.0, math.log(noise), 0.0
    for step in range(60 if has_noise else 20):
        jump = 0.0 if step == 0 else rng.standard_normal() * math.exp(1.5 - 4 * rng.random())
        direction = int(3 * rng.random()) if has_noise else 0
        new_factor = log_factor + (jump if direction != 1 else 0.0)
        new_noise = log_noise + (jump if direction != 0 else 0.0)
        if step > 0 and math.exp(new_factor - new_noise) > most_ratio:
            continue
        value = _marginal_likelihood(diagonal, beside, n_rows, new_noise, new_factor)
        value += look_up(table, math.log(scale) + new_factor - new_noise)
        value -= noise_prior[0] * new_noise + noise_prior[1] * math.exp(-new_noise)
        if step == 0 or value - height > -rng.standard_exponential():
            log_factor, log_noise, height = new_factor, new_noise, value
    return math.exp(log_factor), math.exp(log_noise)

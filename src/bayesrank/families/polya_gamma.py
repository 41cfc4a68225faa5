"""Exact Pólya–Gamma(1, z) draws, by the series method of Polson, Scott and Windle (2013)."""

import math

import numpy as np

from bayesrank._arrays import Array
from bayesrank._compile import compiled, inlined

JOIN = 0.64  # where the two forms of the series meet


@inlined
def _term(n: int, x: float) -> float:
    """The nth term of the series, over the first."""
    decay = 2 / x if x <= JOIN else math.pi**2 * x / 2
    return (2 * n + 1) * math.exp(-n * (n + 1) * decay)


@inlined
def _share_above_join(z: float, rate: float) -> float:
    if z > 40:
        return 0.0
    root = math.sqrt(2 * JOIN)
    below = math.exp(-z) * math.erfc((1 - JOIN * z) / root)
    below += math.exp(z) * math.erfc((1 + JOIN * z) / root)
    above = math.pi / (2 * rate) * math.exp(-rate * JOIN)
    return above / (above + below)


@inlined
def _inverse_gaussian_below_join(rng: np.random.Generator, z: float) -> float:
    while True:
        if z < 1 / JOIN:
            first = rng.standard_exponential()
            if first * first * JOIN > 2 * rng.standard_exponential():
                continue
            x = JOIN / (1 + JOIN * first) ** 2
            if rng.standard_exponential() > z * z * x / 2:
                return x
        else:
            half = rng.standard_normal() ** 2 / (2 * z)
            ratio = 1 + half + math.sqrt(half * (half + 2))
            x = (1 / ratio if rng.random() * (1 + ratio) <= ratio else ratio) / z
            if not x > JOIN:
                return x


@compiled
def polya_gamma(rng: np.random.Generator, tilts: Array) -> Array:
    draws = np.empty(tilts.size)
    for i in range(tilts.size):
        z = abs(tilts[i]) / 2
        rate = math.pi**2 / 8 + z * z / 2
        share = _share_above_join(z, rate)
        accepted = False
        while not accepted:
            if rng.random() < share:
                x = JOIN + rng.standard_exponential() / rate
            else:
                x = _inverse_gaussian_below_join(rng, z)
            level, bound, n = rng.random(), 1.0, 1
            while True:
                bound -= _term(n, x)
                accepted = not level > bound
                if accepted:
                    break
                bound += _term(n + 1, x)
                if level > bound:
                    break
                n += 2
        draws[i] = x / 4
    return draws

"""Draw λ² in compiled code, from a prior that is known only as a table."""

import math
from typing import NamedTuple

import numpy as np

from bayesrank._arrays import Array
from bayesrank._compile import in_leaf, leaf
from bayesrank.samplers.kernels.law import GRID, REACH, STEPS

CELLS = 1024
TAIL_CELLS = 8  # at each end, where a straight line would be too rough


class Quantiles(NamedTuple):
    below: Array  # the probability below each point of GRID
    #: Quantiles over the squared odds, which is nearly constant for tails like Cauchy's.
    ratios: Array


def tabulate(log_density: Array) -> Quantiles:
    density = np.exp(log_density)
    below = (np.cumsum(density) - density / 2) / density.sum()
    levels = np.clip(np.arange(CELLS + 1), 1, CELLS - 1) / CELLS
    return Quantiles(below, np.exp(np.interp(levels, below, GRID)) * (1 / levels - 1) ** 2)


@leaf
def search(quantiles: Quantiles, level: float) -> float:
    """The λ² with this probability below it."""
    below = quantiles.below
    low, high = 0, below.size - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if below[middle] <= level else (low, middle)
    share = min(max((level - below[low]) / max(below[high] - below[low], 1e-300), 0.0), 1.0)
    return math.exp((low + share) / STEPS - REACH)


@in_leaf
def draw_local(rng: np.random.Generator, quantiles: Quantiles) -> float:
    level, ratios = rng.random(), quantiles.ratios
    cell = int(level * CELLS)
    if not TAIL_CELLS <= cell < CELLS - TAIL_CELLS:
        return search(quantiles, level)
    ratio = ratios[cell] + (level * CELLS - cell) * (ratios[cell + 1] - ratios[cell])
    return ratio * (level / (1 - level)) ** 2

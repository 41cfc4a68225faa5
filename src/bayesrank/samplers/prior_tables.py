"""A prior in the form that kernels read: its densities as tables, so that any prior will do."""

import math
from dataclasses import dataclass

import numpy as np

from bayesrank._native.compile import inlined
from bayesrank._native.kernel import kernel
from bayesrank._native.random import Random, uniform
from bayesrank._native.structs import Floats
from bayesrank._support.arrays import Array

# Log densities are tabulated on this grid. A smooth one is interpolated to about 1e-5.
REACH = 80
STEPS = 128
GRID = np.arange(-REACH * STEPS, REACH * STEPS + 1) / STEPS
LAST = len(GRID) - 1
# λ² is drawn between quantiles, but for the outer ones, where a straight line would be too rough.
CELLS, TAIL_CELLS = 2048, 24


@dataclass
class PriorTables:
    """A column of feature f has the variance 1 / (1 / (scale × units[f] × λ²) + slabs[f])."""

    global_density: Floats  # the log density of log τ², on GRID
    local_density: Floats  # the same for log λ²
    local_below: Floats  # the probability of a smaller λ²
    local_quantiles: Floats
    has_local_scales: bool
    units: Floats
    has_groups: bool  # or any other cause of units that are not 1
    slabs: Floats
    has_slab: bool
    fixed_precisions: Floats  # of the unshrunk columns
    noise_shape: float  # σ² is inverse gamma
    noise_floor: float
    #: With more features than rows, the small ones add about this many scales to a row's noise.
    background: float
    # With indicators, each λ² is 1 or `Chain.large`, and `local_density` is that of log G.
    has_indicators: bool
    inclusion_odds: Floats  # the log odds of including a feature, given this many others
    own_odds: Floats  # what each feature adds to those
    crowding: float  # a lone coefficient's noise is σ²(1 + crowding × τ²)


def cumulative(log_density: Array) -> Array:
    density = np.exp(log_density - log_density.max())
    return (np.cumsum(density) - density / 2) / density.sum()


def quantiles(below: Array, levels: Array | float) -> Array:
    """Of τ² or λ², from the `cumulative` table of its logarithm."""
    return np.exp(np.interp(levels, below, GRID))


@inlined
def look_up(table: Floats, x: float) -> float:
    position = (x + REACH) * STEPS
    if not 0 <= position < LAST:
        return -math.inf
    below = int(position)
    return table[below] + (position - below) * (table[below + 1] - table[below])


@inlined
def prior_variance(prior: PriorTables, f: int, scale: float, local: float) -> float:
    raw = scale * local * (prior.units[f] if prior.has_groups else 1.0)
    return raw / (1 + raw * prior.slabs[f]) if prior.has_slab else raw


@inlined
def log_large_prior(prior: PriorTables, large: float, tau2: float) -> float:
    """The log density of log λ² of the included features. That λ² is 1 + G(1/τ² + crowding)."""
    if not large > 1:
        return -math.inf
    size = math.log((large - 1) / (1 / tau2 + prior.crowding))
    return look_up(prior.local_density, size) + math.log(large / (large - 1))


@kernel
def draw_local(random: Random, prior: PriorTables) -> float:
    """λ² from the prior."""
    level, known, below = uniform(random), prior.local_quantiles, prior.local_below
    cell = int(level * CELLS)
    if TAIL_CELLS <= cell < CELLS - TAIL_CELLS:
        return known[cell] + (level * CELLS - cell) * (known[cell + 1] - known[cell])
    low, high = 0, LAST
    while high - low > 1:
        middle = (low + high) >> 1
        if below[middle] <= level:
            low = middle
        else:
            high = middle
    return math.exp((low + uniform(random)) / STEPS - REACH)

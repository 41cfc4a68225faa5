"""A prior in the form that kernels read."""

import math
from typing import NamedTuple

import numpy as np

from bayesrank._arrays import Array
from bayesrank._compile import compiled, inlined

# Log densities are tabulated on this grid. A smooth one is interpolated to about 1e-5.
REACH = 80
STEPS = 128
GRID = np.arange(-REACH * STEPS, REACH * STEPS + 1) / STEPS


class Law(NamedTuple):
    """A column of feature f has the prior variance 1 / (1 / (scale * λ²) + slabs[f])."""

    table: Array  # the log density of log λ²
    scale: float  # σ²τ²
    slabs: Array
    has_local_scales: bool
    width_power: float


@compiled
def look_up(table: Array, x: float) -> float:
    position = (x + REACH) * STEPS
    if not 0 <= position < table.size - 1:
        return -math.inf
    below = int(position)
    return table[below] + (position - below) * (table[below + 1] - table[below])


@inlined
def log_local_density(law: Law, log_local: float, width: int) -> float:
    shift = 0.0 if width == 1 else law.width_power * math.log(width)
    return look_up(law.table, log_local + shift)


@inlined
def prior_variance(law: Law, f: int, local: float) -> float:
    raw = law.scale * local
    return raw / (1 + raw * law.slabs[f])

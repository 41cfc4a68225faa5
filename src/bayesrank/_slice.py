"""Slice sampling in one dimension (Neal 2003), which needs no tuning."""

from collections.abc import Callable

import numpy as np

MOST_STEPS = 16


def slice_step(
    rng: np.random.Generator, log_density: Callable[[float], float], start: float, width: float
) -> float:
    """One update that leaves the density invariant. `width` affects only the cost."""
    level = log_density(start) - rng.standard_exponential()
    low = start - width * rng.random()
    high = low + width
    steps_down = int(MOST_STEPS * rng.random())
    for _ in range(steps_down):
        if not log_density(low) > level:
            break
        low -= width
    for _ in range(MOST_STEPS - 1 - steps_down):
        if not log_density(high) > level:
            break
        high += width
    while high - low > 1e-12:
        point = low + (high - low) * rng.random()
        if log_density(point) > level:
            return point
        low, high = (point, high) if point < start else (low, point)
    return start

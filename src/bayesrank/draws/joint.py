"""Statements about the whole list. `order` holds the feature numbers, best first."""

import math

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import spans
from bayesrank.draws.kept import Draws, find

CHUNK_CELLS = 1 << 20
RUNS = 20


def _upper_quantile(values: Array, level: float) -> float:
    """The value that a further draw stays within with probability `level` or more."""
    position = math.ceil(level * (len(values) + 1) - 1e-9)
    return float(np.sort(values)[min(position, len(values)) - 1])


def simultaneous_intervals(draws: Draws, features: Array, level: float) -> tuple[Array, Array]:
    """Rank intervals for tracked features that hold all together with probability `level`.

    Each feature's spread about its median log rank is stretched by one common factor. Spreads come
    from half of the draws and the factor from the other half, as the same draws would flatter it.
    """
    ranks = draws.pooled_ranks[:, find(draws.tracked, features)]
    # Halves alternate in runs, since a chain's neighbouring draws are much the same draw.
    checks = np.arange(len(ranks)) // max(1, len(ranks) // RUNS) % 2 == 1
    shaping, checking = ranks[~checks], ranks[checks] if checks.any() else ranks
    low, middle, high = np.quantile(shaping, [0.005, 0.5, 0.995], axis=0, method="inverted_cdf")
    centre = np.log(middle, dtype=float)
    below, above = centre - np.log(low - 0.5), np.log(high + 0.5) - centre
    multipliers = []
    for span in spans(len(checking), CHUNK_CELLS // len(features)):
        distance = np.log(checking[span], dtype=float) - centre
        multipliers.append(np.maximum(distance / above, -distance / below).max(axis=1))
    multiplier = _upper_quantile(np.concatenate(multipliers), level) + 1e-9
    ends = (
        np.ceil(np.exp(centre - multiplier * below)),
        np.floor(np.exp(centre + multiplier * above)),
    )
    first, last = (np.clip(end, 1, draws.n_features).astype(np.int64) for end in ends)
    return first, last


def top_set_size(draws: Draws, order: Array, k: int, level: float) -> int | None:
    """How many leaders hold the true top k with probability `level`. None if that was not kept."""
    position = np.empty(len(order), np.int32)
    position[order] = np.arange(1, len(order) + 1)
    if k >= len(order):
        return len(order)
    if draws.tail is None:
        chunks = (draws.pooled_ranks[s] for s in spans(draws.count, CHUNK_CELLS // len(order)))
        needed = np.concatenate([(position * (chunk <= k)).max(axis=1) for chunk in chunks])
    elif k <= draws.tail.n_places:
        needed = position[draws.tail.leaders[..., :k]].max(axis=-1).ravel()
    else:
        return None
    return int(_upper_quantile(needed, level))


def tiers(draws: Draws, order: Array, level: float) -> Array:
    """A tier ends after place m if the first m are the true top m with probability `level`."""
    slots = find(draws.tracked, order)
    slots = slots[: np.argmin(slots >= 0)] if (slots < 0).any() else slots
    places, agreeing = np.arange(1, len(slots) + 1), np.zeros(len(order))
    for span in spans(draws.count, CHUNK_CELLS // max(1, len(slots))):
        worst = np.maximum.accumulate(draws.pooled_ranks[span][:, slots], axis=1)
        agreeing[: len(slots)] += (worst == places).sum(axis=0)
    ends = agreeing >= level * draws.count
    return np.cumsum(np.append(1, ends[:-1]))

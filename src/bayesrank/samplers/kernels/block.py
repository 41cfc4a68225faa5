"""Moves within a working set of features, with the large ones integrated out throughout.

Single-site moves stick when large features are correlated. Here a feature can appear, vanish or
trade places with another while all other large coefficients adjust. Each proposal costs O(1), and
each accepted change to a large feature O(m²).
"""

import math
from typing import NamedTuple

import numpy as np

from bayesrank._arrays import Array
from bayesrank._compile import compiled, inlined
from bayesrank.samplers.kernels.feature import (
    draw_coefs,
    factorise,
    log_chance_chosen,
    redraw_local,
)
from bayesrank.samplers.kernels.law import Law, log_local_density, prior_variance
from bayesrank.samplers.kernels.tableau import (
    absorb,
    change_precision,
    entry,
    move_held,
    new_tableau,
    release,
)

# Prior variances, in units of the sampling variance of a lone coefficient.
ABSORBED_ABOVE = 0.7
SWAPPED_ABOVE = 8.0
LEAST_RATIO = 10.0  # of two scales that are worth swapping
# Groups are dear to swap, so it is tried only if they share this much of their variance.
LEAST_OVERLAP = 0.25
# Each coefficient is tied to an auxiliary draw around it, with this share of its precision. That
# leaves the posterior alone, and keeps the tableau from rounding to singular beside duplicates.
TETHER = 1e-7


class WorkingSet(NamedTuple):
    """Unshrunk columns come first. Feature f then has columns `starts[f]:starts[f + 1]`."""

    gram: Array  # X'WX / σ²
    starts: Array
    coefs: Array
    local: Array
    base_rates: Array  # f was chosen with rate base_rates[f] + rate * local[f]
    rate: float


@compiled
def _isolate(
    tableau: Array, work: WorkingSet, law: Law, large: float, f: int, g: int, cell: Array
) -> int:
    """Fill `cell` with the likelihood of features f and g, which may be one. Gives its size."""
    starts, m = work.starts, work.coefs.size
    split = starts[f + 1] - starts[f]
    d = split + (starts[g + 1] - starts[g] if g != f else 0)
    for i in range(d):
        row = starts[f] + i if i < split else starts[g] + i - split
        cell[d, i] = tableau[m, row]
        for j in range(i + 1):
            column = starts[f] + j if j < split else starts[g] + j - split
            cell[i, j] = entry(tableau, row, column)
    for i in range(d):
        owner, column = (f, starts[f] + i) if i < split else (g, starts[g] + i - split)
        if work.local[owner] > large:
            release(cell, d, i, 1 / prior_variance(law, owner, work.local[owner]))
        else:
            move_held(cell, d, i, -work.coefs[column])
    return d


@compiled
def _assign(
    rng: np.random.Generator,
    tableau: Array,
    work: WorkingSet,
    law: Law,
    large: float,
    f: int,
    local: float,
    cell: Array,
    spare: Array,
) -> None:
    """Give f a new local scale, and new coefficients if it is small. `cell` must isolate f."""
    m, first, d = work.coefs.size, work.starts[f], work.starts[f + 1] - work.starts[f]
    old, new = 1 / prior_variance(law, f, work.local[f]), 1 / prior_variance(law, f, local)
    was_large, drawn = work.local[f] > large, spare[-1]
    if local <= large:
        draw_coefs(rng, cell, spare, d, d == 1, 1 / new, drawn)
    for k in range(first, first + d):
        if was_large and local > large:
            if new != old:
                change_precision(tableau, m, k, new - old)
            continue
        if was_large:
            release(tableau, m, k, old)
        value = 0.0 if local > large else drawn[k - first]
        move_held(tableau, m, k, value - work.coefs[k])
        work.coefs[k] = value
        if local > large:
            absorb(tableau, m, k, new)
    work.local[f] = local


@inlined
def _swap_gain(tableau: Array, work: WorkingSet, law: Law, large: float, f: int, g: int) -> float:
    """The log Bayes factor for swapping the scales of two single columns, the first large."""
    m, i, j = work.coefs.size, work.starts[f], work.starts[g]
    v, w = prior_variance(law, f, work.local[f]), prior_variance(law, g, work.local[g])
    inverse, link = -1 / tableau[i, i], entry(tableau, i, j)
    s, a, cross = inverse - 1 / v, tableau[m, i] * inverse, link * inverse
    t, b = tableau[j, j] + link * cross, tableau[m, j] + link * a
    if work.local[g] > large:
        inverse = -1 / t
        s, a = s + cross * cross * inverse, a + cross * b * inverse
        t, b, cross = inverse - 1 / w, b * inverse, cross * inverse
    else:
        a, b = a + cross * work.coefs[j], b + t * work.coefs[j]
    new_v, new_w = prior_variance(law, f, work.local[g]), prior_variance(law, g, work.local[f])
    area, joint = max(s * t - cross * cross, 0.0), a * a * t + b * b * s - 2 * a * b * cross
    before, after = 1 + v * (w * area + s) + w * t, 1 + new_v * (new_w * area + s) + new_w * t
    gain = (new_v * (new_w * joint + a * a) + new_w * b * b) / after
    gain -= (v * (w * joint + a * a) + w * b * b) / before
    return -math.inf if gain < -80 else (gain + math.log(before / after)) / 2


@compiled
def _group_swap_gain(
    tableau: Array,
    work: WorkingSet,
    law: Law,
    large: float,
    f: int,
    g: int,
    cell: Array,
    spare: Array,
) -> float:
    starts, gram = work.starts, work.gram
    split, overlap = starts[f + 1] - starts[f], 0.0
    for i in range(starts[f], starts[f + 1]):
        for j in range(starts[g], starts[g + 1]):
            overlap += gram[i, j] ** 2 / (gram[i, i] * gram[j, j])
    if overlap < LEAST_OVERLAP * min(split, starts[g + 1] - starts[g]):
        return -math.inf
    d, gain = _isolate(tableau, work, law, large, f, g, cell), 0.0
    for sign in (-0.5, 0.5):
        for h, width in ((f, split), (g, d - split)):
            local = work.local[h if sign < 0 else f + g - h]
            gain += 2 * sign * log_local_density(law, math.log(local), width)
        for i in range(d + 1):
            for j in range(min(i + 1, d)):
                spare[i, j] = cell[i, j]
        for i in range(d):
            h = f if i < split else g
            variance = prior_variance(law, h, work.local[h if sign < 0 else f + g - h])
            spare[i, i] += 1 / variance
            gain -= sign * math.log(variance)
        factorise(spare, d)
        for i in range(d):
            gain += sign * (spare[d, i] ** 2 - 2 * math.log(spare[i, i]))
    return gain


@compiled
def _swap_scales(
    rng: np.random.Generator,
    tableau: Array,
    work: WorkingSet,
    law: Law,
    large: float,
    effort: float,
    cell: Array,
    spare: Array,
) -> int:
    """Offer the scales of strong features to others. Gives the number of swaps made."""
    local, starts, base_rates = work.local, work.starts, work.base_rates
    strong = large * SWAPPED_ABOVE / ABSORBED_ABOVE
    holders, slots = np.empty(local.size, np.int64), np.full(local.size, -1)
    count = swaps = 0
    for f in range(local.size):
        if local[f] > strong:
            slot, count = count, count + 1
            while slot > 0 and local[holders[slot - 1]] < local[f]:
                holders[slot] = holders[slot - 1]
                slot -= 1
            holders[slot] = f
    for slot in range(count):
        slots[holders[slot]] = slot
    # Larger scales are offered more often. A slot follows its scale, so that needs no correction.
    reach = math.log1p(count / 8)
    for _ in range(math.ceil(effort * 8 * reach * local.size)):
        slot = min(int(8 * math.expm1(reach * rng.random())), count - 1)
        f, g = holders[slot], int(rng.random() * local.size)
        high, low = local[f], local[g]
        if low * LEAST_RATIO > high:
            continue
        if starts[f + 1] - starts[f] + starts[g + 1] - starts[g] == 2:
            gain = _swap_gain(tableau, work, law, large, f, g)
        else:
            gain = _group_swap_gain(tableau, work, law, large, f, g, cell, spare)
        if not gain > -25:
            continue
        for h, sign in ((f, -1.0), (g, 1.0)):
            gain += sign * log_chance_chosen(base_rates[h] + work.rate * high)
            gain -= sign * log_chance_chosen(base_rates[h] + work.rate * low)
        if gain > -rng.standard_exponential():
            for h, value in ((g, high), (f, low)):
                _isolate(tableau, work, law, large, h, h, cell)
                _assign(rng, tableau, work, law, large, h, value, cell, spare)
            holders[slot], slots[f], slots[g] = g, slots[g], slot
            if slots[f] >= 0:
                holders[slots[f]] = f
            swaps += 1
    return swaps


@compiled
def _redraw_scales(
    rng: np.random.Generator,
    tableau: Array,
    work: WorkingSet,
    law: Law,
    large: float,
    fresh: Array,
    cell: Array,
    spare: Array,
) -> None:
    order: Array = np.zeros(work.local.size, np.int64)
    for i in range(order.size):
        j = int(rng.random() * (i + 1))
        order[i] = order[j]
        order[j] = i
    for f in order:
        d, local = _isolate(tableau, work, law, large, f, f, cell), work.local[f]
        if law.has_local_scales:
            local = redraw_local(
                rng, cell, spare, d, d == 1, law, f, local, fresh[f], work.base_rates[f], work.rate
            )
        _assign(rng, tableau, work, law, large, f, local, cell, spare)


@compiled
def _draw_absorbed(rng: np.random.Generator, tableau: Array, absorbed: Array, coefs: Array) -> None:
    k = absorbed.size
    factor = np.zeros((k + 1, k))
    for i in range(k):
        for j in range(i + 1):
            factor[i, j] = -entry(tableau, absorbed[i], absorbed[j])
    factorise(factor, k)
    for i in range(k):
        factor[k, i] = rng.standard_normal()
        value = tableau[coefs.size, absorbed[i]]
        for j in range(i + 1):
            value += factor[i, j] * factor[k, j]
        coefs[absorbed[i]] = value


@compiled
def large_columns(work: WorkingSet, law: Law, large: float, precisions: Array) -> Array:
    """The unshrunk columns and those of large features. Fills in the features' `precisions`."""
    columns, count = np.arange(work.coefs.size), work.starts[0]
    for f in range(work.local.size):
        for k in range(work.starts[f], work.starts[f + 1]):
            precisions[k] = 1 / prior_variance(law, f, work.local[f])
            if work.local[f] > large:
                columns[count] = k
                count += 1
    return columns[:count]


@compiled
def update_block(
    rng: np.random.Generator,
    work: WorkingSet,
    score: Array,
    fixed_precisions: Array,
    law: Law,
    fresh: Array,
    swap_effort: float,
    squares: Array,
) -> int:
    """Update `work.coefs` and `work.local` reversibly, given X'Wr / σ² at the current values."""
    m, gram, coefs = work.coefs.size, work.gram, work.coefs
    tableau, precisions = new_tableau(m), np.empty(m)
    trace, widest = 1e-100, 1
    for i in range(m):
        tether = TETHER * gram[i, i]
        tableau[m, i] = score[i] + math.sqrt(tether) * rng.standard_normal()
        for j in range(i + 1):
            tableau[i, j] = gram[i, j]
        tableau[i, i] += tether
        if i < fixed_precisions.size:
            precisions[i] = fixed_precisions[i]
        else:
            trace += gram[i, i]
    for f in range(work.local.size):
        widest = max(widest, work.starts[f + 1] - work.starts[f])
    large = ABSORBED_ABOVE * work.local.size / (trace * law.scale)
    absorbed = large_columns(work, law, large, precisions)
    for k in absorbed:
        move_held(tableau, m, k, -coefs[k])
        coefs[k] = 0.0
    for k in absorbed:
        absorb(tableau, m, k, precisions[k])

    cell, spare = new_tableau(2 * widest), new_tableau(2 * widest)
    swaps, swap_at = 0, int(2 * rng.random())
    for step in range(2):
        if step != swap_at:
            _redraw_scales(rng, tableau, work, law, large, fresh, cell, spare)
        elif law.has_local_scales:
            swaps = _swap_scales(rng, tableau, work, law, large, swap_effort, cell, spare)
    _draw_absorbed(rng, tableau, large_columns(work, law, large, precisions), coefs)
    for f in range(work.local.size):
        for k in range(work.starts[f], work.starts[f + 1]):
            squares[k] = coefs[k] ** 2
        if work.starts[f + 1] - work.starts[f] == 1:
            _isolate(tableau, work, law, large, f, f, cell)
            variance = 1 / (cell[0, 0] + 1 / prior_variance(law, f, work.local[f]))
            squares[work.starts[f]] = (cell[1, 0] * variance) ** 2 + variance
    return swaps

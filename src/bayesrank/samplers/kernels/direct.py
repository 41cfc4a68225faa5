"""Moves on a working set under the true likelihood of classes or counts.

The Gaussian problems that stand in for these make every row look informative. A class predicted
with near certainty is not, nor is a zero count with a tiny mean, so their steps are far too short.
"""

import math

import numpy as np

from bayesrank._arrays import Array
from bayesrank._compile import compiled, inlined
from bayesrank.samplers.kernels.block import WorkingSet, large_columns
from bayesrank.samplers.kernels.feature import factorise, log_chance_chosen, log_jump_density
from bayesrank.samplers.kernels.law import Law, log_local_density, prior_variance
from bayesrank.samplers.kernels.rows import Rows, fill_slopes, log_likelihood

# Prior variances, in units of the sampling variance of a lone coefficient.
JOINT_ABOVE = 0.5
SWAPPED_ABOVE = 3.0
LEAST_CORRELATION = 0.3  # of a pair that is worth trying to swap


@inlined
def _dot(values: Array, k: int, other: Array) -> float:
    total = 0.0
    for i in range(other.size):
        total += values[k, i] * other[i]
    return total


@inlined
def _propose(rows: Rows, start: Array, k: int, step: float) -> None:
    for i in range(start.size):
        rows.trial[i] = start[i] + step * rows.values[k, i]


@compiled
def _accepts(rng: np.random.Generator, rows: Rows, fit: Array, log_ratio: float) -> bool:
    """Judge `rows.trial`. `fit` holds the log likelihood of the margins."""
    proposed = log_likelihood(rows, rows.trial)
    if not proposed - fit[0] + log_ratio > -rng.standard_exponential():
        return False
    fit[0] = proposed
    for i in range(rows.trial.size):
        rows.margins[i] = rows.trial[i]
    return True


@compiled
def _resize_each(
    rng: np.random.Generator,
    rows: Rows,
    work: WorkingSet,
    law: Law,
    unit: float,
    fresh: Array,
    fit: Array,
) -> None:
    """Offer each feature a new scale, with its coefficients stretched to match or drawn anew."""
    drawn, centre = np.empty(work.coefs.size), math.log(4 * unit)
    for f in range(work.local.size):
        first, d = work.starts[f], work.starts[f + 1] - work.starts[f]
        here, u, log_ratio = math.log(work.local[f]), 3 * rng.random(), 0.0
        if u >= 2:
            there = here + 1.5 * rng.standard_normal()
        else:
            there = math.log(fresh[f]) if u >= 1 else centre + math.log(u / (1 - u))
            log_ratio = log_jump_density(law, here, d, centre)
            log_ratio -= log_jump_density(law, there, d, centre)
        local = math.exp(there)
        log_ratio += log_local_density(law, there, d) - log_local_density(law, here, d)
        log_ratio += log_chance_chosen(work.base_rates[f] + work.rate * local)
        log_ratio -= log_chance_chosen(work.base_rates[f] + work.rate * work.local[f])
        spread = math.sqrt(prior_variance(law, f, local))
        stretch = spread / math.sqrt(prior_variance(law, f, work.local[f]))
        for k in range(first, first + d):
            drawn[k] = work.coefs[k] * stretch if u >= 2 else spread * rng.standard_normal()
            _propose(rows, rows.margins if k == first else rows.trial, k, drawn[k] - work.coefs[k])
        if _accepts(rng, rows, fit, log_ratio):
            work.local[f] = local
            for k in range(first, first + d):
                work.coefs[k] = drawn[k]


@compiled
def _swap(
    rng: np.random.Generator, rows: Rows, work: WorkingSet, law: Law, unit: float, fit: Array
) -> None:
    """Let strong single columns trade scale and coefficient with correlated ones."""
    local, starts, coefs = work.local, work.starts, work.coefs
    holders, count = np.empty(local.size, np.int64), 0
    for f in range(local.size):
        if local[f] > SWAPPED_ABOVE * unit:
            holders[count] = f
            count += 1
    for _ in range(min(count, 4) * local.size):
        pick = rng.random() * count
        slot = int(pick)
        f, g = holders[slot], int((pick - slot) * local.size)
        high, low, j, k = local[f], local[g], starts[f], starts[g]
        if low > SWAPPED_ABOVE * unit or starts[f + 1] - j + starts[g + 1] - k > 2:
            continue
        correlation = _dot(rows.values, j, rows.values[k])
        if abs(correlation) < LEAST_CORRELATION:
            continue
        log_ratio, sign = 0.0, math.copysign(1.0, correlation)
        for h, new, old, arriving, leaving in (
            (f, low, high, coefs[k], coefs[j]),
            (g, high, low, coefs[j], coefs[k]),
        ):
            after, before = prior_variance(law, h, new), prior_variance(law, h, old)
            log_ratio += (math.log(before / after) + leaving**2 / before - arriving**2 / after) / 2
            log_ratio += log_chance_chosen(work.base_rates[h] + work.rate * new)
            log_ratio -= log_chance_chosen(work.base_rates[h] + work.rate * old)
        _propose(rows, rows.margins, j, sign * coefs[k] - coefs[j])
        _propose(rows, rows.trial, k, sign * coefs[j] - coefs[k])
        if _accepts(rng, rows, fit, log_ratio):
            local[f], local[g], holders[slot] = low, high, g
            coefs[j], coefs[k] = sign * coefs[k], sign * coefs[j]


@compiled
def _glide(
    rng: np.random.Generator,
    rows: Rows,
    coefs: Array,
    columns: Array,
    precisions: Array,
    fit: Array,
) -> None:
    """Hamiltonian Monte Carlo on these columns, with their typical curvature as the mass."""
    size, n = columns.size, rows.margins.size
    factor, slopes = np.zeros((size + 1, size)), np.empty(n)
    for a in range(size):
        for i in range(n):
            slopes[i] = rows.curvatures[i] * rows.values[columns[a], i]
        for b in range(a + 1):
            factor[a, b] = _dot(rows.values, columns[b], slopes)
        factor[a, a] += precisions[columns[a]]
    factorise(factor, size)

    position, momentum, pull = np.empty(size), np.empty(size), np.empty(size)
    step = math.exp(-1.5 * rng.random()) / size**0.25
    n_steps, log_ratio = min(math.ceil(1.6 / step), 12), 0.0
    for a in range(size):
        position[a], momentum[a] = coefs[columns[a]], rng.standard_normal()
        log_ratio += (momentum[a] ** 2 + precisions[columns[a]] * position[a] ** 2) / 2
    _propose(rows, rows.margins, 0, 0.0)
    for leap in range(n_steps + 1):
        fill_slopes(rows, slopes)
        for a in range(size):
            value = _dot(rows.values, columns[a], slopes) - precisions[columns[a]] * position[a]
            for b in range(a):
                value -= factor[a, b] * pull[b]
            pull[a] = value / factor[a, a]
            momentum[a] += pull[a] * (step if 0 < leap < n_steps else step / 2)
        if leap == n_steps:
            break
        for a in range(size - 1, -1, -1):
            value = step * momentum[a]
            for b in range(a + 1, size):
                value -= factor[b, a] * pull[b]
            pull[a] = value / factor[a, a]
            position[a] += pull[a]
            _propose(rows, rows.trial, columns[a], pull[a])
    for a in range(size):
        log_ratio -= (momentum[a] ** 2 + precisions[columns[a]] * position[a] ** 2) / 2
    if _accepts(rng, rows, fit, log_ratio):
        for a in range(size):
            coefs[columns[a]] = position[a]


@compiled
def update_directly(
    rng: np.random.Generator,
    rows: Rows,
    work: WorkingSet,
    fixed_precisions: Array,
    law: Law,
    fresh: Array,
) -> None:
    """Update `work` and `rows.margins`, once for each row of prior draws in `fresh`."""
    fit, precisions = np.full(1, log_likelihood(rows, rows.margins)), np.empty(work.coefs.size)
    for k in range(fixed_precisions.size):
        precisions[k] = fixed_precisions[k]
    # The λ² at which a prior variance equals the sampling variance of a lone coefficient.
    unit = 1 / (rows.curvatures.mean() * law.scale)
    for turn in range(len(fresh)):
        if law.has_local_scales:
            _resize_each(rng, rows, work, law, unit, fresh[turn], fit)
            _swap(rng, rows, work, law, unit, fit)
        columns = large_columns(work, law, JOINT_ABOVE * unit, precisions)
        _glide(rng, rows, work.coefs, columns, precisions, fit)

"""Move the global scale and σ² with every coefficient integrated out, holding large variances.

When p > n the small features can stand in for the noise, and nothing that conditions on them moves.
"""

import math

from bayesrank._native.kernel import kernel
from bayesrank._native.memory import OUR_UPPER, clear, copy, dpotrf
from bayesrank._native.random import accepts, gamma, normal, pick, uniform
from bayesrank._native.structs import WIDTH
from bayesrank.samplers.moves.global_scale import hold, log_held_prior
from bayesrank.samplers.moves.local_scales import draw_multiple, noise_level
from bayesrank.samplers.prior_tables import look_up
from bayesrank.samplers.solvers.covariance import SOLVED, add_columns
from bayesrank.samplers.solvers.symmetric import add_scaled, dot
from bayesrank.samplers.state import Chain

# Taking a variance out of C⁻¹ loses twice the digits of its ratio to the noise. So these moves
# neither reach nor leave a state in which that ratio is larger. Other moves do both.
MOST_VARIANCE = 1e7


@kernel
def ceiling(chain: Chain, scale: float, noise: float) -> float:
    return MOST_VARIANCE * scale * noise_level(chain, scale, noise)


@kernel
def crowding_weight(chain: Chain, tau2: float) -> float:
    """It rises from 1 to `most_weight` where the features can fit anything."""
    ratio = chain.tuning.crowded / tau2
    return 1 + (chain.tuning.most_weight - 1) / (1 + ratio * ratio)


@kernel
def _log_volume(chain: Chain, noise: float, factor: float) -> float:
    """Factorise C into `spare`. Gives its log determinant, and sets `misfit`.

    `spread` is the part that moves, and `inverse` the part that is held. The unshrunk columns and y
    border the matrix, so that they come out whitened, and are then made orthogonal.
    """
    data, covariance, n = chain.data, chain.covariance, chain.data.n_rows
    work, whitened, size = covariance.spare, covariance.chunk, n + data.n_fixed + 1
    for i in range(size):
        row, first = work[i], i - i % WIDTH
        clear(row, size)
        row[i] = 1e200
        if i < n:
            moving, held = covariance.spread[i], covariance.inverse[i]
            for j in range(first, n):
                row[j] = chain.scale * (factor * moving[j] + held[j])
            row[i] += noise / chain.surrogate.weights[0][i]
            for k in range(data.n_fixed):
                row[n + k] = data.fixed[k][i]
            row[size - 1] = chain.surrogate.response[0][i]
    if dpotrf((OUR_UPPER, size, work, 0)):
        chain.has_failed = True
        return math.nan
    volume, product, lengths = 0.0, 1.0, covariance.vectors[SOLVED]
    for i in range(n):
        product *= work[i][i]
        if not 1e-100 < product < 1e100 or i == n - 1:
            volume, product = volume + 2 * math.log(product), 1.0
        for k in range(data.n_fixed + 1):
            whitened[k][i] = work[i][n + k]
    for k in range(data.n_fixed + 1):
        row = whitened[k]
        for j in range(k):
            add_scaled(row, row, -dot(row, whitened[j], n) / lengths[j], whitened[j], n)
        lengths[k] = covariance.misfit = dot(row, row, n)
        volume += math.log(lengths[k]) if k < data.n_fixed else 0.0
    return volume


@kernel
def _change_to_uncapped(chain: Chain, forwards: bool) -> float:
    """Replace each λ² by one that gives the same variance without a slab, or undo that.

    Gives the log of what the slab multiplies the density of those replacements by.
    """
    prior, local, total = chain.prior, chain.local[0], 0.0
    for f in range(chain.data.n_features if prior.has_slab else 0):
        share = chain.scale * prior.units[f] * prior.slabs[f] * local[f]
        gain = 1 + share if forwards else 1 / (1 - share)
        if not gain > 0:
            return -math.inf
        log_local = math.log(local[f]) - (math.log(gain) if forwards else 0.0)
        total += math.log(gain) - look_up(prior.local_density, log_local)
        total += look_up(prior.local_density, log_local + math.log(gain))
        local[f] = local[f] / gain if forwards else local[f] * gain
    return total


@kernel
def _walk(chain: Chain, steps: int, redraws_multiple: bool) -> float:
    """Leaves the Cholesky factor of C / multiple in `factor`, and gives that multiple, or NaN."""
    data, prior, covariance, scratch = chain.data, chain.prior, chain.covariance, chain.scratch
    n, local, random = data.n_rows, chain.local[0], chain.random
    multiple = (
        draw_multiple(chain, chain.tuning.held) if prior.has_local_scales and steps else math.inf
    )
    rest = hold(chain, 1 / (multiple * noise_level(chain, chain.scale, chain.noise)))
    count, slot, largest_held, largest_moving = 0, 0, 0.0, 0.0
    for f in range(data.n_features):
        share = covariance.summed[f]
        if scratch.features[slot] == f:
            slot, largest_held = slot + 1, share if share > largest_held else largest_held
            for j in range(data.starts[f], data.starts[f + 1]):
                scratch.columns[count], scratch.amounts[count], count = j, share, count + 1
        elif share > largest_moving:
            largest_moving = share
    for i in range(n):
        clear(covariance.inverse[i], n)
    add_columns(chain, scratch.columns, scratch.amounts, count, covariance.inverse)
    for i in range(n):
        add_scaled(covariance.spread[i], covariance.spread[i], -1.0, covariance.inverse[i], n)

    shape = (data.n_observed - data.n_fixed) / 2 + prior.noise_shape
    like_noise, noise = chain.scale * rest / n / 2, chain.noise
    factor, height, misfit = 1.0, math.nan, math.nan
    for step in range(steps + 1):
        new_factor, new_noise, odds, kind = factor, noise, 0.0, pick(random, 3) if step else -1
        if kind == 0:  # σ² may be pinned down, or free over orders of magnitude
            new_noise *= math.exp(normal(random) * math.exp(2.2 - 3 * uniform(random)))
        elif kind > 0:
            count = int(30 * uniform(random) ** 3) if prior.has_indicators else scratch.n_large
            new_factor *= math.exp(normal(random) * 2.5 / math.sqrt(count + 1))
        if kind == 2:  # σ² gives way to the small features
            new_noise -= like_noise * (new_factor - factor)
            odds = math.log(noise / new_noise) if new_noise > 0 else math.nan
        scale = chain.scale * new_factor
        most = ceiling(chain, scale, new_noise) / chain.scale
        if step and not (odds == odds and largest_held <= most >= largest_moving * new_factor):
            continue
        value = -_log_volume(chain, new_noise, new_factor) / 2
        # A common multiple of σ² and the scale is integrated out here, and drawn at the end.
        new_misfit = covariance.misfit / 2 + prior.noise_floor / new_noise
        unseen = shape - (n - data.n_fixed) / 2
        value -= shape * math.log(new_misfit) + unseen * math.log(new_noise)
        value += look_up(prior.global_density, math.log(scale / new_noise))
        rate = 1 / (multiple * noise_level(chain, scale, new_noise))
        value += log_held_prior(chain, rate, rest, new_factor, scale / new_noise)
        value += math.log(crowding_weight(chain, scale / new_noise))
        if step == 0 or accepts(random, value - height + odds):
            factor, noise, height, misfit = new_factor, new_noise, value, new_misfit
            covariance.factor, covariance.spare = covariance.spare, covariance.factor
    for i in range(n):
        add_scaled(covariance.spread[i], covariance.spread[i], 1 / factor, covariance.inverse[i], n)
    for slot in range(scratch.n_large):
        local[scratch.features[slot]] /= factor
        covariance.summed[scratch.features[slot]] /= factor
    chain.large /= factor
    common = misfit / gamma(random, shape) if redraws_multiple else 1.0
    chain.scale, chain.noise = chain.scale * factor * common, noise * common
    return common if height == height else math.nan


@kernel
def rescale_marginally(chain: Chain, may_move: bool) -> float:
    """Gives what `_walk` gives. With a slab, it is 0 if the move was undone."""
    prior, scale, noise, count = chain.prior, chain.scale, chain.noise, chain.data.n_features
    if not may_move or (prior.has_slab and (prior.has_indicators or not prior.has_local_scales)):
        return _walk(chain, 0, False)
    copy(chain.own.capped_locals, chain.local[0], count if prior.has_slab else 0)
    before = _change_to_uncapped(chain, True)
    common = _walk(chain, chain.tuning.scale_steps, True)
    if accepts(chain.random, _change_to_uncapped(chain, False) - before):
        return common
    copy(chain.local[0], chain.own.capped_locals, count)
    chain.scale, chain.noise = scale, noise
    return 0.0

"""Move the global scale and σ², taking the small coefficients along and holding the large ones.

Given every β, the small features pin the scale down, and given every β/τ, the large ones do. Held
this way it is nearly as free as with all β integrated out. A held feature keeps its prior
variance, so its λ² moves against the scale.
"""

import math

from bayesrank._native.kernel import kernel
from bayesrank._native.memory import copy, shifted
from bayesrank._native.random import accepts, gamma, normal, uniform
from bayesrank._native.vector_math import log
from bayesrank.samplers.moves.local_scales import draw_multiple, noise_level
from bayesrank.samplers.prior_tables import log_large_prior, look_up
from bayesrank.samplers.solvers.columns import combine
from bayesrank.samplers.solvers.symmetric import add_scaled
from bayesrank.samplers.state import Chain
from bayesrank.samplers.summary import joint_fit


@kernel
def hold(chain: Chain, rate: float) -> float:
    """Hold each predictor's λ² with probability 1 - exp(-rate × λ²). Gives the sum of the rest.

    With indicators, exactly the included features are held.
    """
    scratch, local, count, rest = chain.scratch, chain.local[0], 0, 0.0
    credit = -math.log(uniform(chain.random))
    for at in range(chain.data.n_predictors * chain.data.n_features):
        credit -= rate * local[at]
        if local[at] > 1 if chain.prior.has_indicators else credit < 0:
            scratch.features[count], chain.own.held_logs[count] = at, math.log(local[at])
            count, credit = count + 1, -math.log(uniform(chain.random))
        else:
            rest += local[at]
    scratch.n_large, scratch.features[count] = count, -1
    return rest


@kernel
def log_held_prior(chain: Chain, rate: float, rest: float, factor: float, tau2: float) -> float:
    """Of the held log λ², and of just those being held, once the scale is times `factor`."""
    if chain.prior.has_indicators:
        return log_large_prior(chain.prior, chain.large / factor, tau2)
    scratch, shift, value, probability = chain.scratch, math.log(factor), -rate * rest, 1.0
    for slot in range(scratch.n_large):
        value += look_up(chain.prior.local_density, chain.own.held_logs[slot] - shift)
        probability *= -math.expm1(-rate * chain.local[0][scratch.features[slot]] / factor)
        if probability < 1e-100:
            value, probability = value + math.log(probability), 1.0
    return value + math.log(probability)


@kernel
def _split_off_held(chain: Chain) -> float:
    """Put the part of η that moves in `direction`. Gives Σ slab × β² over that part."""
    data, scratch, prior, slot, squares = chain.data, chain.scratch, chain.prior, 0, 0.0
    p = data.n_columns
    for k in range(data.n_predictors):
        coefs, local, caps = chain.coefs[k], chain.local[k], shifted(chain.own.caps, k * p)
        for j in range(p if prior.has_slab else 0):
            f = data.owners[j]
            caps[j] = prior.slabs[f] * prior.units[f] * local[f]
            squares += prior.slabs[f] * coefs[j] * coefs[j]
        for at in range(data.n_fixed):
            scratch.columns[at], scratch.amounts[at] = p + at, -coefs[p + at]
        count = data.n_fixed
        while slot < scratch.n_large and scratch.features[slot] < (k + 1) * data.n_features:
            f = scratch.features[slot] - k * data.n_features
            for j in range(data.starts[f], data.starts[f + 1]):
                scratch.columns[count], scratch.amounts[count], count = j, -coefs[j], count + 1
                caps[j], squares = 0.0, squares - prior.slabs[f] * coefs[j] * coefs[j]
            slot += 1
        copy(scratch.direction[k], chain.eta[k], data.n_rows)
        combine(chain, scratch.columns, scratch.amounts, count, scratch.direction[k])
    return squares


@kernel
def log_slab_volume(chain: Chain, count: int, scale: float) -> float:
    """Half the sum of log(1 + scale × cap) over the first caps. One logarithm mostly does."""
    total, caps, product = 0.0, chain.own.caps, 1.0
    for j in range(count * chain.prior.has_slab):
        product *= 1 + scale * caps[j]
    if product < math.inf:
        return math.log(product) / 2
    for j in range(count):
        total += log(1 + scale * caps[j])
    return total / 2


@kernel
def _misfit(chain: Chain, root: float) -> float:
    """Minus the log likelihood, or with noise half the weighted squared error."""
    data, rows, trial, total = chain.data, chain.likelihood, chain.scratch.trial, 0.0
    for k in range(data.n_predictors):
        add_scaled(trial[k], chain.eta[k], root - 1, chain.scratch.direction[k], data.n_rows)
    if not data.has_noise:
        return -joint_fit(rows, chain.quadratic, trial)
    response, weights, eta = chain.surrogate.response[0], chain.surrogate.weights[0], trial[0]
    for i in range(data.n_rows):
        total += weights[i] * (response[i] - eta[i]) * (response[i] - eta[i])
    return total / 2 + chain.prior.noise_floor


@kernel
def _apply(chain: Chain, root: float) -> None:
    data, scratch = chain.data, chain.scratch
    for k in range(data.n_predictors):
        add_scaled(chain.eta[k], chain.eta[k], root - 1, scratch.direction[k], data.n_rows)
        coefs = chain.coefs[k]
        for j in range(data.n_columns):
            coefs[j] *= root
    for slot in range(scratch.n_large):
        k = scratch.features[slot] // data.n_features
        f = scratch.features[slot] - k * data.n_features
        chain.local[k][f] /= root * root
        for j in range(data.starts[f], data.starts[f + 1]):
            chain.coefs[k][j] /= root
    chain.scale *= root * root
    chain.drift = chain.drift * root + 1


@kernel
def rescale(chain: Chain, steps: int) -> None:
    data, prior, random = chain.data, chain.prior, chain.random
    multiple = draw_multiple(chain, chain.tuning.held) if prior.has_local_scales else math.inf
    rest = hold(chain, 1 / (multiple * noise_level(chain, chain.scale, chain.noise)))
    squares, shape = _split_off_held(chain), data.n_observed / 2 + prior.noise_shape
    root, noise, height = 1.0, chain.noise, math.nan
    reach = 0.4 if multiple == math.inf else 2 / math.sqrt(chain.scratch.n_large + 1)
    if prior.has_indicators:  # the held features then say nothing of the scale
        reach = 4 * math.exp(-2 * uniform(random))
    misfit = -chain.log_likelihood
    for step in range(steps + 1):
        # The first step with noise moves σ² alone.
        is_jump = step > data.has_noise
        jump = normal(random) * reach * math.exp(-uniform(random)) if is_jump else 0.0
        new_root = root * math.exp(jump)
        factor = new_root * new_root
        if is_jump or (step == 0 and (data.has_noise or data.n_predictors > 1)):
            misfit = _misfit(chain, new_root)
        new_noise = misfit / gamma(random, shape) if step and data.has_noise else noise
        scale = chain.scale * factor
        rate = 1 / (multiple * noise_level(chain, scale, new_noise))
        value = look_up(prior.global_density, math.log(scale / new_noise))
        value += log_held_prior(chain, rate, rest, factor, scale / new_noise)
        value += log_slab_volume(chain, data.n_predictors * data.n_columns, scale)
        value -= factor * squares / 2
        value -= shape * math.log(misfit) if data.has_noise else misfit
        if step == 0 or accepts(random, value - height):
            root, noise, height, chain.log_likelihood = new_root, new_noise, value, -misfit
    chain.noise, chain.large = noise, chain.large / (root * root)
    _apply(chain, root)

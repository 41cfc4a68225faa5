"""Move the global scale while every coefficient stays as it is, which only the prior sees.

The scale is nearly free in two cases, where moves that take coefficients along are slow. Near a
perfect fit it may lie anywhere between the tiny effects and the large ones. With separable classes
it may lie anywhere above the slab.
"""

import math

from bayesrank._native.kernel import kernel
from bayesrank._native.random import accepts, normal, uniform
from bayesrank.samplers.prior_tables import look_up, prior_variance
from bayesrank.samplers.state import Chain

LONGEST_STEP = 12.0  # in the logarithm of the scale


@kernel
def _capping_rate(chain: Chain, f: int, scale: float, local: float) -> float:
    """The variance that f would have without the slab, over the most that the slab allows."""
    return scale * local * chain.prior.units[f] * chain.prior.slabs[f]


@kernel
def _log_capped(chain: Chain, k: int, f: int, scale: float) -> float:
    """The density of a capped feature's coefficients, and the probability of being capped."""
    local, first, stop = chain.local[k][f], chain.data.starts[f], chain.data.starts[f + 1]
    variance, squares = prior_variance(chain.prior, f, scale, local), 0.0
    for j in range(first, stop):
        squares += chain.coefs[k][j] * chain.coefs[k][j]
    value = math.log(-math.expm1(-_capping_rate(chain, f, scale, local)))
    return value - ((stop - first) * math.log(variance) + squares / variance) / 2


@kernel
def _log_prior(chain: Chain, shift: float) -> float:
    """With `shift` added to log τ², and taken from the log λ² of features that are not capped."""
    scale, count = chain.scale * math.exp(shift), chain.data.n_features
    value = look_up(chain.prior.global_density, math.log(scale / chain.noise))
    for k in range(chain.data.n_predictors):
        for f in range(count):
            at = k * count + f
            if chain.scratch.features[at]:
                value += _log_capped(chain, k, f, scale)
            else:
                value += look_up(chain.prior.local_density, chain.own.held_logs[at] - shift)
    return value


@kernel
def rescale_centred(chain: Chain, steps: int) -> None:
    """A feature that counts as capped keeps its λ². Any other keeps its prior variance."""
    local, is_capped, random = chain.local[0], chain.scratch.features, chain.random
    count = chain.data.n_predictors * chain.data.n_features
    for at in range(count):
        rate = _capping_rate(chain, at % chain.data.n_features, chain.scale, local[at])
        is_capped[at] = rate > -math.log(uniform(random))
        chain.own.held_logs[at] = math.log(local[at])
    shift, height = 0.0, _log_prior(chain, 0.0)
    for _ in range(steps):
        proposed = shift + LONGEST_STEP * math.exp(-4 * uniform(random)) * normal(random)
        value = _log_prior(chain, proposed)
        if accepts(random, value - height):
            shift, height = proposed, value
    factor = math.exp(shift)
    chain.scale *= factor
    for at in range(count):
        if not is_capped[at]:
            local[at] /= factor

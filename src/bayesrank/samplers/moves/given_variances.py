"""Move the global scale while every prior variance stays as it is, which only the prior sees.

Near a perfect fit, large and small effects are many powers of ten apart, and the scale may lie
anywhere between them. Moves that take the small effects along cross that range only slowly.
"""

import math

from bayesrank._native.kernel import kernel
from bayesrank._native.random import accepts, normal, uniform
from bayesrank.samplers.prior_tables import look_up
from bayesrank.samplers.state import Chain

LONGEST_STEP = 12.0  # in the logarithm of the scale


@kernel
def _log_prior(chain: Chain, count: int, shift: float) -> float:
    """With `shift` added to log τ², and taken from every log λ²."""
    value = look_up(chain.prior.global_density, math.log(chain.scale / chain.noise) + shift)
    for at in range(count):
        value += look_up(chain.prior.local_density, chain.own.held_logs[at] - shift)
    return value


@kernel
def rescale_given_variances(chain: Chain, steps: int) -> None:
    local, count = chain.local[0], chain.data.n_predictors * chain.data.n_features
    for at in range(count):
        chain.own.held_logs[at] = math.log(local[at])
    shift, height = 0.0, _log_prior(chain, count, 0.0)
    for _ in range(steps):
        step = LONGEST_STEP * math.exp(-3 * uniform(chain.random))
        proposed = shift + step * normal(chain.random)
        value = _log_prior(chain, count, proposed)
        if accepts(chain.random, value - height):
            shift, height = proposed, value
    factor = math.exp(shift)
    chain.scale *= factor
    for at in range(count):
        local[at] /= factor

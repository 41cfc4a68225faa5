"""Move the prior's scales given the coefficients, which needs no likelihood.

That is cheap, and does well for large coefficients, above all those that a slab has capped.
"""

import math

from bayesrank._native.kernel import kernel
from bayesrank._native.random import accepts, normal, pick
from bayesrank.samplers.moves.global_scale import log_slab_volume
from bayesrank.samplers.moves.local_scales import noise_level, propose, set_local
from bayesrank.samplers.prior_tables import look_up, prior_variance
from bayesrank.samplers.state import Chain

LOCAL_STEPS, COMMON_STEPS = 2, 8
LEAST_SIZE = 0.1  # in noise levels


@kernel
def redraw_large_locals(chain: Chain, _: int) -> None:
    """Features are chosen by their coefficients, which stay as they are."""
    data, prior, starts = chain.data, chain.prior, chain.data.starts
    least = LEAST_SIZE * noise_level(chain, chain.scale, chain.noise)
    for k in range(data.n_predictors):
        coefs, local = chain.coefs[k], chain.local[k]
        for f in range(data.n_features):
            squares, width = 0.0, starts[f + 1] - starts[f]
            for j in range(starts[f], starts[f + 1]):
                squares += coefs[j] * coefs[j]
            centre = squares / (width * chain.scale * prior.units[f])
            for _ in range(LOCAL_STEPS if centre > least else 0):
                new = propose(chain, f, local[f], 1 + pick(chain.random, 2), centre)
                before = prior_variance(prior, f, chain.scale, local[f])
                after = prior_variance(prior, f, chain.scale, new)
                gain = width * math.log(before / after) + squares * (1 / before - 1 / after)
                if accepts(chain.random, gain / 2 + chain.scratch.log_odds):
                    set_local(chain, local, f, new)


@kernel
def redraw_common_scale(chain: Chain, _: int) -> None:
    """Move the scale given all coefficients, under a prior without local scales."""
    data, prior, squares = chain.data, chain.prior, 0.0
    for k in range(data.n_predictors):
        for f in range(data.n_features):
            for j in range(data.starts[f], data.starts[f + 1]):
                squares += chain.coefs[k][j] * chain.coefs[k][j] / prior.units[f]
                chain.own.caps[k * data.n_columns + j] = prior.slabs[f] * prior.units[f]
    count, height = data.n_predictors * data.n_columns, math.nan
    for step in range(COMMON_STEPS + 1):
        jump = normal(chain.random) * 3 / math.sqrt(count) if step else 0.0
        scale = chain.scale * math.exp(jump)
        value = look_up(prior.global_density, math.log(scale / chain.noise))
        value += log_slab_volume(chain, scale) - (count * math.log(scale) + squares / scale) / 2
        if step == 0 or accepts(chain.random, value - height):
            chain.scale, height = scale, value

"""Move the prior's scales given the coefficients, which needs no likelihood.

That is cheap, and does well for large coefficients, above all those that a slab has capped.
"""

import math

from bayesrank._native.kernel import kernel
from bayesrank._native.random import accepts, normal, pick
from bayesrank.samplers.moves.global_scale import log_slab_volume
from bayesrank.samplers.moves.local_scales import noise_level, propose, set_local
from bayesrank.samplers.prior_tables import log_large_prior, look_up, prior_variance
from bayesrank.samplers.state import Chain

LOCAL_STEPS, COMMON_STEPS = 2, 6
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
def redraw_variances(chain: Chain, _: int) -> None:
    """Without continuous local scales: move any large effects' variance, and then the rest's."""
    data, prior, caps = chain.data, chain.prior, chain.own.caps
    large, small = chain.scale * chain.large, chain.scale
    for moves_large in range(prior.has_indicators, -1, -1):
        count, squares, height = 0, 0.0, math.nan
        for k in range(data.n_predictors):
            coefs, local = chain.coefs[k], chain.local[k]
            for j in range(data.n_columns):
                f = data.owners[j]
                if (local[f] > 1) == moves_large:
                    squares += coefs[j] * coefs[j] / prior.units[f]
                    caps[count], count = prior.slabs[f] * prior.units[f], count + 1
        for step in range(COMMON_STEPS + 1):
            jump = normal(chain.random) * 3 / math.sqrt(count + 1) if step else 0.0
            moved = (large if moves_large else small) * math.exp(jump)
            new_large, new_small = (moved, small) if moves_large else (large, moved)
            tau2 = new_small / chain.noise
            value = log_slab_volume(chain, count, moved) - count * math.log(moved) / 2
            value += look_up(prior.global_density, math.log(tau2)) - squares / moved / 2
            if prior.has_indicators:
                value += log_large_prior(prior, new_large / new_small, tau2)
            if step == 0 or accepts(chain.random, value - height):
                large, small, height = new_large, new_small, value
    chain.scale, chain.large, local = small, large / small, chain.local[0]
    for at in range(data.n_predictors * data.n_features):
        local[at] = chain.large if local[at] > 1 else 1.0

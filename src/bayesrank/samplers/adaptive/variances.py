"""The one move that the adaptive prior adds to the general sampler."""

import math

from bayesrank._native.kernel import kernel
from bayesrank._native.random import accepts, normal
from bayesrank._native.vector_math import log
from bayesrank.samplers.prior_tables import log_large_prior, look_up
from bayesrank.samplers.state import Chain

STEPS = 6  # for each of the two


@kernel
def _log_density(chain: Chain, first: int, stop: int, variance: float) -> float:
    """Of the coefficients that are listed in these places."""
    squares, slabs, total = chain.own.squares, chain.own.slabs, 0.0
    for at in range(first, stop):
        precision = 1 / variance + slabs[at]
        total += log(precision) - precision * squares[at]
    return total / 2


@kernel
def redraw_variances(chain: Chain, _: int) -> None:
    """Given all coefficients, move the large effects' variance, and then the background's."""
    data, own, prior = chain.data, chain.own, chain.prior
    count, n_large, n_small = data.n_predictors * data.n_columns, 0, 0
    for k in range(data.n_predictors):
        for f in range(data.n_features):
            is_large = chain.local[k][f] > 1
            for j in range(data.starts[f], data.starts[f + 1]):
                at = n_large if is_large else count - 1 - n_small
                n_large, n_small = n_large + is_large, n_small + (not is_large)
                own.squares[at] = chain.coefs[k][j] * chain.coefs[k][j]
                own.slabs[at] = prior.slabs[f]
    large, small = chain.scale * chain.large, chain.scale
    for moves_large in (True, False):
        first, stop = (0, n_large) if moves_large else (n_large, count)
        height = math.nan
        for step in range(STEPS + 1):
            jump = normal(chain.random) * 3 / math.sqrt(stop - first + 1) if step else 0.0
            moved = (large if moves_large else small) * math.exp(jump)
            new_large, new_small = (moved, small) if moves_large else (large, moved)
            tau2 = new_small / chain.noise
            value = _log_density(chain, first, stop, moved)
            value += look_up(prior.global_density, math.log(tau2))
            value += log_large_prior(prior, new_large / new_small, tau2)
            if step == 0 or accepts(chain.random, value - height):
                large, small, height = new_large, new_small, value
    chain.scale, chain.large, local = small, large / small, chain.local[0]
    for at in range(data.n_predictors * data.n_features):
        local[at] = chain.large if local[at] > 1 else 1.0

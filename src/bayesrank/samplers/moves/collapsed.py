"""Rounds of moves with every coefficient integrated out, for a target with noise and few rows.

Where features can fit anything, chains linger in narrow modes. So the rounds sample a posterior
that is weighted towards there, and each counts with the inverse of that weight as its probability.
The states after those that count follow the posterior itself: see docs/contributing/moves.md.
"""

import math

from bayesrank._native.kernel import address_of, kernel
from bayesrank._native.memory import clear, copy
from bayesrank._native.random import normal, uniform
from bayesrank.samplers.moves.local_scales import move_local_scales
from bayesrank.samplers.moves.marginal_scale import ceiling, crowding_weight, rescale_marginally
from bayesrank.samplers.prior_tables import prior_variance
from bayesrank.samplers.solvers.columns import combine, correlate
from bayesrank.samplers.solvers.covariance import (
    MOST_UPDATES,
    SOLVED,
    flush,
    invert,
    try_change,
    update_spread,
)
from bayesrank.samplers.solvers.symmetric import add_scaled, dot, multiply
from bayesrank.samplers.state import COLLAPSED, Chain


@kernel
def _fill_variances(chain: Chain) -> float:
    """Put each column's prior variance in `variances`. Gives the largest."""
    starts, largest = chain.data.starts, 0.0
    for f in range(chain.data.n_features):
        variance = prior_variance(chain.prior, f, chain.scale, chain.local[0][f])
        largest = variance if variance > largest else largest
        for j in range(starts[f], starts[f + 1]):
            chain.own.variances[j] = variance
    return largest


@kernel
def _draw_coefs(chain: Chain) -> None:
    """A prior draw, corrected towards the data (Bhattacharya, Chakraborty and Mallick 2016)."""
    data, covariance, scratch, n = chain.data, chain.covariance, chain.scratch, chain.data.n_rows
    coefs, eta, variances, p = chain.coefs[0], chain.eta[0], chain.own.variances, data.n_columns
    y, weights, solved = chain.surrogate.response[0], chain.surrogate.weights[0], scratch.slopes
    _fill_variances(chain)
    for j in range(p):
        coefs[j] = math.sqrt(variances[j]) * normal(chain.random)
    clear(scratch.residual, n)
    combine(chain, data.every_column, coefs, p, scratch.residual)
    for i in range(n):
        eta[i] = y[i] - math.sqrt(chain.noise / weights[i]) * normal(chain.random)
    add_scaled(covariance.vectors[SOLVED], eta, -1.0, scratch.residual, n)
    multiply(covariance.inverse, covariance.vectors[SOLVED], n, solved)
    correlate(chain, data.every_column, p, solved, scratch.amounts)
    for j in range(p):
        coefs[j] += variances[j] * scratch.amounts[j]
    for i in range(n):
        eta[i] -= chain.noise / weights[i] * solved[i]
    for k in range(data.n_fixed):
        along = dot(covariance.fixed_parts[k], coefs, p - p % 4)
        for j in range(p - p % 4, p):
            along += covariance.fixed_parts[k][j] * coefs[j]
        coefs[p + k] = dot(covariance.fixed_duals[k], eta, n) - along
    chain.drift = 0.0


@kernel
def move_collapsed(chain: Chain, rounds: int) -> None:
    tuning, covariance, count = chain.tuning, chain.covariance, chain.data.n_features
    scale, noise, large, n_included = chain.scale, chain.noise, chain.large, chain.n_included
    chain.tried[COLLAPSED] += 1
    if not _fill_variances(chain) <= ceiling(chain, scale, noise):
        return
    copy(chain.scratch.saved_local, chain.local[0], count)
    while rounds:
        multiple, may_move = 0.0, True
        while multiple == 0:
            update_spread(chain)
            multiple, may_move = rescale_marginally(chain, may_move), False
        if not multiple > 0:
            copy(chain.local[0], chain.scratch.saved_local, count)
            chain.scale, chain.noise, covariance.updates = scale, noise, MOST_UPDATES
            chain.large, chain.n_included = large, n_included
            return
        invert(chain, multiple)
        covariance.ceiling = ceiling(chain, chain.scale, chain.noise)
        solver = address_of(try_change)
        move_local_scales(chain, solver, tuning.collapsed_mix, tuning.collapsed_moves, False)
        flush(chain)
        if uniform(chain.random) * crowding_weight(chain, chain.scale / chain.noise) < 1:
            rounds -= 1
    chain.accepted[COLLAPSED] += 1
    _draw_coefs(chain)

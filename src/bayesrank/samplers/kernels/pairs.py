"""Move the local scales of two near-copies together, with every coefficient integrated out.

If it is their difference that predicts, neither is any use until both are very large.
"""

import math

import numpy as np

from bayesrank._arrays import Array
from bayesrank._compile import in_leaf, leaf
from bayesrank.samplers.kernels.covariance import (
    SOLVED_X,
    Covariance,
    add_variance,
    precision_of,
    score_of,
    solve,
)
from bayesrank.samplers.kernels.law import look_up
from bayesrank.samplers.kernels.quantiles import draw_local
from bayesrank.samplers.kernels.symmetric import dot
from bayesrank.samplers.kernels.trades import Market

STEPS = 6
SPAN = 24.0  # of log λ² above the threshold


@in_leaf
def _log_prior_over_proposal(market: Market, first: float, second: float) -> float:
    """Half of the proposals are from the prior, and half have both scales large and alike."""
    x, y = math.log(first), math.log(second)
    prior = look_up(market.table, x) + look_up(market.table, y)
    if not 0 <= x - math.log(market.threshold) <= SPAN:
        return 0.0
    return -math.log1p(math.exp(-((x - y) ** 2) / 2 - prior) / (SPAN * math.sqrt(2 * math.pi)))


@leaf
def move_pair(
    rng: np.random.Generator, market: Market, covariance: Covariance, local: Array, f: int, g: int
) -> None:
    columns, vectors = market.columns, covariance.vectors
    solve(covariance, columns, f)
    s, link = dot(vectors, SOLVED_X, columns, f), dot(vectors, SOLVED_X, columns, g)
    t = precision_of(covariance, columns, g)
    a, b = score_of(covariance, columns, f), score_of(covariance, columns, g)
    first, second = local[f], local[g]
    height = _log_prior_over_proposal(market, first, second)
    for _ in range(STEPS):
        if rng.random() < 0.5:
            x, y = draw_local(rng, market.quantiles), draw_local(rng, market.quantiles)
        else:
            x = market.threshold * math.exp(SPAN * rng.random())
            y = x * math.exp(rng.standard_normal())
        v, w = market.scale * (x - local[f]), market.scale * (y - local[g])
        growth = (1 + v * s) * (1 + w * t) - v * w * link * link
        fit = v * a * a * (1 + w * t) + w * b * b * (1 + v * s) - 2 * v * w * link * a * b
        value = (fit / growth - math.log(growth)) / 2 + _log_prior_over_proposal(market, x, y)
        if max(x, y) < market.ceiling and value - height > -rng.standard_exponential():
            first, second, height = x, y, value
    if first == local[f]:
        return
    add_variance(covariance, market.scale * (first - local[f]), s, a)
    solve(covariance, columns, g)
    t, b = dot(vectors, SOLVED_X, columns, g), score_of(covariance, columns, g)
    add_variance(covariance, market.scale * (second - local[g]), t, b)
    local[f], local[g] = first, second

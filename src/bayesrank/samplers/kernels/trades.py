"""Move local scales across a threshold, with every coefficient integrated out.

Most features are too small to matter, so the work goes to the few above the threshold: they are
born, die, change size, and trade places with small ones. Each proposal costs O(n²).
"""

import math
from typing import NamedTuple

import numpy as np
from numba import intp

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
from bayesrank.samplers.kernels.quantiles import Quantiles, draw_local
from bayesrank.samplers.kernels.symmetric import dot

OFFERS = 14  # in a visit to a large feature
RESIZE_SHARE = 0.25  # of those


class Market(NamedTuple):
    """One round's terms."""

    columns: Array
    table: Array  # the log density of log λ²
    quantiles: Quantiles
    scale: float
    threshold: float  # on λ²
    ceiling: float  # for the sake of rounding
    tickets: Array  # a small feature is drawn from these,
    log_chances: Array  # and so with these log probabilities


@in_leaf
def _pick(rng: np.random.Generator, count: int) -> int:
    return int(rng.random() * count)


@in_leaf
def _pick_feature(rng: np.random.Generator, market: Market) -> int:
    return intp(market.tickets[_pick(rng, market.tickets.size)])


@in_leaf
def _log_gain(change: float, precision: float, score: float) -> float:
    """The log Bayes factor for adding `change` to a prior variance."""
    growth = 1 + change * precision
    return (change * score * score / growth - math.log(growth)) / 2


@in_leaf
def _log_hope(
    variance: float, precision: float, score: float, new_score: float, bias: float
) -> float:
    """The log chance that an offer gets the O(n²) look. The final odds allow for it.

    It is a generous guess, from supposing that the new feature has the old one's precision.
    """
    gain = (1.2 * new_score**2 - score**2) * variance / (1 + variance * precision)
    return min(gain / 2 + bias + 0.3, 0.0)


@leaf
def _offer(
    rng: np.random.Generator,
    market: Market,
    covariance: Covariance,
    local: Array,
    f: int,
    new: float,
    log_odds: float,
) -> bool:
    precision = precision_of(covariance, market.columns, f)
    score, change = score_of(covariance, market.columns, f), market.scale * (new - local[f])
    if not _log_gain(change, precision, score) + log_odds > -rng.standard_exponential():
        return False
    solve(covariance, market.columns, f)
    add_variance(covariance, change, precision, score)
    local[f] = new
    return True


@in_leaf
def _log_birth_odds(market: Market, f: int, excess: float, count: int) -> float:
    """Of f becoming one of `count` large features, with log λ² at `excess` over the threshold."""
    # A birth proposes an exponential excess of mean 2, and a death a draw from the prior.
    prior = look_up(market.table, math.log(market.threshold) + excess)
    return prior + excess / 2 + math.log(2 / count) - market.log_chances[f]


@leaf
def _visit(
    rng: np.random.Generator, market: Market, covariance: Covariance, local: Array, f: int
) -> int:
    """Lift the scale off the large feature f, then resize it and pass it among small features.

    It hides the small scale of whoever holds it, so f is given one from the prior. Only the last
    holder changes the covariance, and is returned.
    """
    columns, vectors, scale = market.columns, covariance.vectors, market.scale
    size, hidden = local[f], draw_local(rng, market.quantiles)
    if hidden > market.threshold:
        return f
    solve(covariance, columns, f)
    own_precision, own_score = dot(vectors, SOLVED_X, columns, f), score_of(covariance, columns, f)
    lifted = scale * (size - hidden)
    left = 1 - lifted * own_precision
    if not left > 0:
        return f
    holder, precision, score, under = f, own_precision / left, own_score / left, hidden
    height = _log_gain(lifted, precision, score)
    for _ in range(OFFERS):
        g = _pick_feature(rng, market)
        if rng.random() < RESIZE_SHARE:
            here = math.log(size)
            there = here + 2 * rng.standard_normal()
            new = math.exp(there)
            gain = _log_gain(scale * (new - under), precision, score)
            odds = gain - height + look_up(market.table, there) - look_up(market.table, here)
            if market.threshold < new < market.ceiling and odds > -rng.standard_exponential():
                size, height = new, gain
        elif g != holder and (g == f or local[g] <= market.threshold):
            link = dot(vectors, SOLVED_X, columns, g)
            new_score = score_of(covariance, columns, g) + lifted / left * link * own_score
            bias = market.log_chances[holder] - market.log_chances[g]
            hope = _log_hope(scale * size, precision, score, new_score, bias)
            if hope < 0 and hope < -rng.standard_exponential():
                continue
            new_precision = precision_of(covariance, columns, g) + lifted / left * link * link
            new_under = hidden if g == f else local[g]
            gain = _log_gain(scale * (size - new_under), new_precision, new_score)
            hope_back = _log_hope(scale * size, new_precision, new_score, score, -bias)
            if gain - height + bias + hope_back - hope > -rng.standard_exponential():
                holder, under, height = g, new_under, gain
                precision, score = new_precision, new_score
    new = size if holder == f else hidden
    if new != local[f]:
        add_variance(covariance, scale * (new - local[f]), own_precision, own_score)
        local[f] = new
    if holder != f:
        solve(covariance, columns, holder)
        add_variance(covariance, scale * (size - under), precision, score)
        local[holder] = size
    return holder


@leaf
def trade(
    rng: np.random.Generator,
    market: Market,
    covariance: Covariance,
    local: Array,
    moves: int,
    visit_share: float,
) -> None:
    """Make `moves` moves, each a visit, a birth or a death."""
    large, count = covariance.features, 0
    for f in range(local.size):
        if local[f] > market.threshold:
            large[count], count = f, count + 1
    for _ in range(moves):
        u, slot = rng.random(), _pick(rng, count)
        if u < (1 - visit_share) / 2:
            f = _pick_feature(rng, market)
            if local[f] > market.threshold:
                continue
            excess = 2 * rng.standard_exponential()
            new = market.threshold * math.exp(excess)
            odds = _log_birth_odds(market, f, excess, count + 1)
            if new < market.ceiling and _offer(rng, market, covariance, local, f, new, odds):
                large[count], count = f, count + 1
        elif count == 0:
            continue
        elif u < 1 - visit_share:
            f, small = large[slot], draw_local(rng, market.quantiles)
            odds = -_log_birth_odds(market, f, math.log(local[f] / market.threshold), count)
            if small <= market.threshold and _offer(rng, market, covariance, local, f, small, odds):
                large[slot], count = large[count - 1], count - 1
        else:
            large[slot] = _visit(rng, market, covariance, local, large[slot])

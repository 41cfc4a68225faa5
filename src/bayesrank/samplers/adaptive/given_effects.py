"""Moves that hold the other members' effects, so that each costs O(n) however many there are.

With many weak members, their number is a slow random walk that needs thousands of steps. These
supply them. The background and σ² stay integrated out, and only lone columns come and go.
"""

import math

from bayesrank._native.compile import inlined
from bayesrank._native.kernel import kernel
from bayesrank._native.lanes import load, repeated, total
from bayesrank._native.random import accepts, gamma, normal, pick, uniform
from bayesrank._native.structs import WIDTH
from bayesrank.samplers.adaptive.factor import column, reweigh, subtract_effect
from bayesrank.samplers.adaptive.proposals import (
    log_scale_prior,
    propose_feature,
    propose_scales,
    record,
)
from bayesrank.samplers.adaptive.state import Walker

SWAP_SHARE, SCALE_SHARE = 0.4, 0.025  # of the moves. Births and deaths share the rest equally
WIDEST_JUMP = 3.0  # of log h


@inlined
def _is_lone(walker: Walker, f: int) -> bool:
    return bool(walker.pool.starts[f + 1] - walker.pool.starts[f] == 1)


@kernel
def _look(walker: Walker, f: int) -> float:
    """Find `precision`, `score` and `gain` as if f were no member. Gives the misfit without it."""
    held, j = walker.held, walker.pool.starts[f]
    values, squares, products = column(walker, j), repeated(0.0), repeated(0.0)
    for i in range(0, walker.problem.n_rows, WIDTH):
        lanes = load(values, i)
        weighted = lanes * load(walker.weights, i)
        squares, products = squares + weighted * lanes, products + weighted * load(held.residual, i)
    effect = held.effects[j] if walker.is_member[f] else 0.0
    precision, g = total(squares), walker.large
    score = total(products) + precision * effect
    left = held.misfit + effect * (2 * score - effect * (precision + 1 / g))
    rest = left - score * score / (precision + 1 / g)
    rest = rest if rest > walker.problem.unexplained else walker.problem.unexplained
    degrees = walker.problem.degrees + walker.size - walker.is_member[f]
    held.precision, held.score = precision, score
    held.gain = (degrees * math.log(left / rest) - math.log(1 + g * precision)) / 2
    return left


@kernel
def _add(walker: Walker, f: int, slot: int) -> None:
    """f was looked at last."""
    held, j, random = walker.held, walker.pool.starts[f], walker.random
    precision = held.precision + 1 / walker.large
    rest = held.misfit - held.score * held.score / precision
    rest = rest if rest > walker.problem.unexplained else walker.problem.unexplained
    noise = rest / (2 * gamma(random, (walker.problem.degrees + walker.size) / 2))
    error = normal(random) * math.sqrt(noise)
    held.effects[j] = held.score / precision + error / math.sqrt(precision)
    subtract_effect(walker, held.residual, j, held.effects[j])
    held.misfit, walker.size = rest + error * error, walker.size + 1
    walker.members[slot], walker.is_member[f] = f, True


@kernel
def _remove(walker: Walker, f: int, left: float) -> None:
    held, j = walker.held, walker.pool.starts[f]
    subtract_effect(walker, held.residual, j, -held.effects[j])
    held.misfit, walker.size, walker.is_member[f] = left, walker.size - 1, False


@kernel
def _birth(walker: Walker) -> None:
    f, count, held = propose_feature(walker), walker.n_members, walker.held
    if not _is_lone(walker, f):
        return
    left, degrees, is_member = _look(walker, f), walker.problem.degrees, walker.is_member[f]
    log_odds = held.gain + walker.problem.inclusion_odds[count - is_member]
    degrees += walker.size
    baseline = walker.spread * held.misfit / max(degrees - 2, 1.0)
    record(walker, f, held.precision, held.score, left, degrees - is_member, log_odds, baseline)
    log_odds += walker.pool.log_rarity[f] - math.log(count + 1)
    if not is_member and accepts(walker.random, log_odds):
        _add(walker, f, count)
        walker.n_members = count + 1


@kernel
def _death(walker: Walker) -> None:
    slot = pick(walker.random, walker.n_members)
    f, count = walker.members[slot], walker.n_members
    if not _is_lone(walker, f):
        return
    left = _look(walker, f)
    log_odds = walker.held.gain + walker.problem.inclusion_odds[count - 1]
    if accepts(walker.random, math.log(count) - log_odds - walker.pool.log_rarity[f]):
        _remove(walker, f, left)
        walker.members[slot], walker.n_members = walker.members[count - 1], count - 1


@kernel
def _swap(walker: Walker) -> None:
    """If just one of two correlated features is a member, offer its place to the other."""
    held, pair = walker.held, walker.held.pairs[pick(walker.random, walker.held.n_pairs)]
    if walker.is_member[pair[0]] == walker.is_member[pair[1]]:
        return
    f, g, slot = pair[walker.is_member[pair[1]]], pair[walker.is_member[pair[0]]], 0
    while walker.members[slot] != f:
        slot += 1
    _remove(walker, f, _look(walker, f))
    precision, score, gain = held.precision, held.score, held.gain
    _look(walker, g)
    if not accepts(
        walker.random, held.gain - gain + walker.pool.own_odds[g] - walker.pool.own_odds[f]
    ):
        g, held.precision, held.score = f, precision, score
    _add(walker, g, slot)


@kernel
def _log_posterior(walker: Walker) -> float:
    """Of h and g. It also finds the misfit afresh."""
    held, problem, volume, squares = walker.held, walker.problem, reweigh(walker), 0.0
    for slot in range(walker.n_members):
        f = walker.members[slot]
        for j in range(walker.pool.starts[f], walker.pool.starts[f + 1]):
            squares += held.effects[j] * held.effects[j]
    errors, weights, residual = repeated(0.0), walker.weights, held.residual
    for i in range(0, problem.n_rows, WIDTH):
        errors = errors + load(weights, i) * load(residual, i) * load(residual, i)
    held.misfit = problem.unexplained + total(errors) + squares / walker.large
    volume -= walker.size * math.log(walker.large)
    value = (volume - (problem.degrees + walker.size) * math.log(held.misfit)) / 2
    return value + log_scale_prior(walker)


@kernel
def _move_scales(walker: Walker) -> None:
    h, g, height = walker.background, walker.large, _log_posterior(walker)
    propose_scales(walker, h, g, WIDEST_JUMP)
    if not accepts(walker.random, _log_posterior(walker) - height):
        walker.background, walker.large = h, g
        _log_posterior(walker)


@kernel
def move_given_effects(walker: Walker, moves: int) -> None:
    """`held` must have a draw of the effects and their residual. The factor is left out of date."""
    _log_posterior(walker)
    for _ in range(moves):
        kind = uniform(walker.random)
        if kind < SCALE_SHARE:
            _move_scales(walker)
        elif kind < (1 + SCALE_SHARE - SWAP_SHARE) / 2:
            _birth(walker)
        elif walker.n_members and kind < 1 - SWAP_SHARE:
            _death(walker)
        elif walker.n_members and walker.held.n_pairs:
            _swap(walker)

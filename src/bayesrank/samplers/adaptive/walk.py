"""Births, deaths and swaps of large effects, and moves of h and g. None of them reads X."""

import math

from bayesrank._native.compile import inlined
from bayesrank._native.kernel import kernel
from bayesrank._native.memory import copy
from bayesrank._native.random import accepts, gamma, normal, pick, uniform
from bayesrank.samplers.adaptive.factor import (
    append,
    log_gain,
    misfit,
    move_to_end,
    rebuild,
    subtract_effect,
)
from bayesrank.samplers.adaptive.given_effects import move_given_effects
from bayesrank.samplers.adaptive.proposals import (
    log_scale_prior,
    propose_feature,
    propose_scales,
    record,
)
from bayesrank.samplers.adaptive.state import Walker

SWAP_SHARE = 0.12  # of the moves. Births and deaths share the rest equally
OFFERS = 8  # in a swap
WIDEST_JUMP = 9.0  # of log h


@inlined
def _baseline(walker: Walker, size: int) -> float:
    return walker.spread * misfit(walker, size) / max(walker.problem.degrees - 2, 1.0)


@kernel
def _record(walker: Walker, f: int, first: int, log_odds: float, baseline: float) -> None:
    """f's columns are last."""
    root, degrees = walker.factor[first][first], walker.problem.degrees
    precision, score = root * root - 1 / walker.large, walker.solved[first] * root
    record(walker, f, precision, score, misfit(walker, first), degrees, log_odds, baseline)


@kernel
def _birth(walker: Walker) -> None:
    f, count, first = propose_feature(walker), walker.n_members, walker.size
    baseline, odds = _baseline(walker, first), walker.problem.inclusion_odds
    if walker.is_member[f]:
        first = move_to_end(walker, f)
        _record(walker, f, first, log_gain(walker, first) + odds[count - 1], baseline)
        return
    append(walker, f)
    log_odds = log_gain(walker, first) + odds[count]
    _record(walker, f, first, log_odds, baseline)
    if accepts(walker.random, log_odds + walker.pool.log_rarity[f] - math.log(count + 1)):
        walker.members[count], walker.is_member[f], walker.n_members = f, True, count + 1
    else:
        walker.size = first


@kernel
def _death(walker: Walker) -> None:
    count = walker.n_members
    slot = pick(walker.random, count)
    f = walker.members[slot]
    first = move_to_end(walker, f)
    log_odds = log_gain(walker, first) + walker.problem.inclusion_odds[count - 1]
    if accepts(walker.random, math.log(count) - log_odds - walker.pool.log_rarity[f]):
        walker.members[slot], walker.is_member[f] = walker.members[count - 1], False
        walker.size, walker.n_members = first, count - 1


@kernel
def _swap(walker: Walker) -> None:
    """Offer one member's place to several others in turn."""
    slot, rarity = pick(walker.random, walker.n_members), walker.pool.log_rarity
    f = walker.members[slot]
    first = move_to_end(walker, f)
    height = log_gain(walker, first) + rarity[f]
    for _ in range(OFFERS):
        g = propose_feature(walker)
        if walker.is_member[g]:
            continue
        walker.size = first
        append(walker, g)
        value = log_gain(walker, first) + rarity[g]
        if accepts(walker.random, value - height):
            walker.is_member[f], walker.is_member[g], f, height = False, True, g, value
    walker.size, walker.members[slot] = first, f
    append(walker, f)


@kernel
def _move_scales(walker: Walker, steps: int) -> None:
    """It leaves the factor up to date, even with no steps."""
    h, g = walker.background, walker.large
    height, is_current = rebuild(walker) + log_scale_prior(walker), True
    for _ in range(steps):
        propose_scales(walker, h, g, WIDEST_JUMP)
        value = rebuild(walker) + log_scale_prior(walker)
        is_current = accepts(walker.random, value - height)
        if is_current:
            h, g, height = walker.background, walker.large, value
    walker.background, walker.large = h, g
    if not is_current:
        rebuild(walker)


@kernel
def _draw_effects(walker: Walker, draw: int) -> None:
    """Draw σ², and then the large effects. They go to this row of the path, and to `held`."""
    problem, path, size, held = walker.problem, walker.path, walker.size, walker.held
    noise = misfit(walker, size) / (2 * gamma(walker.random, problem.degrees / 2))
    scalars, effects = path.scalars[draw], path.effects[draw]
    scalars[0], scalars[1], scalars[2] = walker.background, walker.large, noise
    path.sizes[draw] = size
    copy(path.columns[draw], walker.columns, size)
    copy(held.residual, problem.target, problem.n_rows)
    for at in range(size - 1, -1, -1):
        value = walker.solved[at] + math.sqrt(noise) * normal(walker.random)
        for later in range(at + 1, size):
            value -= walker.factor[later][at] * effects[later]
        held.effects[walker.columns[at]] = effects[at] = value / walker.factor[at][at]
        subtract_effect(walker, held.residual, walker.columns[at], effects[at])
    copy(path.residuals[draw], held.residual, problem.n_rows)


@kernel
def walk(walker: Walker, draws: int, rounds: int, steps: int, moves: int, held_moves: int) -> None:
    """A round has `held_moves` given the effects, `steps` of the scales, and `moves` of members."""
    rebuild(walker)
    _draw_effects(walker, 0)
    for draw in range(draws):
        for _ in range(rounds):
            move_given_effects(walker, held_moves)
            _move_scales(walker, steps)
            for _move in range(moves):
                kind = uniform(walker.random)
                if kind < (1 - SWAP_SHARE) / 2:
                    _birth(walker)
                elif walker.n_members and kind < 1 - SWAP_SHARE:
                    _death(walker)
                elif walker.n_members:
                    _swap(walker)
            walker.baseline_sum += _baseline(walker, walker.size) / rounds
            _draw_effects(walker, draw)

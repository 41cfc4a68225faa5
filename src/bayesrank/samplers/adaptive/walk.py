"""Births, deaths and swaps of large effects, and moves of h and g. None of them reads X."""

import math

from bayesrank._compile import inlined
from bayesrank._native.kernel import kernel
from bayesrank._native.lanes import load, repeated, store, total
from bayesrank._native.memory import copy
from bayesrank._native.random import accepts, gamma, normal, pick, uniform
from bayesrank._native.structs import WIDTH
from bayesrank.samplers.adaptive.factor import (
    append,
    column,
    log_gain,
    mean_square,
    misfit,
    move_to_end,
    rebuild,
)
from bayesrank.samplers.adaptive.state import CHANCES, EXCESS, VISITS, Walker
from bayesrank.samplers.prior_tables import look_up

SWAP_SHARE = 0.12  # of the moves. Births and deaths share the rest equally
OFFERS = 8  # in a swap, that get the full look
SCALE_STEPS = 4  # in a round


@kernel
def _propose(walker: Walker) -> int:
    level, low, high = uniform(walker.random), -1, walker.pool.n_features - 1
    while high - low > 1:
        middle = (low + high) >> 1
        if walker.pool.cumulative[middle] < level:
            low = middle
        else:
            high = middle
    return high


@inlined
def _baseline(walker: Walker, size: int) -> float:
    return walker.spread * misfit(walker, size) / max(walker.problem.degrees - 2, 1.0)


@kernel
def _record(walker: Walker, f: int, first: int, log_odds: float, baseline: float) -> None:
    """Add up what is expected of f, whose columns are last, given the other members."""
    chance, sums = 1 / (1 + math.exp(-log_odds)), walker.sums
    root, h, g = walker.factor[first][first], walker.background, walker.large
    precision, score, left = root * root - 1 / g, walker.solved[first] * root, misfit(walker, first)
    square = mean_square(precision, score, left, chance, h, g, walker.problem.degrees)
    sums[VISITS][f] += 1
    sums[CHANCES][f] += chance
    sums[EXCESS][f] += square - baseline


@kernel
def _birth(walker: Walker) -> None:
    f, count, first = _propose(walker), walker.n_members, walker.size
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
def _likeness(walker: Walker, f: int, g: int) -> float:
    """The squared correlation of two features' first columns, if they are of unit length."""
    x, y = column(walker, walker.pool.starts[f]), column(walker, walker.pool.starts[g])
    sums = repeated(0.0)
    for i in range(0, walker.problem.n_rows, WIDTH):
        sums = sums + load(x, i) * load(y, i)
    return total(sums) * total(sums)


@kernel
def _swap(walker: Walker) -> None:
    """Offer one member's place to several others in turn.

    Among many members, most offers are to features that could not stand in for this one. So a
    chance that is the same both ways, and costs O(n), decides which get the full look.
    """
    slot, rarity = pick(walker.random, walker.n_members), walker.pool.log_rarity
    f, stretch = walker.members[slot], 1 + walker.n_members // 6
    first = move_to_end(walker, f)
    height = log_gain(walker, first) + rarity[f]
    for _ in range(OFFERS * stretch):
        g, level = _propose(walker), uniform(walker.random) - 1 / (stretch * stretch)
        if walker.is_member[g] or (level > 0 and level > 4 * _likeness(walker, f, g)):
            continue
        walker.size = first
        append(walker, g)
        value = log_gain(walker, first) + rarity[g]
        if accepts(walker.random, value - height):
            walker.is_member[f], walker.is_member[g], f, height = False, True, g, value
    walker.size, walker.members[slot] = first, f
    append(walker, f)


@kernel
def _log_scale_prior(walker: Walker, h: float, g: float) -> float:
    problem = walker.problem
    size = math.log(g / (1 + h * problem.crowding))
    return look_up(problem.global_density, math.log(h)) + look_up(problem.size_density, size)


@kernel
def _move_scales(walker: Walker) -> None:
    """Move h with g held, h with g's size over the noise held, or g alone."""
    random, crowding, h, g = walker.random, walker.problem.crowding, walker.background, walker.large
    height, is_current = rebuild(walker) + _log_scale_prior(walker, h, g), True
    for _ in range(SCALE_STEPS):
        # The data may pin h down, or leave it free over orders of magnitude.
        kind, jump = pick(random, 3), normal(random) * math.exp(2.2 - 3.5 * uniform(random))
        new_h, new_g = h * math.exp(jump), g
        if kind == 1:
            new_g *= (1 + new_h * crowding) / (1 + h * crowding)
        elif kind == 2:
            new_h, new_g = h, g * math.exp(normal(random) * 3 / math.sqrt(walker.n_members + 1))
        walker.background, walker.large = new_h, new_g
        value = rebuild(walker) + _log_scale_prior(walker, new_h, new_g)
        is_current = accepts(random, value - height)
        if is_current:
            h, g, height = new_h, new_g, value
    walker.background, walker.large = h, g
    if not is_current:
        rebuild(walker)


@kernel
def _keep(walker: Walker, draw: int) -> None:
    """Draw σ², and then the large effects."""
    problem, path, size = walker.problem, walker.path, walker.size
    noise = misfit(walker, size) / (2 * gamma(walker.random, problem.degrees / 2))
    scalars, effects, residual = path.scalars[draw], path.effects[draw], path.residuals[draw]
    scalars[0], scalars[1], scalars[2] = walker.background, walker.large, noise
    path.sizes[draw] = size
    copy(path.columns[draw], walker.columns, size)
    copy(residual, problem.target, problem.n_rows)
    for at in range(size - 1, -1, -1):
        value = walker.solved[at] + math.sqrt(noise) * normal(walker.random)
        for later in range(at + 1, size):
            value -= walker.factor[later][at] * effects[later]
        effects[at] = value / walker.factor[at][at]
        values, amount = column(walker, walker.columns[at]), repeated(-effects[at])
        for i in range(0, problem.n_rows, WIDTH):
            store(residual, i, load(residual, i) + amount * load(values, i))


@kernel
def walk(walker: Walker, draws: int, rounds: int, moves: int) -> None:
    """For each draw, make `rounds` of the scales' steps and then `moves` of the members."""
    for draw in range(draws):
        for _ in range(rounds):
            _move_scales(walker)
            for _move in range(moves):
                kind = uniform(walker.random)
                if kind < (1 - SWAP_SHARE) / 2:
                    _birth(walker)
                elif walker.n_members and kind < 1 - SWAP_SHARE:
                    _death(walker)
                elif walker.n_members:
                    _swap(walker)
            walker.baseline_sum += _baseline(walker, walker.size) / rounds
        _keep(walker, draw)

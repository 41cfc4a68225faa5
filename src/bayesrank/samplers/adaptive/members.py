"""Births, deaths and swaps of large effects.

The other members' effects are either integrated out (`factor`) or held (`given_effects`). Each way
can look at a feature as if it were no member, and then settle whether it is one.
"""

import math

from bayesrank._native.compile import inlined
from bayesrank._native.kernel import kernel
from bayesrank._native.random import accepts, pick, uniform
from bayesrank.samplers.adaptive.factor import look_with_factor
from bayesrank.samplers.adaptive.given_effects import (
    look_given_effects,
    move_held_scales,
    settle_given_effects,
)
from bayesrank.samplers.adaptive.proposals import propose_feature, record
from bayesrank.samplers.adaptive.state import Walker

# Shares of the moves. Births and deaths share the rest equally.
SWAP_SHARE, HELD_SWAP_SHARE, HELD_SCALE_SHARE = 0.12, 0.4, 0.025
OFFERS = 8  # in a swap on the factor


@inlined
def _can_move(walker: Walker, f: int) -> bool:
    return bool(not walker.holds_effects or walker.pool.starts[f + 1] - walker.pool.starts[f] == 1)


@kernel
def _log_gain(walker: Walker, f: int) -> float:
    if walker.holds_effects:
        look_given_effects(walker, f)
    else:
        look_with_factor(walker, f)
    return walker.look.gain


@kernel
def _settle(walker: Walker, f: int, is_in: bool) -> None:
    """f was looked at last."""
    if walker.holds_effects:
        settle_given_effects(walker, f, is_in)
    elif not is_in:
        walker.size = walker.look.first
    walker.is_member[f] = is_in


@kernel
def _birth(walker: Walker) -> None:
    f, count = propose_feature(walker), walker.n_members
    if not _can_move(walker, f):
        return
    was_in = walker.is_member[f]
    log_odds = _log_gain(walker, f) + walker.problem.inclusion_odds[count - was_in]
    record(walker, f, log_odds)
    log_odds += walker.pool.log_rarity[f] - math.log(count + 1)
    if not was_in:
        _settle(walker, f, accepts(walker.random, log_odds))
        walker.members[count], walker.n_members = f, count + walker.is_member[f]


@kernel
def _death(walker: Walker) -> None:
    slot, count = pick(walker.random, walker.n_members), walker.n_members
    f = walker.members[slot]
    if not _can_move(walker, f):
        return
    log_odds = _log_gain(walker, f) + walker.problem.inclusion_odds[count - 1]
    if accepts(walker.random, math.log(count) - log_odds - walker.pool.log_rarity[f]):
        _settle(walker, f, False)
        walker.members[slot], walker.n_members = walker.members[count - 1], count - 1


@kernel
def _swap(walker: Walker, slot: int, partner: int) -> None:
    """Offer a member's place to its partner or, if that is -1, to several others in turn."""
    f, odds = walker.members[slot], walker.pool.log_rarity if partner < 0 else walker.pool.own_odds
    height = _log_gain(walker, f) + odds[f]
    _settle(walker, f, False)
    for _ in range(OFFERS if partner < 0 else 1):
        g = propose_feature(walker) if partner < 0 else partner
        if g != f and not walker.is_member[g]:
            value = _log_gain(walker, g) + odds[g]
            _settle(walker, g, False)
            if accepts(walker.random, value - height):
                f, height = g, value
    _log_gain(walker, f)
    _settle(walker, f, True)
    walker.members[slot] = f


@kernel
def _swap_within_pair(walker: Walker) -> None:
    pair, slot = walker.held.pairs[pick(walker.random, walker.held.n_pairs)], 0
    if walker.is_member[pair[0]] != walker.is_member[pair[1]]:
        while walker.members[slot] != pair[walker.is_member[pair[1]]]:
            slot += 1
        _swap(walker, slot, pair[walker.is_member[pair[0]]])


@kernel
def move_members(walker: Walker, moves: int, holds_effects: bool) -> None:
    """The factor or `held`, whichever is used, must be up to date. The other is left behind."""
    walker.holds_effects, scales = holds_effects, HELD_SCALE_SHARE * holds_effects
    swaps = HELD_SWAP_SHARE if holds_effects else SWAP_SHARE
    for _ in range(moves):
        kind = uniform(walker.random)
        if kind < scales:
            move_held_scales(walker)
        elif kind < (1 + scales - swaps) / 2:
            _birth(walker)
        elif walker.n_members and kind < 1 - swaps:
            _death(walker)
        elif walker.n_members and not holds_effects:
            _swap(walker, pick(walker.random, walker.n_members), -1)
        elif walker.n_members and walker.held.n_pairs:
            _swap_within_pair(walker)

"""Rounds of moves of the members and of h and g. None of them reads X."""

import math

from bayesrank._native.kernel import kernel
from bayesrank._native.memory import copy
from bayesrank._native.random import accepts, gamma, normal
from bayesrank.samplers.adaptive.factor import (
    baseline,
    misfit,
    rebuild,
    subtract_effect,
)
from bayesrank.samplers.adaptive.given_effects import log_held_posterior
from bayesrank.samplers.adaptive.members import move_members
from bayesrank.samplers.adaptive.proposals import (
    log_scale_prior,
    propose_scales,
)
from bayesrank.samplers.adaptive.state import Walker

WIDEST_JUMP = 9.0  # of log h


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
            log_held_posterior(walker)
            move_members(walker, held_moves, True)
            _move_scales(walker, steps)
            move_members(walker, moves, False)
            walker.baseline_sum += baseline(walker, walker.size) / rounds
            _draw_effects(walker, draw)

"""Steps that hold the other members' effects, so that each costs O(n) however many there are.

With many weak members, their number is a slow random walk that needs thousands of steps. These
supply them. The background and σ² stay integrated out, and only lone columns come and go.
"""

import math

from bayesrank._native.kernel import kernel
from bayesrank._native.lanes import load, repeated, total
from bayesrank._native.random import accepts, gamma, normal
from bayesrank._native.structs import WIDTH
from bayesrank.samplers.adaptive.factor import column, reweigh, subtract_effect
from bayesrank.samplers.adaptive.proposals import (
    log_scale_prior,
    propose_scales,
)
from bayesrank.samplers.adaptive.state import Walker

WIDEST_JUMP = 3.0  # of log h


@kernel
def look_given_effects(walker: Walker, f: int) -> None:
    held, look, j = walker.held, walker.look, walker.pool.starts[f]
    values, squares, products = column(walker, j), repeated(0.0), repeated(0.0)
    for i in range(0, walker.problem.n_rows, WIDTH):
        lanes = load(values, i)
        weighted = lanes * load(walker.weights, i)
        squares, products = squares + weighted * lanes, products + weighted * load(held.residual, i)
    effect = held.effects[j] if walker.is_member[f] else 0.0
    precision, g, degrees = total(squares), walker.large, walker.problem.degrees + walker.size
    score = total(products) + precision * effect
    left = held.misfit + effect * (2 * score - effect * (precision + 1 / g))
    rest = max(left - score * score / (precision + 1 / g), walker.problem.unexplained)
    look.precision, look.score, look.left = precision, score, left
    look.degrees, look.baseline = (
        degrees - walker.is_member[f],
        walker.spread * held.misfit / max(degrees - 2, 1.0),
    )
    look.gain = (look.degrees * math.log(left / rest) - math.log(1 + g * precision)) / 2


@kernel
def settle_given_effects(walker: Walker, f: int, is_in: bool) -> None:
    """A new member's effect is drawn from its t distribution."""
    held, look, j, random = walker.held, walker.look, walker.pool.starts[f], walker.random
    if walker.is_member[f] and not is_in:
        subtract_effect(walker, held.residual, j, -held.effects[j])
        held.misfit, walker.size = look.left, walker.size - 1
    elif is_in and not walker.is_member[f]:
        precision = look.precision + 1 / walker.large
        rest = max(held.misfit - look.score * look.score / precision, walker.problem.unexplained)
        error = normal(random) * math.sqrt(rest / (2 * gamma(random, look.degrees / 2)))
        held.effects[j] = look.score / precision + error / math.sqrt(precision)
        subtract_effect(walker, held.residual, j, held.effects[j])
        held.misfit, walker.size = rest + error * error, walker.size + 1


@kernel
def log_held_posterior(walker: Walker) -> float:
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
def move_held_scales(walker: Walker) -> None:
    h, g, height = walker.background, walker.large, log_held_posterior(walker)
    propose_scales(walker, h, g, WIDEST_JUMP)
    if not accepts(walker.random, log_held_posterior(walker) - height):
        walker.background, walker.large = h, g
        log_held_posterior(walker)

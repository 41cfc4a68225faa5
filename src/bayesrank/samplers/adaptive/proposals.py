"""What both kinds of move share: whom to propose, new scales, and the sums that a look adds to."""

import math

from bayesrank._native.kernel import kernel
from bayesrank._native.random import normal, pick, uniform
from bayesrank.samplers.adaptive.factor import mean_square
from bayesrank.samplers.adaptive.state import EXCESS, PROBABILITIES, VISITS, Walker
from bayesrank.samplers.prior_tables import look_up


@kernel
def propose_feature(walker: Walker) -> int:
    level, low, high = uniform(walker.random), -1, walker.pool.n_features - 1
    while high - low > 1:
        middle = (low + high) >> 1
        if walker.pool.cumulative[middle] < level:
            low = middle
        else:
            high = middle
    return high


@kernel
def propose_scales(walker: Walker, h: float, g: float, widest: float) -> None:
    """Move h with g held, h with g's size over the noise held, or g alone."""
    random, crowding = walker.random, walker.problem.crowding
    # The data may pin h down, or leave it free over orders of magnitude.
    kind, jump = pick(random, 3), normal(random) * widest * math.exp(-3.5 * uniform(random))
    new_h, new_g = h * math.exp(jump), g
    if kind == 1:
        new_g *= (1 + new_h * crowding) / (1 + h * crowding)
    elif kind == 2:
        new_h, new_g = h, g * math.exp(normal(random) * 3 / math.sqrt(walker.n_members + 1))
    walker.background, walker.large = new_h, new_g


@kernel
def log_scale_prior(walker: Walker) -> float:
    problem, h = walker.problem, walker.background
    size = math.log(walker.large / (1 + h * problem.crowding))
    return look_up(problem.global_density, math.log(h)) + look_up(problem.size_density, size)


@kernel
def record(walker: Walker, f: int, log_odds: float) -> None:
    """Add up what is expected of f, which was looked at last, given the other members."""
    probability, sums = 1 / (1 + math.exp(-log_odds - walker.pool.own_odds[f])), walker.sums
    look, h, g = walker.look, walker.background, walker.large
    square = mean_square(look.precision, look.score, look.left, probability, h, g, look.degrees)
    sums[VISITS][f] += 1
    sums[PROBABILITIES][f] += probability
    sums[EXCESS][f] += square - look.baseline

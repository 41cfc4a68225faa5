"""Move the coefficients along directions in which columns cancel, so that η hardly changes.

The coefficients become β + D't. Given the λ², t is the solution of a least squares problem plus
normal noise, so λ² can move with t integrated out. That problem is solved by QR, since near a
perfect fit the prior variances span more digits than its normal equations could hold.
"""

import math

from bayesrank._native.kernel import kernel
from bayesrank._native.memory import clear, copy, dgeqrf
from bayesrank._native.random import accepts, normal, pick, uniform
from bayesrank._native.structs import Floats
from bayesrank.samplers.moves.local_scales import propose
from bayesrank.samplers.moves.surrogate import correct, fill_residual
from bayesrank.samplers.prior_tables import look_up, prior_variance
from bayesrank.samplers.solvers.columns import combine
from bayesrank.samplers.solvers.symmetric import add_scaled
from bayesrank.samplers.state import COLLINEAR, Chain

PLAIN_SWAP_SHARE = 0.35  # of the steps
SWAP_SHARE = 0.5  # of the changes in the other steps
ANOTHER_CHANGE = 0.5  # the probability, after each change in a step
WORK_A_COLUMN = 32  # the room that LAPACK gets for its blocks


@kernel
def _fill_images(chain: Chain) -> None:
    """From the chain's own columns, as a perfect fit would notice any other rounding."""
    space, room = chain.tuning.subspace, chain.subspace_room
    for i in range(space.size):
        combine(chain, space.columns, space.directions[i], space.n_columns, room.images[i])
    room.has_images = True


@kernel
def _triangulate(chain: Chain, length: int) -> None:
    """Row i of `problem` is a column of the least squares problem, and becomes one of its R."""
    room, count = chain.subspace_room, chain.tuning.subspace.size + 1
    dgeqrf((length, count, room.problem, room.reflectors, room.work, WORK_A_COLUMN * count, 0))


@kernel
def _reduce_likelihood(chain: Chain) -> None:
    """Replace the rows by as few as there are directions, with the same likelihood of t."""
    size, room, n = chain.tuning.subspace.size, chain.subspace_room, chain.data.n_rows
    weights, residual = chain.surrogate.weights[chain.k], chain.scratch.residual
    fill_residual(chain)
    for row in range(n):
        room.roots[row] = math.sqrt(weights[row] / chain.noise)
    for i in range(size + 1):
        source, target = room.images[i] if i < size else residual, room.problem[i]
        clear(target, size)
        for row in range(n):
            target[row] = source[row] * room.roots[row]
    _triangulate(chain, n)
    for i in range(size + 1):
        copy(room.likelihood[i], room.problem[i], min(i + 1, size))


@kernel
def _log_evidence(chain: Chain, local: Floats) -> float:
    """Of these λ², with t integrated out. It leaves the posterior of t in `problem`."""
    space, room, data = chain.tuning.subspace, chain.subspace_room, chain.data
    size, roots, coefs, value = space.size, room.roots, chain.coefs[chain.k], 0.0
    for at in range(data.n_fixed):
        roots[at] = math.sqrt(chain.prior.fixed_precisions[at])
    at = data.n_fixed
    for slot in range(space.n_features):
        f = space.features[slot]
        root = 1 / math.sqrt(prior_variance(chain.prior, f, chain.scale, local[f]))
        value += (data.starts[f + 1] - data.starts[f]) * math.log(root)
        for _ in range(data.starts[f], data.starts[f + 1]):
            roots[at] = root
            at += 1
    for i in range(size + 1):
        copy(room.problem[i], room.likelihood[i], size)
    for i in range(size):
        direction, target = space.directions[i], room.problem[i]
        for at in range(space.n_columns):
            target[size + at] = direction[at] * roots[at]
    for at in range(space.n_columns):
        room.problem[size][size + at] = -coefs[space.columns[at]] * roots[at]
    _triangulate(chain, size + space.n_columns)
    for i in range(size):
        value -= math.log(abs(room.problem[i][i]))
    return value - room.problem[size][size] * room.problem[size][size] / 2


@kernel
def _propose_swap(chain: Chain, local: Floats, f: int, g: int) -> float:
    """Each takes the other's λ², with a normal step in its logarithm. Gives the prior's odds."""
    random, table = chain.random, chain.prior.local_density
    old_f, old_g = math.log(local[f]), math.log(local[g])
    step = 3 * math.exp(-4 * uniform(random))
    new_f, new_g = old_g + step * normal(random), old_f + step * normal(random)
    local[f], local[g] = math.exp(new_f), math.exp(new_g)
    before = look_up(table, old_f) + look_up(table, old_g)
    return look_up(table, new_f) + look_up(table, new_g) - before


@kernel
def _propose_change(chain: Chain, local: Floats) -> float:
    """Resize one λ², or swap two. Gives the odds of the prior and the proposal."""
    space, random = chain.tuning.subspace, chain.random
    f = space.features[pick(random, space.n_features)]
    g = space.features[pick(random, space.n_features)]
    if f != g and uniform(random) < SWAP_SHARE:
        return _propose_swap(chain, local, f, g)
    local[f] = propose(chain, f, local[f], int(pick(random, 4) > 0), 0.0)
    return chain.scratch.log_odds


@kernel
def _pick_by_width(chain: Chain) -> int:
    space, n_fixed = chain.tuning.subspace, chain.data.n_fixed
    at = n_fixed + pick(chain.random, space.n_columns - n_fixed)
    return int(chain.data.owners[space.columns[at]])


@kernel
def _propose_step(chain: Chain, local: Floats) -> float:
    """A step may make several changes, as rival accounts can differ in several features."""
    if uniform(chain.random) < PLAIN_SWAP_SHARE:  # for two codings of one category
        f, g = _pick_by_width(chain), _pick_by_width(chain)
        local[f], local[g] = local[g], local[f]
        return 0.0
    log_odds = _propose_change(chain, local)
    while uniform(chain.random) < ANOTHER_CHANGE:
        log_odds += _propose_change(chain, local)
    return log_odds


@kernel
def _move_scales(chain: Chain, steps: int) -> None:
    local, before, count = chain.local[chain.k], chain.scratch.saved_coefs, chain.data.n_features
    height = _log_evidence(chain, local)
    for _ in range(steps):
        copy(before, local, count)
        log_odds = _propose_step(chain, local)
        value = _log_evidence(chain, local)
        if accepts(chain.random, value - height + log_odds):
            height = value
        else:
            copy(local, before, count)


@kernel
def _draw_shift(chain: Chain, shift: Floats) -> bool:
    """t, by back substitution. Gives whether it is finite."""
    size, problem, total = chain.tuning.subspace.size, chain.subspace_room.problem, 0.0
    for i in range(size):
        shift[i] = problem[size][i] + normal(chain.random)
    for i in range(size - 1, -1, -1):
        shift[i] /= problem[i][i]
        total += abs(shift[i])
        for j in range(i):
            shift[j] -= problem[i][j] * shift[i]
    return total < math.inf


@kernel
def move_collinear(chain: Chain, steps: int) -> None:
    """Make `steps` moves of the λ², draw t, and correct for any surrogate."""
    space, room, scratch = chain.tuning.subspace, chain.subspace_room, chain.scratch
    local, coefs, trial = chain.local[chain.k], chain.coefs[chain.k], scratch.trial[0]
    if not room.has_images:
        _fill_images(chain)
    _reduce_likelihood(chain)
    copy(scratch.saved_local, local, chain.data.n_features)
    if steps:
        _move_scales(chain, steps)
    _log_evidence(chain, local)
    shift = scratch.amounts
    is_finite = _draw_shift(chain, shift)
    chain.has_failed |= not is_finite
    copy(trial, chain.eta[chain.k], chain.data.n_rows)
    for i in range(space.size):
        add_scaled(trial, trial, shift[i], room.images[i], chain.data.n_rows)
    if not (is_finite and correct(chain, COLLINEAR, 0.0)):
        copy(local, scratch.saved_local, chain.data.n_features)
        return
    for i in range(space.size):
        for at in range(space.n_columns):
            coefs[space.columns[at]] += shift[i] * space.directions[i][at]

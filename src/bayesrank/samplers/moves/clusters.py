"""A block of random coefficients for each cluster of rows: an intercept, and any slopes.

They are independent a priori, and each effect has its own variance. Other moves see them as part of
the offset, or with noise as taken off the target. That alone would freeze any feature that varies
mostly between clusters, or that has a slope. So the working set integrates them out, and they
follow its changes. All costs are linear in the number of clusters.

Without slopes, a cluster whose rows are all zero can stand for several. Its intercept is then the
length of theirs.
"""

import math

from bayesrank._native.kernel import kernel
from bayesrank._native.memory import AS_OURS, OUR_LOWER, clear, copy, dsyrk, shifted
from bayesrank._native.random import accepts, gamma, normal, uniform
from bayesrank._native.structs import Floats
from bayesrank._native.vector_math import log
from bayesrank.families.base import derivatives
from bayesrank.samplers.moves.surrogate import correct, fill_residual
from bayesrank.samplers.solvers.cluster_blocks import (
    add_information_times,
    add_to_rows,
    factorise,
    solve,
    solve_lower,
    solve_lower_of,
    solve_upper,
    sum_information,
    sum_rows,
    sum_weighted_rows,
)
from bayesrank.samplers.solvers.columns import read_column
from bayesrank.samplers.state import CLUSTER_VARIANCE, CLUSTERS, WORKING_SET, Chain

# Rows of `Clusters.values`, with an entry for each coefficient.
COEFS, TOTALS, COUNTS, SCORES, STEPS = range(5)
DISTANCES, FIRST_DISTANCES, MOMENTA, FORCES = range(5, 9)  # of a Hamiltonian path
OWN_WEIGHTS, OWN_SCORES, N_VALUES = range(9, 12)  # of one effect, with the others integrated out
VARIANCE_STEPS, MOST_LEAPS = 3, 8


@kernel
def _accept_steps(chain: Chain, tally: int, log_odds: float) -> bool:
    """The trial holds η after a move, without the steps of the clusters' coefficients."""
    clusters, rows, trial = chain.clusters, chain.likelihood, chain.scratch.trial[0]
    coefs, steps = clusters.values[COEFS], clusters.values[STEPS]
    add_to_rows(clusters, trial, trial, 1.0, steps)
    if not correct(chain, tally, log_odds):
        return False
    add_to_rows(clusters, chain.eta[0], trial, -1.0, steps)
    for at in range(clusters.size):
        coefs[at] += steps[at]
    out, sign = (rows.y, -1.0) if chain.data.has_noise else (rows.offset, 1.0)
    add_to_rows(clusters, out, clusters.base, sign, coefs)
    copy(chain.surrogate.response[0], out, chain.data.n_rows * chain.data.has_noise)
    return True


@kernel
def _add_prior_slope(chain: Chain, coefs: Floats, out: Floats) -> None:
    """Of the log prior at `coefs`, times σ²."""
    clusters = chain.clusters
    for j in range(clusters.width):
        own, slopes = shifted(coefs, j * clusters.count), shifted(out, j * clusters.count)
        ratio = chain.noise / clusters.variances[j]
        for c in range(clusters.count):
            slopes[c] -= ratio * own[c]


@kernel
def _reduce_gram(chain: Chain) -> None:
    clusters, work = chain.clusters, chain.working_set
    for at in range(work.size):
        copy(clusters.gram[at], work.gram[at], at + 1)
    for first in range(0, clusters.count, clusters.a_chunk):
        length = min(clusters.a_chunk, clusters.count - first)
        for at in range(work.size):
            solve_lower_of(clusters, first, length, clusters.column_sums[at], work.chunk[at])
        depth = length * clusters.width
        dsyrk((OUR_LOWER, AS_OURS, work.size, depth, -1.0, work.chunk, 1.0, clusters.gram))
    work.gram = clusters.gram


@kernel
def integrate_out(chain: Chain) -> None:
    """Turn the set's Gram matrix, and the weighted residual, into those without the blocks."""
    clusters, work, weights = chain.clusters, chain.working_set, chain.surrogate.weights[0]
    residual, column, steps = chain.scratch.residual, chain.scratch.slopes, clusters.values[STEPS]
    if work.is_new:
        for at in range(work.size):
            read_column(chain, work.columns[at], 0, chain.data.n_rows, column)
            sum_weighted_rows(clusters, weights, column, clusters.column_sums[at])
        sum_information(clusters, weights)
        work.is_new = False
    factorise(clusters, chain.noise)
    sum_rows(clusters, residual, steps)
    _add_prior_slope(chain, clusters.values[COEFS], steps)
    solve(clusters, steps)  # which then lead to the conditional means
    clear(column, clusters.n_rows)
    add_to_rows(clusters, column, column, 1.0, steps)
    for i in range(clusters.n_rows):
        residual[i] -= weights[i] * column[i]
    _reduce_gram(chain)


@kernel
def follow(chain: Chain) -> bool:
    """Like `correct`, once the blocks have moved with their conditional means."""
    clusters, amounts, steps = chain.clusters, chain.scratch.amounts, chain.clusters.values[STEPS]
    clear(steps, clusters.size)
    for at in range(chain.working_set.size):
        sums, amount = clusters.column_sums[at], amounts[at]
        for c in range(clusters.size if amount != 0 else 0):
            steps[c] -= amount * sums[c]
    solve(clusters, steps)
    return _accept_steps(chain, WORKING_SET, 0.0)


@kernel
def _isolate(chain: Chain, effect: int) -> None:
    """Find an effect's weights and scores with the others integrated out.

    The steps become those of each block's conditional mean when that coefficient grows by 1.
    """
    clusters, values, count = chain.clusters, chain.clusters.values, chain.clusters.count
    weights, scores, steps = values[OWN_WEIGHTS], values[OWN_SCORES], values[STEPS]
    own, ratio = shifted(steps, effect * count), chain.noise / clusters.variances[effect]
    clear(steps, clusters.size)
    for c in range(count):
        own[c] = 1.0
    solve(clusters, steps)
    clear(scores, count)
    for c in range(count):
        weights[c] = 1 / own[c]
    for j in range(clusters.width):
        responses, sums = shifted(steps, j * count), shifted(values[SCORES], j * count)
        for c in range(count):
            responses[c] *= weights[c]
            scores[c] += responses[c] * sums[c]
    for c in range(count):
        weights[c] = weights[c] - ratio if weights[c] > ratio else 0.0


@kernel
def _log_marginal(chain: Chain, variance: float) -> float:
    """Of the isolated effect's log variance, without the blocks. Its root is exponential(1)."""
    weights, scores = chain.clusters.values[OWN_WEIGHTS], chain.clusters.values[OWN_SCORES]
    counts = chain.clusters.values[COUNTS]
    share, total = variance / chain.noise, math.log(variance) - 2 * math.sqrt(variance)
    for c in range(chain.clusters.count):
        growth = 1 + share * weights[c]
        total += scores[c] * scores[c] * (share / chain.noise) / growth - counts[c] * log(growth)
    return total / 2


@kernel
def _propose_variance(chain: Chain, variance: float) -> float:
    clusters, random, height = chain.clusters, chain.random, _log_marginal(chain, variance)
    for _ in range(VARIANCE_STEPS):
        reach = 4 * clusters.total ** (-0.5 * math.sqrt(uniform(random)))
        proposed = variance * math.exp(reach * normal(random))
        value = _log_marginal(chain, proposed)
        if accepts(random, value - height):
            variance, height = proposed, value
    return variance


@kernel
def _move_variance(chain: Chain, effect: int) -> None:
    """Each coefficient keeps its standardised distance from its mean, and its block follows."""
    clusters, values, count = chain.clusters, chain.clusters.values, chain.clusters.count
    _isolate(chain, effect)
    variance = _propose_variance(chain, clusters.variances[effect])
    if variance == clusters.variances[effect]:
        return
    weights, scores, changes = values[OWN_WEIGHTS], values[OWN_SCORES], values[FORCES]
    coefs = shifted(values[COEFS], effect * count)
    old_ratio, new_ratio = chain.noise / clusters.variances[effect], chain.noise / variance
    for c in range(count):
        old, new = weights[c] + old_ratio, weights[c] + new_ratio
        distance = (coefs[c] - scores[c] / old) * math.sqrt(old / new)
        changes[c] = scores[c] / new + distance - coefs[c]
    for j in range(clusters.width):
        steps = shifted(values[STEPS], j * count)
        for c in range(count):
            steps[c] *= changes[c]
    copy(chain.scratch.trial[0], chain.eta[0], chain.data.n_rows)
    if _accept_steps(chain, CLUSTER_VARIANCE, 0.0):
        clusters.variances[effect] = variance
        factorise(clusters, chain.noise)


@kernel
def _start_path(chain: Chain) -> None:
    """Standardise the distances from the conditional means, and draw the momenta."""
    clusters, values, random = chain.clusters, chain.clusters.values, chain.random
    distances, momenta, counts = values[DISTANCES], values[MOMENTA], values[COUNTS]
    copy(distances, values[SCORES], clusters.size)
    add_information_times(clusters, -1.0, values[COEFS], distances)
    _add_prior_slope(chain, values[COEFS], distances)
    solve_lower(clusters, distances)
    unit = -1 / math.sqrt(chain.noise)
    for at in range(clusters.size):
        distances[at] *= unit
        is_lone = counts[at] == 1
        momenta[at] = normal(random) if is_lone else math.sqrt(2 * gamma(random, counts[at] / 2))
    copy(values[FIRST_DISTANCES], distances, clusters.size)
    clear(values[STEPS], clusters.size)


@kernel
def _energy(chain: Chain) -> float:
    """Under the surrogate."""
    distances, momenta = chain.clusters.values[DISTANCES], chain.clusters.values[MOMENTA]
    total = 0.0
    for at in range(chain.clusters.size):
        total += distances[at] * distances[at] + momenta[at] * momenta[at]
    return total / 2


@kernel
def _kick(chain: Chain, length: float) -> None:
    """Push the momenta by the slope of what the surrogate misses."""
    clusters, scratch, rows = chain.clusters, chain.scratch, chain.likelihood
    values = clusters.values
    forces, distances, momenta = values[FORCES], values[DISTANCES], values[MOMENTA]
    add_to_rows(clusters, scratch.trial[0], chain.eta[0], 1.0, values[STEPS])
    derivatives(rows.derivatives, rows, scratch.trial[0], scratch.slopes, scratch.curvatures)
    sum_rows(clusters, scratch.slopes, forces)
    _add_prior_slope(chain, values[COEFS], forces)
    _add_prior_slope(chain, values[STEPS], forces)
    solve_lower(clusters, forces)
    for at in range(clusters.size):  # the surrogate's own force is minus the distance
        momenta[at] += length * (forces[at] + distances[at])


@kernel
def _turn(chain: Chain, angle: float) -> None:
    """Follow the surrogate's own motion, which is a rotation."""
    clusters, values = chain.clusters, chain.clusters.values
    distances, firsts = values[DISTANCES], values[FIRST_DISTANCES]
    momenta, steps = values[MOMENTA], values[STEPS]
    cosine, sine, spread = math.cos(angle), math.sin(angle), math.sqrt(chain.noise)
    for at in range(clusters.size):
        distance = cosine * distances[at] + sine * momenta[at]
        momenta[at] = cosine * momenta[at] - sine * distances[at]
        distances[at] = distance
        steps[at] = spread * (distance - firsts[at])
    solve_upper(clusters, steps)


@kernel
def _move_blocks(chain: Chain) -> None:
    """Split Hamiltonian Monte Carlo (Shahbaba et al. 2014). With noise, it is an exact draw."""
    _start_path(chain)
    angle, leaps, energy = math.pi / 2, 1, _energy(chain)
    is_exact = chain.data.has_noise or chain.surrogate.is_settling
    if not is_exact:
        angle = chain.tuning.cluster_step * (1 - uniform(chain.random) / 3)
        leaps = int(1.3 / angle) + 1 if angle * MOST_LEAPS > 1.3 else MOST_LEAPS
        _kick(chain, angle / 2)
    for leap in range(leaps):
        _turn(chain, angle)
        if not is_exact:
            _kick(chain, angle if leap < leaps - 1 else angle / 2)
    copy(chain.scratch.trial[0], chain.eta[0], chain.data.n_rows)
    lost = energy - _energy(chain)
    if lost > -1e100:  # or else the path ran off
        _accept_steps(chain, CLUSTERS, lost)


@kernel
def _redraw_variance(chain: Chain, effect: int) -> None:
    """Given the effect's coefficients."""
    clusters, random, squares = chain.clusters, chain.random, 0.0
    coefs = shifted(clusters.values[COEFS], effect * clusters.count)
    for c in range(clusters.count):
        squares += coefs[c] * coefs[c]
    variance = squares / 2 / gamma(random, (clusters.total - 1) / 2)
    log_odds = math.sqrt(clusters.variances[effect]) - math.sqrt(variance)
    if variance > 0 and accepts(random, log_odds):
        clusters.variances[effect] = variance


@kernel
def move_clusters(chain: Chain, _: int) -> None:
    """It comes right after the working set, which leaves the blocks factorised."""
    clusters, values = chain.clusters, chain.clusters.values
    coefs, totals = values[COEFS], values[TOTALS]
    fill_residual(chain)
    sum_weighted_rows(clusters, chain.surrogate.weights[0], chain.scratch.residual, values[SCORES])
    add_information_times(clusters, 1.0, coefs, values[SCORES])
    for effect in range(clusters.width):
        _move_variance(chain, effect)
    _move_blocks(chain)
    for at in range(clusters.size):
        totals[at] += coefs[at]
    for effect in range(clusters.width if clusters.total > 1 else 0):
        _redraw_variance(chain, effect)

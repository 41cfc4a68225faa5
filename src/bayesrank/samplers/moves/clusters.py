"""A random intercept u ~ N(0, variance) for each cluster of rows.

Other moves see the intercepts as part of the offset, or with noise as taken off the target. That
alone would freeze any feature that varies mostly between clusters. So the working set integrates
them out, and they follow its changes. All costs are linear in the number of clusters.

A cluster whose rows are all zero can stand for several. Its intercept is then the length of theirs.
"""

import math

from bayesrank._native.kernel import kernel
from bayesrank._native.memory import AS_OURS, OUR_LOWER, clear, copy, dsyrk
from bayesrank._native.random import accepts, gamma, normal, uniform
from bayesrank._native.structs import Floats
from bayesrank._native.vector_math import log
from bayesrank.families.base import derivatives
from bayesrank.samplers.moves.surrogate import correct, fill_residual
from bayesrank.samplers.solvers.columns import read_column
from bayesrank.samplers.state import CLUSTER_VARIANCE, CLUSTERS, ROWS_A_CHUNK, WORKING_SET, Chain

# Rows of `Clusters.values`, with an entry for each cluster.
INTERCEPTS, TOTALS, WEIGHTS, SCORES, STEPS, MOMENTA, SLOPES, COUNTS, N_VALUES = range(9)
VARIANCE_STEPS, MOST_LEAPS = 3, 8


@kernel
def _sum_by_cluster(chain: Chain, values: Floats, is_weighted: bool, out: Floats) -> None:
    codes, weights = chain.clusters.codes, chain.surrogate.weights[0]
    clear(out, chain.clusters.count)
    for i in range(chain.clusters.n_rows):
        out[codes[i]] += weights[i] * values[i] if is_weighted else values[i]


@kernel
def _add_steps(chain: Chain, sign: float, out: Floats) -> None:
    codes, steps = chain.clusters.codes, chain.clusters.values[STEPS]
    for i in range(chain.clusters.n_rows):
        out[i] += sign * steps[codes[i]]


@kernel
def _accept_steps(chain: Chain, tally: int, log_odds: float) -> bool:
    """The trial holds η after a move, without the steps of the intercepts."""
    clusters, rows = chain.clusters, chain.likelihood
    _add_steps(chain, 1.0, chain.scratch.trial[0])
    if not correct(chain, tally, log_odds):
        return False
    _add_steps(chain, -1.0, chain.eta[0])
    intercepts, codes, base = clusters.values[INTERCEPTS], clusters.codes, clusters.base
    for c in range(clusters.count):
        intercepts[c] += clusters.values[STEPS][c]
    out, sign = (rows.y, -1.0) if chain.data.has_noise else (rows.offset, 1.0)
    for i in range(clusters.n_rows):
        out[i] = base[i] + sign * intercepts[codes[i]]
    copy(chain.surrogate.response[0], out, chain.data.n_rows * chain.data.has_noise)
    return True


@kernel
def integrate_out(chain: Chain) -> None:
    """Turn the set's Gram matrix, and the weighted residual, into those without the intercepts."""
    clusters, work, n, scratch = chain.clusters, chain.working_set, chain.data.n_rows, chain.scratch
    weights, values, ratio = (
        chain.surrogate.weights[0],
        clusters.values,
        chain.noise / clusters.variance,
    )
    for at in range(work.size if work.is_new else 0):
        read_column(chain, work.columns[at], 0, n, scratch.slopes)
        _sum_by_cluster(chain, scratch.slopes, True, clusters.column_sums[at])
    if work.is_new:
        _sum_by_cluster(chain, weights, False, values[WEIGHTS])
    steps, roots = values[STEPS], values[SCORES]
    _sum_by_cluster(chain, scratch.residual, False, steps)
    for c in range(clusters.count):  # the steps to the intercepts' conditional means
        roots[c] = 1 / math.sqrt(values[WEIGHTS][c] + ratio)
        steps[c] = (steps[c] - ratio * values[INTERCEPTS][c]) * roots[c] * roots[c]
    for i in range(clusters.n_rows):
        scratch.residual[i] -= weights[i] * steps[clusters.codes[i]]
    for at in range(work.size):
        copy(clusters.gram[at], work.gram[at], at + 1)
    for first in range(0, clusters.count, ROWS_A_CHUNK):
        length = ROWS_A_CHUNK if first + ROWS_A_CHUNK < clusters.count else clusters.count - first
        for at in range(work.size):
            row, sums = work.chunk[at], clusters.column_sums[at]
            for c in range(length):
                row[c] = sums[first + c] * roots[first + c]
        dsyrk((OUR_LOWER, AS_OURS, work.size, length, -1.0, work.chunk, 1.0, clusters.gram))
    work.gram, work.is_new = clusters.gram, False


@kernel
def follow(chain: Chain) -> bool:
    """Like `correct`, once the intercepts have moved with their conditional means."""
    clusters, amounts = chain.clusters, chain.scratch.amounts
    steps, weights = clusters.values[STEPS], clusters.values[WEIGHTS]
    ratio = chain.noise / clusters.variance
    clear(steps, clusters.count)
    for at in range(chain.working_set.size):
        sums, amount = clusters.column_sums[at], amounts[at]
        for c in range(clusters.count if amount != 0 else 0):
            steps[c] -= amount * sums[c]
    for c in range(clusters.count):
        steps[c] /= weights[c] + ratio
    return _accept_steps(chain, WORKING_SET, 0.0)


@kernel
def _log_marginal(chain: Chain, variance: float) -> float:
    """Of the log variance, with the intercepts integrated out. Its root is exponential(1)."""
    weights, scores = chain.clusters.values[WEIGHTS], chain.clusters.values[SCORES]
    counts = chain.clusters.values[COUNTS]
    share, total = variance / chain.noise, math.log(variance) - 2 * math.sqrt(variance)
    for c in range(chain.clusters.count):
        growth = 1 + share * weights[c]
        total += scores[c] * scores[c] * (share / chain.noise) / growth - counts[c] * log(growth)
    return total / 2


@kernel
def _move_variance(chain: Chain) -> None:
    """Each intercept keeps its standardised distance from its conditional mean."""
    clusters, random, values = chain.clusters, chain.random, chain.clusters.values
    variance, height = clusters.variance, _log_marginal(chain, clusters.variance)
    for _ in range(VARIANCE_STEPS):
        reach = 4 * clusters.total ** (-0.5 * math.sqrt(uniform(random)))
        proposed = variance * math.exp(reach * normal(random))
        value = _log_marginal(chain, proposed)
        if accepts(random, value - height):
            variance, height = proposed, value
    intercepts, weights, scores, steps = (
        values[INTERCEPTS],
        values[WEIGHTS],
        values[SCORES],
        values[STEPS],
    )
    old_ratio, new_ratio = chain.noise / clusters.variance, chain.noise / variance
    for c in range(clusters.count):
        old, new = weights[c] + old_ratio, weights[c] + new_ratio
        steps[c] = (
            scores[c] / new
            + (intercepts[c] - scores[c] / old) * math.sqrt(old / new)
            - intercepts[c]
        )
    copy(chain.scratch.trial[0], chain.eta[0], chain.data.n_rows)
    if variance != clusters.variance and _accept_steps(chain, CLUSTER_VARIANCE, 0.0):
        clusters.variance = variance


@kernel
def _kick(chain: Chain, length: float) -> None:
    """Push the momenta by the slope of what the surrogate misses."""
    clusters, scratch, rows, values = (
        chain.clusters,
        chain.scratch,
        chain.likelihood,
        chain.clusters.values,
    )
    copy(scratch.trial[0], chain.eta[0], chain.data.n_rows)
    _add_steps(chain, 1.0, scratch.trial[0])
    derivatives(rows.derivatives, rows, scratch.trial[0], scratch.slopes, scratch.curvatures)
    _sum_by_cluster(chain, scratch.slopes, False, values[SLOPES])
    intercepts, weights, scores, steps = (
        values[INTERCEPTS],
        values[WEIGHTS],
        values[SCORES],
        values[STEPS],
    )
    slopes, momenta, ratio = values[SLOPES], values[MOMENTA], 1 / clusters.variance
    for c in range(clusters.count):
        missed = slopes[c] - scores[c] + weights[c] * (intercepts[c] + steps[c])
        momenta[c] += length * missed / math.sqrt(weights[c] + ratio)


@kernel
def _turn(chain: Chain, angle: float) -> float:
    """Follow the surrogate's own motion, which is a rotation. Gives the energy in that."""
    clusters, values, total = chain.clusters, chain.clusters.values, 0.0
    intercepts, weights, scores, steps = (
        values[INTERCEPTS],
        values[WEIGHTS],
        values[SCORES],
        values[STEPS],
    )
    momenta, ratio = values[MOMENTA], chain.noise / clusters.variance
    cosine, sine = math.cos(angle), math.sin(angle)
    for c in range(clusters.count):
        spread = math.sqrt(chain.noise / (weights[c] + ratio))
        distance = (intercepts[c] + steps[c]) / spread - scores[c] * spread / chain.noise
        total += distance * distance + momenta[c] * momenta[c]
        steps[c] += spread * ((cosine - 1) * distance + sine * momenta[c])
        momenta[c] = cosine * momenta[c] - sine * distance
    return total / 2


@kernel
def _move_intercepts(chain: Chain) -> None:
    """Split Hamiltonian Monte Carlo (Shahbaba et al. 2014). With noise, it is an exact draw."""
    clusters, angle, leaps = chain.clusters, math.pi / 2, 1
    counts, momenta, random = clusters.values[COUNTS], clusters.values[MOMENTA], chain.random
    clear(clusters.values[STEPS], clusters.count)
    for c in range(clusters.count):
        is_lone = counts[c] == 1
        momenta[c] = normal(random) if is_lone else math.sqrt(2 * gamma(random, counts[c] / 2))
    is_exact, energy = chain.data.has_noise or chain.surrogate.is_settling, _turn(chain, 0.0)
    if not is_exact:
        angle = chain.tuning.cluster_step * (1 - uniform(chain.random) / 3)
        leaps = int(1.3 / angle) + 1 if angle * MOST_LEAPS > 1.3 else MOST_LEAPS
        _kick(chain, angle / 2)
    for leap in range(leaps):
        _turn(chain, angle)
        if not is_exact:
            _kick(chain, angle if leap < leaps - 1 else angle / 2)
    copy(chain.scratch.trial[0], chain.eta[0], chain.data.n_rows)
    lost = energy - _turn(chain, 0.0)
    if lost > -1e100:  # or else the path ran off
        _accept_steps(chain, CLUSTERS, lost)


@kernel
def move_clusters(chain: Chain, _: int) -> None:
    clusters, random, squares = chain.clusters, chain.random, 0.0
    intercepts, scores = clusters.values[INTERCEPTS], clusters.values[SCORES]
    fill_residual(chain)
    _sum_by_cluster(chain, chain.scratch.residual, True, scores)
    for c in range(clusters.count):
        scores[c] += clusters.values[WEIGHTS][c] * intercepts[c]
    _move_variance(chain)
    _move_intercepts(chain)
    for c in range(clusters.count):
        clusters.values[TOTALS][c] += intercepts[c]
        squares += intercepts[c] * intercepts[c]
    if clusters.total > 1:  # and the variance given the intercepts
        variance = squares / 2 / gamma(random, (clusters.total - 1) / 2)
        if variance > 0 and accepts(random, math.sqrt(clusters.variance) - math.sqrt(variance)):
            clusters.variance = variance

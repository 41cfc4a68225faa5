"""The solver for few rows: y's n × n covariance, with all coefficients integrated out.

A proposal costs O(n²), whatever the number of features. `spread` and `factor` keep their upper
triangles, on which LAPACK is faster, and `inverse` is whole.
"""

import math

from bayesrank._native.compile import inlined
from bayesrank._native.kernel import kernel
from bayesrank._native.memory import OUR_UPPER, TRANSPOSED, clear, copy, dpotri, dsyrk
from bayesrank._native.random import accepts, uniform
from bayesrank._native.structs import Floats, Ints, Matrix
from bayesrank.samplers.prior_tables import prior_variance
from bayesrank.samplers.solvers import NO_FEATURE
from bayesrank.samplers.solvers.cell import (
    NEW_VARIANCES,
    OLD_VARIANCES,
    list_changes,
    log_evidence,
    log_gain,
)
from bayesrank.samplers.solvers.columns import read_column
from bayesrank.samplers.solvers.symmetric import add_outer, add_scaled, dot, multiply, quadratic
from bayesrank.samplers.state import COLUMNS_A_CHUNK, Chain

# Rows of `Covariance.vectors`. SOLVED is C⁻¹ times LOADED, and the rest hold candidate columns.
SOLVED_Y, SOLVED, LOADED, COLUMNS = range(4)
MOST_UPDATES = 200  # of `spread`, before it is summed afresh to rid it of rounding


@kernel
def add_columns(chain: Chain, columns: Ints, amounts: Floats, count: int, out: Matrix) -> None:
    """Add amount × xx' for each column."""
    chunk, n = chain.covariance.chunk, chain.data.n_rows
    for sign in (1.0, -1.0):
        filled = 0
        for at in range(count):
            if sign * amounts[at] > 0:
                row, filled = chunk[filled], filled + 1
                read_column(chain, columns[at], 0, n, row)
                add_scaled(row, row, math.sqrt(sign * amounts[at]) - 1, row, n)
            if filled == COLUMNS_A_CHUNK or (filled and at == count - 1):
                dsyrk((OUR_UPPER, TRANSPOSED, n, filled, sign, chunk, 1.0, out))
                filled = 0


@kernel
def update_spread(chain: Chain) -> None:
    """Bring `spread` up to date, at a cost for each variance that has changed."""
    data, covariance, scratch, count = chain.data, chain.covariance, chain.scratch, 0
    covariance.updates += 1
    if covariance.updates > MOST_UPDATES:
        covariance.updates = 0
        clear(covariance.summed, data.n_features)
        for i in range(data.n_rows):
            clear(covariance.spread[i], data.n_rows)
        # This changes nothing, since their priors are flat, but keeps C far from singular.
        for count in range(1, data.n_fixed + 1):
            scratch.columns[count - 1] = data.n_columns + count - 1
            scratch.amounts[count - 1] = chain.prior.background
    prior, local, summed, scale = chain.prior, chain.local[0], covariance.summed, chain.scale
    per_scale = 1 / scale
    for f in range(data.n_features):
        share = prior_variance(prior, f, scale, local[f]) * per_scale
        if abs(share - summed[f]) > 1e-12 * share:
            for j in range(data.starts[f], data.starts[f + 1]):
                scratch.columns[count], scratch.amounts[count] = j, share - summed[f]
                count += 1
            summed[f] = share
    add_columns(chain, scratch.columns, scratch.amounts, count, covariance.spread)


@kernel
def flush(chain: Chain) -> None:
    """Make the pending change. Until then, resizing the loaded column again costs nothing."""
    covariance, n = chain.covariance, chain.data.n_rows
    if covariance.pending != 0:
        solved_y, solved = covariance.vectors[SOLVED_Y], covariance.vectors[SOLVED]
        factor = -1 / (1 / covariance.pending + covariance.precision)
        add_scaled(solved_y, solved_y, factor * covariance.score, solved, n)
        add_outer(covariance.inverse, factor, solved, n)
        covariance.pending, chain.scratch.loaded = 0.0, NO_FEATURE


@kernel
def _load(chain: Chain, j: int, f: int, pending: float) -> None:
    """Take up column j, of the feature f if that has no other."""
    flush(chain)
    covariance, vectors, n = chain.covariance, chain.covariance.vectors, chain.data.n_rows
    read_column(chain, j, 0, n, vectors[LOADED])
    multiply(covariance.inverse, vectors[LOADED], n, vectors[SOLVED])
    covariance.precision = dot(vectors[LOADED], vectors[SOLVED], n)
    covariance.score = dot(vectors[LOADED], vectors[SOLVED_Y], n)
    covariance.pending, chain.scratch.loaded = pending, f


@kernel
def invert(chain: Chain, multiple: float) -> None:
    """From `factor`, which is the Cholesky factor of C / multiple."""
    covariance, n = chain.covariance, chain.data.n_rows
    factor, inverse, vectors = covariance.factor, covariance.inverse, covariance.vectors
    dpotri((OUR_UPPER, n, factor, 0))
    for i in range(n):
        for j in range(i, n):
            inverse[i][j] = inverse[j][i] = factor[i][j] / multiple
    multiply(inverse, chain.surrogate.response[0], n, vectors[SOLVED_Y])
    for k in range(chain.data.n_fixed):
        _load(chain, chain.data.n_columns + k, NO_FEATURE, math.inf)


@inlined
def _log_screening(
    variance: float, precision: float, score: float, other: float, odds: float
) -> float:
    """The log probability that a swap gets the O(n²) look. The final odds allow for it.

    It is a generous guess, from supposing that the new feature has the old one's precision.
    """
    gain = (1.2 * other * other - score * score) * variance / (1 + variance * precision)
    bound = gain / 2 + odds + 0.3
    return bound if bound < 0 else 0.0


@kernel
def _try_groups(chain: Chain, f: int, new_f: float, g: int, new_g: float, log_odds: float) -> bool:
    covariance, scratch, n = chain.covariance, chain.scratch, chain.data.n_rows
    d, cell, vectors = list_changes(chain, f, new_f, g, new_g), scratch.cell, covariance.vectors
    changes, new = scratch.cell_values[OLD_VARIANCES], scratch.cell_values[NEW_VARIANCES]
    if uniform(chain.random) * d > (3 if g == NO_FEATURE else 1):  # they are dear
        return False
    for i in range(d):
        changes[i] = new[i] - changes[i]
        _load(chain, scratch.cell_columns[i], NO_FEATURE, 0.0)
        copy(vectors[COLUMNS + i], vectors[LOADED], n)
        cell[d][i] = covariance.score
        for j in range(i + 1):
            cell[i][j] = dot(vectors[SOLVED], vectors[COLUMNS + j], n)
    if not accepts(chain.random, log_odds + log_evidence(chain, d, changes)):
        return False
    for i in range(d):
        _load(chain, scratch.cell_columns[i], NO_FEATURE, changes[i])
    return True


@kernel
def _try_pair(
    chain: Chain, f: int, change: float, g: int, other: float, odds: float, swaps: bool
) -> bool:
    """Add `change` to the variance of f, and `other` to that of g."""
    covariance, n, starts = chain.covariance, chain.data.n_rows, chain.data.starts
    if chain.scratch.loaded != f:
        _load(chain, starts[f], f, 0.0)
    column, own = covariance.vectors[COLUMNS], covariance.pending + change
    read_column(chain, starts[g], 0, n, column)
    link, left = dot(column, covariance.vectors[SOLVED], n), 1 + own * covariance.precision
    # All is seen with f changed and g not yet. In a swap, both are then small.
    precision, score = covariance.precision / left, covariance.score / left
    new_score = dot(column, covariance.vectors[SOLVED_Y], n) - own * link * score
    bound = _log_screening(-change, precision, score, new_score, odds) if swaps else 0.0
    if not accepts(chain.random, bound):
        return False
    new_precision = quadratic(covariance.inverse, column, n) - own * link * link / left
    gain = log_gain(other, new_precision, new_score) - log_gain(-change, precision, score)
    chain.has_failed |= gain != gain
    if swaps:
        gain += _log_screening(other, new_precision, new_score, score, -odds) - bound
    if not accepts(chain.random, gain + odds):
        return False
    covariance.pending = own
    _load(chain, starts[g], g, other)
    return True


@kernel
def try_change(chain: Chain, f: int, new_f: float, g: int, new_g: float, log_odds: float) -> bool:
    covariance, prior, scale, local = chain.covariance, chain.prior, chain.scale, chain.local[0]
    starts, n, second = chain.data.starts, chain.data.n_rows, f if g == NO_FEATURE else g
    variance, other = (
        prior_variance(prior, f, scale, new_f),
        prior_variance(prior, second, scale, new_g),
    )
    if variance > covariance.ceiling or other > covariance.ceiling:
        return False
    if prior.has_groups and starts[f + 1] - starts[f] + starts[second + 1] - starts[second] > 2:
        return _try_groups(chain, f, new_f, g, new_g, log_odds)
    change = variance - prior_variance(prior, f, scale, local[f])
    if g != NO_FEATURE:
        other -= prior_variance(prior, g, scale, local[g])
        return _try_pair(chain, f, change, g, other, log_odds, new_g == local[f])
    if chain.scratch.loaded == f:
        left = 1 + covariance.pending * covariance.precision
        precision, score = covariance.precision / left, covariance.score / left
    else:
        flush(chain)
        column = covariance.vectors[COLUMNS]
        read_column(chain, starts[f], 0, n, column)
        precision = quadratic(covariance.inverse, column, n)
        score = dot(column, covariance.vectors[SOLVED_Y], n)
    gain = log_gain(change, precision, score)
    chain.has_failed |= gain != gain
    if not accepts(chain.random, gain + log_odds):
        return False
    if chain.scratch.loaded != f:
        _load(chain, starts[f], f, 0.0)
    covariance.pending += change
    return True

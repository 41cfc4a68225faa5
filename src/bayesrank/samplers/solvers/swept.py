"""The solver for a working set: the sweep operator (Goodnight 1979) on its Gram matrix.

Large coefficients are "absorbed", that is, integrated out, and small ones are held at their values.
The swept matrix of m columns is the lower triangle of a symmetric matrix with m + 1 rows. Among
held columns it is the precision from the data, with the absorbed ones integrated out, and its last
row is their score. Among absorbed columns it is minus the posterior covariance, and its last row is
their posterior mean. A proposal costs O(1), and an accepted change to a large feature O(m²).
"""

import math

from bayesrank._native.compile import inlined
from bayesrank._native.kernel import kernel
from bayesrank._native.memory import OUR_LOWER, clear, copy, dpotrf, shifted
from bayesrank._native.random import accepts, normal, uniform
from bayesrank._native.structs import WIDTH, Matrix
from bayesrank.samplers.prior_tables import prior_variance
from bayesrank.samplers.solvers import NO_FEATURE
from bayesrank.samplers.solvers.cell import (
    DRAWN,
    NEW_VARIANCES,
    OLD_VARIANCES,
    draw_cell,
    list_changes,
    log_evidence,
)
from bayesrank.samplers.solvers.pending import BATCH, catch_up, entry, flush, put_off
from bayesrank.samplers.solvers.symmetric import add_outer, add_scaled, dot
from bayesrank.samplers.state import Chain

# Rows of `WorkingSet.values`, with an entry for each column of the set. ABSORBED is 1 or 0.
COEFS, ABSORBED, COLUMN, SPARE, SAVED_COEFS, SAVED_ABSORBED, N_VALUES = range(7)
ABSORBED_ABOVE = 0.7  # a prior variance, over the sampling variance of a lone coefficient
# Each coefficient is tied to an auxiliary draw around it, with this share of its precision. That
# leaves the posterior alone, and keeps the matrix from rounding to singular beside duplicates.
TETHER = 1e-7
GROUP_RESIZES = 0.3  # over a large group's width, the share of its resizes that are tried


@kernel
def _load_column(chain: Chain, swept: Matrix, m: int, k: int) -> None:
    column = chain.working_set.values[COLUMN]
    copy(column, swept[k], k)
    for i in range(k, m + 1):
        column[i] = swept[i][k]
    if m == chain.working_set.size:  # and so it is no cell
        catch_up(chain.working_set, k, column)
    clear(shifted(column, m + 1), WIDTH)


@inlined
def _add_outer(chain: Chain, swept: Matrix, m: int, factor: float) -> None:
    """Of the loaded column."""
    work = chain.working_set
    if m == work.size and m > chain.tuning.put_off_above:
        put_off(work, factor, work.values[COLUMN])
    else:
        add_outer(swept, factor, work.values[COLUMN], m + 1)


@kernel
def _pivot(chain: Chain, swept: Matrix, m: int, k: int, precision: float, absorbs: bool) -> None:
    """Absorb column k, which is held at zero, under this prior precision. Or undo that."""
    _load_column(chain, swept, m, k)
    column = chain.working_set.values[COLUMN]
    inverse = 1 / ((column[k] if column[k] > 0 else 0.0) + precision) if absorbs else -1 / column[k]
    _add_outer(chain, swept, m, -inverse if absorbs else inverse)
    for at in range(2 * BATCH if m == chain.working_set.size > chain.tuning.put_off_above else 0):
        chain.working_set.pending[at][k] = 0.0  # as the column is written afresh
    for i in range(m + 1):
        swept[i if i > k else k][k if i > k else i] = column[i] * inverse
    swept[k][k] = -inverse if absorbs else (inverse - precision if inverse > precision else 0.0)


@kernel
def _move_held(chain: Chain, swept: Matrix, m: int, k: int, step: float) -> None:
    """Add `step` to the value at which column k is held."""
    _load_column(chain, swept, m, k)
    add_scaled(swept[m], swept[m], -step, chain.working_set.values[COLUMN], m)


@inlined
def is_large(chain: Chain, f: int, variance: float) -> bool:
    at, width = chain.working_set.place_of[f], chain.data.starts[f + 1] - chain.data.starts[f]
    return variance * width * chain.working_set.gram[at][at] > ABSORBED_ABOVE * chain.noise


@kernel
def fill_precisions(chain: Chain) -> None:
    """Put the prior precisions in SPARE, and mark the columns of large features as ABSORBED."""
    work, values, starts = chain.working_set, chain.working_set.values, chain.data.starts
    for at in range(chain.data.n_fixed):
        values[SPARE][at], values[ABSORBED][at] = chain.prior.fixed_precisions[at], 1.0
    for slot in range(work.n_features):
        f = work.features[slot]
        variance = prior_variance(chain.prior, f, chain.scale, chain.local[chain.k][f])
        for at in range(work.place_of[f], work.place_of[f] + starts[f + 1] - starts[f]):
            values[SPARE][at], values[ABSORBED][at] = 1 / variance, is_large(chain, f, variance)


@kernel
def open_swept(chain: Chain) -> None:
    """Its last row must hold X'Wr at the current coefficients."""
    work, m, precision = chain.working_set, chain.working_set.size, 1 / chain.noise
    swept, values = work.swept, work.values
    for i in range(m):
        for j in range(i + 1):
            swept[i][j] = work.gram[i][j] * precision
        tether = TETHER * swept[i][i]
        swept[i][i] += tether
        swept[m][i] = swept[m][i] * precision + math.sqrt(tether) * normal(chain.random)
        values[COEFS][i] = chain.coefs[chain.k][work.columns[i]]
    fill_precisions(chain)
    for i in range(m):
        if values[ABSORBED][i]:
            _move_held(chain, swept, m, i, -values[COEFS][i])
            _pivot(chain, swept, m, i, values[SPARE][i], True)


@kernel
def redraw_absorbed(chain: Chain) -> None:
    work, places, factor = chain.working_set, chain.scratch.columns, chain.working_set.chunk
    swept, normals, count = work.swept, work.values[SPARE], 0
    flush(work)
    for i in range(work.size):
        if work.values[ABSORBED][i]:
            places[count], count = i, count + 1
            for j in range(count):
                factor[count - 1][j] = -swept[i][places[j]]
    if dpotrf((OUR_LOWER, count, factor, 0)):
        chain.has_failed = True
        return
    clear(normals, count + WIDTH)
    for i in range(count):
        normals[i] = normal(chain.random)
        clear(shifted(factor[i], i + 1), WIDTH)
        work.values[COEFS][places[i]] = swept[work.size][places[i]] + dot(factor[i], normals, i + 1)


@inlined
def base_rate(chain: Chain, f: int) -> float:
    """Offers that ignore λ² fill half of the set, whose size counts columns."""
    width = chain.data.starts[f + 1] - chain.data.starts[f]
    return chain.tuning.set_size * chain.tuning.probabilities[f] / (2 * width)


@kernel
def _log_membership_ratio(chain: Chain, f: int, new: float) -> float:
    """How a new λ² changes the probability that f is in the set. See `moves.working_set`."""
    base = base_rate(chain, f)
    rate, old = chain.working_set.rate, chain.local[chain.k][f]
    return math.log(math.expm1(-base - rate * new) / math.expm1(-base - rate * old))


@kernel
def _apply(chain: Chain, d: int, f: int, g: int) -> None:
    """Give the cell's columns their drawn values. Absorbed coefficients follow their means."""
    work, m, cell_values = chain.working_set, chain.working_set.size, chain.scratch.cell_values
    swept, places = work.swept, chain.scratch.cell_columns
    coefs, absorbed, column = work.values[COEFS], work.values[ABSORBED], work.values[COLUMN]
    held_at, split = work.values[SPARE], chain.data.starts[f + 1] - chain.data.starts[f]
    if d == 1 and absorbed[places[0]] and is_large(chain, f, cell_values[NEW_VARIANCES][0]):
        at = places[0]  # only its prior precision changes, which is one update instead of two
        change = 1 / cell_values[NEW_VARIANCES][0] - 1 / cell_values[OLD_VARIANCES][0]
        _load_column(chain, swept, m, at)
        step = (cell_values[DRAWN][0] - coefs[at]) / column[at]
        for j in range(m):
            coefs[j] += step * column[j] * absorbed[j]
        _add_outer(chain, swept, m, change / (1 - change * column[at]))
        return
    for i in range(d):
        at = places[i]
        held_at[i] = 0.0 if absorbed[at] else coefs[at]
        if absorbed[at]:
            _pivot(chain, swept, m, at, 1 / cell_values[OLD_VARIANCES][i], False)
            absorbed[at] = 0.0
    for i in range(d):
        at, value = places[i], cell_values[DRAWN][i]
        stays_held = not is_large(chain, f if i < split else g, cell_values[NEW_VARIANCES][i])
        _move_held(chain, swept, m, at, (value if stays_held else 0.0) - held_at[i])
        step, coefs[at], held_at[i] = value - coefs[at], value, stays_held
        for j in range(m):
            coefs[j] -= step * column[j] * absorbed[j]
    for i in range(d):
        if not held_at[i]:
            _pivot(chain, swept, m, places[i], 1 / cell_values[NEW_VARIANCES][i], True)
            absorbed[places[i]] = 1.0


@kernel
def _is_worth_trying(chain: Chain, f: int, g: int) -> bool:
    """Features that hardly overlap seldom gain from a joint move, and groups are dear to try."""
    starts, gram, overlap = chain.data.starts, chain.working_set.gram, 0.0
    first, second = chain.working_set.place_of[f], chain.working_set.place_of[g]
    width, other = starts[f + 1] - starts[f], starts[g + 1] - starts[g]
    for i in range(first, first + width):
        for j in range(second, second + other):
            product = gram[i][j] if i > j else gram[j][i]
            overlap += product * product / (gram[i][i] * gram[j][j])
    search, mean = chain.tuning.swept_mix.search, 2 * overlap / (width + other)
    probability = 0.1 * (width + other == 2) + 3 * mean
    return uniform(chain.random) * search < probability + (search - 1) * mean * mean


@kernel
def try_change(chain: Chain, f: int, new_f: float, g: int, new_g: float, log_odds: float) -> bool:
    if g != NO_FEATURE and not _is_worth_trying(chain, f, g):
        return False
    work, scratch, starts = chain.working_set, chain.scratch, chain.data.starts
    d, cell, places = list_changes(chain, f, new_f, g, new_g), scratch.cell, scratch.cell_columns
    old, new = scratch.cell_values[OLD_VARIANCES], scratch.cell_values[NEW_VARIANCES]
    # Resizing a large group is dear, and `redraw_large_locals` does nearly as well.
    stays_large = g == NO_FEATURE and is_large(chain, f, old[0]) and is_large(chain, f, new[0])
    if d > 1 and stays_large and uniform(chain.random) * d > GROUP_RESIZES:
        return False
    for i in range(d):
        owner = f if i < starts[f + 1] - starts[f] else g
        places[i] = at = places[i] - starts[owner] + work.place_of[owner]
        cell[d][i] = entry(work, work.size, at)
        for j in range(i + 1):
            cell[i][j] = entry(work, at, places[j])
    for i in range(d):  # take the changed columns' own priors and values out
        if work.values[ABSORBED][places[i]]:
            _pivot(chain, cell, d, i, 1 / old[i], False)
        else:
            _move_held(chain, cell, d, i, -work.values[COEFS][places[i]])
    log_odds -= log_evidence(chain, d, old)
    log_odds += log_evidence(chain, d, new)
    if chain.tuning.set_size and log_odds > -40:
        log_odds += _log_membership_ratio(chain, f, new_f)
        log_odds += 0.0 if g == NO_FEATURE else _log_membership_ratio(chain, g, new_g)
    if not accepts(chain.random, log_odds):
        return False
    draw_cell(chain, d, new)
    _apply(chain, d, f, g)
    return True

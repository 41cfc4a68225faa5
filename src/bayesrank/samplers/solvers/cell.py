"""The few coefficients that one move changes, under a Gaussian likelihood exp(a'β - β'Sβ/2).

A cell of d coefficients holds S in the lower triangle of its first d rows, and a in row d.
"""

import math

from bayesrank._native.compile import inlined
from bayesrank._native.kernel import kernel
from bayesrank._native.memory import copy
from bayesrank._native.random import normal
from bayesrank._native.structs import Floats
from bayesrank.samplers.prior_tables import prior_variance
from bayesrank.samplers.solvers import NO_FEATURE
from bayesrank.samplers.state import Chain

# Rows of `Scratch.cell_values`, with an entry for each coefficient.
OLD_VARIANCES, NEW_VARIANCES, DRAWN = range(3)


@inlined
def log_gain(change: float, precision: float, score: float) -> float:
    """The log Bayes factor for adding `change` to a prior variance."""
    growth = 1 + change * precision
    return (change * score * score / growth - math.log(growth)) / 2


@kernel
def list_changes(chain: Chain, f: int, new_f: float, g: int, new_g: float) -> int:
    """Note the columns of f and then g, and their old and new variances. Gives their number."""
    starts, values, d = chain.data.starts, chain.scratch.cell_values, 0
    while f != NO_FEATURE:
        old = prior_variance(chain.prior, f, chain.scale, chain.local[chain.k][f])
        new = prior_variance(chain.prior, f, chain.scale, new_f)
        for j in range(starts[f], starts[f + 1]):
            values[OLD_VARIANCES][d], values[NEW_VARIANCES][d] = old, new
            chain.scratch.cell_columns[d], d = j, d + 1
        f, new_f, g = g, new_g, NO_FEATURE
    return d


@kernel
def log_evidence(chain: Chain, d: int, variances: Floats) -> float:
    """The log Bayes factor of these prior variances against β = 0.

    The coefficients are integrated out one at a time, which leaves the `reduced_cell`.
    """
    cell, work = chain.scratch.cell, chain.scratch.reduced_cell
    for i in range(d + 1):
        copy(work[i], cell[i], d)
    total, volume = 0.0, 1.0
    for i in range(d):
        growth = 1 + variances[i] * work[i][i]
        if not growth > 0:
            chain.has_failed = True
            return math.nan
        variance, volume = variances[i] / growth, volume * growth
        total += work[d][i] * work[d][i] * variance
        if i == d - 1 or not 1e-100 < volume < 1e100:
            total, volume = total - math.log(volume), 1.0
        for j in range(i + 1, d):
            factor = work[j][i] * variance
            for row in range(j, d + 1 if factor != 0 else j):
                work[row][j] -= factor * work[row][i]
    return total / 2


@kernel
def draw_cell(chain: Chain, d: int, variances: Floats) -> None:
    """Put a posterior draw in the row DRAWN. `log_evidence` must just have had these variances."""
    work, drawn = chain.scratch.reduced_cell, chain.scratch.cell_values[DRAWN]
    for i in range(d - 1, -1, -1):
        variance, score = variances[i] / (1 + variances[i] * work[i][i]), work[d][i]
        for j in range(i + 1, d):
            score -= work[j][i] * drawn[j]
        drawn[i] = score * variance + math.sqrt(variance) * normal(chain.random)

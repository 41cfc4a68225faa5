"""The solver that integrates nothing out, and asks the true likelihood about every proposal.

A class that is predicted with near certainty has a flat likelihood, as does a zero count with a
tiny mean. No Gaussian stands in for that, but there the prior is a good proposal.
"""

import math

from bayesrank._native.kernel import kernel
from bayesrank._native.memory import copy, shifted
from bayesrank._native.random import normal, uniform
from bayesrank.samplers.moves.surrogate import accept_trial
from bayesrank.samplers.solvers import NO_FEATURE
from bayesrank.samplers.solvers.cell import DRAWN, NEW_VARIANCES, OLD_VARIANCES, list_changes
from bayesrank.samplers.solvers.columns import combine, correlate, read_column
from bayesrank.samplers.state import Chain

LEAST_CORRELATION = 0.3  # of two features that are worth a joint move
MOST_VARIANCE_RATIO = 30.0  # at which a coefficient may be scaled


@kernel
def try_change(chain: Chain, f: int, new_f: float, g: int, new_g: float, log_odds: float) -> bool:
    """Coefficients are scaled to match or drawn anew. Two features trade theirs."""
    scratch, coefs, n = chain.scratch, chain.coefs[chain.k], chain.data.n_rows
    d, columns = list_changes(chain, f, new_f, g, new_g), scratch.cell_columns
    old, new = scratch.cell_values[OLD_VARIANCES], scratch.cell_values[NEW_VARIANCES]
    steps = scratch.cell_values[DRAWN]
    if g == NO_FEATURE:
        ratio = new[0] / old[0]
        is_near = 1 / MOST_VARIANCE_RATIO < ratio < MOST_VARIANCE_RATIO and new[0] != old[0]
        is_scaled = is_near and uniform(chain.random) < 0.8
        for i in range(d):
            standard = coefs[columns[i]] / math.sqrt(old[i]) if is_scaled else normal(chain.random)
            steps[i] = standard * math.sqrt(new[i]) - coefs[columns[i]]
    else:
        if d > 2:
            return False
        if scratch.loaded != f:
            read_column(chain, columns[0], 0, n, scratch.residual)
            scratch.loaded = f
        correlate(chain, shifted(columns, 1), 1, scratch.residual, steps)
        if abs(steps[0]) < LEAST_CORRELATION:
            return False
        sign = 1.0 if steps[0] > 0 else -1.0
        for i in range(2):
            ratio = math.sqrt(new[i] / old[1 - i])
            steps[i] = sign * ratio * coefs[columns[1 - i]] - coefs[columns[i]]
    copy(scratch.trial[0], chain.eta[chain.k], n)
    combine(chain, columns, steps, d, scratch.trial[0])
    if not accept_trial(chain, log_odds):
        return False
    for i in range(d):
        coefs[columns[i]] += steps[i]
    return True

"""The covariance of y with every coefficient integrated out, C = σ²I + scale × Σ λ² xx'.

Its inverse follows each change of one λ² by a rank-one update. A few of those are applied
together, which is faster. Until then they correct whatever is read.
"""

from typing import NamedTuple

import numpy as np

from bayesrank._arrays import Array
from bayesrank._compile import in_leaf, leaf
from bayesrank.samplers.kernels.lanes import aligned_zeros
from bayesrank.samplers.kernels.rotated import Rotated
from bayesrank.samplers.kernels.symmetric import (
    add_outers,
    add_scaled,
    blend,
    clear,
    dot,
    invert,
    multiply,
    quadratic,
)

MOST_PENDING = 8
# Rows of `Covariance.vectors`. The first two are also borrowed to factorise a matrix.
RESIDUAL, SPARE, SOLVED_Y, SOLVED_X = range(4)


class Covariance(NamedTuple):
    spread: Array  # Σ λ² xx', at the λ² in `summed`
    summed: Array
    inverse: Array  # C⁻¹, less the pending changes
    pending: Array  # each adds factors[k] × pending[k] pending[k]'
    factors: Array
    n_pending: Array
    vectors: Array
    # Room to work in.
    work: Array
    counting: Array
    features: Array
    amounts: Array


def new_covariance(data: Rotated) -> Covariance:
    """With nothing summed yet."""
    p, n = data.columns.shape
    return Covariance(
        spread=aligned_zeros(n, n),
        summed=np.zeros(p),
        inverse=aligned_zeros(n, n),
        pending=aligned_zeros(MOST_PENDING, n),
        factors=np.zeros(MOST_PENDING),
        n_pending=np.zeros(1, np.int64),
        vectors=aligned_zeros(4, n),
        work=aligned_zeros(n, n),
        counting=np.arange(MOST_PENDING),
        features=np.zeros(p, np.int64),
        amounts=np.zeros(p),
    )


@leaf
def sum_spread(data: Rotated, covariance: Covariance, local: Array, afresh: bool) -> None:
    """Bring `spread` up to date, at a cost for each λ² that has changed."""
    summed, count = covariance.summed, 0
    if afresh:
        clear(covariance.spread)
    for f in range(local.size):
        if afresh:
            summed[f] = 0.0
        if local[f] != summed[f]:
            covariance.features[count], covariance.amounts[count] = f, local[f] - summed[f]
            summed[f], count = local[f], count + 1
    add_outers(covariance.spread, covariance.amounts, data.columns, covariance.features, count)


@leaf
def reset_inverse(data: Rotated, covariance: Covariance, scale: float, noise: float) -> float:
    """Invert C afresh. Gives the mean of the inverse's diagonal, or infinity if that fails."""
    work, inverse = covariance.work, covariance.inverse
    covariance.n_pending[0] = 0
    blend(work, noise, scale, covariance.spread, 0.0, covariance.spread)
    if not invert(work, data.size, inverse, covariance.vectors):
        return np.inf
    multiply(inverse, data.size, data.y, 0, covariance.vectors, SOLVED_Y)
    trace = 0.0
    for i in range(data.size):
        trace += inverse[i, i]
    return trace / data.size


@in_leaf
def precision_of(covariance: Covariance, columns: Array, f: int) -> float:
    """x'C⁻¹x."""
    value = quadratic(covariance.inverse, columns, f)
    for k in range(covariance.n_pending[0]):
        value += covariance.factors[k] * dot(covariance.pending, k, columns, f) ** 2
    return value


@in_leaf
def score_of(covariance: Covariance, columns: Array, f: int) -> float:
    """x'C⁻¹y."""
    return dot(covariance.vectors, SOLVED_Y, columns, f)


@leaf
def solve(covariance: Covariance, columns: Array, f: int) -> None:
    """Put C⁻¹x in the row SOLVED_X."""
    pending, vectors = covariance.pending, covariance.vectors
    multiply(covariance.inverse, pending.shape[1], columns, f, vectors, SOLVED_X)
    for k in range(covariance.n_pending[0]):
        amount = covariance.factors[k] * dot(pending, k, columns, f)
        add_scaled(vectors, SOLVED_X, amount, pending, k)


@leaf
def add_variance(covariance: Covariance, change: float, precision: float, score: float) -> None:
    """Add to the prior variance of the column that was last solved."""
    k, factor = covariance.n_pending[0], -change / (1 + change * precision)
    pending, vectors = covariance.pending, covariance.vectors
    add_scaled(vectors, SOLVED_Y, factor * score, vectors, SOLVED_X)
    for i in range(pending.shape[1]):
        pending[k, i] = vectors[SOLVED_X, i]
    covariance.factors[k], covariance.n_pending[0] = factor, (k + 1) % MOST_PENDING
    if k + 1 == MOST_PENDING:
        add_outers(covariance.inverse, covariance.factors, pending, covariance.counting, k + 1)

"""Update one feature: its local scale with the coefficients integrated out, then those.

The data reach a feature of d columns as the likelihood exp(a'β - β'Sβ/2). A `cell` holds S in the
lower triangle of its first d rows, and a in row d. If S is a multiple of the identity
(`isotropic`), only its first entry is read.
"""

import math

import numpy as np

from bayesrank._arrays import Array
from bayesrank._compile import compiled, inlined
from bayesrank.samplers.kernels.law import Law, log_local_density, prior_variance


@compiled
def factorise(work: Array, d: int) -> None:
    """Overwrite a cell with the Cholesky factor L of S, and L⁻¹a."""
    for i in range(d + 1):
        for j in range(min(i + 1, d)):
            value = work[i, j]
            for k in range(j):
                value -= work[i, k] * work[j, k]
            if j < i:
                work[i, j] = value / work[j, j]
            else:  # rounding can push the pivot of a near-copy below zero
                work[i, i] = math.sqrt(max(value, 1e-15 * abs(work[i, i])))


@inlined
def _factorise_posterior(cell: Array, work: Array, d: int, variance: float) -> None:
    for i in range(d + 1):
        for j in range(min(i + 1, d)):
            work[i, j] = cell[i, j]
        if i < d:
            work[i, i] += 1 / variance
    factorise(work, d)


@compiled
def log_evidence(cell: Array, work: Array, d: int, isotropic: bool, variance: float) -> float:
    """The log Bayes factor of this prior variance against β = 0."""
    total = 0.0
    if isotropic:
        for i in range(d):
            total += cell[d, i] ** 2
        gain = 1 + variance * cell[0, 0]
        return (total * variance / gain - d * math.log(gain)) / 2
    _factorise_posterior(cell, work, d, variance)
    for i in range(d):
        total += work[d, i] ** 2 - math.log(variance * work[i, i] ** 2)
    return total / 2


@compiled
def draw_coefs(
    rng: np.random.Generator,
    cell: Array,
    work: Array,
    d: int,
    isotropic: bool,
    variance: float,
    out: Array,
) -> None:
    if isotropic:
        spread = variance / (1 + variance * cell[0, 0])
        for i in range(d):
            out[i] = cell[d, i] * spread + math.sqrt(spread) * rng.standard_normal()
        return
    _factorise_posterior(cell, work, d, variance)
    for i in range(d - 1, -1, -1):
        value = work[d, i] + rng.standard_normal()
        for k in range(i + 1, d):
            value -= work[k, i] * out[k]
        out[i] = value / work[i, i]


@inlined
def log_chance_chosen(rate: float) -> float:
    """log(1 - exp(-rate)): see `choose` in scales.py."""
    return 0.0 if rate > 30 else math.log(-math.expm1(-rate))


@inlined
def log_jump_density(law: Law, log_local: float, d: int, centre: float) -> float:
    """Of an even mixture of the prior and a logistic law around `centre`, up to a constant."""
    tail = math.exp(-abs(log_local - centre))
    return math.log(math.exp(log_local_density(law, log_local, d)) + tail / (1 + tail) ** 2)


@compiled
def redraw_local(
    rng: np.random.Generator,
    cell: Array,
    work: Array,
    d: int,
    isotropic: bool,
    law: Law,
    f: int,
    local: float,
    fresh: float,
    base_rate: float,
    rate: float,
) -> float:
    """A jump and a short step in log λ², in random order so that the pair is reversible.

    The jump lands on `fresh`, a draw from the prior, or near the size that the data suggest: the
    prior alone would seldom propose a large feature. The target includes the chance that a
    feature is in the working set, whose rate is `base_rate + rate * λ²`.
    """
    precision = squares = 0.0
    for i in range(d):
        precision += cell[0, 0] if isotropic else cell[i, i]
        squares += cell[d, i] ** 2
    precision = max(precision, 1e-100)
    centre = math.log(max(squares * d / precision - d, 1.0) / (precision * law.scale))
    jump_at = 1 + int(2 * rng.random())
    here = height = 0.0
    for step in range(3):
        correction = 0.0
        if step == 0:
            there = math.log(local)
        elif step == jump_at:
            u = 2 * rng.random()
            there = math.log(fresh) if u >= 1 else centre + math.log(u / (1 - u))
            correction = log_jump_density(law, here, d, centre) - log_jump_density(
                law, there, d, centre
            )
        else:
            there = here + 2.0 * rng.standard_normal() / math.sqrt(d)
        proposed = local if step == 0 else math.exp(there)
        value = log_local_density(law, there, d) + log_chance_chosen(base_rate + rate * proposed)
        value += log_evidence(cell, work, d, isotropic, prior_variance(law, f, proposed))
        if step == 0 or value - height + correction > -rng.standard_exponential():
            here, height, local = there, value, proposed
    return local

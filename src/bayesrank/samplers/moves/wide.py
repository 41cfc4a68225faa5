"""Move a feature of many columns, such as a category of many levels, at a cost linear in them.

Its columns are orthogonal, and nearly so under the surrogate's weights. So the diagonal of their
Gram matrix makes a good proposal, and a perfect one for Gaussian errors.
"""

import math

from bayesrank._native.kernel import kernel
from bayesrank._native.memory import copy, shifted
from bayesrank._native.random import accepts, normal, pick, uniform
from bayesrank.design.stores import add, close_vector, open_vector, product
from bayesrank.samplers.moves.local_scales import propose, set_local
from bayesrank.samplers.moves.surrogate import accept_exactly, correct, fill_residual
from bayesrank.samplers.prior_tables import prior_variance
from bayesrank.samplers.solvers.cell import log_gain
from bayesrank.samplers.solvers.columns import combine
from bayesrank.samplers.state import WIDE, Chain

SCALE_STEPS = 6


@kernel
def _redraw_columns(chain: Chain, first: int, stop: int, variance: float) -> None:
    """Each given the others, forwards or backwards, and then one correction."""
    store, scratch, coefs, n = chain.store, chain.scratch, chain.coefs[chain.k], chain.data.n_rows
    trial, backwards = scratch.trial[0], uniform(chain.random) < 0.5
    copy(scratch.saved_coefs, shifted(coefs, first), stop - first)
    fill_residual(chain)
    copy(trial, scratch.residual, n)
    open_vector(store, trial, chain.surrogate.weights[chain.k], True)
    for visit in range(first, stop):
        j = stop - 1 - visit + first if backwards else visit
        score = (product(store.product, store, j) + store.square * coefs[j]) / chain.noise
        precision = store.square / chain.noise + 1 / variance
        drawn = score / precision + normal(chain.random) / math.sqrt(precision)
        add(store.add, store, j, coefs[j] - drawn)
        coefs[j] = drawn
    close_vector(store)
    for i in range(n):
        trial[i] = chain.eta[chain.k][i] + (scratch.residual[i] - trial[i])
    if not correct(chain, WIDE, 0.0):
        copy(shifted(coefs, first), scratch.saved_coefs, stop - first)


@kernel
def _log_evidence(chain: Chain, f: int, local: float) -> float:
    variance, total = prior_variance(chain.prior, f, chain.scale, local), 0.0
    scores, precisions = chain.own.scores, chain.own.precisions
    for i in range(chain.data.starts[f + 1] - chain.data.starts[f]):
        total += log_gain(variance, precisions[i], scores[i])
    return total


@kernel
def _new_local(chain: Chain, f: int) -> float:
    """Steps of λ² with the coefficients integrated out under the diagonal."""
    prior, random, local = chain.prior, chain.random, chain.local[chain.k][f]
    height = _log_evidence(chain, f, local)
    for _ in range(1 if prior.has_indicators else SCALE_STEPS * prior.has_local_scales):
        new = propose(chain, f, local, pick(random, 4) > 0, 0.0)
        value = _log_evidence(chain, f, new)
        if accepts(random, value - height + chain.scratch.log_odds):
            local, height = new, value
    return local


@kernel
def _move_scale(chain: Chain, f: int, first: int, width: int) -> None:
    """The coefficients are drawn anew if the diagonal is exact, and otherwise carried along."""
    store, scratch, surrogate, k = chain.store, chain.scratch, chain.surrogate, chain.k
    coefs, columns = shifted(chain.coefs[k], first), shifted(chain.data.every_column, first)
    scores, precisions, steps = chain.own.scores, chain.own.precisions, scratch.amounts
    fill_residual(chain)
    if surrogate.is_weighted:  # or else the feature's own part adds nothing off the diagonal
        combine(chain, columns, coefs, width, scratch.residual)
    open_vector(store, scratch.residual, surrogate.weights[k], surrogate.is_weighted)
    for i in range(width):
        scores[i] = product(store.product, store, first + i) / chain.noise
        precisions[i] = store.square / chain.noise
        scores[i] += 0.0 if surrogate.is_weighted else precisions[i] * coefs[i]
    local, odds = _new_local(chain, f), 0.0
    old_variance = prior_variance(chain.prior, f, chain.scale, chain.local[k][f])
    new_variance = prior_variance(chain.prior, f, chain.scale, local)
    for i in range(width):
        old, new = precisions[i] + 1 / old_variance, precisions[i] + 1 / new_variance
        distance = (
            (coefs[i] - scores[i] / old) * math.sqrt(old)
            if surrogate.is_weighted
            else normal(chain.random)
        )
        steps[i] = scores[i] / new + distance / math.sqrt(new) - coefs[i]
        odds -= steps[i] * (scores[i] - precisions[i] * (coefs[i] + steps[i] / 2))
    copy(scratch.trial[0], chain.eta[k], chain.data.n_rows)
    combine(chain, columns, steps, width, scratch.trial[0])
    if accept_exactly(chain, odds):
        set_local(chain, chain.local[k], f, local)
        for i in range(width):
            coefs[i] += steps[i]


@kernel
def move_wide(chain: Chain, _: int) -> None:
    starts = chain.data.starts
    for f in range(chain.data.n_features):
        first, stop = starts[f], starts[f + 1]
        if stop - first > chain.tuning.widest:
            _move_scale(chain, f, first, stop - first)
            variance = prior_variance(chain.prior, f, chain.scale, chain.local[chain.k][f])
            chunk = chain.tuning.wide_chunk
            for start in range(first, stop if chain.surrogate.is_weighted else first, chunk):
                _redraw_columns(chain, start, min(start + chunk, stop), variance)

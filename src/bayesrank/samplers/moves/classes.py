"""Add the same amount to a column's coefficient in every class, which only the prior sees.

η is left as it is, so it is right only up to a shift that all classes share.
"""

import math

from bayesrank._native.kernel import kernel
from bayesrank._native.random import accepts, normal, pick
from bayesrank.samplers.moves.local_scales import propose
from bayesrank.samplers.prior_tables import prior_variance
from bayesrank.samplers.state import Chain


@kernel
def _shift(chain: Chain, j: int, amount: float) -> None:
    for k in range(chain.data.n_predictors):
        chain.coefs[k][j] += amount


@kernel
def _redraw_shift(chain: Chain, j: int) -> None:
    precisions, total, score = chain.scratch.amounts, 0.0, 0.0
    for k in range(chain.data.n_predictors):
        total, score = total + precisions[k], score - precisions[k] * chain.coefs[k][j]
    _shift(chain, j, score / total + normal(chain.random) / math.sqrt(total))


@kernel
def _log_prior(chain: Chain, f: int) -> float:
    """Of a feature's coefficients, with the shift integrated out. Fills in their precisions."""
    data, precisions, total, value = chain.data, chain.scratch.amounts, 0.0, 0.0
    product = 1.0
    for k in range(data.n_predictors):
        precisions[k] = 1 / prior_variance(chain.prior, f, chain.scale, chain.local[k][f])
        total, product = total + precisions[k], product * precisions[k]
        if not 1e-100 < product < 1e100:
            value, product = value + math.log(product), 1.0
    value = (value + math.log(product / total)) * (data.starts[f + 1] - data.starts[f])
    for j in range(data.starts[f], data.starts[f + 1]):
        mean = 0.0
        for k in range(data.n_predictors):
            mean += precisions[k] * chain.coefs[k][j]
        mean /= total
        for k in range(data.n_predictors):
            value -= precisions[k] * (chain.coefs[k][j] - mean) * (chain.coefs[k][j] - mean)
    return value / 2


@kernel
def shift_classes(chain: Chain, offers: int) -> None:
    """First classes trade or redraw their λ², which changes the class that sits near zero."""
    data, local, random, count = chain.data, chain.local, chain.random, chain.data.n_predictors
    for f in range(data.n_features):
        height, is_current = _log_prior(chain, f), True
        for _ in range(offers if chain.prior.has_local_scales else 0):
            a, b = pick(random, count), pick(random, count)
            old_a, old_b = local[a][f], local[b][f]
            if a != b and old_a == old_b:
                continue
            local[b][f], chain.scratch.log_odds = old_a, 0.0
            local[a][f] = propose(chain, f, old_a, 0, 0.0) if a == b else old_b
            value = _log_prior(chain, f)
            is_current = accepts(random, value - height + chain.scratch.log_odds)
            if is_current:
                height = value
                chain.n_included += int(local[a][f] > 1) - int(old_b > 1)
            else:
                local[a][f], local[b][f] = old_a, old_b
        if not is_current:
            _log_prior(chain, f)
        for j in range(data.starts[f], data.starts[f + 1]):
            _redraw_shift(chain, j)
    for at in range(data.n_fixed):
        for k in range(count):
            chain.scratch.amounts[k] = chain.prior.fixed_precisions[at]
        _redraw_shift(chain, data.n_columns + at)

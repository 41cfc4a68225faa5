"""Move the global scale, keeping every λ² and every coefficient over its prior standard deviation.

Sure classes leave the size of η nearly free, and a coefficient that a slab has capped hardly moves
at all. Where most are capped, this takes long steps that no other move can.
"""

import math

from bayesrank._native.kernel import kernel
from bayesrank._native.memory import copy, shifted
from bayesrank._native.random import accepts, normal, uniform
from bayesrank.samplers.prior_tables import log_large_prior, look_up, prior_variance
from bayesrank.samplers.solvers.columns import combine
from bayesrank.samplers.state import Chain
from bayesrank.samplers.summary import joint_fit


@kernel
def rescale_noncentred(chain: Chain, steps: int) -> None:
    data, prior, trial, p = chain.data, chain.prior, chain.scratch.trial, chain.data.n_columns
    fit, changes = joint_fit(chain.likelihood, chain.quadratic, chain.eta), chain.own.coef_changes
    for _ in range(steps):
        jump = normal(chain.random) * math.exp(1.2 - 2.5 * uniform(chain.random))
        scale, here = chain.scale * math.exp(jump), math.log(chain.scale)
        for k in range(data.n_predictors):
            for f in range(data.n_features):
                ratio = prior_variance(prior, f, scale, chain.local[k][f])
                ratio /= prior_variance(prior, f, chain.scale, chain.local[k][f])
                for j in range(data.starts[f], data.starts[f + 1]):
                    changes[k * p + j] = (math.sqrt(ratio) - 1) * chain.coefs[k][j]
            copy(trial[k], chain.eta[k], data.n_rows)
            combine(chain, data.every_column, shifted(changes, k * p), p, trial[k])
        proposed = joint_fit(chain.likelihood, chain.quadratic, trial)
        odds = look_up(prior.global_density, here + jump) - look_up(prior.global_density, here)
        if prior.has_indicators:
            odds += log_large_prior(prior, chain.large, scale)
            odds -= log_large_prior(prior, chain.large, chain.scale)
        if accepts(chain.random, proposed - fit + odds):
            chain.scale, fit = scale, proposed
            for k in range(data.n_predictors):
                copy(chain.eta[k], trial[k], data.n_rows)
                for j in range(p):
                    chain.coefs[k][j] += changes[k * p + j]
    chain.log_likelihood = fit

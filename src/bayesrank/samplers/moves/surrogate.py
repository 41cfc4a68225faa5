"""The weighted Gaussian problem that most moves work on, and the correction for using it.

With noise, it is the likelihood itself, given any latent weights. Otherwise it is a second-order
expansion that is learned from the chains. Reversible moves on it are then accepted or undone, many
at a time, by one pass over the rows.
"""

from bayesrank._native.kernel import kernel
from bayesrank._native.memory import copy
from bayesrank._native.random import accepts
from bayesrank.families.base import draw_weights, update
from bayesrank.samplers.state import EXPANSIONS, Chain
from bayesrank.samplers.summary import own_derivatives, own_fit, turn_to

LEAST_WEIGHT = 1e-7
SETTLING_LEEWAY = 200.0
LONGEST_STEP = 2.0  # that a settling row asks of η


@kernel
def redraw_weights(chain: Chain, _: int) -> None:
    rows, weights = chain.likelihood, chain.surrogate.weights[0]
    draw_weights(rows.draw_weights, rows, chain.random, chain.eta[0], chain.noise, weights)
    chain.working_set.is_current[0] = False


@kernel
def update_family(chain: Chain, _: int) -> None:
    last = chain.eta[chain.data.n_predictors - 1]
    update(chain.likelihood.update, chain.likelihood, chain.random, last)


@kernel
def expand(chain: Chain, period: int) -> None:
    """Turn to predictor k, and once in a period note the likelihood's derivatives there."""
    rows, surrogate, k, n = chain.likelihood, chain.surrogate, chain.k, chain.data.n_rows
    eta, slopes, curvatures = chain.eta[k], chain.scratch.slopes, chain.scratch.curvatures
    turn_to(rows, chain.quadratic, chain.eta, k)
    chain.log_likelihood = own_fit(rows, chain.quadratic, eta, k)
    if chain.iterations % period:
        return
    chain.tried[EXPANSIONS] += k == 0
    own_derivatives(rows, chain.quadratic, eta, k, slopes, curvatures)
    predictor_sums, slope_sums = surrogate.predictor_sums[k], surrogate.slope_sums[k]
    curvature_sums, offset, total = surrogate.curvature_sums[k], rows.offset, 0.0
    for i in range(n):
        predictor_sums[i] += eta[i] + offset[i]
        slope_sums[i] += slopes[i]
        curvature_sums[i] += curvatures[i]
        total += curvatures[i]
    total /= chain.data.n_observed * chain.data.n_predictors
    chain.information = (chain.information if k else 0.0) + total
    if surrogate.is_settling:  # a damped Newton step, since far away nothing would be accepted
        chain.working_set.is_current[k] = False
        for i in range(n):
            least = abs(slopes[i]) / LONGEST_STEP + LEAST_WEIGHT
            weight = surrogate.weights[k][i] = curvatures[i] if curvatures[i] > least else least
            surrogate.response[k][i] = eta[i] + offset[i] + slopes[i] / weight


@kernel
def fill_residual(chain: Chain) -> None:
    response, eta = chain.surrogate.response[chain.k], chain.eta[chain.k]
    residual, offset = chain.scratch.residual, chain.likelihood.offset
    for i in range(chain.data.n_rows):
        residual[i] = response[i] - offset[i] - eta[i]


@kernel
def accept_trial(chain: Chain, log_odds: float) -> bool:
    """Move η to the trial, if the true likelihood and these other odds allow it."""
    rows, trial = chain.likelihood, chain.scratch.trial[0]
    proposed = own_fit(rows, chain.quadratic, trial, chain.k)
    chain.has_failed |= proposed != proposed
    if not accepts(chain.random, proposed - chain.log_likelihood + log_odds):
        return False
    chain.log_likelihood = proposed
    copy(chain.eta[chain.k], trial, chain.data.n_rows)
    return True


@kernel
def accept_exactly(chain: Chain, log_odds: float) -> bool:
    """Like `accept_trial`, in a family with noise too."""
    if not chain.data.has_noise:
        return accept_trial(chain, log_odds)
    response, weights = chain.surrogate.response[0], chain.surrogate.weights[0]
    trial, eta, gain = chain.scratch.trial[0], chain.eta[0], 0.0
    for i in range(chain.data.n_rows):
        step = trial[i] - eta[i]
        gain += weights[i] * step * (response[i] - eta[i] - step / 2)
    if not accepts(chain.random, gain / chain.noise + log_odds):
        return False
    copy(eta, trial, chain.data.n_rows)
    return True


@kernel
def correct(chain: Chain, tally: int, log_odds: float) -> bool:
    """Accept or refuse a trial that was reached by reversible moves under the surrogate."""
    surrogate, trial, eta = chain.surrogate, chain.scratch.trial[0], chain.eta[chain.k]
    if chain.data.has_noise:
        copy(eta, trial, chain.data.n_rows)
        return True
    response, weights, gain = surrogate.response[chain.k], surrogate.weights[chain.k], 0.0
    offset = chain.likelihood.offset
    for i in range(chain.data.n_rows):
        step = trial[i] - eta[i]
        gain += weights[i] * step * (response[i] - offset[i] - eta[i] - step / 2)
    leeway = SETTLING_LEEWAY + chain.data.n_observed  # all but a step that runs away
    is_accepted = accept_trial(chain, leeway if surrogate.is_settling else log_odds - gain)
    chain.tried[tally] += 1
    chain.accepted[tally] += is_accepted
    return is_accepted

"""Whole iterations, with no need of the interpreter."""

import numpy as np

from bayesrank._native.kernel import by_address, kernel
from bayesrank._native.memory import cells_at, clear, copy, shifted
from bayesrank._native.structs import Address
from bayesrank.samplers.solvers.columns import combine
from bayesrank.samplers.state import Chain

MOST_DRIFT = 1e3


@by_address
def _make_move(address: Address, chain: Chain, argument: int) -> None:
    pass


@kernel
def _make_moves(chain: Chain, first: int, stop: int) -> None:
    for at in range(first, stop):
        move = chain.tuning.program[at]
        if chain.iterations % move[2] == 0:
            _make_move(move[0], chain, move[1])


@kernel
def recompute_eta(chain: Chain) -> None:
    data, chain.drift = chain.data, 0.0
    for k in range(data.n_predictors):
        clear(chain.eta[k], data.n_rows)
        count = data.n_columns + data.n_fixed
        combine(chain, data.every_column, chain.coefs[k], count, chain.eta[k])


@kernel
def _add_to_sums(chain: Chain) -> None:
    coefs, trace, p = chain.coefs, chain.trace, chain.data.n_columns
    for k in range(chain.data.n_predictors):
        own, sums = coefs[k], trace.coef_sums[k]
        for j in range(p):
            sums[j] += own[j]
    first, squares, square_sums = coefs[0], chain.squares, trace.square_sums
    for j in range(p):
        square_sums[j] += first[j] * first[j] if squares[j] < 0 else squares[j]
        squares[j] = -1.0


@kernel
def _keep(chain: Chain, draw: int) -> None:
    data, trace, p = chain.data, chain.trace, chain.data.n_columns
    included = shifted(cells_at(trace.included, np.uint8), draw * data.n_features)
    for k in range(data.n_predictors):
        coefs, local, first = chain.coefs[k], chain.local[k], (draw * data.n_predictors + k) * p
        singles = shifted(cells_at(trace.coefs, np.float32), first)
        for j in range(p if trace.is_single else 0):
            singles[j] = coefs[j]
        if not trace.is_single:
            copy(shifted(cells_at(trace.coefs, np.float64), first), coefs, p)
        copy(shifted(trace.fixed[draw], k * data.n_fixed), shifted(coefs, p), data.n_fixed)
        for f in range(data.n_features if chain.prior.has_indicators else 0):
            included[f] |= local[f] > 1
    scalars = trace.scalars[draw]
    scalars[0], scalars[1], scalars[2] = chain.scale, chain.noise, chain.information
    copy(trace.parameters[draw], chain.likelihood.parameters, chain.likelihood.n_parameters)
    variances, sets = trace.variances[draw], chain.random_columns
    for effect in range(chain.clusters.width):
        variances[effect] = chain.clusters.variances[effect]
    copy(shifted(variances, chain.clusters.width), sets.variances, sets.count)


@kernel
def iterate(chain: Chain, draws: int, thin: int) -> None:
    for draw in range(draws):
        for _ in range(thin):
            if chain.drift > MOST_DRIFT:
                recompute_eta(chain)
            for k in range(chain.data.n_predictors):
                chain.k = k
                _make_moves(chain, 0, chain.tuning.n_per_predictor)
            _make_moves(chain, chain.tuning.n_per_predictor, chain.tuning.n_moves)
            chain.iterations += 1
            chain.failures, chain.has_failed = chain.failures + chain.has_failed, False
            _add_to_sums(chain)
        _keep(chain, draw)

"""Whole iterations, with no need of the interpreter."""

from bayesrank._native.kernel import by_address, kernel
from bayesrank._native.memory import clear, copy, shifted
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
    """With several predictors, a column's square is its mean squared contrast between two."""
    coefs, trace, count = chain.coefs, chain.trace, chain.data.n_predictors
    for j in range(chain.data.n_columns):
        total = square = 0.0
        for k in range(count):
            total, square = total + coefs[k][j], square + coefs[k][j] * coefs[k][j]
            trace.coef_sums[k][j] += coefs[k][j]
        if count > 1:
            square = 2 * (square - total * total / count) / (count - 1)
        trace.square_sums[j] += square if chain.squares[j] < 0 else chain.squares[j]
        chain.squares[j] = -1.0


@kernel
def iterate(chain: Chain, draws: int, thin: int) -> None:
    data, tuning, likelihood = chain.data, chain.tuning, chain.likelihood
    for done in range(draws * thin):
        if chain.drift > MOST_DRIFT:
            recompute_eta(chain)
        for k in range(data.n_predictors):
            chain.k = k
            _make_moves(chain, 0, tuning.n_per_predictor)
        _make_moves(chain, tuning.n_per_predictor, tuning.n_moves)
        chain.iterations += 1
        chain.failures, chain.has_failed = chain.failures + chain.has_failed, False
        _add_to_sums(chain)
        size = data.n_predictors * (data.n_columns + data.n_fixed)
        copy(chain.trace.coefs[done // thin], chain.coefs[0], size)
        if chain.prior.has_indicators:
            copy(
                chain.trace.local[done // thin], chain.local[0], data.n_predictors * data.n_features
            )
        scalars = chain.trace.scalars[done // thin]
        scalars[0], scalars[1], scalars[2] = chain.scale, chain.noise, chain.information
        scalars[3] = chain.clusters.variance
        for s in range(chain.outer.count):
            scalars[3] += chain.outer.variances[s]
        copy(shifted(scalars, 4), likelihood.parameters, likelihood.n_parameters)

"""Moves of the local scales under the true likelihood, a pass over the rows for each."""

from bayesrank._native.kernel import address_of, kernel
from bayesrank.samplers.moves.local_scales import move_local_scales
from bayesrank.samplers.solvers.direct import try_change
from bayesrank.samplers.state import Chain

MOVES_A_THRESHOLD = 50


@kernel
def move_directly(chain: Chain, count: int) -> None:
    step = count if chain.prior.has_indicators else MOVES_A_THRESHOLD
    for done in range(0, count, step):
        moves = step if done + step < count else count - done
        move_local_scales(chain, address_of(try_change), chain.tuning.direct_mix, moves, False)

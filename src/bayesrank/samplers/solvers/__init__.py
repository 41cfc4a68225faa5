"""A solver says how the likelihood changes when one or two features get new local scales.

The moves in `moves.local_scales` propose such changes, and are the same for every solver.
"""

from bayesrank._native.kernel import by_address
from bayesrank._native.structs import Address
from bayesrank.samplers.state import Chain

NO_FEATURE = -1


@by_address
def try_change(
    solver: Address, chain: Chain, f: int, new_f: float, g: int, new_g: float, log_odds: float
) -> bool:
    """Give f, and g unless it is NO_FEATURE, these λ² if the Metropolis test allows it.

    `log_odds` is the part of the log acceptance ratio that is due to the prior and the proposal.
    """
    raise NotImplementedError

"""The variances of further sets of random intercepts, around the first set or across it.

Those intercepts are unshrunk columns with a learned precision. So the working set draws them
together with every coefficient, and with the first set integrated out.
"""

import math

from bayesrank._native.kernel import kernel
from bayesrank._native.memory import clear, shifted
from bayesrank._native.random import accepts, gamma, normal, uniform
from bayesrank.samplers.moves.surrogate import accept_exactly
from bayesrank.samplers.solvers.columns import combine
from bayesrank.samplers.solvers.symmetric import add_scaled
from bayesrank.samplers.state import Chain


@kernel
def move_outer_clusters(chain: Chain, _: int) -> None:
    """Each spread, exponential(1) a priori, moves given the intercepts and then with them."""
    outer, scratch, random, n = chain.outer, chain.scratch, chain.random, chain.data.n_rows
    for s in range(outer.count):
        first, count = chain.data.n_columns + outer.starts[s], outer.starts[s + 1] - outer.starts[s]
        intercepts, spread, squares = (
            shifted(chain.coefs[0], first),
            math.sqrt(outer.variances[s]),
            0.0,
        )
        for c in range(count):
            squares += intercepts[c] * intercepts[c]
        proposed = math.sqrt(squares / 2 / gamma(random, (count - 1) / 2))
        if proposed > 0 and accepts(random, spread - proposed):
            spread = proposed
        clear(scratch.direction[0], n)
        combine(
            chain, shifted(chain.data.every_column, first), intercepts, count, scratch.direction[0]
        )
        factor = math.exp(normal(random) * math.exp(-2 * uniform(random)))
        add_scaled(scratch.trial[0], chain.eta[0], factor - 1, scratch.direction[0], n)
        if not accept_exactly(chain, math.log(factor) + spread * (1 - factor)):
            factor = 1.0
        outer.variances[s] = spread * factor * spread * factor
        for c in range(count):
            intercepts[c] *= factor
            outer.precisions[outer.starts[s] + c] = 1 / outer.variances[s]

"""The variances of the random effects that are not integrated out.

Their coefficients are those of unshrunk columns with a learned precision. So the working set draws
them together with every other coefficient.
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
def move_random_columns(chain: Chain, _: int) -> None:
    """Each spread, exponential(1) a priori, moves given the coefficients and then with them."""
    sets, random, n = chain.random_columns, chain.random, chain.data.n_rows
    direction = chain.scratch.direction[0]
    for s in range(sets.count):
        first = chain.data.n_columns + sets.starts[s]
        count = sets.starts[s + 1] - sets.starts[s]
        coefs = shifted(chain.coefs[0], first)
        spread = math.sqrt(sets.variances[s])
        squares = 0.0
        for c in range(count):
            squares += coefs[c] * coefs[c]
        proposed = math.sqrt(squares / 2 / gamma(random, (count - 1) / 2))
        if proposed > 0 and accepts(random, spread - proposed):
            spread = proposed
        clear(direction, n)
        combine(chain, shifted(chain.data.every_column, first), coefs, count, direction)
        factor = math.exp(normal(random) * math.exp(-2 * uniform(random)))
        add_scaled(chain.scratch.trial[0], chain.eta[0], factor - 1, direction, n)
        if not accept_exactly(chain, math.log(factor) + spread * (1 - factor)):
            factor = 1.0
        sets.variances[s] = spread * factor * spread * factor
        for c in range(count):
            coefs[c] *= factor
            sets.precisions[sets.starts[s] + c] = 1 / sets.variances[s]

"""Hamiltonian Monte Carlo (Neal 2011) on the large coefficients of the working set.

It follows the true likelihood into tails that the surrogate misses. The mass matrix is the
surrogate's posterior precision.
"""

import math

from bayesrank._native.kernel import kernel
from bayesrank._native.memory import AS_OURS, NOT_UNIT, OUR_LOWER, TRANSPOSED, copy, dpotrf, dtrsv
from bayesrank._native.random import normal, uniform
from bayesrank.samplers.moves.surrogate import accept_trial
from bayesrank.samplers.solvers.columns import combine, correlate
from bayesrank.samplers.solvers.swept import ABSORBED, SPARE, fill_precisions
from bayesrank.samplers.state import HAMILTONIAN, Chain
from bayesrank.samplers.summary import own_derivatives

PATH_LENGTH, MOST_STEPS = 1.7, 12


@kernel
def move_hamiltonian(chain: Chain, repeats: int) -> None:
    work, scratch, rows, n = chain.working_set, chain.scratch, chain.likelihood, chain.data.n_rows
    factor, places, columns, size = work.chunk, scratch.features, scratch.columns, 0
    precisions, position = work.values[SPARE], scratch.saved_coefs
    momentum, gradient = chain.own.momentum, scratch.amounts
    fill_precisions(chain)
    for i in range(work.size):
        if work.values[ABSORBED][i]:
            places[size], columns[size], precisions[size] = i, work.columns[i], precisions[i]
            for j in range(size + 1):
                factor[size][j] = work.gram[i][places[j]]
            factor[size][size] = factor[size][size] * (1 + 1e-9) + precisions[size]
            size += 1
    if dpotrf((OUR_LOWER, size, factor, 0)):
        chain.has_failed = True
        return
    trial, coefs = scratch.trial[0], chain.coefs[chain.k]
    for _ in range(repeats):
        step = chain.tuning.step_size * math.exp(-uniform(chain.random))
        n_steps = int(PATH_LENGTH / step) + 1 if step * MOST_STEPS > PATH_LENGTH else MOST_STEPS
        energy = 0.0
        for i in range(size):
            position[i], momentum[i] = coefs[columns[i]], normal(chain.random)
            energy += momentum[i] * momentum[i] + precisions[i] * position[i] * position[i]
        copy(trial, chain.eta[chain.k], n)
        for leap in range(n_steps + 1):
            own_derivatives(
                rows, chain.quadratic, trial, chain.k, scratch.slopes, scratch.curvatures
            )
            correlate(chain, columns, size, scratch.slopes, gradient)
            for i in range(size):
                gradient[i] -= precisions[i] * position[i]
            dtrsv((OUR_LOWER, AS_OURS, NOT_UNIT, size, factor, gradient, 1))
            for i in range(size):
                momentum[i] += gradient[i] * (step if 0 < leap < n_steps else step / 2)
                gradient[i] = step * momentum[i]
            if leap < n_steps:
                dtrsv((OUR_LOWER, TRANSPOSED, NOT_UNIT, size, factor, gradient, 1))
                combine(chain, columns, gradient, size, trial)
                for i in range(size):
                    position[i] += gradient[i]
        for i in range(size):
            energy -= momentum[i] * momentum[i] + precisions[i] * position[i] * position[i]
        chain.tried[HAMILTONIAN] += 1
        # A path that ran off to infinity is only a step that was too long.
        if energy > -1e100 and accept_trial(chain, energy / 2):
            chain.accepted[HAMILTONIAN] += 1
            for i in range(size):
                coefs[columns[i]] = position[i]

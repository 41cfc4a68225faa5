"""Update the large features and some candidates together, given the rest.

Moves of one feature at a time stick when large features are correlated. Here a feature can appear,
vanish or trade places with another while all other large coefficients adjust.
"""

import math

from bayesrank._native.kernel import address_of, by_address, kernel
from bayesrank._native.memory import copy, shifted
from bayesrank._native.random import uniform
from bayesrank._native.structs import Address
from bayesrank.samplers.moves.local_scales import is_wide, move_local_scales, noise_level, set_local
from bayesrank.samplers.moves.surrogate import correct, fill_residual
from bayesrank.samplers.solvers.columns import combine, correlate, weighted_gram
from bayesrank.samplers.solvers.pending import flush
from bayesrank.samplers.solvers.swept import (
    ABSORBED,
    COEFS,
    SAVED_ABSORBED,
    SAVED_COEFS,
    base_rate,
    open_swept,
    redraw_absorbed,
    try_change,
)
from bayesrank.samplers.state import WORKING_SET, Chain


@by_address
def _integrate_out(address: Address, chain: Chain) -> None:
    """See `moves.clusters`, which is compiled only for data that have them."""


@by_address
def _follow(address: Address, chain: Chain) -> bool:
    raise NotImplementedError


@kernel
def choose_working_set(chain: Chain, _: int) -> None:
    """Take each feature with probability 1 - exp(-base - rate × λ²), or all of them.

    A hard threshold on λ² would forbid crossing it. This soft one only tilts the prior, which the
    solver allows for.
    """
    data, work, tuning, local = chain.data, chain.working_set, chain.tuning, chain.local[chain.k]
    rate = 1 / noise_level(chain, chain.scale, chain.noise)
    work.rate = rate = rate if rate < tuning.most_rate else tuning.most_rate
    size, count, credit = data.n_fixed, 0, 0.0
    copy(work.columns, shifted(data.every_column, data.n_columns), size)
    for f in range(data.n_features):
        if tuning.set_size:
            credit = credit if credit > 0 else -math.log(uniform(chain.random))
            credit -= base_rate(chain, f) + rate * local[f]
        if credit <= 0 and not is_wide(chain, f):
            width = data.starts[f + 1] - data.starts[f]
            if size + width > work.capacity:  # then only the unshrunk columns move this time
                size, count = data.n_fixed, 0
                break
            copy(shifted(work.columns, size), shifted(data.every_column, data.starts[f]), width)
            work.features[count], work.place_of[f] = f, size
            size, count = size + width, count + 1
    work.size, work.n_features = size, count
    work.gram = shifted(work.grams, 0 if tuning.set_size else chain.k * work.capacity)
    if tuning.set_size or not work.is_current[chain.k]:
        weighted_gram(chain, work.columns, size, work.gram)
        work.is_current[chain.k], work.is_new = tuning.set_size == 0, True


@kernel
def _save_or_restore(chain: Chain, saves: bool) -> None:
    work, values, local = chain.working_set, chain.working_set.values, chain.local[chain.k]
    saved, live, kept = work.saved_swept, work.swept, chain.scratch.saved_local
    flush(work)
    for i in range(work.size + 1):
        copy(saved[i] if saves else live[i], live[i] if saves else saved[i], i + 1)
    for live_row, saved_row in ((COEFS, SAVED_COEFS), (ABSORBED, SAVED_ABSORBED)):
        target, source = (saved_row, live_row) if saves else (live_row, saved_row)
        copy(values[target], values[source], work.size)
    for slot in range(work.n_features):
        if saves:
            kept[slot] = local[work.features[slot]]
        else:
            set_local(chain, local, work.features[slot], kept[slot])


@kernel
def move_working_set(chain: Chain, blocks: int) -> None:
    """Make blocks of moves on the swept matrix. One pass over the rows corrects each."""
    work, scratch, tuning, n = chain.working_set, chain.scratch, chain.tuning, chain.data.n_rows
    residual, weights = scratch.residual, chain.surrogate.weights[chain.k]
    fill_residual(chain)
    for i in range(n):
        residual[i] *= weights[i]
    gram, clusters = work.gram, chain.clusters
    if clusters.count:
        _integrate_out(clusters.integrate_out, chain)
    correlate(chain, work.columns, work.size, residual, work.swept[work.size])
    open_swept(chain)
    moved, coefs, is_accepted = work.values[COEFS], chain.coefs[chain.k], True
    for _ in range(blocks):
        if is_accepted:
            _save_or_restore(chain, True)
        # All large coefficients are drawn anew, first or last, as often as the block is long.
        when = uniform(chain.random) * 2 * (1 + work.size / tuning.block_moves / 2)
        when = 1.0 if chain.data.has_noise or chain.surrogate.is_settling else when
        if when < 1:
            redraw_absorbed(chain)
        count = tuning.block_moves if work.n_features else 0
        move_local_scales(chain, address_of(try_change), tuning.swept_mix, count, True)
        if 1 <= when < 2:
            redraw_absorbed(chain)
        total = 0.0
        for i in range(work.size):
            scratch.amounts[i] = moved[i] - coefs[work.columns[i]]
            total += abs(scratch.amounts[i])
        chain.has_failed |= not total < math.inf
        is_accepted = total == 0
        if 0 < total < math.inf:
            copy(scratch.trial[0], chain.eta[chain.k], n)
            combine(chain, work.columns, scratch.amounts, work.size, scratch.trial[0])
            is_accepted = (
                _follow(clusters.follow, chain)
                if clusters.count
                else correct(chain, WORKING_SET, 0.0)
            )
        if not is_accepted:
            _save_or_restore(chain, False)
        for i in range(work.size):
            coefs[work.columns[i]] = moved[i]
    work.gram, work.n_pending[0], work.n_pending[1] = gram, 0, 0

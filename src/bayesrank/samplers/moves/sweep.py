"""Visit each feature in turn: its λ² with its own coefficients integrated out, then those.

It costs two passes over X, and lets any feature enter the model.
"""

import math

from bayesrank._native.kernel import kernel
from bayesrank._native.memory import clear, copy, shifted
from bayesrank._native.random import accepts, normal, pick, uniform
from bayesrank.design.stores import add, close_vector, open_vector, product
from bayesrank.samplers.moves.local_scales import (
    draw_multiple,
    flip,
    is_wide,
    noise_level,
    propose,
    set_local,
)
from bayesrank.samplers.moves.surrogate import correct, fill_residual
from bayesrank.samplers.prior_tables import draw_local, prior_variance
from bayesrank.samplers.solvers.cell import (
    DRAWN,
    NEW_VARIANCES,
    draw_cell,
    log_evidence,
    log_gain,
)
from bayesrank.samplers.solvers.columns import weighted_gram
from bayesrank.samplers.state import SWEEP, Chain

REMARKABLE = 8.0  # a squared z-score above which the prior is a poor proposal for λ²


@kernel
def _log_evidence_at(chain: Chain, f: int, d: int, local: float) -> float:
    cell, variances = chain.scratch.cell, chain.scratch.cell_values[NEW_VARIANCES]
    variance = prior_variance(chain.prior, f, chain.scale, local)
    if d == 1:
        return log_gain(variance, cell[0][0], cell[1][0])
    for i in range(d):
        variances[i] = variance
    return log_evidence(chain, d, variances)


@kernel
def _redraw_thoroughly(chain: Chain, f: int, d: int, limit: float) -> None:
    """λ², from the feature's cell. The proposals include the size that the data suggest."""
    cell, local, squares, trace = chain.scratch.cell, chain.local[chain.k], 0.0, 1e-100
    for i in range(d):
        squares, trace = squares + cell[d][i] * cell[d][i], trace + cell[i][i]
    excess = squares * d / trace - d
    centre = (excess if excess > 1 else 1.0) / (trace * chain.scale * chain.prior.units[f])
    height = _log_evidence_at(chain, f, d, local[f])
    for _ in range(1 if d == 1 else 3):
        kind = pick(chain.random, 3) if d > 1 else 1 + pick(chain.random, 2)
        new = propose(chain, f, local[f], kind, centre)
        value = _log_evidence_at(chain, f, d, new)
        if new < limit and accepts(chain.random, value - height + chain.scratch.log_odds):
            set_local(chain, local, f, new)
            height = value


@kernel
def _update_group(chain: Chain, f: int, limit: float) -> None:
    store, cell, coefs = chain.store, chain.scratch.cell, chain.coefs[chain.k]
    first, precision = chain.data.starts[f], 1 / chain.noise
    d, is_orthogonal = chain.data.starts[f + 1] - first, not store.is_weighted
    if not is_orthogonal:
        weighted_gram(chain, shifted(chain.data.every_column, first), d, cell)
    for i in range(d):
        cell[d][i] = product(store.product, store, first + i)
        clear(cell[i], i if is_orthogonal else 0)
        cell[i][i] = store.square
    for i in range(d):
        for j in range(d):
            cell[d][i] += (cell[i][j] if j < i else cell[j][i]) * coefs[first + j]
    for i in range(d + 1):
        for j in range(d if i == d else i + 1):
            cell[i][j] *= precision
    _redraw_thoroughly(chain, f, d, limit)
    if _log_evidence_at(chain, f, d, chain.local[chain.k][f]) > -math.inf:
        draw_cell(chain, d, chain.scratch.cell_values[NEW_VARIANCES])
        for i in range(d):
            drawn = chain.scratch.cell_values[DRAWN][i]
            add(store.add, store, first + i, coefs[first + i] - drawn)
            coefs[first + i] = drawn


@kernel
def _sweep_features(chain: Chain, first: int, stop: int, limit: float) -> None:
    """Forwards or backwards, which makes it reversible. λ² stays below `limit`, or stays put."""
    store, prior, random, starts = chain.store, chain.prior, chain.random, chain.data.starts
    coefs, local, precision = chain.coefs[chain.k], chain.local[chain.k], 1 / chain.noise
    backwards, cell = uniform(random) < 0.5, chain.scratch.cell
    for visit in range(first, stop):
        f = stop - 1 - visit + first if backwards else visit
        j, scale, slab = starts[f], chain.scale * prior.units[f], prior.slabs[f]
        if not local[f] < limit:
            continue
        if starts[f + 1] > j + 1:
            if not is_wide(chain, f):
                _update_group(chain, f, limit)
            continue
        if prior.has_indicators:
            fresh = flip(chain, f, local[f])
            level = math.exp(-chain.scratch.log_odds)
        else:
            fresh, level = draw_local(random, prior) if prior.has_local_scales else 1.0, 1.0
        level, jitter = level * uniform(random), normal(random)
        a = product(store.product, store, j) * precision
        s = store.square * precision
        a += s * coefs[j]
        if a * a > REMARKABLE * s:
            cell[0][0], cell[1][0] = s, a
            _redraw_thoroughly(chain, f, 1, limit)
            variance = 1 / (1 / (scale * local[f]) + slab + s)
        else:
            old, new = scale * local[f], scale * fresh
            old_growth, new_growth = 1 + old * (slab + s), 1 + new * (slab + s)
            variance, proposed = old / old_growth, new / new_growth
            # The squared Bayes factor is exp(gain) × top / bar, and exp(gain) ≥ 1 + gain.
            gain, top = a * a * (proposed - variance), old_growth * (1 + new * slab)
            bar = new_growth * (1 + old * slab) * level * level
            if fresh < limit and (bar < top * (1 + gain) or bar < top * math.exp(gain)):
                set_local(chain, local, f, fresh)
                variance = proposed
        drawn = a * variance + math.sqrt(variance) * jitter
        add(store.add, store, j, coefs[j] - drawn)
        coefs[j] = drawn
        if chain.data.has_noise:
            chain.squares[j] = a * variance * a * variance + variance


@kernel
def sweep(chain: Chain, _: int) -> None:
    """Under a surrogate, it is corrected in chunks. Large features, which spoil those, may rest."""
    data, tuning, scratch, surrogate = chain.data, chain.tuning, chain.scratch, chain.surrogate
    coefs, local, trial = chain.coefs[chain.k], chain.local[chain.k], scratch.trial[0]
    part, limit = chain.iterations % tuning.parts, math.inf
    first = part * data.n_features // tuning.parts
    last = (part + 1) * data.n_features // tuning.parts
    stop = last
    if not (data.has_noise or surrogate.is_settling):
        stop = first + 1 + pick(chain.random, tuning.sweep_chunk)
        if uniform(chain.random) < 0.75:
            multiple = draw_multiple(chain, chain.tuning.held)
            limit = multiple * noise_level(chain, chain.scale, chain.noise)
    while first < last:
        stop = stop if stop < last else last
        j, width = data.starts[first], data.starts[stop] - data.starts[first]
        copy(scratch.saved_coefs, shifted(coefs, j), width)
        copy(scratch.saved_local, shifted(local, first), stop - first)
        n_included = chain.n_included
        fill_residual(chain)
        copy(trial, scratch.residual, data.n_rows)
        open_vector(chain.store, trial, surrogate.weights[chain.k], surrogate.is_weighted)
        _sweep_features(chain, first, stop, limit)
        close_vector(chain.store)
        for i in range(data.n_rows):
            trial[i] = chain.eta[chain.k][i] + (scratch.residual[i] - trial[i])
        if not correct(chain, SWEEP, 0.0):
            copy(shifted(coefs, j), scratch.saved_coefs, width)
            copy(shifted(local, first), scratch.saved_local, stop - first)
            chain.n_included = n_included
        first, stop = stop, stop + tuning.sweep_chunk

"""Whole iterations on a rotated model, many to a call, with no need of the interpreter."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from bayesrank._arrays import Array
from bayesrank._compile import compiled, in_leaf, leaf
from bayesrank.samplers.kernels.covariance import (
    RESIDUAL,
    SOLVED_X,
    SPARE,
    Covariance,
    reset_inverse,
    solve,
    sum_spread,
)
from bayesrank.samplers.kernels.law import look_up
from bayesrank.samplers.kernels.pairs import move_pair
from bayesrank.samplers.kernels.quantiles import draw_local
from bayesrank.samplers.kernels.rescale import Tilt, rescale_marginally, rescale_with_coefs, weight
from bayesrank.samplers.kernels.rotated import Priors, Rotated
from bayesrank.samplers.kernels.symmetric import add_scaled, dot
from bayesrank.samplers.kernels.trades import Market, trade

# Taking a variance out of C⁻¹ loses twice the digits of its product with C⁻¹'s mean diagonal. So
# none is proposed beyond the first product, which trims a far tail of λ that barely touches β. The
# moves give up when Σβ² reaches the second, before the trimming could show.
MOST_VARIANCE, MOST_SQUARE = 1e7, 1e5
REMARKABLE = 9.0  # a squared z-score above which the prior is a poor proposal


class Mix(NamedTuple):
    """How an iteration spends its time."""

    rounds: int
    tilt: Tilt
    # In each round:
    scale_steps: int
    pair_moves: int
    trades: int
    visit_share: float
    lowest: float  # thresholds on λ² are drawn from this range
    highest: float
    tickets: Array
    log_chances: Array
    # After the rounds:
    sweeps: int
    parts: int  # of the features; an iteration sweeps one, in turn
    afresh_every: int  # iterations, to rid the covariance of rounding


class Trace(NamedTuple):
    """A row for each iteration."""

    coefs: Array
    squares: Array
    fixed: Array
    scales: Array  # σ²τ² and σ²


@in_leaf
def _threshold(rng: np.random.Generator, mix: Mix) -> float:
    return mix.lowest * (mix.highest / mix.lowest) ** rng.random()


@leaf
def _draw_coefs(
    rng: np.random.Generator,
    data: Rotated,
    covariance: Covariance,
    scale: float,
    noise: float,
    local: Array,
    coefs: Array,
) -> float:
    """A prior draw, corrected towards the data (Bhattacharya et al. 2016). Gives Σβ²."""
    columns, vectors, total = data.columns, covariance.vectors, 0.0
    for i in range(vectors.shape[1]):
        vectors[RESIDUAL, i] = math.sqrt(noise) * rng.standard_normal() if i < data.size else 0.0
        vectors[SPARE, i] = data.y[0, i] - vectors[RESIDUAL, i]
    for f in range(local.size):
        coefs[f] = math.sqrt(scale * local[f]) * rng.standard_normal()
        add_scaled(vectors, SPARE, -coefs[f], columns, f)
    solve(covariance, vectors, SPARE)
    for f in range(local.size):
        coefs[f] += scale * local[f] * dot(columns, f, vectors, SOLVED_X)
        total += coefs[f] ** 2
    add_scaled(vectors, RESIDUAL, noise, vectors, SOLVED_X)
    return total


@leaf
def _sweep(
    rng: np.random.Generator,
    data: Rotated,
    priors: Priors,
    vectors: Array,
    features: tuple[int, int],
    scale: float,
    noise: float,
    most_variance: float,
    local: Array,
    coefs: Array,
    squares: Array,
) -> None:
    """Update each λ² given the other coefficients, then its own. Adds E[β²] to `squares`."""
    columns, table, precision = data.columns, priors.local_table, 1 / noise
    step, ceiling = 0.0, most_variance / scale
    for f in range(*features):
        # The residual lags a feature behind, so that this product need not wait for the last draw.
        product = dot(columns, f, vectors, RESIDUAL)
        add_scaled(vectors, RESIDUAL, -step, columns, max(f - 1, 0))
        s, now, fresh = data.lengths[f] * precision, local[f], draw_local(rng, priors.quantiles)
        level, normal = 2 * rng.standard_exponential(), rng.standard_normal()
        growth, new_growth = 1 + scale * now * s, 1 + scale * fresh * s
        variance, new_variance = scale * now / growth, scale * fresh / new_growth
        level -= math.log(new_growth / growth) if fresh < ceiling else math.inf
        a = (product - step * data.links[f]) * precision + s * coefs[f]
        accepted = a * a * (variance - new_variance) < level
        now, variance = fresh if accepted else now, new_variance if accepted else variance
        if a * a > REMARKABLE * s:
            here = math.log(now)
            there = here + 2 * rng.standard_normal()
            fresh = math.exp(there)
            new_variance = scale * fresh / (1 + scale * fresh * s)
            gain = a * a * (new_variance - variance) + math.log(new_variance / variance)
            gain = (gain + here - there) / 2 + look_up(table, there) - look_up(table, here)
            if fresh < ceiling and gain > -rng.standard_exponential():
                now, variance = fresh, new_variance
        drawn = a * variance + math.sqrt(variance) * normal
        local[f], coefs[f], step = now, drawn, drawn - coefs[f]
        squares[f] += (a * variance) ** 2 + variance
    add_scaled(vectors, RESIDUAL, -step, columns, max(features[1] - 1, 0))


@leaf
def _draw_fixed(
    rng: np.random.Generator, unshrunk: Array, noise: float, coefs: Array, fixed: Array
) -> None:
    p = coefs.size
    for k in range(fixed.size):
        value = unshrunk[k, p]
        for f in range(p):
            value -= unshrunk[k, f] * coefs[f]
        fixed[k] = value
    for j in range(fixed.size):
        jitter = math.sqrt(noise) * rng.standard_normal()
        for k in range(fixed.size):
            fixed[k] += unshrunk[k, p + 1 + j] * jitter


@leaf
def _make_rounds(
    rng: np.random.Generator,
    data: Rotated,
    priors: Priors,
    mix: Mix,
    covariance: Covariance,
    scale: float,
    noise: float,
    local: Array,
) -> tuple[float, float, float]:
    """Gives the scale, σ², and the typical precision of a row: infinite if it is beyond reach.

    Where features can fit anything, chains linger in narrow modes. So the rounds sample a
    posterior tilted towards there, and each counts with the inverse of the tilt as its chance.
    Those that count follow the posterior itself.
    """
    counted = 0
    while True:
        rate = 1 / _threshold(rng, mix)
        scale, noise = rescale_marginally(
            rng, data, priors, covariance, mix.tilt, rate, mix.scale_steps, scale, noise, local
        )
        precision = reset_inverse(data, covariance, scale, noise)
        if not precision < math.inf:
            return scale, noise, math.inf
        market = Market(
            data.columns,
            priors.local_table,
            priors.quantiles,
            scale,
            _threshold(rng, mix),
            MOST_VARIANCE / (precision * scale),
            mix.tickets,
            mix.log_chances,
        )
        for _ in range(mix.pair_moves if len(data.pairs) else 0):
            pair = data.pairs[int(rng.random() * len(data.pairs))]
            move_pair(rng, market, covariance, local, pair[0], pair[1])
        trade(rng, market, covariance, local, mix.trades, mix.visit_share)
        counted += rng.random() * weight(mix.tilt, scale / noise) < 1
        if counted == mix.rounds:
            return scale, noise, precision
        sum_spread(data, covariance, local, False)


@partial(compiled, fastmath=False)
def iterate(
    rng: np.random.Generator,
    data: Rotated,
    priors: Priors,
    mix: Mix,
    covariance: Covariance,
    iterations: int,
    scale: float,
    noise: float,
    local: Array,
    trace: Trace,
) -> int:
    """Fill `trace`, and give the rows that count. `iterations` is the number made before.

    If effects prove too large beside the noise, the next row is the state to go on from, unless
    its scales are NaN. `local` matches whichever is the last state.
    """
    p, vectors, before = local.size, covariance.vectors, np.empty(local.size)
    for row in range(len(trace.coefs)):
        coefs, squares = trace.coefs[row], trace.squares[row]
        for f in range(p):
            before[f] = local[f]
        sum_spread(data, covariance, local, (iterations + row) % mix.afresh_every == 0)
        scale, noise, precision = _make_rounds(
            rng, data, priors, mix, covariance, scale, noise, local
        )
        total = _draw_coefs(rng, data, covariance, scale, noise, local, coefs)
        if not total * precision < math.inf:
            for f in range(p):
                local[f] = before[f]
            trace.scales[row, 0] = math.nan
            return row

        part, most_variance = (iterations + row) % mix.parts, MOST_VARIANCE / precision
        span = part * p // mix.parts, (part + 1) * p // mix.parts
        for f in range(p):
            squares[f] = 0.0 if span[0] <= f < span[1] else mix.sweeps * coefs[f] ** 2
        for _ in range(mix.sweeps):
            _sweep(
                rng, data, priors, vectors, span, scale, noise, most_variance, local, coefs, squares
            )
            scale, noise = rescale_with_coefs(
                rng, data, priors, covariance, 1 / _threshold(rng, mix), scale, noise, local, coefs
            )
        for f in range(p):
            squares[f] /= mix.sweeps
        _draw_fixed(rng, data.unshrunk, noise, coefs, trace.fixed[row])
        trace.scales[row, 0], trace.scales[row, 1] = scale, noise
        if total * precision > MOST_SQUARE:
            return row
    return len(trace.coefs)

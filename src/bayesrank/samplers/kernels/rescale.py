"""Move the global scale and σ² of a rotated model, holding some large features as they are.

A held feature keeps its prior variance, so its λ² moves against the scale. Features are held at
random, as in `scales.choose`.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesrank._arrays import Array
from bayesrank._compile import in_leaf, leaf
from bayesrank.samplers.kernels.covariance import RESIDUAL, SPARE, Covariance
from bayesrank.samplers.kernels.law import look_up
from bayesrank.samplers.kernels.rotated import Priors, Rotated
from bayesrank.samplers.kernels.symmetric import (
    add_outers,
    add_scaled,
    blend,
    clear,
    dot,
    eliminate,
)

CHEAP_STEPS = 4


class Tilt(NamedTuple):
    """A weight on the posterior that rises from 1 to `most` as τ² passes `crowded`."""

    crowded: float
    most: float


@in_leaf
def weight(tilt: Tilt, tau2: float) -> float:
    return 1 + (tilt.most - 1) / (1 + (tilt.crowded / tau2) ** 2)


@leaf
def _hold(
    rng: np.random.Generator, local: Array, rate: float, held: Array, amounts: Array
) -> tuple[int, float]:
    """List the held features and their λ². Gives their number, and the sum of all other λ²."""
    credit, count, others = rng.standard_exponential(), 0, 0.0
    for f in range(local.size):
        credit -= rate * local[f]
        if credit < 0:
            held[count], amounts[count], count = f, local[f], count + 1
            credit = rng.standard_exponential()
        else:
            others += local[f]
    return count, others


@leaf
def _log_held_prior(table: Array, amounts: Array, count: int, rate: float, factor: float) -> float:
    """Of the held features' log λ², and of their being held, once the scale is times `factor`."""
    value, product = 0.0, 1.0
    for k in range(count):
        local = amounts[k] / factor
        value += look_up(table, math.log(local))
        product *= -math.expm1(-rate * local)
        if product < 1e-100:
            value, product = value + math.log(product), 1.0
    return value + math.log(product)


@leaf
def rescale_marginally(
    rng: np.random.Generator,
    data: Rotated,
    priors: Priors,
    covariance: Covariance,
    tilt: Tilt,
    rate: float,
    steps: int,
    scale: float,
    noise: float,
    local: Array,
) -> tuple[float, float]:
    """With every coefficient integrated out, under `tilt`.

    Meanwhile `spread` holds only the part that moves, and `inverse` is overwritten with the rest.
    """
    held, amounts = covariance.features, covariance.amounts
    count, others = _hold(rng, local, rate, held, amounts)
    moving, firm, vectors = covariance.spread, covariance.inverse, covariance.vectors
    clear(firm)
    add_outers(firm, amounts, data.columns, held, count)
    blend(moving, 0.0, 1.0, moving, -1.0, firm)

    shape, like_noise = data.n_rows / 2 + priors.noise_shape, scale * others / data.size / 2
    factor, height, misfit = 1.0, math.nan, math.nan
    for step in range(steps + 1):
        new_factor, new_noise, log_jacobian = factor, noise, 0.0
        kind = int(3 * rng.random()) if step else -1
        if kind == 0:  # σ² may be pinned down, or free over orders of magnitude
            new_noise *= math.exp(rng.standard_normal() * math.exp(2.2 - 3 * rng.random()))
        elif kind > 0:
            new_factor *= math.exp(rng.standard_normal() * 2.5 / math.sqrt(count + 1))
        if kind == 2:  # σ² gives way to the small features
            new_noise -= like_noise * (new_factor - factor)
            if new_noise <= 0:
                continue
            log_jacobian = math.log(noise / new_noise)
        blend(covariance.work, new_noise, scale * new_factor, moving, scale, firm)
        for i in range(vectors.shape[1]):
            vectors[0, i] = data.y[0, i]
        volume, new_misfit = eliminate(covariance.work, data.size, vectors)
        # A common multiple of σ² and the scale is integrated out here, and drawn at the end.
        new_misfit = new_misfit / 2 + priors.noise_floor / new_noise
        tau2 = scale * new_factor / new_noise
        value = look_up(priors.global_table, math.log(tau2)) + math.log(weight(tilt, tau2))
        value -= volume / 2 + shape * math.log(new_misfit)
        value -= (shape - data.size / 2) * math.log(new_noise)
        value += _log_held_prior(priors.local_table, amounts, count, rate, new_factor)
        if step == 0 or value - height + log_jacobian > -rng.standard_exponential():
            factor, noise, height, misfit = new_factor, new_noise, value, new_misfit
    blend(moving, 0.0, 1.0, moving, 1 / factor, firm)
    for k in range(count):
        local[held[k]] /= factor
        covariance.summed[held[k]] = local[held[k]]
    multiple = misfit / rng.standard_gamma(shape)
    return scale * factor * multiple, noise * multiple


@leaf
def rescale_with_coefs(
    rng: np.random.Generator,
    data: Rotated,
    priors: Priors,
    covariance: Covariance,
    rate: float,
    scale: float,
    noise: float,
    local: Array,
    coefs: Array,
) -> tuple[float, float]:
    """Taking the other coefficients and the residual along, at O(n + p) in all."""
    held, amounts, vectors = covariance.features, covariance.amounts, covariance.vectors
    count, _ = _hold(rng, local, rate, held, amounts)
    for i in range(vectors.shape[1]):
        vectors[SPARE, i] = data.y[0, i] - vectors[RESIDUAL, i]
    for k in range(count):
        add_scaled(vectors, SPARE, -coefs[held[k]], data.columns, held[k])
    error, fit = dot(vectors, RESIDUAL, vectors, RESIDUAL), dot(vectors, SPARE, vectors, SPARE)
    cross, shape = dot(vectors, RESIDUAL, vectors, SPARE), data.n_rows / 2 + priors.noise_shape

    root, height = 1.0, math.nan
    for step in range(CHEAP_STEPS + 1):
        jump = rng.standard_normal() * 1.5 / math.sqrt(count + 1) if step else 0.0
        new_root = root * math.exp(jump)
        misfit = (error + (new_root - 1) * ((new_root - 1) * fit - 2 * cross)) / 2
        misfit += priors.noise_floor
        new_noise = misfit / rng.standard_gamma(shape) if step else noise
        value = look_up(priors.global_table, math.log(scale * new_root**2 / new_noise))
        value += _log_held_prior(priors.local_table, amounts, count, rate, new_root**2)
        value -= shape * math.log(misfit)
        if step == 0 or value - height > -rng.standard_exponential():
            root, noise, height = new_root, new_noise, value
    add_scaled(vectors, RESIDUAL, 1 - root, vectors, SPARE)
    for f in range(local.size):
        coefs[f] *= root
    for k in range(count):
        coefs[held[k]] /= root
        local[held[k]] /= root**2
    return scale * root**2, noise

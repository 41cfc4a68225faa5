"""Cheap moves on what all features share. They use the true likelihood, with no latents."""

import math

import numpy as np

from bayesrank._slice import slice_step
from bayesrank.samplers.kernels.law import look_up
from bayesrank.samplers.kernels.scales import choose, shifted_log_density, sum_log1p
from bayesrank.samplers.model import Model, State


def rescale_small(
    rng: np.random.Generator, model: Model, state: State, unit: float | None
) -> float:
    """Move the global scale, taking the small coefficients along and holding the large ones.

    Given every β, p small features pin the scale down; given every β/τ, the large ones do. Held
    this way it is nearly as free as with all β integrated out. `unit` is about where large
    begins. With None, nothing is held, not even the intercept. Gives the factor applied.
    """
    design = model.design
    rate = state.scale / unit if unit and model.prior._has_local_scales else 0.0
    small_fit = state.eta - state.fixed @ model.fixed if unit else state.eta.copy()
    is_small = np.ones(state.local.shape, bool)
    no_base_rates = np.zeros(design.n_features)
    for k, local in enumerate(state.local):
        held = choose(rng, local, rate, no_base_rates)
        is_small[k, held] = False
        small_fit[k] -= design.combine(state.coefs[k], design.columns_of(held))
    is_held, small_columns = ~is_small, design.per_column(is_small)
    held_logs = np.log((state.local / model.local_units)[is_held])
    small_rate = rate * state.local[is_small].sum()
    log_tau2, small_squares = math.log(state.scale / state.noise), 0.0
    if model.has_slab:
        slabs = design.per_column(model.slabs)
        small_local = (design.per_column(state.local) * slabs)[small_columns]
        small_squares = (state.coefs**2 * slabs)[small_columns].sum()
    if not unit:
        small_squares += (state.fixed**2 * model.fixed_precisions).sum()

    def log_density(shift: float) -> float:
        factor = math.exp(shift)
        value = look_up(model.global_table, log_tau2 + shift)
        value += shifted_log_density(model.local_table, held_logs, -shift)
        value -= factor * (small_rate + small_squares / 2)
        if model.has_slab:
            value += sum_log1p(small_local, factor * state.scale) / 2
        if not unit:
            value += state.fixed.size * shift / 2
        eta = state.eta + (math.sqrt(factor) - 1) * small_fit
        return value + state.family.log_likelihood(eta, state.noise)

    factor = math.exp(slice_step(rng, log_density, 0.0, 6 / math.sqrt(len(held_logs) + 1)))
    root = math.sqrt(factor)
    state.scale *= factor
    state.local[is_held] /= factor
    np.multiply(state.coefs, root, out=state.coefs, where=small_columns)
    state.eta += (root - 1) * small_fit
    if not unit:
        state.fixed *= root
    return root


def redraw_common_scale(rng: np.random.Generator, model: Model, state: State) -> None:
    """Draw the scale given the coefficients, for a prior without local scales."""
    count, squares = state.coefs.size, float((state.coefs**2).sum())
    log_noise, slabs = math.log(state.noise), model.design.per_column(model.slabs)

    def log_density(log_scale: float) -> float:
        fit = -(count * log_scale + squares * math.exp(-log_scale)) / 2
        if model.has_slab:
            fit += len(state.coefs) * sum_log1p(slabs, math.exp(log_scale)) / 2
        return fit + look_up(model.global_table, log_scale - log_noise)

    width = 5 / math.sqrt(count)
    state.scale = math.exp(slice_step(rng, log_density, math.log(state.scale), width))


def redraw_noise(rng: np.random.Generator, model: Model, state: State) -> None:
    log_scale, (shape, floor) = math.log(state.scale), model.noise_prior

    def log_density(log_noise: float) -> float:
        noise = math.exp(log_noise)
        prior = look_up(model.global_table, log_scale - log_noise) - shape * log_noise
        return prior - floor / noise + state.family.log_likelihood(state.eta, noise)

    width = 6 / math.sqrt(model.n_rows)
    state.noise = math.exp(slice_step(rng, log_density, math.log(state.noise), width))


def shift_classes(rng: np.random.Generator, model: Model, state: State) -> None:
    """Add the same amount to a column's coefficient in every class, which only the prior sees.

    `state.eta` is left as it is, so it is right only up to a shift that all classes share.
    """
    design, coefs = model.design, state.coefs
    precisions = 1 / model.prior_variances(state.scale, state.local)
    total = precisions.sum(axis=0)
    coefs += rng.normal(-(precisions * coefs).sum(axis=0) / total, total**-0.5)
    fixed_sd = (len(coefs) * model.fixed_precisions) ** -0.5
    state.fixed += rng.normal(-state.fixed.mean(axis=0), fixed_sd)

    # Two classes trade scales, and the shift leaves each with minus the other's coefficient. That
    # changes which class sits at zero, which small steps do only rarely.
    order = rng.permutation(len(coefs))
    pair, others = order[:2], order[2:]
    shift = -coefs[pair].sum(axis=0)
    loss = (precisions[others] * shift * (coefs[others] + shift / 2)).sum(axis=0)
    accepted = design.per_feature(loss) < rng.standard_exponential(design.n_features)
    coefs += shift * design.per_column(accepted)
    state.local[pair] = np.where(accepted, state.local[pair[::-1]], state.local[pair])

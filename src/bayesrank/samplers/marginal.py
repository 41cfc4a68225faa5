"""Moves with the coefficients integrated out through an n × n covariance. They cost O(n²p)."""

import math

import numpy as np
from scipy.linalg import blas, lapack

from bayesrank._arrays import Array
from bayesrank.samplers.kernels.scales import sum_log1p, walk_marginal_scales
from bayesrank.samplers.moves import Moves

# Beyond this ratio of summed prior variance to σ², rounding in the covariance could pass for
# signal, so the scales move neither from nor to there. Single precision would fail far sooner.
WORST_CONDITION = 1e11
MOST_SOLVES = 4


def _row_covariance(moves: Moves, variances: Array) -> Array:
    roots, covariance = moves.roots, moves.design.row_gram(variances)
    return covariance if roots is None else covariance * np.outer(roots, roots)


def _factorise(covariance: Array, noise: float) -> Array | None:
    factor, failed = lapack.dpotrf(covariance + noise * np.eye(len(covariance)), lower=True)
    return None if failed else factor


def _log_omitted_prior(moves: Moves) -> float:
    model = moves.model
    value = -float(model.fixed_precisions.dot(moves.fixed**2))
    if model.has_slab:
        slabs, local = moves.design.per_column(model.slabs), moves.design.per_column(moves.local)
        value += sum_log1p(local * slabs, moves.state.scale) - float(slabs.dot(moves.coefs**2))
    return value / 2


def move_scales(moves: Moves) -> float:
    """Move the global scale and σ with every coefficient integrated out, then draw them all.

    The slab and the prior of the unshrunk columns are left out, to keep the covariance linear in
    the scale, and returned as a ratio.
    """
    variances = moves.state.scale * moves.design.per_column(moves.local)
    before = _log_omitted_prior(moves)
    _redraw_scales_and_coefs(moves, variances, _row_covariance(moves, variances))
    return _log_omitted_prior(moves) - before


def move_block_and_scales(moves: Moves) -> None:
    """`Moves.block` with the small features integrated out too, then `move_scales`.

    When p > n the small features can stand in for the noise. σ is then tiny, and no move that
    conditions on them gets anywhere. This one is not reversible, so it needs `moves.is_flat`.
    """
    design, state = moves.design, moves.state
    features, columns, values, rate = moves.choose_working_set()
    variances = state.scale * design.per_column(moves.local)
    variances[columns] = 0
    n_fixed, weighted = len(moves.fixed), moves.weighted(values)

    def unexplained() -> Array:
        fit = np.concatenate([moves.fixed, moves.coefs[columns]]) @ values
        return moves.working.response - fit

    covariance = _row_covariance(moves, variances)
    if (factor := _factorise(covariance, state.noise)) is None:
        return
    residual = blas.dtrsv(factor, moves.weighted(unexplained()), lower=True)
    white = weighted @ lapack.dtrtri(factor, lower=True)[0].T
    moves.update_working_set(features, columns, rate, white @ white.T, white @ residual)
    updated = state.scale * design.per_column(moves.local)
    scaled = weighted[n_fixed:] * np.sqrt(updated[columns])[:, None]
    if not _redraw_scales_and_coefs(moves, updated, covariance + scaled.T @ scaled):
        small, _ = _draw_coefs(moves, variances, factor, unexplained(), np.zeros((0, len(factor))))
        moves.coefs[:] = np.where(variances > 0, small, moves.coefs)
        state.recompute_eta(moves.model)


def _project_out(basis: Array, vectors: Array) -> Array:
    return vectors - basis.T @ (basis @ vectors)


def _draw_coefs(
    moves: Moves, variances: Array, factor: Array, target: Array, basis: Array
) -> tuple[Array, Array]:
    """β and Xβ: a prior draw, corrected towards the data (Bhattacharya et al. 2016)."""
    rng, design, noise = moves.rng, moves.design, moves.state.noise
    coefs = np.sqrt(variances) * rng.standard_normal(len(variances))
    goal = moves.weighted(target) - math.sqrt(noise) * rng.standard_normal(len(target))
    # Near a perfect fit one solve loses every digit, so what it leaves over is solved again.
    for solves in range(MOST_SOLVES + 1):
        fit = design.combine(coefs)
        misfit = _project_out(basis, goal - moves.weighted(fit))
        if solves == MOST_SOLVES or (solves and misfit.dot(misfit) < 1e-4 * noise):
            break
        solved = _project_out(basis, lapack.dpotrs(factor, misfit, lower=True)[0])
        coefs += variances * design.correlate(moves.weighted(solved))
        goal -= noise * solved
    return coefs, fit


def _redraw_scales_and_coefs(moves: Moves, variances: Array, covariance: Array) -> bool:
    """False, with nothing changed, if σ is too small beside the covariance to compute with."""
    rng, model, state = moves.rng, moves.model, moves.state
    n, n_fixed, response = model.design.n_rows, len(moves.fixed), moves.working.response
    most_ratio = WORST_CONDITION / np.trace(covariance)
    if state.noise * most_ratio < 1:
        return False
    # Projecting out the unshrunk columns integrates them out. Held, they would pin σ down.
    fixed = moves.weighted(model.fixed)
    whiten = lapack.dtrtri(lapack.dpotrf(fixed @ fixed.T, lower=True)[0], lower=True)[0]
    basis = whiten @ fixed
    covariance = _project_out(basis, _project_out(basis, covariance).T)
    bordered = np.zeros((n + 1, n + 1), order="F")
    bordered[1:, 0], bordered[1:, 1:] = _project_out(basis, moves.weighted(response)), covariance
    _, diagonal, beside, *_ = lapack.dsytrd(bordered, lower=True, lwork=32 * n, overwrite_a=True)
    growth, noise = walk_marginal_scales(
        rng,
        diagonal,
        beside,
        model.n_rows - n_fixed,
        most_ratio,
        model.global_table,
        state.scale,
        state.noise,
        state.family.has_noise,
        model.noise_prior,
    )
    if (factor := _factorise(growth * covariance, noise)) is None:
        return False
    state.scale, state.noise = state.scale * growth, noise
    moves.coefs[:], fit = _draw_coefs(moves, growth * variances, factor, response, basis)
    jitter = math.sqrt(noise) * rng.standard_normal(n_fixed)
    moves.fixed[:] = (basis @ moves.weighted(response - fit) + jitter) @ whiten
    moves.eta[:] = moves.fixed @ model.fixed + fit
    return True

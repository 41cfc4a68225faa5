"""Which rows of a tall table stay exact. `needs` are what a quadratic would miss in each."""

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.posterior.tall.expansion import Expansion
from bayesrank.quickfit.rows import probabilities_for

FEWEST_EXACT, GROWTH = 175, 1.4
MOST_EXCESS = 0.03  # of the true curvature, on average over all directions
LOOSE = 0.45  # a standard deviation of η
LOOSE_SHARE, NEGLIGIBLE = 0.95, 2e-4  # of the curvature in one direction
LEAST_PIVOT = 1e-3  # of a predictor's own curvature. Less is the error of the differences


def _loose_pivots(curvatures: Array, is_loose: Array) -> tuple[Array, Array]:
    """The loose predictors' part of each row's LDL factors, as a level may lack several classes.

    They are (pivot, predictor, row) and (pivot, row).
    """
    left, contrasts = curvatures.copy(), np.zeros(curvatures.shape)
    pivots = np.zeros(is_loose.shape)
    for k in range(len(left)):
        is_pivot = is_loose[k] & (left[k, k] > LEAST_PIVOT * np.abs(curvatures[k, k]))
        pivots[k] = left[k, k] * is_pivot
        np.divide(left[k], pivots[k], out=contrasts[k], where=is_pivot)
        left -= contrasts[k] * contrasts[k, :, None] * pivots[k]
    return contrasts, pivots


def separated_rows(expansion: Expansion, variances: Array) -> Array:
    """The rows that move in directions which only rows with an uncertain η inform.

    Such is a level without events. Its likelihood goes flat, where the least curvature that a
    sample left to the quadratic would cut off the tail. The draws could not show that loss.
    `variances` are of η, as (predictor, row).
    """
    limit = (LOOSE * expansion.unit_of_eta) ** 2
    loose = np.flatnonzero(variances.max(axis=0) > limit)
    if not len(loose):
        return loose
    rows, to_unit = expansion.rows.on_rows(loose, np.ones(len(loose))), expansion.to_unit
    contrasts, pivots = _loose_pivots(expansion.curvatures[..., loose], variances[:, loose] > limit)
    hessian = rows.hessian(np.einsum("pji,pki,pi->jki", contrasts, contrasts, pivots))
    shares, axes = np.linalg.eigh(to_unit @ hessian @ to_unit.T)
    directions = axes[:, shares > LOOSE_SHARE].T @ to_unit
    squares = np.zeros(pivots.shape)
    for steps in rows.etas(directions.reshape(-1, *expansion.coefs.shape)):
        squares += np.einsum("pki,ki->pi", contrasts, steps) ** 2
    leverages = (pivots * squares * (squares > limit / 4)).sum(axis=0)
    order = np.argsort(leverages)
    return loose[order[np.cumsum(leverages[order]) > NEGLIGIBLE]]


def rows_needed(needs: Array, error: float) -> int:
    """For a sample of them to correct the quadratic of all."""
    count, needs = FEWEST_EXACT, needs[needs > 0]
    while count < len(needs):
        if needs**2 @ (1 / probabilities_for(needs, count) - 1) < error**2:
            return count
        count = round(GROWTH * count)
    return len(needs)


def _sample(needs: Array, room: int, sure: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """With how many each stands for. Among too many, a sample corrects the quadratic of all."""
    rows = np.flatnonzero(needs)
    if not len(rows) + len(sure):  # a family's kernels need a row
        return np.zeros(1, int), np.zeros(1)
    counts = np.ones(len(rows))
    if len(rows) > room:
        rows = rows[np.argsort(needs[rows])]
        probabilities = probabilities_for(needs[rows], room)
        is_taken = np.diff(np.floor(np.cumsum(np.append(rng.random(), probabilities)))) > 0
        rows, counts = rows[is_taken], 1 / probabilities[is_taken]
    return np.append(sure, rows), np.append(np.ones(len(sure)), counts)


def balanced_rows(
    expansion: Expansion, needs: Array, room: int, sure: Array, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """The `sure` rows and a sample of the others, with their counts and their Hessian.

    In some directions a small sample has more curvature than all rows together. The quadratic
    cannot take that back, and intervals would be too narrow. So the sample grows until it is rare.
    """
    to_unit = expansion.to_unit
    while True:
        chosen, counts = _sample(needs, room, sure, rng)
        curvatures = expansion.curvatures[..., chosen] * counts
        taken = expansion.rows.on_rows(chosen, counts).hessian(curvatures)
        if counts.max() <= 1:
            return chosen, counts, taken
        shares = np.linalg.eigvalsh(to_unit @ taken @ to_unit.T)
        if np.maximum(shares - 1, 0).mean() < MOST_EXCESS:
            return chosen, counts, taken
        room = round(GROWTH * room)

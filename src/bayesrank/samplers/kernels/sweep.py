"""Visit every feature once, keeping the residual current. It costs two passes over X."""

import math
from typing import Any

import numpy as np

from bayesrank._arrays import Array
from bayesrank._compile import compiled, inlined
from bayesrank.design.stores import moments, open_residual, subtract
from bayesrank.samplers.kernels.feature import draw_coefs, redraw_local
from bayesrank.samplers.kernels.law import Law, prior_variance

# Below this squared z-score, the prior is a good enough proposal for a local scale.
UNREMARKABLE = 5.0


@inlined
def _accepts(rng: np.random.Generator, s: float, a: float, old: float, new: float) -> bool:
    old_gain, new_gain = 1 + old * s, 1 + new * s
    margin = a * a * (new - old) / (old_gain * new_gain) + 2 * rng.standard_exponential()
    # log x ≤ x - 1 settles most cases without a logarithm.
    return margin * old_gain > new_gain - old_gain or margin > math.log(new_gain / old_gain)


@compiled
def _fill_group_cell(
    store: Any, first: int, d: int, weights: Any, residual: Array, pending: Array, cell: Array
) -> None:
    """X'WX and X'Wr for a group. Without weights its columns are orthogonal."""
    for i in range(d):
        cell[d, i] = moments(store, first + i, weights, residual, pending)[0]
        for j in range(i + 1):
            cell[i, j] = 1 / d if i == j else 0.0
    if weights is not None:
        column = np.empty(residual.size)
        for i in range(d):
            for row in range(column.size):
                column[row] = 0.0
            open_column = open_residual(weights, column)
            subtract(store, first + i, -1.0, weights, column, open_column)
            for j in range(i + 1):
                cell[i, j] = moments(store, first + j, weights, column, open_column)[0]


@compiled
def sweep(
    rng: np.random.Generator,
    store: Any,
    starts: Array,
    widest: int,
    weights: Any,
    noise: float,
    law: Law,
    fresh: Array,
    backwards: bool,
    residual: Array,
    coefs: Array,
    local: Array,
    squares: Array,
) -> None:
    """Update `residual`, `coefs` and `local`. `squares` gets each β² given its local scale."""
    cell, work = np.zeros((widest + 1, widest)), np.zeros((widest + 1, widest))
    drawn = np.zeros(widest)
    pending = open_residual(weights, residual)
    precision = 1 / noise
    for visit in range(local.size):
        f = local.size - 1 - visit if backwards else visit
        first, d = starts[f], starts[f + 1] - starts[f]
        if d == 1:
            dot, length = moments(store, first, weights, residual, pending)
            s = precision if weights is None else length * precision
            a = dot * precision + s * coefs[first]
            if law.has_local_scales:
                if a * a > UNREMARKABLE * s:
                    cell[0, 0], cell[1, 0] = s, a
                    local[f] = redraw_local(
                        rng, cell, work, d, d == 1, law, f, local[f], fresh[f], math.inf, 0.0
                    )
                elif _accepts(
                    rng, s, a, prior_variance(law, f, local[f]), prior_variance(law, f, fresh[f])
                ):
                    local[f] = fresh[f]
            variance = prior_variance(law, f, local[f])
            variance /= 1 + variance * s
            squares[first] = (a * variance) ** 2 + variance
            drawn[0] = a * variance + math.sqrt(variance) * rng.standard_normal()
        else:
            _fill_group_cell(store, first, d, weights, residual, pending, cell)
            for i in range(d):
                for j in range(d):
                    cell[d, i] += cell[max(i, j), min(i, j)] * coefs[first + j]
            for i in range(d + 1):
                for j in range(min(i + 1, d)):
                    cell[i, j] *= precision
            isotropic = d == 1 or weights is None
            if law.has_local_scales:
                local[f] = redraw_local(
                    rng, cell, work, d, isotropic, law, f, local[f], fresh[f], math.inf, 0.0
                )
            draw_coefs(rng, cell, work, d, isotropic, prior_variance(law, f, local[f]), drawn)
            for i in range(d):
                squares[first + i] = drawn[i] ** 2
        for i in range(d):
            subtract(store, first + i, drawn[i] - coefs[first + i], weights, residual, pending)
            coefs[first + i] = drawn[i]
    for i in range(residual.size):
        residual[i] += pending[0]

"""Algebra on the small block of coefficients that each cluster has. See `moves.clusters`.

Z has a cluster's rows of the intercept and the covariates, and LL' = Z'WZ + σ² / variances is its
block's precision times σ². A vector holds every cluster's intercept, then every first slope and so
on, so that the inner loops run over the clusters and become vector instructions.
"""

import math

from bayesrank._native.kernel import kernel
from bayesrank._native.memory import clear, copy, shifted
from bayesrank._native.structs import Floats
from bayesrank.samplers.state import Clusters


@kernel
def sum_rows(clusters: Clusters, values: Floats, out: Floats) -> None:
    """out = Z' values."""
    codes = clusters.codes
    clear(out, clusters.size)
    for i in range(clusters.n_rows):
        out[codes[i]] += values[i]
    for j in range(1, clusters.width):
        sums, covariate = shifted(out, j * clusters.count), clusters.covariates[j - 1]
        for i in range(clusters.n_rows):
            sums[codes[i]] += covariate[i] * values[i]


@kernel
def sum_weighted_rows(clusters: Clusters, weights: Floats, values: Floats, out: Floats) -> None:
    """out = Z'W values."""
    codes = clusters.codes
    clear(out, clusters.size)
    for i in range(clusters.n_rows):
        out[codes[i]] += weights[i] * values[i]
    for j in range(1, clusters.width):
        sums, covariate = shifted(out, j * clusters.count), clusters.covariates[j - 1]
        for i in range(clusters.n_rows):
            sums[codes[i]] += covariate[i] * weights[i] * values[i]


@kernel
def add_to_rows(clusters: Clusters, out: Floats, start: Floats, sign: float, coefs: Floats) -> None:
    """out = start + sign × Z coefs, in the rows that have a cluster."""
    codes = clusters.codes
    for i in range(clusters.n_rows):
        out[i] = start[i] + sign * coefs[codes[i]]
    for j in range(1, clusters.width):
        slopes, covariate = shifted(coefs, j * clusters.count), clusters.covariates[j - 1]
        for i in range(clusters.n_rows):
            out[i] += sign * covariate[i] * slopes[codes[i]]


@kernel
def sum_information(clusters: Clusters, weights: Floats) -> None:
    """Z'WZ."""
    sum_rows(clusters, weights, clusters.information[0])
    for j in range(1, clusters.width):
        sum_weighted_rows(clusters, weights, clusters.covariates[j - 1], clusters.information[j])


@kernel
def _add_products(out: Floats, sign: float, left: Floats, right: Floats, count: int) -> None:
    for c in range(count):
        out[c] += sign * left[c] * right[c]


@kernel
def add_information_times(clusters: Clusters, sign: float, coefs: Floats, out: Floats) -> None:
    """out += sign × Z'WZ coefs."""
    count = clusters.count
    for j in range(clusters.width):
        for k in range(clusters.width):
            cells = shifted(clusters.information[j], k * count)
            _add_products(shifted(out, j * count), sign, cells, shifted(coefs, k * count), count)


@kernel
def factorise(clusters: Clusters, noise: float) -> None:
    """Find L. Its diagonal is kept as reciprocals, so that solving needs no division."""
    count, factor = clusters.count, clusters.factor
    for j in range(clusters.width):
        copy(factor[j], clusters.information[j], (j + 1) * count)
        for k in range(j + 1):
            cells, roots = shifted(factor[j], k * count), shifted(factor[k], k * count)
            for before in range(k):
                left, right = shifted(factor[j], before * count), shifted(factor[k], before * count)
                _add_products(cells, -1.0, left, right, count)
            if k < j:
                for c in range(count):
                    cells[c] *= roots[c]
        pivots, ratio = shifted(factor[j], j * count), noise / clusters.variances[j]
        for c in range(count):  # with fewer rows than coefficients, rounding can go below 0
            pivots[c] = 1 / math.sqrt((pivots[c] if pivots[c] > 0 else 0.0) + ratio)


@kernel
def solve_lower_of(clusters: Clusters, first: int, length: int, given: Floats, out: Floats) -> None:
    """out = L⁻¹ given, for `length` clusters from `first` on. `out` holds only those."""
    count = clusters.count
    for j in range(clusters.width):
        own, row = shifted(out, j * length), shifted(clusters.factor[j], first)
        source, roots = shifted(given, j * count + first), shifted(row, j * count)
        for c in range(length):
            own[c] = source[c] * roots[c]
        for k in range(j):
            cells, solved = shifted(row, k * count), shifted(out, k * length)
            for c in range(length):
                own[c] -= cells[c] * solved[c] * roots[c]


@kernel
def solve_lower(clusters: Clusters, vector: Floats) -> None:
    """vector = L⁻¹ vector."""
    count = clusters.count
    for j in range(clusters.width):
        own, row = shifted(vector, j * count), clusters.factor[j]
        for k in range(j):
            _add_products(own, -1.0, shifted(row, k * count), shifted(vector, k * count), count)
        roots = shifted(row, j * count)
        for c in range(count):
            own[c] *= roots[c]


@kernel
def solve_upper(clusters: Clusters, vector: Floats) -> None:
    """vector = L'⁻¹ vector."""
    count = clusters.count
    for j in range(clusters.width - 1, -1, -1):
        own = shifted(vector, j * count)
        for k in range(j + 1, clusters.width):
            cells = shifted(clusters.factor[k], j * count)
            _add_products(own, -1.0, cells, shifted(vector, k * count), count)
        roots = shifted(clusters.factor[j], j * count)
        for c in range(count):
            own[c] *= roots[c]


@kernel
def solve(clusters: Clusters, vector: Floats) -> None:
    """vector = (LL')⁻¹ vector."""
    solve_lower(clusters, vector)
    solve_upper(clusters, vector)

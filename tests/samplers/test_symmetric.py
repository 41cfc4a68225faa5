"""The small-matrix kernels against NumPy, at sizes that do and do not fill their lanes."""

import numpy as np
import pytest

from bayesrank.samplers.kernels import symmetric
from bayesrank.samplers.kernels.lanes import aligned_zeros

pytestmark = pytest.mark.parametrize("size", [1, 3, 4, 9, 12, 30])


def padded(values, rows=None):
    out = aligned_zeros(rows or len(values), values.shape[1])
    out[: len(values), : values.shape[1]] = values
    return out


def example(size):
    """A positive matrix and 50 vectors, each plain and padded."""
    vectors = np.random.default_rng(size).normal(size=(50, size))
    matrix = vectors.T @ vectors / 50
    return matrix, vectors, padded(matrix, size + -size % 4), padded(vectors)


def assert_same_triangle(kept, expected):
    size = len(expected)
    np.testing.assert_allclose(np.tril(kept[:size, :size]), np.tril(expected), atol=1e-11)


def test_products_read_only_the_lower_tiles(size):
    matrix, vectors, kept, rows = example(size)
    tile = np.arange(len(kept)) // 4
    kept[tile[:, None] < tile] = np.nan
    out = aligned_zeros(2, size)
    symmetric.multiply(kept, size, rows, 7, out, 1)
    np.testing.assert_allclose(out[1, :size], matrix @ vectors[7])
    assert not out[0].any()
    assert symmetric.quadratic(kept, rows, 7) == pytest.approx(vectors[7] @ matrix @ vectors[7])


def test_outer_products_over_several_batches(size):
    matrix, vectors, kept, rows = example(size)
    factors, chosen = np.linspace(-1, 2, 50), np.arange(50)[::-1].copy()
    symmetric.add_outers(kept, factors, rows, chosen, 49)
    used = vectors[chosen[:49]]
    assert_same_triangle(kept, matrix + used.T * factors[:49] @ used)


def test_inverse_determinant_and_misfit(size):
    matrix, vectors, kept, rows = example(size)
    inverse = np.full_like(kept, np.nan)
    assert symmetric.invert(kept, size, inverse, aligned_zeros(2, size))
    assert_same_triangle(inverse, np.linalg.inv(matrix))
    volume, misfit = symmetric.eliminate(kept, size, rows)
    assert volume == pytest.approx(np.linalg.slogdet(matrix)[1])
    assert misfit == pytest.approx(vectors[0] @ np.linalg.solve(matrix, vectors[0]))


def test_a_matrix_that_is_not_positive_is_reported(size):
    _, _, kept, rows = example(size)
    kept[size // 2, size // 2] = -1
    assert not symmetric.invert(kept, size, np.empty_like(kept), aligned_zeros(2, size))
    assert np.isnan(symmetric.eliminate(kept, size, rows)).all()

"""The small-matrix kernels against NumPy, at sizes that do and do not fill their lanes."""

import numpy as np
import pytest

from bayesrank._native.structs import padded, padded_copy
from bayesrank.samplers.solvers import symmetric

pytestmark = pytest.mark.parametrize("size", [1, 3, 4, 9, 12, 30])


def example(size):
    """A positive matrix, the same padded and with NaN outside its lower tiles, and a vector."""
    vectors = np.random.default_rng(size).normal(size=(50, size))
    matrix, tiles = vectors.T @ vectors / 50, padded(size + 8, size)
    tiles[:size, :size] = matrix
    rows, columns = np.indices(tiles.shape) // 4
    tiles[columns > rows] = np.nan
    return matrix, tiles, vectors[0]


def test_products_read_only_the_lower_tiles(size):
    (matrix, tiles, x), out = example(size), padded(size)
    assert symmetric.quadratic(tiles, padded_copy(x), size) == pytest.approx(x @ matrix @ x)
    symmetric.multiply(tiles, padded_copy(x), size, out)
    np.testing.assert_allclose(out[:size], matrix @ x)


def test_updates(size):
    (matrix, tiles, x), out = example(size), padded(size)
    symmetric.add_outer(tiles, -0.3, padded_copy(x), size)
    np.testing.assert_allclose(np.tril(tiles[:size, :size]), np.tril(matrix - 0.3 * np.outer(x, x)))
    symmetric.add_scaled(out, padded_copy(x), 2.0, padded_copy(matrix[0]), size)
    assert symmetric.dot(out, padded_copy(x), size) == pytest.approx((x + 2 * matrix[0]) @ x)

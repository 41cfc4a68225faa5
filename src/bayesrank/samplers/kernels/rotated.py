"""A Gaussian model with its unshrunk columns integrated out, in the form that kernels read."""

from typing import NamedTuple

import numpy as np

from bayesrank._arrays import Array
from bayesrank.samplers.kernels.lanes import aligned_zeros
from bayesrank.samplers.kernels.quantiles import Quantiles


class Rotated(NamedTuple):
    """The data in the `size` directions that the unshrunk columns leave free."""

    columns: Array  # (feature, direction), padded with zeros
    y: Array  # (1, direction)
    size: int
    n_rows: int  # that the directions stand for, which is more once compressed
    lengths: Array  # each column's, squared
    links: Array  # each column's product with the one before
    # The unshrunk coefficients are `unshrunk @ (-β, 1, σ × standard normals)`.
    unshrunk: Array


class Priors(NamedTuple):
    local_table: Array
    quantiles: Quantiles
    global_table: Array
    noise_shape: float
    noise_floor: float


def rotate(columns: Array, y: Array, fixed: Array, n_rows: int) -> Rotated:
    """From `columns` and `fixed` as (column, row)."""
    n_fixed, size = len(fixed), len(y) - len(fixed)
    basis, triangle = np.linalg.qr(fixed.T, mode="complete")
    free, free_y = aligned_zeros(len(columns), size), aligned_zeros(1, size)
    free[:, :size], free_y[:, :size] = columns @ basis[:, n_fixed:], y @ basis[:, n_fixed:]
    along = np.vstack([columns @ basis[:, :n_fixed], y @ basis[:, :n_fixed], np.eye(n_fixed)])
    return Rotated(
        free,
        free_y,
        size,
        n_rows - n_fixed,
        lengths=np.einsum("ij,ij->i", free, free),
        links=np.append(0.0, np.einsum("ij,ij->i", free[1:], free[:-1])),
        unshrunk=np.ascontiguousarray(np.linalg.solve(triangle[:n_fixed], along.T)),
    )

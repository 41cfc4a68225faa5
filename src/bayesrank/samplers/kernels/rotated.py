"""A Gaussian model with its unshrunk columns integrated out, in the form that kernels read."""

from typing import NamedTuple

import numpy as np

from bayesrank._arrays import Array
from bayesrank._workers import spans
from bayesrank.samplers.kernels.lanes import aligned_zeros
from bayesrank.samplers.kernels.quantiles import Quantiles

LEAST_CORRELATION = 0.9
MOST_COMPARED = 10_000  # features, each with all the others


class Rotated(NamedTuple):
    """The data in the `size` directions that the unshrunk columns leave free."""

    columns: Array  # (feature, direction), padded with zeros
    y: Array  # (1, direction)
    size: int
    n_rows: int  # that the directions stand for, which is more once compressed
    lengths: Array  # each column's, squared
    links: Array  # each column's product with the one before
    pairs: Array  # (pair, 2): near-copies
    # The unshrunk coefficients are `unshrunk @ (-β, 1, σ × standard normals)`.
    unshrunk: Array


class Priors(NamedTuple):
    local_table: Array
    quantiles: Quantiles
    global_table: Array
    noise_shape: float
    noise_floor: float


def _near_copies(columns: Array) -> Array:
    """Each column with its closest match, if that is close. Many are compared only in runs."""
    lengths = np.linalg.norm(columns, axis=1, keepdims=True)
    units, pairs = (columns / np.maximum(lengths, 1e-100)).astype(np.float32), []
    for run in spans(len(units), max(MOST_COMPARED**2 // len(units), 1)):
        for span in spans(run.stop - run.start, 256):
            likeness, own = (
                np.abs(units[run][span] @ units[run].T),
                np.arange(span.start, span.stop),
            )
            likeness[own - span.start, own] = 0
            found = np.column_stack([own, likeness.argmax(axis=1)]) + run.start
            pairs.append(found[likeness.max(axis=1) > LEAST_CORRELATION])
    return np.ascontiguousarray(np.unique(np.sort(np.vstack(pairs), axis=1), axis=0))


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
        pairs=_near_copies(free),
        unshrunk=np.ascontiguousarray(np.linalg.solve(triangle[:n_fixed], along.T)),
    )

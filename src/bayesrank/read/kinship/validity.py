"""Whether a matrix can be a covariance between the rows."""

from typing import Any

import numpy as np
from scipy.linalg import LinAlgError, cholesky

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank._support.memory import require_memory
from bayesrank.design.blocks import as_dense
from bayesrank.read.inputs.source import Source

COPIES = 5  # of the matrix, which checking and decomposing it hold at once
ROUNDING = 1e-3  # of the mean diagonal
EXACT = 1e-9
#: Rounding and missing calls give small negative eigenvalues. A larger diagonal mends those, and
#: only takes some variance from the noise.
ADDITIONS = (1e-4, 1e-2, 0.05, 0.25)
CORNER = 200  # rows, enough to see symmetry


def require_room(n_rows: int) -> None:
    require_memory(
        8.0 * COPIES * n_rows**2,
        f"A kinship for {n_rows:,} rows",
        "Use fewer rows, or give the families in cluster (--cluster).",
    )


def is_cut_square(values: Any) -> bool:
    """Whether it is a symmetric matrix that has lost its first or last rows or columns."""
    size = min(*values.shape, CORNER)
    corners = map(as_dense, (values[:size, :size], values[-size:, -size:]))
    return any(each.diagonal().all() and np.allclose(each, each.T) for each in corners)


def _is_definite(matrix: Array, added: float) -> bool:
    shifted = matrix.copy()
    np.fill_diagonal(shifted, matrix.diagonal() + added)
    try:
        cholesky(shifted.T, overwrite_a=True, check_finite=False)
    except LinAlgError:
        return False
    return True


def _addition(matrix: Array) -> float:
    if _is_definite(matrix, EXACT):
        return 0.0
    for added in ADDITIONS:
        if _is_definite(matrix, added):
            return added
    raise InputError(
        "The kinship is far from positive semi-definite: with a mean diagonal of 1, it has an "
        f"eigenvalue below -{ADDITIONS[-1]}. Give relationships, not distances, and work them all "
        "out from the same variants."
    )


def checked(given: Array, source: Source) -> tuple[Array, float]:
    """With a mean diagonal of 1. Also what the diagonal had to gain."""
    matrix = np.asarray(given, np.float64)
    if (is_missing := ~np.isfinite(matrix)).any():
        raise InputError(
            f"The kinship has missing or infinite values, {is_missing.sum():,} in all, and most "
            f"for {source.place(int(is_missing.sum(axis=1).argmax()))}. Fill them in, or leave "
            "out those rows."
        )
    scale = matrix.diagonal().mean()
    if scale <= 0:
        raise InputError(
            "The kinship's diagonal is not positive, so it is far from positive semi-definite. "
            "Give relationships, not distances, with each person's own on the diagonal."
        )
    i, j = divmod(int(np.abs(matrix - matrix.T).argmax()), len(matrix))
    if abs(matrix[i, j] - matrix[j, i]) > ROUNDING * scale:
        raise InputError(
            f"The kinship is not symmetric: for {source.place(i)} and {source.place(j)} it has "
            f"{matrix[i, j]:g} and {matrix[j, i]:g}. Fill both triangles, with the rows and the "
            "columns in one order."
        )
    matrix = (matrix + matrix.T) / (2 * scale)
    added = _addition(matrix)
    np.fill_diagonal(matrix, matrix.diagonal() + added)
    return matrix / (1 + added), added

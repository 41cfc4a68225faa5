"""Find directions in which columns cancel, for `moves.collinear`."""

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.samplers.model import Model
from bayesrank.samplers.state import Subspace

MOST_COLUMNS, MOST_CELLS = 2000, 1 << 24  # that are searched
# Eigenvalues of the columns' correlations. A perfect fit also needs the weak directions, to cancel
# what a nearly null one adds to the coefficients that must stay tiny.
NULL, WEAK = 1e-6, 1e-3
NEGLIGIBLE = 1e-7  # an entry of a direction
NESTED = 0.9  # a squared canonical correlation


def _is_searchable(model: Model) -> bool:
    count = model.design.n_columns + len(model.fixed)
    return count <= MOST_COLUMNS and count * model.design.n_rows <= MOST_CELLS


def _correlations(model: Model) -> tuple[Array, Array]:
    """Of the design's columns and then the unshrunk ones, and the lengths of those."""
    values = np.vstack([model.design.read(np.arange(model.design.n_columns)), model.fixed])
    gram = model.design.weighted(values) @ values.T
    lengths = np.sqrt(np.maximum(np.diag(gram), np.finfo(float).tiny))
    return gram / lengths / lengths[:, None], lengths


def spanned_by(model: Model, directions: Array) -> Subspace:
    """Directions have an entry for each of the design's columns and then each unshrunk one."""
    design, p = model.design, model.design.n_columns
    features = np.flatnonzero(design.per_feature(np.abs(directions[:, :p]).sum(axis=0)))
    columns = np.append(p + np.arange(len(model.fixed)), design.columns_of(features))
    kept = np.ascontiguousarray(directions[:, columns])
    return Subspace(len(kept), len(features), features, len(columns), columns, kept)


def below(model: Model, eigenvalue: float) -> Subspace | None:
    """The principal axes of the columns that have less variance than this."""
    if not _is_searchable(model):
        return None
    correlations, lengths = _correlations(model)
    sizes, axes = np.linalg.eigh(correlations)
    directions = axes.T[sizes < eigenvalue]
    directions[np.abs(directions) < NEGLIGIBLE] = 0
    if not directions[:, : model.design.n_columns].any():
        return None
    return spanned_by(model, directions / lengths)


def offset_by_widest(model: Model) -> Subspace | None:
    """Each other column, less its projection on the widest feature.

    There are none unless that feature can nearly stand in for some sum of the others.
    """
    if not _is_searchable(model):
        return None
    correlations, lengths = _correlations(model)
    own = model.design.columns_of(np.array([model.design.widths.argmax()]))
    others = np.delete(np.arange(len(lengths)), own)
    projections = correlations[np.ix_(others, own)]  # as the feature's columns are orthogonal
    sizes, axes = np.linalg.eigh(correlations[np.ix_(others, others)])
    is_real = sizes > NEGLIGIBLE**2 * len(sizes)
    whitened = (axes[:, is_real] / np.sqrt(sizes[is_real])).T @ projections
    if np.linalg.norm(whitened, 2) ** 2 < NESTED:
        return None
    directions = np.eye(len(lengths))[others]
    directions[:, own] = -projections
    return spanned_by(model, directions / lengths)

"""Which columns are shuffled together."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from bayesrank._support.arrays import Array
from bayesrank._support.errors import listing
from bayesrank._support.notes import Notes, warning
from bayesrank._support.thresholds import NEAR_COPY
from bayesrank.design.blocks import as_dense

NEAR_GIVEN_OTHERS = 0.97  # a partial correlation
MOST_SAMPLED_ROWS = 5000
MOST_LEVELS = 30  # of one column, that are compared with other columns
MOST_NAMED = 3  # columns, in the name of their feature


def _basis(column: pd.Series) -> Array:
    """Orthonormal (row, k) for a column's numbers, or for its commonest levels."""
    if column.dtype.kind in "biuf":
        values = column.to_numpy(float, na_value=np.nan)[:, None]
        is_known = np.isfinite(values)
        values = np.where(is_known, values, values[is_known].mean() if is_known.any() else 0)
    else:
        labels = column.astype(str)
        counts = labels.value_counts()
        common = counts.index[counts > 1][:MOST_LEVELS].to_numpy()
        values = (labels.to_numpy()[:, None] == common).astype(float)
    left, sizes, _ = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
    left = left[:, sizes > 1e-10 * np.abs(values).max(initial=0) * len(values) ** 0.5]
    return left if left.size else np.zeros((len(values), 1))


def _links(X: Any) -> Array:
    """(column, column): whether one nearly fixes the other, alone or with the rest."""
    rows = np.linspace(0, X.shape[0] - 1, min(X.shape[0], MOST_SAMPLED_ROWS)).astype(int)
    frame = (
        X.iloc[rows]
        if isinstance(X, pd.DataFrame)
        else pd.DataFrame(as_dense(X[rows])).infer_objects()
    )
    bases = [_basis(frame.iloc[:, j]) for j in range(frame.shape[1])]
    widths = np.array([each.shape[1] for each in bases])
    starts = np.cumsum(widths) - widths
    values = np.hstack(bases)
    gram = values.T @ values
    overlaps = np.add.reduceat(np.add.reduceat(gram**2, starts), starts, axis=1)
    # Columns with many levels fit some of any other by chance.
    null_overlap = np.minimum(np.maximum.outer(widths, widths) / len(rows), 0.5)
    threshold = NEAR_COPY**2 + (1 - NEAR_COPY**2) * null_overlap
    links = overlaps / np.minimum.outer(widths, widths) > threshold
    lone = np.flatnonzero(widths == 1)
    if 0 < 3 * len(lone) < len(rows):  # such as one-hot columns
        precision = np.linalg.inv(
            gram[np.ix_(starts[lone], starts[lone])] + 1e-7 * np.eye(len(lone))
        )
        sizes = np.sqrt(np.diag(precision))
        links[np.ix_(lone, lone)] |= np.abs(precision) > NEAR_GIVEN_OTHERS * np.outer(sizes, sizes)
    return links


def shuffled_together(
    X: Any, names: Array, groups: dict[str, list[int]], notes: Notes
) -> dict[str, list[int]]:
    """Each feature's columns. A near-copy shuffled alone would make rows that cannot occur."""
    links = _links(X)
    grouped = [j for members in groups.values() for j in members]
    for name, members in groups.items():
        outside = np.setdiff1d(np.flatnonzero(links[members].any(axis=0)), members)
        if len(outside):
            text = (
                f"The group {name!r} was shuffled as given, apart from its near-copies "
                f"{listing(list(names[outside]))}. That makes rows that cannot occur, so put them "
                "in one group."
            )
            notes.extend([warning("near_copies", text, names[outside])])
    links[grouped] = links[:, grouped] = False
    labels = connected_components(sparse.csr_array(links), directed=False)[1]
    features = dict(groups)
    for label in np.unique(np.delete(labels, grouped)):
        members = np.flatnonzero(labels == label).tolist()
        name = " + ".join(names[members[:MOST_NAMED]])
        if len(members) > MOST_NAMED:
            name += f" + {len(members) - MOST_NAMED:,} more"
        while name in features or (len(members) > 1 and name in names):
            name += " (together)"
        features[name] = members
        if len(members) > 1:
            text = (
                f"Shuffled {listing(list(names[members]), 12)} together, and ranked them as one. "
                "Each nearly fixes another, so shuffling one alone would make rows that cannot "
                "occur. To part them, give each a group of its own (--groups)."
            )
            notes.add("near_copies", text, names[members])
    return features

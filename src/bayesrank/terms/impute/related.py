"""What imputation must know of rows that belong together, such as one patient's visits."""

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array

LEAST_CHECKED = 5  # units in which a column was seen more than once
MOST_MEANS, LEAST_LIKENESS = 10, 0.2


def unit_columns(cells: Array, codes: Array) -> Array:
    """Those of (row, column) that never change within a unit."""
    groups = pd.DataFrame(cells).groupby(codes)
    is_checked = (groups.count() > 1).sum() >= LEAST_CHECKED
    return np.flatnonzero(is_checked & ~(groups.max() > groups.min()).any())


def first_in_unit(values: Array, codes: Array) -> Array:
    """Each row gets its unit's first value that is not missing."""
    return pd.Series(values).groupby(codes).transform("first").to_numpy()


def unit_predictors(outcomes: Array, cells: Array, codes: Array) -> Array:
    """(quantity, row): each unit's mean outcomes, and its other rows' means of some columns."""
    means = [np.bincount(codes, each)[codes] / np.bincount(codes)[codes] for each in outcomes]
    likenesses = {}
    for values in cells.T[: 10 * MOST_MEANS]:
        is_there = ~np.isnan(values)
        own = np.where(is_there, values - np.nanmean(values), 0)
        counts = np.bincount(codes, is_there)[codes] - is_there
        others = (np.bincount(codes, own)[codes] - own) / np.maximum(counts, 1)
        lengths = np.linalg.norm(own) * np.linalg.norm(others[is_there])
        if (likeness := own @ others / max(lengths, 1e-300)) > LEAST_LIKENESS:
            likenesses[likeness] = others
    return np.array(means + [likenesses[k] for k in sorted(likenesses)[-MOST_MEANS:]])

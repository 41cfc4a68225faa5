"""Means that stand in for values."""

import numpy as np

from bayesrank._support.arrays import Array


def mean_filled(values: Array) -> Array:
    return np.where(np.isnan(values), np.nanmean(values, axis=0), values)


def group_means(values: Array, codes: Array) -> Array:
    """For each row, the mean of the rows with its code."""
    return np.bincount(codes, values)[codes] / np.bincount(codes)[codes]

"""Importance for one class: the variance of a feature's part of its log odds against the mean."""

from collections.abc import Iterator

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.design import Credit, Design
from bayesrank.measures.effect import importance_of
from bayesrank.measures.measured import Measured
from bayesrank.posterior.leading import Leading

FEWEST_DRAWS, MOST_DRAWS, CELLS = 100, 2000, 4_000_000


def measure_classes(
    design: Design, credit: Credit, leading: Leading, whole: Array
) -> Iterator[Measured]:
    """For each class. The few (draw, class, column) `whole` draws serve beyond the leaders."""
    leaders = leading.shrunk.reshape(-1, *leading.shrunk.shape[2:])
    count = min(int(np.clip(CELLS // design.n_columns, FEWEST_DRAWS, MOST_DRAWS)), len(leaders))
    steps, middle = np.arange(count), whole.mean(axis=1)
    for k in range(whole.shape[1]):
        coefs = (whole[:, k] - middle)[steps % len(whole)]
        coefs[:, leading.columns] = leaders[steps * len(leaders) // count, k]
        importances = importance_of(design, credit, coefs**2)[None]
        yield Measured(np.arange(credit.n_features), importances, importances.mean(axis=1))

"""Rank features by when they first enter the lasso path."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lars_path

from bayesrank.experiments._scores import Floats, Scores, unit_columns


def lasso_path(X: Floats, y: Floats, rng: np.random.Generator) -> Scores:
    """Score a feature by the penalty at which it enters the exact path. The rest tie at 0."""
    n, p = X.shape
    # Of two identical columns, least angle regression takes the earlier.
    shuffle = rng.permutation(p)
    with warnings.catch_warnings():
        # It warns as it passes over a redundant column, and where the path runs out of residual.
        warnings.simplefilter("ignore", ConvergenceWarning)
        # Its tolerances are absolute, and y times n makes a penalty a correlation.
        penalties, _, path = lars_path(
            unit_columns(X)[:, shuffle], unit_columns(y) * n, method="lasso", max_iter=8 * min(n, p)
        )
    active = path != 0
    score = np.empty(p)
    score[shuffle] = np.where(active.any(axis=1), penalties[active.argmax(axis=1) - 1], 0.0)
    return Scores(score)

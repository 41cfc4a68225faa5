"""bayesrank itself, behind the same interface as its rivals."""

import warnings
from typing import Any

import numpy as np

import bayesrank
from bayesrank._support.errors import ConvergenceWarning
from bayesrank.experiments._scores import Floats, Scores


def posterior_ranks(X: Floats, y: Floats, rng: np.random.Generator, **options: Any) -> Scores:
    """Call `bayesrank.rank` with `options`, and put its table back in column order."""
    p = X.shape[1]
    if len(np.unique(y)) > 2:  # as in the paper, and in the rivals
        options = {"family": "gaussian"} | options
    with warnings.catch_warnings():
        # It is recorded in the scores, to be counted once and not shown for every data set.
        warnings.simplefilter("ignore", ConvergenceWarning)
        ranking = bayesrank.rank(
            X, y, rng=int(rng.integers(2**32)), n_jobs=1, progress=False, **options
        )
    columns = [int(name.removeprefix("x")) for name in ranking.table.index]

    def by_column(name: str) -> Floats:
        values = np.full(p, float(p))  # a column left out, such as a constant one, comes last
        values[columns] = ranking.table[name].to_numpy()
        return values

    return Scores(
        -by_column("rank"),  # not row positions, so that features that share a rank stay tied
        np.floor(by_column("rank_low")).astype(np.int64),
        np.ceil(by_column("rank_high")).astype(np.int64),
        bool(ranking.converged),
    )

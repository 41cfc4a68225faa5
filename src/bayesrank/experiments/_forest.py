"""Breiman's (2001) random forest, and its two measures of importance."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import check_random_state

from bayesrank.experiments._scores import Floats, Integers, Scores, unit_columns

TREES = 500


def random_forest(X: Floats, y: Floats, rng: np.random.Generator) -> tuple[Scores, Scores]:
    """Impurity importance and out-of-bag permutation importance, from one forest.

    The settings are the usual ones for regression: 500 trees, a third of the features tried at
    each split, and no split of a node with fewer than five distinct rows.
    """
    # scikit-learn's trees work in single precision, which would blur a column with a large mean.
    features = (unit_columns(X) * np.sqrt(len(y))).astype(np.float32)
    y = unit_columns(y) * np.sqrt(len(y))
    impurity, permutation = np.zeros((2, X.shape[1]))
    for tree, rows in _grow(features, y, rng):
        impurity += tree.compute_feature_importances(normalize=False)
        if rows.size == 0:
            continue
        # Permuting a feature that the tree never uses changes nothing. -1 is no feature at all.
        permuted = np.append(-1, np.unique(tree.feature[tree.feature >= 0]))
        donors = rng.permuted(np.tile(rows, (permuted.size, 1)), axis=1)
        predictions = predict_permuted(tree, features, rows, permuted, donors)
        errors = ((predictions - y[rows]) ** 2).mean(axis=1)
        permutation[permuted[1:]] += errors[1:] - errors[0]
    return Scores(impurity / TREES), Scores(permutation / TREES)


def _grow(
    X: NDArray[np.float32], y: Floats, rng: np.random.Generator
) -> Iterator[tuple[Any, Integers]]:
    """Yield each tree with its out-of-bag rows.

    These are RandomForestRegressor's trees, without its overhead, which dominates on small data.
    """
    n = len(y)
    splits = check_random_state(int(rng.integers(2**32)))
    grower = DecisionTreeRegressor(max_features=1 / 3, min_samples_split=5, random_state=splits)
    for _ in range(TREES):
        in_bag = np.bincount(rng.integers(n, size=n), minlength=n)
        with config_context(skip_parameter_validation=True):
            grower.fit(X, y, sample_weight=in_bag.astype(float), check_input=False)
        yield grower.tree_, np.flatnonzero(in_bag == 0)


def predict_permuted(
    tree: Any, X: NDArray[np.float32], rows: Integers, permuted: Integers, donors: Integers
) -> Floats:
    """Predict `rows` once for each i, reading feature `permuted[i]` from the rows `donors[i]`.

    Walking the tree here spares a copy of X for every feature.
    """
    feature, threshold = tree.feature, tree.threshold
    left, right = tree.children_left, tree.children_right
    nodes = np.zeros(donors.shape, dtype=np.int64)
    for _ in range(tree.max_depth):
        tested = feature[nodes]
        source = np.where(tested == permuted[:, None], donors, rows)
        goes_left = X[source, np.maximum(tested, 0)] <= threshold[nodes]
        nodes = np.where(tested < 0, nodes, np.where(goes_left, left[nodes], right[nodes]))
    return tree.value[nodes, 0, 0]

"""Fit a copy of the model without each fold, and shuffle the features within that fold."""

from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.dummy import DummyClassifier
from threadpoolctl import threadpool_limits

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank._support.workers import Workers
from bayesrank.measures.reliance import Shuffled
from bayesrank.permutation import estimators
from bayesrank.permutation.data import ModelData
from bayesrank.permutation.shuffling import shuffle


def _fold_of_rows(folds: int, data: ModelData, rng: np.random.Generator) -> Array:
    """Units are shuffled, then dealt out a class at a time."""
    units = np.arange(len(data.y)) if data.units is None else data.units
    order = rng.permutation(units.max() + 1)
    if data.classes is not None:
        kinds = np.bincount(units, data.observed.argmax(axis=1)) / np.bincount(units)
        order = order[np.argsort(kinds[order], kind="stable")]
    fold_of = (np.argsort(order) % folds)[units]
    if np.bincount(fold_of, minlength=folds).min() < 2:
        things = "rows" if data.units is None else "clusters"
        raise InputError(
            f"folds is {folds:,}, but there are only {len(order):,} {things}. Each fold needs two "
            "rows."
        )
    return fold_of


def shuffle_in_folds(
    model: Any,
    data: ModelData,
    features: list[list[int]],
    folds: int | None,
    rng: np.random.Generator,
    workers: Workers,
) -> tuple[list[Shuffled], Array, Array]:
    """What `shuffle` gives, with the folds' predictions and influences joined in their order.

    With no `folds`, the model is fitted already, and all rows are one fold.
    """
    observed = data.observed
    fold_of = np.zeros(len(data.y), int) if folds is None else _fold_of_rows(folds, data, rng)
    seeds = rng.integers(2**31, size=folds or 1).tolist()
    settings = get_config()  # each thread has its own
    workers.progress.expect(len(seeds))
    workers.progress.begin("Fitting and shuffling", len(seeds) * len(features), len(seeds))

    def model_without(fold: int) -> Any:
        others = np.flatnonzero(fold_of != fold)
        y = data.y[others]
        # A rare class can fall wholly in one fold, and most classifiers need two classes.
        has_one_class = data.classes is not None and (y == y[0]).all()
        if has_one_class:
            return DummyClassifier().fit(others[:, None], y)
        return estimators.fitted(model, data, others, seeds[fold])

    def of_fold(fold: int) -> tuple[Shuffled, Array, Array]:
        rows = np.flatnonzero(fold_of == fold)
        own_rng = np.random.default_rng(seeds[fold])
        # Folds share out the cores, so a model's own threads would only compete.
        with threadpool_limits(1 if folds else workers.count, "openmp"), config_context(**settings):
            fitted = model if folds is None else model_without(fold)
            predict = partial(estimators.predictions, fitted, classes=data.classes)
            X = data.rows(rows)
            return shuffle(predict, X, rows, observed[rows], features, own_rng, workers)

    shuffled, predicted, influences = zip(*workers.map(of_fold, range(len(seeds))), strict=True)
    return list(shuffled), np.vstack(predicted), np.hstack(influences)

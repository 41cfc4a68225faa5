"""Score the model on rows that it was not fitted to."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._arrays import Array
from bayesrank._errors import InputError, check_count
from bayesrank._notes import Notes, warning
from bayesrank._workers import Workers
from bayesrank.api._sample import Settings, sample
from bayesrank.features.prepare import Prepared, prepare
from bayesrank.features.roles import Request
from bayesrank.features.rows import LEAST_ROWS, Rows
from bayesrank.results.predictor import mean_prediction


def _dealt(count: int, data: Prepared, rng: np.random.Generator) -> Array:
    """Rows are shuffled, then dealt out a class at a time, so every fold has its share of each."""
    family = data.dataset.outcome.family
    if count > len(family.y):
        raise InputError(f"folds is {count:,}, but there are only {len(family.y):,} rows.")
    order = rng.permutation(len(family.y))
    if family.has_classes:
        order = order[np.argsort(family.y[order], kind="stable")]
    return np.argsort(order) % count


def assign_folds(folds: Any, data: Prepared, rng: np.random.Generator) -> Array:
    """The fold of each row in use, from 0. `folds` is a number, or a label for each row of X."""
    if isinstance(folds, Integral) or not np.ndim(folds):
        fold_of = _dealt(check_count("folds", folds, 2), data, rng)
    else:
        labels = data.rows.source.vector(folds, "list of folds")[0]
        fold_of = pd.factorize(labels.iloc[data.rows.numbers])[0]
        if fold_of.min() < 0 or fold_of.max() < 1:
            raise InputError("folds needs a label for every row, and two or more different ones.")
    if len(fold_of) - np.bincount(fold_of).max() < LEAST_ROWS:
        raise InputError(f"Too few rows for these folds: each fit needs at least {LEAST_ROWS}.")
    outcome = data.dataset.outcome
    for code, label in enumerate(outcome.classes or ()):
        if len(np.unique(fold_of[outcome.family.y == code])) < 2:
            raise InputError(
                f"All rows of the class {label!r} are in one fold, so the other folds cannot learn "
                "it. Merge it with another class, or leave out folds (--folds)."
            )
    return fold_of


def heldout_score(
    given: Rows,
    data: Prepared,
    fold_of: Array,
    request: Request,
    settings: Settings,
    seed: np.random.SeedSequence,
    workers: Workers,
    notes: Notes,
) -> float:
    """One score for the predictions of all folds together. `given` is from before `prepare`."""
    outcome, numbers, count = data.dataset.outcome, data.rows.numbers, fold_of.max() + 1
    family, request = outcome.family, replace(request, family=outcome.family.name)
    # A reference level changes no prediction, and a fold may lack it.
    given = replace(given, roles=replace(given.roles, references={}))
    baseline = family.baseline(np.zeros((1, len(family.parameter_names))))[0]
    predicted, unsettled = np.empty(baseline.shape), 0
    for fold, child in enumerate(seed.spawn(count)):
        held, (imputing, sampling) = fold_of == fold, child.spawn(2)
        workers.progress.repeat(count + 1 - fold)  # the fit on all rows comes last
        try:
            part = prepare(given.on_rows(numbers[~held]), request, imputing, workers, Notes())
            fit = sample(part.dataset, settings, request.nonlinear, sampling, workers, Notes())
        except InputError as error:
            raise InputError(f"Without the rows of fold {fold + 1} of {count}: {error}") from error
        rows = fit.predictor.encoder.transform(given.source.on_rows(numbers[held]), Notes())
        offset = outcome.columns["offset"].values[held] if "offset" in outcome.columns else 0.0
        mean = mean_prediction(
            fit.predictor, fit.draws, part.dataset.terms, family.link, rows, offset
        )
        if family.has_noise:  # to the scale of `family.y`
            mean = (mean - offset - outcome.centre) / outcome.spread
        predicted[:, held] = mean
        unsettled += not fit.sampled.converged
    workers.progress.repeat(1)
    if unsettled:
        text = f"{unsettled} of {count} folds did not converge, so the held-out score is rough."
        notes.extend([warning("folds_not_converged", text)])
    return family.link.score(family.y, predicted, baseline)

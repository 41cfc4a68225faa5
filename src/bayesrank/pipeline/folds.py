"""Score the model on rows that it was not fitted to."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, check_count
from bayesrank._support.notes import Notes, warning
from bayesrank._support.workers import Workers
from bayesrank.pipeline.infer import Settings, infer
from bayesrank.read.inputs.roles import Request
from bayesrank.read.outcome import study
from bayesrank.read.outcome.target import Outcome
from bayesrank.read.rows import LEAST_ROWS, Rows
from bayesrank.read.table import Table, clean
from bayesrank.results.predictor import mean_prediction
from bayesrank.terms.new_rows import NewRows
from bayesrank.terms.prepare import prepare

SMALL_STRATUM = 20  # rows, on average. Dealt out, so few would leave no pairs to compare


def _kept_whole(outcome: Outcome) -> tuple[str, Array] | None:
    """The role whose rows stay together, and its codes."""
    family = outcome.family
    if family.related is not None:
        return "psu" if family.clusters is None else "cluster", family.related
    if family.strata is not None and len(family.y) < SMALL_STRATUM * (family.strata.max() + 1):
        return "strata", family.strata
    return None


def _dealt(count: int, outcome: Outcome, rng: np.random.Generator) -> Array:
    """Rows are shuffled, then dealt out a class at a time, so every fold has its share of each."""
    family, whole = outcome.family, _kept_whole(outcome)
    units = np.arange(len(family.y)) if whole is None else whole[1]
    means = np.bincount(units, family.y) / np.bincount(units)
    if count > len(means):
        things = (
            "rows"
            if whole is None
            else f"labels in {getattr(outcome.columns.get(whole[0]), 'name', 'the ID')!r}"
        )
        raise InputError(f"folds is {count:,}, but there are only {len(means):,} {things}.")
    order = rng.permutation(len(means))
    if family.is_separable:
        order = order[np.argsort(means[order], kind="stable")]
    return (np.argsort(order) % count)[units]


def _labelled(folds: Any, data: Table, notes: Notes) -> Array:
    labels, outcome = data.rows.source.vector(folds, "list of folds")[0], data.outcome
    fold_of = pd.factorize(labels.iloc[data.rows.numbers])[0]
    if fold_of.min() < 0 or fold_of.max() < 1:
        raise InputError("folds needs a label for every row, and two or more different ones.")
    clusters = outcome.family.clusters
    if clusters is not None and pd.Series(fold_of).groupby(clusters).nunique().max() > 1:
        name = outcome.columns["cluster"].name
        text = (
            f"These folds split clusters of {name!r}, so the held-out score is too hopeful for new "
            "clusters. A number of folds keeps them whole."
        )
        notes.extend([warning("folds_split_clusters", text, [name])])
    return fold_of


def assign_folds(folds: Any, data: Table, rng: np.random.Generator, notes: Notes) -> Any:
    """A sparse (fold, row) array of the copies of each row in use that each fold holds out.

    `folds` is a number, or a label for each row of X.
    """
    outcome = data.outcome
    copies, is_count = (
        study.copies(outcome.columns),
        isinstance(folds, Integral) or not np.ndim(folds),
    )
    count = check_count("folds", folds, 2) if is_count else 0
    if count and copies.max() > 1 and _kept_whole(outcome) is None:
        shares = rng.multinomial(copies.astype(np.int64), np.full(count, 1 / count))
        held = sparse.csr_array(shares.T[shares.any(axis=0)])
    else:
        fold_of = _dealt(count, outcome, rng) if count else _labelled(folds, data, notes)
        held = sparse.csr_array((copies, (fold_of, np.arange(len(copies)))))
    if copies.sum() - held.sum(axis=1).max() < LEAST_ROWS:
        raise InputError(f"Too few rows for these folds: each fit needs at least {LEAST_ROWS}.")
    for code, label in enumerate(outcome.classes or ()):
        if np.count_nonzero(held @ (outcome.family.y == code)) < 2:
            raise InputError(
                f"All rows of the class {label!r} are in one fold, so the other folds cannot learn "
                "it. Merge it with another class, or leave out folds (--folds)."
            )
    return held


def _training_rows(given: Rows, numbers: Array, copies: Array) -> Rows:
    rows = given.on_rows(numbers[copies > 0])
    if "frequency" in rows.outcome:
        rows.outcome["frequency"] = replace(rows.outcome["frequency"], values=copies[copies > 0])
    return rows


def heldout_score(
    given: Rows,
    data: Table,
    held_out: Any,
    request: Request,
    settings: Settings,
    seed: np.random.SeedSequence,
    workers: Workers,
    notes: Notes,
) -> float:
    """One score for the predictions of all folds together. `given` is from before `clean`."""
    outcome, numbers, count = data.outcome, data.rows.numbers, held_out.shape[0]
    family, request = outcome.family, replace(request, family=outcome.family.name)
    if family.target == "binary" and outcome.classes:  # the rarer class may differ in a fold
        request = replace(request, positive=outcome.classes[1])
    # A reference level changes no prediction, and a fold may lack it.
    given = replace(given, roles=replace(given.roles, references={}))
    copies, parts, unsettled = study.copies(outcome.columns), [], 0
    for fold, child in enumerate(seed.spawn(count)):
        left_out, (choosing, sampling) = held_out[[fold]].toarray()[0], child.spawn(2)
        workers.progress.repeat(count + 1 - fold)  # the fit on all rows comes last
        try:
            training = _training_rows(given, numbers, copies - left_out)
            table = clean(training, request, workers, Notes())
            part = prepare(table, request, choosing, workers, Notes()).dataset
            posterior, _, predictor, _ = infer(part, settings, sampling, workers, Notes())
        except InputError as error:
            raise InputError(f"Without the rows of fold {fold + 1} of {count}: {error}") from error
        held = np.flatnonzero(left_out)
        rows = NewRows(predictor.encoder, given.source.on_rows(numbers[held]), Notes(), {})
        offset = outcome.offset[held]
        mean = mean_prediction(predictor, posterior.draws, part.terms, family.link, rows, offset)
        if family.has_noise:  # to the scale of `family.y`
            mean = (mean - offset - outcome.centre) / outcome.spread
        parts.append((held, (family.weights * left_out / copies)[held], mean))
        unsettled += not posterior.sampled.converged
    workers.progress.repeat(1)
    if unsettled:
        text = f"{unsettled} of {count} folds did not converge, so the held-out score is rough."
        notes.extend([warning("folds_not_converged", text)])
    held, weights, predicted = map(np.hstack, zip(*parts, strict=True))
    return family.score(held, weights, predicted, family.baseline()[:, held])

"""Score the model on rows that it was not fitted to."""

import math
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
from bayesrank.families import Response
from bayesrank.pipeline import forward
from bayesrank.pipeline.settings import Seeds, Settings
from bayesrank.posterior.posterior import Posterior
from bayesrank.posterior.sampling import sample
from bayesrank.read.inputs.roles import Request
from bayesrank.read.outcome.design import codes
from bayesrank.read.outcome.target import Outcome
from bayesrank.read.rows import LEAST_ROWS, Rows
from bayesrank.read.table import Table, make_table
from bayesrank.read.usable import profiled
from bayesrank.results.heldout import Heldout, judged, with_interval
from bayesrank.results.model_draws import mean_prediction
from bayesrank.results.placing import new_rows
from bayesrank.results.predictor import Predictor
from bayesrank.study import Study
from bayesrank.terms.prepare import Prepared, prepare

SMALL_STRATUM = 20  # rows, on average. Dealt out, so few would leave no pairs to compare


def _kept_whole(outcome: Outcome) -> tuple[str, Array] | None:
    """The role whose rows stay together, and its codes."""
    study = outcome.study
    if study.related is not None:
        return "cluster" if "cluster" in outcome.columns else "psu", study.related
    if study.strata is not None and len(study.strata) < SMALL_STRATUM * (study.strata.max() + 1):
        return "strata", study.strata
    return None


def _dealt(count: int, outcome: Outcome, rng: np.random.Generator) -> Array:
    """Rows are shuffled, then dealt out a class at a time, so every fold has its share of each."""
    family, y, whole = outcome.family, outcome.response.y, _kept_whole(outcome)
    units = np.arange(len(y)) if whole is None else whole[1]
    means = np.bincount(units, y) / np.bincount(units)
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
    clusters = codes(outcome.columns, "cluster")
    if clusters is not None and pd.Series(fold_of).groupby(clusters).nunique().max() > 1:
        name = outcome.columns["cluster"].name
        text = (
            f"These folds split clusters of {name!r}, so the held-out score is too hopeful for new "
            "clusters. A number of folds keeps them whole."
        )
        notes.extend([warning("folds_split_clusters", text, [name])])
    return fold_of


def _assigned(folds: Any, data: Table, rng: np.random.Generator, notes: Notes) -> Any:
    """A sparse (fold, row) array of the copies of each row in use that each fold holds out.

    `folds` is a number, or a label for each row of X.
    """
    outcome = data.outcome
    copies = outcome.study.copies
    is_count = isinstance(folds, Integral) or not np.ndim(folds)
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
        if np.count_nonzero(held @ (outcome.response.y == code)) < 2:
            raise InputError(
                f"All rows of the class {label!r} are in one fold, so the other folds cannot learn "
                "it. Merge it with another class, or leave out folds (--folds)."
            )
    return held


def _training_rows(given: Rows, numbers: Array, copies: Array) -> Rows:
    rows = given.on_rows(np.searchsorted(given.numbers, numbers[copies > 0]))
    if "frequency" not in rows.outcome:
        return rows
    frequency = replace(rows.outcome["frequency"], values=copies[copies > 0])
    return replace(rows, outcome=rows.outcome | {"frequency": frequency})


def _predicted(posterior: Posterior, fitted: Outcome, data: Table, held: Array) -> Array:
    """For the `held` rows of `data`, in the units of its target."""
    outcome = data.outcome
    fitted = replace(fitted, is_family_chosen=outcome.is_family_chosen)
    predictor = Predictor.of(posterior, fitted).without_labels()
    source = data.rows.source.on_rows(data.rows.numbers[held])
    offset, terms, link = outcome.offset[held], posterior.data.terms, fitted.family.link
    rows = replace(new_rows(predictor, source, Notes(), {}), shifts={"offset": offset})
    return mean_prediction(predictor, posterior.draws, terms, link, rows)


def _observed(outcome: Outcome) -> Array:
    y = outcome.response.y
    if outcome.family.has_classes:
        return y
    return outcome.centre + outcome.spread * y + outcome.family.has_noise * outcome.offset


def _held_response(outcome: Outcome, held: Array, copies: Array, units: Array | None) -> Response:
    """In the data's units. A row that stands for several may be held in several folds."""
    target, study = outcome.response.target, outcome.study
    lower, upper = (outcome.centre + outcome.spread * each for each in target.limits)
    if len(target.times):
        target = replace(target, times=target.times[held], entry=target.entry[held])
    target = replace(
        target, y=_observed(outcome)[held], offset=outcome.offset[held], limits=(lower, upper)
    )
    strata, units = (
        None if codes is None else np.unique(codes[held], return_inverse=True)[1]
        for codes in (study.strata, units)
    )
    weights = (study.weights / study.copies)[held] * copies
    return Response(outcome.family, target, Study(weights, copies, strata, units))


def cross_validate(
    given: Rows,
    prepared: Prepared,
    request: Request,
    settings: Settings,
    seeds: Seeds,
    workers: Workers,
    notes: Notes,
) -> Heldout | None:
    """One score for the predictions of all folds together. `given` is from before `make_table`."""
    if settings.folds is None:
        return None
    data, periods = prepared.table, None
    if prepared.ordering is not None and not np.ndim(settings.folds):
        periods = forward.periods_of(
            prepared.ordering, check_count("folds", settings.folds, 2), notes
        )
        held_out = sparse.csr_array(
            periods == np.arange(1, periods.max() + 1)[:, None], dtype=float
        )
    else:
        held_out = _assigned(settings.folds, data, np.random.default_rng(seeds.dealing), notes)
    outcome, count = data.outcome, held_out.shape[0]
    family, study, sampling = outcome.family, outcome.study, settings.sampling_among(count + 1)
    request = replace(request, family=family.name)
    if family.target == "binary" and outcome.classes:  # the rarer class may differ in a fold
        request = replace(request, positive=outcome.classes[1])
    # A reference level changes no prediction, and a fold may lack it.
    given = replace(given, roles=replace(given.roles, references={}))
    parts, unsettled, squares = [], 0, []
    for fold, child in enumerate(seeds.folding.spawn(count)):
        left_out = held_out[[fold]].toarray()[0]
        fitted = study.copies - left_out if periods is None else (periods <= fold) * 1.0
        choosing, drawing = child.spawn(2)
        workers.progress.repeat(count + 1 - fold)  # the fit on all rows comes last
        try:
            training = _training_rows(given, data.rows.numbers, fitted)
            table = make_table(profiled(training, workers, Notes()), request, workers, Notes())
            own = prepare(table, request, choosing, workers, Notes())
            posterior = sample(own.dataset, sampling, drawing, workers, Notes())
        except InputError as error:
            raise InputError(f"Without the rows of fold {fold + 1} of {count}: {error}") from error
        held = np.flatnonzero(left_out)
        predicted = _predicted(posterior, own.fitted_table.outcome, data, held)
        if prepared.ordering is not None and periods is not None and family.has_noise:
            known = np.flatnonzero(periods <= fold + 1)
            fits = _predicted(posterior, own.table.outcome, data, known)[0]
            timeline, y = prepared.ordering.timeline.on_rows(known), _observed(outcome)[known]
            squares.append(forward.with_and_without(timeline, y, fits, periods[known] > fold))
        parts.append((held, left_out[held], predicted))
        unsettled += not posterior.sampled.converged
    workers.progress.repeat(1)
    if unsettled:
        text = f"{unsettled} of {count} folds did not converge, so the held-out score is rough."
        notes.extend([warning("folds_not_converged", text)])
    held, copies, predicted = map(np.hstack, zip(*parts, strict=True))
    units, rng = study.related, np.random.default_rng(seeds.predicting)
    if units is None and prepared.ordering is not None:
        units = np.argsort(prepared.ordering.timeline.order) // math.isqrt(len(held))
    response = _held_response(outcome, held, copies, units)
    result = replace(judged(response, predicted, settings.level, rng), n_folds=count)
    if not squares:
        return result
    with_features, without = np.hstack(squares)

    def gained(factors: Array) -> float:
        return float(1 - factors @ with_features / (factors @ without))

    score, low, high = with_interval(gained, response.study.units, copies, settings.level, rng)
    return replace(result, score=score, low=low, high=high)

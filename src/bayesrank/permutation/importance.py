"""From a model and its data to a ranking: shuffle, measure, judge the evidence, and tabulate."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note, Notes, warning
from bayesrank._support.thresholds import FALSE_ALARM
from bayesrank._support.workers import Workers
from bayesrank.measures.reliance import measure_reliance, prob_relied_on
from bayesrank.permutation import estimators
from bayesrank.permutation.data import ModelData
from bayesrank.permutation.directions import directions
from bayesrank.permutation.features import shuffled_together
from bayesrank.permutation.folds import shuffle_in_folds
from bayesrank.pipeline.importances import ranked_importances
from bayesrank.results.contents import Contents, Facts, ModelFit


def _has_evidence(means: Array, draws: Array, data: ModelData) -> bool:
    """A one-sided t test of the clearest feature, with Bonferroni's correction."""
    z = means / np.maximum(draws.std(axis=0), 1e-300)
    degrees = len(data.y) - 1 if data.units is None else data.units.max()
    return bool(stdtr(degrees, -z.max()) < FALSE_ALARM / len(z))


def _warnings(evidence: bool, score: float) -> list[Note]:
    if not evidence:
        text = (
            "There is no evidence that any feature helps the model on new rows, so this order may "
            "be chance."
        )
        return [warning("no_evidence", text)]
    if score <= 0:
        text = (
            "The model predicts new rows no better than a constant, so what it relies on says "
            "little of the target."
        )
        return [warning("poor_model", text)]
    return []


def rank_by_shuffling(
    model: Any, data: ModelData, folds: int | None, facts: Facts, notes: Notes, workers: Workers
) -> Contents:
    """`facts` gives the order, the level and the seed."""
    rng = np.random.default_rng(facts.seed)
    features = shuffled_together(data.X, data.names, data.groups, notes)
    shuffled, predicted, influences = shuffle_in_folds(
        model, data, list(features.values()), folds, rng, workers
    )
    rows = np.concatenate([fold.rows for fold in shuffled])

    observed = data.observed
    weights = np.ones(len(data.y)) if data.weights is None else data.weights / data.weights.mean()
    null_losses = ((observed - np.average(observed, 0, weights)) ** 2).sum(axis=1)
    losses = ((predicted - observed[rows]) ** 2).sum(axis=1)
    score = float(1 - weights[rows] @ losses / (weights @ null_losses))
    measured = measure_reliance(shuffled, null_losses, weights, data.units, folds is not None, rng)
    means = measured.means[0]
    evidence = _has_evidence(means, measured.importances[0], data)
    notes.extend(_warnings(evidence, score))

    if observed.shape[1] <= 2:
        signs, extremes = directions(data.rows(rows), features, influences, means)
    else:  # several classes have no one direction
        signs = np.zeros(len(features), np.int64)
        extremes = {}
    facts = replace(
        facts,
        notes=list(notes),
        target=data.target,
        classes=data.labels,
        n_rows=len(data.y),
        evidence=evidence,
        fit=ModelFit(heldout=score, folds=folds or 1),
        measure="reliance",
        model=type(estimators.last_step(model)).__name__,
        extremes=extremes,
    )
    more = {"prob_matters": prob_relied_on(measured), "direction": signs}
    names = pd.Index(list(features)).to_numpy(object)
    return ranked_importances(measured.importances, means, names, facts, more, workers)

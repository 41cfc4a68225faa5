"""Whether another family describes a numeric target clearly better than the Gaussian does.

A small fit of each family picks a challenger. That one then chooses its own terms, and must win
with those.
"""

from dataclasses import replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note
from bayesrank.families import FAMILIES, Family, Response, Target
from bayesrank.families.hurdle import CountHurdle
from bayesrank.quickfit.forecasts import Forecasts, forecasts
from bayesrank.quickfit.model import QuickModel
from bayesrank.read.outcome.design import use
from bayesrank.read.outcome.numbers import LARGEST_AMOUNT, are_counts
from bayesrank.read.outcome.target import Outcome
from bayesrank.study import Factor, Study

FEWEST_POSITIVE, FEW_VALUES = 10, 10
MANY_EVENTS = 100  # above which the two families hardly differ
LEAST_SKEWNESS = 0.5
SMALL_ROWS, SMALL_COLUMNS = 2000, 40
# Gains are in the mean log probability of a row. A skewness of 1 is worth about 0.1.
CLEAR_GAIN, HOPEFUL_GAIN, SECOND_PART_GAIN = 0.1, 0.04, 0.015
CLEAR_Z, HOPEFUL_Z = 3.0, 2.0
MOST_SQUARES = 2.0  # of the errors, over the Gaussian model's
_MEANINGS = {
    "negbin": "holds counts",
    "gamma": "holds positive amounts",
    "fractional": "holds proportions",
    "hurdle": "has zeros beside its amounts",
}


def _possible(values: Array) -> list[Family]:
    """The families that allow these values and might gain on them, the simplest first."""
    positive = values[values > 0]
    if values.min() < 0 or len(positive) < FEWEST_POSITIVE:
        return []
    if values.max() <= 1:
        return [FAMILIES["fractional"]]
    centred = (values - values.mean()) / np.ptp(values)
    is_skewed = (centred**3).mean() > LEAST_SKEWNESS * centred.std() ** 3
    has_zeros = len(positive) < len(values)
    if not (is_skewed or has_zeros) or max(values.max(), 1 / positive.min()) > LARGEST_AMOUNT:
        return []
    if not are_counts(values):
        return [FAMILIES["hurdle" if has_zeros else "gamma"]]
    if has_zeros:
        return [FAMILIES["negbin"], CountHurdle()]
    # Whole numbers without a zero are as a rule rounded amounts.
    if len(np.unique(values)) <= FEW_VALUES:
        return [FAMILIES["negbin"]]
    if values.min() > MANY_EVENTS:
        return [FAMILIES["gamma"]]
    return [FAMILIES["gamma"], FAMILIES["negbin"]]


def _small_study(model: QuickModel) -> tuple[Array, Study]:
    """Places among the model's rows, and their study, in which any clusters are whole."""
    study, clusters = model.study, model.study.clusters
    units = np.arange(len(model.rows)) if clusters is None else clusters[model.rows]
    at = np.flatnonzero(units * np.sqrt(3) % 1 < SMALL_ROWS / len(units))
    small = Study(model.weights[at], study.copies[model.rows[at]])
    if clusters is None:
        return at, small
    labels, codes = np.unique(units[at], return_inverse=True)
    effect = replace(study.random_effects[0], factor=Factor("", list(labels), codes))
    return at, replace(small, random_effects=(effect,))


def _small_fit(response: Response, columns: Array) -> QuickModel:
    """The first of the (column, row) is the intercept's."""
    if response.n_predictors > 1:
        response = replace(response, study=replace(response.study, random_effects=()))
    model = QuickModel.empty(response, columns[:1])
    return model.with_columns(model.centred(columns[1:])).settled()


def _gains(new: Forecasts, old: Forecasts, study: Study, least_gain: float, least_z: float) -> bool:
    differences = new.log_scores - old.log_scores
    gain = study.average(differences)
    deviations = study.weights * (differences - gain) / np.sqrt(study.copies)
    error = np.linalg.norm(deviations) / study.weights.sum()
    return bool(gain > max(least_gain, least_z * error))


def challenger(outcome: Outcome, model: QuickModel, may_have_parts: bool) -> str | None:
    """The name of a family that may beat this Gaussian `model` of the outcome."""
    families = _possible(outcome.columns["target"].values)
    if not (families := [each for each in families if may_have_parts or not each.link.parts]):
        return None
    at, study = _small_study(model)
    values, rows = outcome.columns["target"].values[model.rows[at]], np.arange(len(at))
    if len(np.unique(values)) < 3:
        return None
    columns = model.columns[:, at]
    sizes = np.abs(model.coefs[0, 1:]) * columns[1:].std(axis=1)
    chosen = np.argsort(-sizes)[: min(SMALL_COLUMNS, np.count_nonzero(sizes))]
    columns = columns[np.append(0, 1 + chosen)]
    response = Response(model.family, Target(model.response.y[model.rows[at]]), study)
    plain = forecasts(_small_fit(response, columns), rows, values, (outcome.centre, outcome.spread))
    name, best = None, plain
    for family in families:
        fit = _small_fit(Response(family, Target(values), study), columns)
        own = forecasts(fit, rows, values, (0, 1))
        is_hopeful = _gains(own, plain, study, HOPEFUL_GAIN, HOPEFUL_Z)
        if is_hopeful and (name is None or _gains(own, best, study, SECOND_PART_GAIN, CLEAR_Z)):
            name, best = family.name, own
    return name


def is_better(model: QuickModel, gaussian: QuickModel, outcome: Outcome) -> bool:
    """Than the Gaussian model of this `outcome`."""
    rows, at, _ = np.intersect1d(gaussian.rows, model.rows, return_indices=True)
    values = outcome.columns["target"].values[rows]
    old = forecasts(gaussian, rows, values, (outcome.centre, outcome.spread))
    new = forecasts(model, rows, values, (0, 1))
    study = Study(gaussian.weights[at], gaussian.study.copies[rows])
    # The spread may suit it while the mean does not, as when a total is the sum of its parts.
    squares = [study.average(each.errors**2) + 1e-300 for each in (new, old)]
    ratio = squares[0] / squares[1]
    return ratio < MOST_SQUARES and _gains(new, old, study, max(CLEAR_GAIN, np.log(ratio)), CLEAR_Z)


def family_note(outcome: Outcome) -> Note:
    name, family = outcome.name, outcome.family.name
    if family in _MEANINGS:
        text = (
            f"Used the {family} family, as {name!r} {_MEANINGS[family]}, which it describes "
            f"clearly better. For effects in the units of {name!r}, use {use('gaussian')}."
        )
        return Note("family", text, (name,))
    values = outcome.columns["target"].values
    distinct = np.unique(values)
    text = f"Used the gaussian family, as {name!r} is a number."
    if not (distinct % 1).any() and len(distinct) <= min(FEW_VALUES, len(values) / 3):
        text += f" If its {len(distinct)} values are class codes, use {use('multinomial')}."
        text += f" If they are ordered grades, use {use('ordinal')}."
    if are_counts(distinct):
        text += f" If it counts events, use {use('negbin')} or 'poisson'."
    return Note("family", text, (name,))

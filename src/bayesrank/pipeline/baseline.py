"""What a Cox model needs beyond its coefficients to predict chances: the baseline hazards."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Notes
from bayesrank.families.cox import Cox
from bayesrank.quickfit.model import QuickModel
from bayesrank.read.table import Table
from bayesrank.results.incidence import Baseline
from bayesrank.results.predict import new_rows
from bayesrank.results.predictor import Predictor
from bayesrank.terms.added import PERIOD
from bayesrank.terms.dataset import Dataset
from bayesrank.terms.new_rows import NewRows

MOST_TIMES, MOST_CELLS = 500, 2_000_000
MOST_TERMS, EVENTS_A_TERM = 60, 5  # in the model of the competing events
PLOTTED_FEATURES, PLOTTED_ROWS, MOST_GROUPS = 4, 1000, 7


def _competing_coefs(other: Cox, new: NewRows, count: int) -> Array:
    """From a quick model of the terms that fit those events best alone."""
    scores, found = other.scores() * other.weights, []
    room = int(np.clip(other.y @ other.copies // EVENTS_A_TERM, 1, MOST_TERMS))
    for terms, block in new.blocks(slice(None)):
        values = block.dense()
        spreads = values.std(axis=0)
        fits = np.abs(scores @ values)[0] / np.maximum(spreads, 1e-300) * (spreads > 1e-12)
        found += [
            (fits[at], terms[at], values[:, at] / spreads[at], spreads[at])
            for at in np.argsort(-fits)[:room]
            if fits[at]
        ]
        found = sorted(found, key=lambda each: -each[0])[:room]
    n_rows, coefs = len(other.y), np.zeros((1, count))
    if found:
        _, terms, columns, spreads = map(np.array, zip(*found, strict=True))
        model = QuickModel.empty(other, np.ones((1, n_rows)), np.arange(n_rows), other.weights)
        model = model.with_columns(model.centred(columns))
        model.precisions[1:] = 1.0
        coefs[0, terms] = model.refitted().coefs[0, 1:] / spreads
    return coefs


def _groups(table: Table, name: str, rows: Array) -> tuple[Array, list[str]] | None:
    """By the levels of the column of that name, or by its quartiles."""
    if (j := table.rows.source.by_name.get(name)) is None:
        return None
    variable = table.rows.columns.variable(j, name)
    if (
        variable.levels is None
        and len(np.unique(variable.values[~np.isnan(variable.values)])) > MOST_GROUPS
    ):
        codes, edges = pd.qcut(variable.values[rows], 4, False, True, duplicates="drop")
        return codes, [f"{low:.3g} to {high:.3g}" for low, high in pairwise(edges)]
    variable = variable.as_categories()
    return variable.values[rows], (variable.levels or [])[:MOST_GROUPS]


def _steps(family: Cox, strata: Array, log_risks: Array, times: Array) -> Array:
    """(stratum, time). `strata` are the user's, which a family of spells has cut into periods."""
    owners, own_times, steps = family.hazards(log_risks)
    original = np.zeros(family.stratum_codes.max() + 1, int)
    original[family.stratum_codes] = strata
    result = np.zeros((strata.max() + 1, len(times)))
    np.add.at(
        result,
        (original[owners], np.minimum(np.searchsorted(times, own_times), len(times) - 1)),
        steps,
    )
    return result


def _log_risks(
    predictor: Predictor, table: Table, rows: Array, coefs: Array
) -> Callable[[float], Array]:
    source, offset = table.rows.source.on_rows(table.rows.numbers[rows]), table.outcome.offset[rows]

    @cache
    def at(score: float) -> Array:
        new, shift, _ = new_rows(
            predictor, source, Notes(), {PERIOD: np.array(score)}, table.outcome.columns, rows
        )
        return new.combined(coefs) + (shift + offset) * (np.arange(len(coefs)) == 0)[:, None]

    return at


def with_baseline(
    predictor: Predictor, table: Table, spells: Table, data: Dataset, leaders: list[str]
) -> tuple[Predictor, float | None]:
    """Also gives the concordance on the fitted rows. `spells` is `table` unless time was cut up."""
    whole, family, every = (
        table.outcome.family,
        spells.outcome.family,
        np.arange(table.survey.n_rows),
    )
    if not isinstance(whole, Cox) or not isinstance(family, Cox):
        return predictor, None
    ends, scores = (
        (data.periods.ends, np.array(data.periods.scores)) if data.periods else ([], np.zeros(1))
    )
    competing, strata = table.outcome.competing, whole.stratum_codes
    times = np.unique(whole.times[(whole.y if competing is None else whole.y + competing) > 0])
    count = min(len(times), MOST_TIMES, max(MOST_CELLS // (strata.max() + 1), 10))
    times = np.unique(
        [
            *times[np.linspace(0, len(times) - 1, count).round().astype(int)],
            *ends,
            whole.times.max(),
        ]
    )
    coefs = predictor.means[None]
    if competing is not None:
        other = Cox(competing, 0.0, whole.strata, whole.times, whole.entry).of_same_rows(whole)
        new = NewRows(predictor.encoder, table.rows.source.on_rows(table.rows.numbers), Notes(), {})
        coefs = np.vstack([coefs, _competing_coefs(other, new, coefs.shape[1])])
    log_risks, rows = (
        _log_risks(predictor, table, every, coefs),
        data.periods.rows if data.periods else every,
    )
    own = np.array([log_risks(score)[0] for score in scores])[
        np.searchsorted(ends, family.times), rows
    ]
    hazards = [_steps(family, strata[rows], own, times)]
    if competing is not None:
        hazards.append(_steps(other, strata, log_risks(0.0)[1], times))
    labels = getattr(table.outcome.columns.get("strata"), "levels", [])
    baseline = Baseline(
        times, np.array(hazards), scores[np.searchsorted(ends, times)], coefs[1:], labels, []
    )
    some = every[:: len(every) // PLOTTED_ROWS + 1]
    curves = baseline.chances(
        lambda score: log_risks(score)[:, some], strata[some], len(times), False
    )
    for name in leaders[:PLOTTED_FEATURES]:
        if (groups := _groups(table, name, some)) is not None:
            shares = {
                label: whole.weights[some] * (groups[0] == k) for k, label in enumerate(groups[1])
            }
            means = {
                k: (curves @ w / w.sum()).round(5).tolist() for k, w in shares.items() if w.any()
            }
            baseline.groups.append(
                {"feature": name, "labels": list(means), "curves": list(means.values())}
            )
    concordance = whole.score(every, whole.weights, log_risks(0.0)[:1], np.empty(0))
    return replace(predictor, baseline=baseline), concordance

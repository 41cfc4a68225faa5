"""What a Cox model needs beyond its coefficients to predict risks: the baseline hazards."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Notes
from bayesrank.families import Response
from bayesrank.families.cox import Cox
from bayesrank.quickfit.model import QuickModel
from bayesrank.read.table import Table
from bayesrank.results.incidence import Baseline
from bayesrank.results.placing import new_rows
from bayesrank.results.predictor import Predictor
from bayesrank.terms.dataset import Periods
from bayesrank.terms.new_rows import NewRows
from bayesrank.terms.prepare import Prepared
from bayesrank.terms.term import PERIOD

MOST_TIMES, MOST_STEPS = 500, 2_000_000
MOST_TERMS, EVENTS_A_TERM = 60, 5  # in the model of the competing events
PLOTTED_FEATURES, PLOTTED_ROWS, MOST_GROUPS = 4, 1000, 7
FEWEST_AVERAGED = 5  # events, so that their mean shows no one row
LogRisks = Callable[[float], Array]  # from a period's score to (cause, row)


def _competing_coefs(other: Response, new: NewRows, count: int) -> Array:
    """From a quick model of the terms that fit those events best alone."""
    scores, found = other.scores * other.weights, []
    room = int(np.clip(other.y @ other.study.copies // EVENTS_A_TERM, 1, MOST_TERMS))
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
    coefs = np.zeros((1, count))
    if found:
        _, terms, columns, spreads = map(np.array, zip(*found, strict=True))
        model = QuickModel.empty(other, np.ones((1, len(other.y))))
        model = model.with_columns(model.centred(columns), precisions=np.ones(len(columns)))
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


def _steps(response: Response, strata: Array, log_risks: Array, times: Array) -> Array:
    """(stratum, time). `strata` are the user's, which a study of spells has cut into periods."""
    owners, own_times, steps = Cox().hazards(response.target, response.study, log_risks)
    codes = response.study.stratum_codes
    original = np.zeros(codes.max() + 1, int)
    original[codes] = strata
    result = np.zeros((strata.max() + 1, len(times)))
    places = np.minimum(np.searchsorted(times, own_times), len(times) - 1)
    np.add.at(result, (original[owners], places), steps)
    return result


def _step_variances(response: Response, steps: Array, times: Array) -> Array:
    """(stratum, time). Each step is as sure as a count of its events."""
    study, places = response.study, np.searchsorted(times, response.target.times)
    cells = study.stratum_codes, np.minimum(places, len(times) - 1)
    totals, squares = np.zeros((2, *steps.shape))
    np.add.at(totals, cells, response.y * study.weights)
    np.add.at(squares, cells, response.y * study.weights**2 / study.copies)
    return np.asarray(steps**2 * squares / np.maximum(totals**2, 1e-300))


def _event_centres(response: Response, new: NewRows) -> Array:
    centres, shares = np.zeros(len(new.encoder.centres)), response.y * response.weights
    if response.y.sum() >= FEWEST_AVERAGED:
        for terms, block in new.blocks(slice(None)):
            centres[terms] = block.correlate(shares / shares.sum())
    return centres


def _event_coding(table: Table) -> dict[str, str]:
    column = table.outcome.columns["event"].as_categories()
    if column.name.startswith("not ") and column.name not in table.rows.source.by_name:
        return {"censored": column.name.removeprefix("not ")}
    return {"label": (column.levels or [])[int(column.values[table.outcome.response.y.argmax()])]}


def _log_risks(predictor: Predictor, table: Table, coefs: Array) -> LogRisks:
    source = table.rows.source.on_rows(table.rows.numbers)

    @cache
    def at(score: float) -> Array:
        context = {PERIOD: np.array(score)}
        rows = new_rows(predictor, source, Notes(), context, table.outcome.study)
        values = rows.new.combined(coefs)
        values[0] += rows.shift + table.outcome.offset
        return values

    return at


def _kept_times(table: Table, ends: list[float]) -> Array:
    """Some of those with an event of any kind, the periods' ends, and the end of follow-up."""
    outcome, target = table.outcome, table.outcome.response.target
    events = target.y if outcome.competing is None else target.y + outcome.competing
    times = np.unique(target.times[events > 0])
    n_strata = outcome.study.stratum_codes.max() + 1
    count = min(len(times), MOST_TIMES, max(MOST_STEPS // n_strata, 10))
    some = times[np.linspace(0, len(times) - 1, count).round().astype(int)]
    return np.unique([*some, *ends, target.times.max()])


def _group_curves(
    baseline: Baseline, table: Table, log_risks: LogRisks, leaders: list[str]
) -> list[dict[str, Any]]:
    """As in `Baseline.groups`."""
    study, n_rows, found = table.outcome.study, table.profile.n_rows, []
    some = np.arange(0, n_rows, n_rows // PLOTTED_ROWS + 1)
    strata, count = study.stratum_codes[some], len(baseline.times)
    curves = baseline.risks(lambda score: log_risks(score)[:, some], strata, count, False)
    for name in leaders[:PLOTTED_FEATURES]:
        if (groups := _groups(table, name, some)) is None:
            continue
        codes, labels = groups
        means = {}
        for code, label in enumerate(labels):
            if (weights := study.weights[some] * (codes == code)).any():
                means[label] = (curves @ weights / weights.sum()).round(5).tolist()
        found.append({"feature": name, "labels": list(means), "curves": list(means.values())})
    return found


def with_baseline(
    predictor: Predictor, prepared: Prepared, leaders: list[str]
) -> tuple[Predictor, float]:
    """Also gives the concordance on the fitted rows."""
    table, spells = prepared.table, prepared.dataset.response
    whole, competing = table.outcome.response, table.outcome.competing
    every, strata = np.arange(table.profile.n_rows), whole.study.stratum_codes
    periods = prepared.dataset.periods or Periods([], [0.0], every)
    times, coefs = _kept_times(table, periods.ends), predictor.means[None]
    new = NewRows(predictor.encoder, table.rows.source.on_rows(table.rows.numbers), Notes(), {})
    if competing is not None:
        other = replace(whole, target=replace(whole.target, y=competing, offset=0.0))
        coefs = np.vstack([coefs, _competing_coefs(other, new, coefs.shape[1])])
    log_risks = _log_risks(predictor, table, coefs)
    by_period = np.array([log_risks(score)[0] for score in periods.scores])
    own = by_period[np.searchsorted(periods.ends, spells.target.times), periods.rows]
    hazards = [_steps(spells, strata[periods.rows], own, times)]
    if competing is not None:
        hazards.append(_steps(other, strata, log_risks(0.0)[1], times))
    labels = getattr(table.outcome.columns.get("strata"), "levels", [])
    scores = np.take(periods.scores, np.searchsorted(periods.ends, times))
    baseline = Baseline(times, np.array(hazards), scores, coefs[1:], labels, [])
    baseline = replace(
        baseline,
        groups=_group_curves(baseline, table, log_risks, leaders),
        variances=_step_variances(whole, hazards[0], times),
        centres=_event_centres(whole, new),
    )
    concordance = whole.family.heldout_score(
        whole.target, whole.study, every, whole.weights, log_risks(0.0)[:1]
    )
    return replace(predictor, baseline=baseline, event=_event_coding(table)), concordance

"""A quick model of any design: every column if they are few, or else those that clearly matter."""

import math

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.design import Design
from bayesrank.families import Response
from bayesrank.quickfit.model import QuickModel
from bayesrank.quickfit.rows import sample_of_rows
from bayesrank.quickfit.score_test import ScoreTest

MOST_COLUMNS, ROWS_A_COLUMN = 300, 4
MOST_WORK = 2e9  # rows × columns² × predictors
CANDIDATES, MOST_ROUNDS = 150, 3
# Of a small designed experiment. A lost run leaves its factors a little correlated.
MOST_RUNS, MOST_SETTINGS, MOST_CORRELATION, FEWEST_SPARE = 64, 5, 0.15, 3


def is_experiment(design: Design, response: Response) -> bool:
    """Whether a few independent rows set each column to a few values, apart from the others."""
    is_small = design.n_columns < design.n_rows <= MOST_RUNS
    if not is_small or response.n_predictors > 1 or response.family.is_separable:
        return False
    if response.study.related is not None or response.study.covariance is not None:
        return False
    columns = design.read(np.arange(design.n_columns)).astype(float)
    columns /= np.maximum(np.linalg.norm(columns, axis=1, keepdims=True), 1e-300)
    settings = max(len(np.unique(column.round(5))) for column in columns)
    correlation = np.abs(np.triu(columns @ columns.T, 1)).max()
    return bool(settings <= MOST_SETTINGS and correlation <= MOST_CORRELATION)


def _picked(test: ScoreTest, values: Array, least: float, most: int) -> list[int]:
    """Among (column, row), while a column gains `least` in χ²."""
    picked: dict[int, None] = {}
    for fit in test.fits:
        selection = fit.forward_selection(values)
        variance = test.dispersion(test.errors, len(fit.basis))
        spare = max(test.copies.sum() - len(fit.basis), 1)
        while len(picked) < most:
            gains = selection.gains()
            best = int(gains.argmax())
            if not gains[best] > least * variance:
                break
            picked[best] = None
            selection.add(best)
            if test.model.family.has_noise:
                variance = max(variance - gains[best] / spare, 1e-6 * variance)
    return list(picked)


def screened_model(design: Design, empty: QuickModel, workers: Workers) -> tuple[QuickModel, Array]:
    """The fitted model, and the columns that clearly matter. `design` has the model's rows."""
    model, count = empty.settled(), design.n_columns
    affordable = math.sqrt(MOST_WORK / design.n_rows / len(empty.coefs))
    room = int(min(MOST_COLUMNS, empty.weights.sum() / ROWS_A_COLUMN, max(affordable, 30)))
    if is_experiment(design, empty.response):  # its factors cost each other no precision
        room = max(room, design.n_rows - len(empty.columns) - FEWEST_SPARE)
    most = CANDIDATES
    if design.matrix.is_remote and count > room:  # little of it is to be fetched
        most = min(CANDIDATES, count // 100 + 5)
    significant: list[int] = []
    for _ in range(MOST_ROUNDS if count > most else 1):
        test, candidates = ScoreTest.of(model), np.arange(count)
        if count > most:
            fits = design.correlate(test.slopes.astype(np.float32), workers) ** 2
            fits = fits.sum(axis=0) * design.column_widths
            candidates = np.sort(np.argpartition(-fits, most)[:most])
        values = design.read(candidates)
        picked = _picked(test, values, 2 * math.log(2 * count), room - len(significant))
        if not picked:
            break
        significant += candidates[picked].tolist()
        model = model.with_columns(values[picked], candidates[picked])
        if count > min(most, room):
            model = model.settled()
    if count <= room:
        others = np.setdiff1d(np.arange(count), significant)
        if len(others):
            model = model.with_columns(design.read(others), others)
        model = model.settled()
    return model, np.array(significant, int)


def sampled_model(
    design: Design, fixed: Array, response: Response, workers: Workers
) -> tuple[QuickModel, Array, Design]:
    """As `screened_model`, on no more rows than it needs. The design of those comes last."""
    rows, weights = sample_of_rows(design, response)
    design = design if len(rows) == design.n_rows else design.on_rows(rows)
    empty = QuickModel.empty(response, fixed, (rows, weights))
    return *screened_model(design, empty, workers), design

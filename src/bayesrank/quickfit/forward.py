"""A quick model of any design: every column if they are few, or else those that clearly matter."""

import math

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.design import Design
from bayesrank.quickfit.model import QuickModel
from bayesrank.quickfit.residuals import Residuals

MOST_COLUMNS, ROWS_A_COLUMN, MOST_WORK = 300, 4, 2e9  # work is rows × columns² × predictors
CANDIDATES, MOST_ROUNDS = 150, 3


def _picked(residuals: Residuals, values: Array, least: float, most: int) -> list[int]:
    """Forward selection among (column, row), while a column gains `least` in χ²."""
    picked: dict[int, None] = {}
    for k, (basis, errors) in enumerate(zip(residuals.bases, residuals.errors, strict=True)):
        white = residuals.whitened(values, k)
        known, scores, factors = white @ basis.T, white @ errors, np.empty((0, len(values)))
        gram = white @ white.T
        floor, gram = 1e-6 * np.diag(gram) + 1e-300, gram - known @ known.T
        lengths, variance = np.diag(gram).copy(), residuals.dispersion(residuals.errors, len(basis))
        spare = max(residuals.copies.sum() - len(basis), 1)
        while len(picked) < most:
            gains = np.where(lengths > floor, scores**2, 0) / np.maximum(lengths, floor)
            if gains[j := int(gains.argmax())] < least * variance:
                break
            picked[j] = None
            row = (gram[j] - factors[:, j] @ factors) / math.sqrt(lengths[j])
            scores, lengths = scores - row * scores[j] / row[j], lengths - row**2
            factors = np.vstack([factors, row])
            if residuals.model.family.has_noise:
                variance = max(variance - gains[j] / spare, 1e-6 * variance)
    return list(picked)


def forward_model(design: Design, empty: QuickModel, workers: Workers) -> tuple[QuickModel, Array]:
    """The fitted model, and the columns that clearly matter. `design` has the model's rows."""
    model, count = empty.settled(), design.n_columns
    affordable = math.sqrt(MOST_WORK / design.n_rows / len(empty.coefs))
    room = int(min(MOST_COLUMNS, empty.weights.sum() / ROWS_A_COLUMN, max(affordable, 30)))
    # Little of a wide matrix on a cluster is to be fetched.
    most = (
        min(CANDIDATES, count // 100 + 5)
        if design.matrix.is_remote and count > room
        else CANDIDATES
    )
    clear: list[int] = []
    for _ in range(MOST_ROUNDS if count > most else 1):
        residuals, candidates = Residuals(model), np.arange(count)
        if count > most:
            fits = design.correlate(residuals.slopes.astype(np.float32), workers) ** 2
            fits = fits.sum(axis=0) * design.column_widths
            candidates = np.sort(np.argpartition(-fits, most)[:most])
        values = design.read(candidates)
        if not (picked := _picked(residuals, values, 2 * math.log(2 * count), room - len(clear))):
            break
        clear += candidates[picked].tolist()
        model = model.with_columns(values[picked], candidates[picked])
        model = model.settled() if count > min(most, room) else model
    if count <= room:
        if len(others := np.setdiff1d(np.arange(count), clear)):
            model = model.with_columns(design.read(others), others)
        model = model.settled()
    return model, np.array(clear, int)

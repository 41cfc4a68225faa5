"""A few draws of every coefficient, however many features there are, and the fit that they show."""

import math

import numpy as np

from bayesrank._arrays import Array
from bayesrank._workers import Workers, spans
from bayesrank.design import Design
from bayesrank.design.blocks import Block
from bayesrank.samplers.model import Batch, Model, class_contrasts

FEWEST, MOST = 40, 1000  # over all streams
# Draws times coefficients, which are held in memory. R² needs fewer than predictions do.
CELLS, CELLS_TO_PREDICT = 1_000_000, 20_000_000
ROW_CELLS = 10_000_000  # draws times rows, which only take time
CLUSTER_WORK = 4  # how much longer a row takes when it is averaged over clusters
CHUNK_CELLS = 1 << 22
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


class WholeDraws:
    """The same number from each stream, spread evenly over a run whose length is not yet known.

    Draw i has the key frac(i × the golden ratio), and those with the lowest keys are kept.
    """

    def __init__(self, n_streams: int, model: Model) -> None:
        family, design = model.family, model.design
        cells = CELLS if family.link.is_linear else CELLS_TO_PREDICT
        n_coefficients = family.n_predictors * design.n_columns
        row_work = design.n_rows * (1 if family.clusters is None else CLUSTER_WORK)
        affordable = min(cells // n_coefficients, ROW_CELLS // row_work, MOST)
        self.each = math.ceil(max(affordable, FEWEST) / n_streams)
        self._seen = [0] * n_streams
        self._kept: list[dict[int, list[Array]]] = [{} for _ in range(n_streams)]

    def add(self, stream: int, batch: Batch) -> None:
        first, kept = self._seen[stream], self._kept[stream]
        self._seen[stream] += len(batch.coefs)
        numbers = np.array([*kept, *range(first, self._seen[stream])])
        chosen = numbers[np.argsort(numbers * GOLDEN_RATIO % 1)[: self.each]]
        self._kept[stream] = {
            i: kept[i]
            if i < first
            else [part[i - first].copy() for part in batch if part is not None]
            for i in sorted(chosen.tolist())
        }

    def of(self, streams: slice) -> Batch:
        draws = [draw for kept in self._kept[streams] for draw in kept.values()]
        return Batch(*map(np.stack, zip(*draws, strict=True)))


def _combine(block: Block, coefs: Array) -> Array:
    return block.combine(coefs)


def _fits(design: Design, coefs: Array, workers: Workers) -> Array:
    """Xβ, from (draw, predictor, column) to (draw, predictor, row)."""
    flat = coefs.reshape(-1, design.n_columns)
    parts = design.map_columns(_combine, lambda s: (flat[:, s],), workers, coefs.dtype.type)
    return sum(parts, np.zeros(1)).reshape(*coefs.shape[:2], -1)


def background_share(model: Model, batch: Batch, workers: Workers) -> Array:
    """In each draw, the variance of the excluded features' fit, over that plus the others'."""
    assert batch.included is not None
    design, shares = model.design, []
    cells = max(design.n_rows, design.n_columns // 8) * model.family.n_predictors
    for span in spans(len(batch.coefs), CHUNK_CELLS // cells):
        coefs = class_contrasts(batch.coefs[span])
        is_large = design.per_column(batch.included[span])[:, None]
        fits = _fits(design, np.concatenate([coefs * ~is_large, coefs * is_large]), workers)
        small, large = np.split((fits**2 * model.family.weights).sum(axis=(1, 2)), 2)
        shares.append(small / (small + large))
    return np.concatenate(shares)


def share_explained(
    model: Model, batch: Batch, rng: np.random.Generator, workers: Workers
) -> Array:
    """R² in each draw: the variance of the fit, over that plus the variance left over."""
    design, family, shares = model.design, model.family, []
    for span in spans(len(batch.coefs), CHUNK_CELLS // (design.n_rows * family.n_predictors)):
        eta = batch.fixed[span, :, 1:] @ model.fixed[1:]
        eta += _fits(design, batch.coefs[span], workers)
        intercepts = batch.fixed[span, :, 0] / math.sqrt(model.n_rows)
        explained, left = family.variances(rng, eta, intercepts, batch.parameters[span])
        shares.append(explained / (explained + left))
    return np.concatenate(shares)

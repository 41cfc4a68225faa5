"""A few draws of every coefficient, however many features there are."""

import math
from dataclasses import dataclass

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.samplers.model import Batch, Model

FEWEST, MOST = 40, 1000  # over all streams
# Draws times coefficients, which are held in memory. R² needs fewer than predictions do.
CELLS_FOR_R2, CELLS_TO_PREDICT = 1_000_000, 20_000_000
ROW_CELLS = 10_000_000  # draws times rows, which only take time
CLUSTER_WORK = 4  # how much longer a row takes when it is averaged over clusters
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


@dataclass(frozen=True)
class Spread:
    """A few whole draws, less their own mean, on the scale of `Draws`.

    When memory was bounded, they stand in for the discarded draws' spread about the exact mean.
    """

    terms: Array  # (draw, term)
    intercepts: Array  # (draw, predictor)
    # These two have their mean left in.
    parameters: Array  # (draw, k)
    variances: Array  # (draw, random effect)


class WholeDraws:
    """The same number from each stream, spread evenly over a run whose length is not yet known.

    Draw i has the key frac(i × the golden ratio), and those with the lowest keys are kept.
    """

    def __init__(self, n_streams: int, model: Model) -> None:
        family, design = model.family, model.design
        cells = CELLS_FOR_R2 if family.link.is_linear else CELLS_TO_PREDICT
        n_coefficients = model.n_predictors * design.n_columns
        row_work = design.n_rows * (CLUSTER_WORK if model.study.random_effects else 1)
        affordable = min(cells // n_coefficients, ROW_CELLS // row_work, MOST)
        self.each = math.ceil(max(affordable, FEWEST) / n_streams)
        self._seen = [0] * n_streams
        self._kept: list[dict[int, list[Array]]] = [{} for _ in range(n_streams)]
        self._batches: list[Batch] = []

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

    def finished(self, n_imputations: int) -> list[Batch]:
        """For each imputation. It empties the streams, to save a copy."""
        for m in range(len(self._batches), n_imputations):
            draws = [kept.pop(i) for kept in self._kept[m::n_imputations] for i in list(kept)]
            self._batches.append(Batch(*map(np.stack, zip(*draws, strict=True))))
        return self._batches

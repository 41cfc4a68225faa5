"""A few draws of every coefficient, however many features there are."""

import math

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.samplers.model import Batch, Model

FEWEST, MOST = 40, 1000  # over all streams
# Draws times coefficients, which are held in memory. R² needs fewer than predictions do.
CELLS, CELLS_TO_PREDICT = 1_000_000, 20_000_000
ROW_CELLS = 10_000_000  # draws times rows, which only take time
CLUSTER_WORK = 4  # how much longer a row takes when it is averaged over clusters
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
        self._joined: dict[int, Batch] = {}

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

    def of(self, imputation: int, count: int) -> Batch:
        """Once sampling is over. `count` imputations share the streams."""
        if imputation not in self._joined:
            streams = self._kept[imputation::count]
            draws = [kept.pop(i) for kept in streams for i in list(kept)]
            self._joined[imputation] = Batch(*map(np.stack, zip(*draws, strict=True)))
        return self._joined[imputation]

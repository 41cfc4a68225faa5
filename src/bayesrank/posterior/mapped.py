"""Draws of a model that stands in for the one wanted."""

from collections.abc import Callable, Sequence

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.samplers.model import Batch
from bayesrank.samplers.outcome import Sink


class Mapped:
    """A `Sink` that changes each batch, by its imputation's map, and passes it on.

    A part's importance in the model wanted is `scales` times that in the one sampled.
    """

    def __init__(
        self, maps: Sequence[Callable[[Batch], Batch]], sink: Sink, scales: Array | float = 1.0
    ) -> None:
        self._maps, self._sink, self._scales = maps, sink, scales
        self._sums: list[Array] = [np.zeros(1) for _ in maps]
        self._counts = [0] * len(maps)

    def reserve(self, draws: int, importance: Array) -> None:
        self._sink.reserve(draws, importance * self._scales)

    def add(self, stream: int, batch: Batch) -> None:
        m = stream % len(self._maps)
        batch = self._maps[m](batch)
        coefs = batch.coefs[:, 0]
        self._sums[m] = self._sums[m] + [coefs.sum(axis=0), np.einsum("ij,ij->j", coefs, coefs)]
        self._counts[m] += len(coefs)
        self._sink.add(stream, batch)

    def thin(self) -> bool:
        return self._sink.thin()

    def room(self) -> int:
        return self._sink.room()

    def traces(self, importance: Array) -> Array:
        return self._sink.traces(importance * self._scales)

    def moments(self, imputation: int) -> Array:
        """Each column's mean and mean square, over the draws that were passed on."""
        return self._sums[imputation] / self._counts[imputation]

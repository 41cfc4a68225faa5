"""X in the basis of ridge's eigenvectors: all of it if that fits, or else a part at a time."""

import numpy as np

from bayesrank._native.structs import padded
from bayesrank._support.arrays import Array
from bayesrank._support.workers import spans
from bayesrank.design import Design
from bayesrank.design.blocks import Block
from bayesrank.samplers.adaptive.aim import View, aim
from bayesrank.samplers.adaptive.state import Pool
from bayesrank.samplers.ridge import Spectrum, product_type

WHOLE_CELLS, POOL_CELLS, FEWEST_IN_POOL = 1 << 27, 1 << 24, 1000
READ_CELLS, AIMED_COLUMNS = 1 << 22, 2048  # at a time


def _rotate(block: Block, vectors: Array) -> Array:
    return block.correlate(vectors).T


def _rotate_and_aim(
    block: Block, vectors: Array, first: int, odds: Array, views: list[View]
) -> Array:
    return aim(_rotate(block, vectors), first, odds, views)


def _pool(
    starts: Array, values: Array, weights: Array, probabilities: Array | float, odds: Array
) -> Pool:
    proposed = weights / probabilities / (weights / probabilities).sum()
    return Pool(
        len(weights),
        starts,
        values,
        np.cumsum(proposed),
        odds,
        odds - np.log(proposed * probabilities),
    )


class Rotated:
    def __init__(self, spectrum: Spectrum) -> None:
        self.design, self.odds = spectrum.design, spectrum.model.tables.own_odds
        self.workers, self.vectors = spectrum.workers, np.ascontiguousarray(spectrum.vectors.T)
        design, self.n_rows = self.design, len(self.vectors)
        self.whole: Array | None = None
        self.as_design: Design | None = None  # if its precision will do for draws
        if self.n_rows * design.n_columns <= WHOLE_CELLS:
            self.whole = padded(design.n_columns, max(self.n_rows, 1), dtype=np.float32)
            dtype = product_type(spectrum.model)
            vectors = self.vectors.astype(dtype)
            parts = design.map_columns(_rotate, lambda _: (vectors,), self.workers, dtype)
            for span, part in zip(design.spans, parts, strict=True):
                self.whole[span, : self.n_rows] = part
            if dtype == np.float32 and self.n_rows:
                self.as_design = Design.of(self.whole[:, : self.n_rows].T)

    def read(self, columns: Array) -> Array:
        """Padded, and in single precision. The columns must be in order."""
        if self.whole is not None:
            return self.whole[columns]
        values = padded(len(columns), self.n_rows, dtype=np.float32)
        for span in spans(len(columns), READ_CELLS // self.design.n_rows):
            values[span, : self.n_rows] = self.design.read(columns[span]) @ self.vectors.T
        return values

    def probabilities(self, weights: Array) -> Array:
        """Of each feature's being in a pool, if it should be proposed with these probabilities."""
        if self.whole is not None:
            return np.ones(len(weights))
        count = max(POOL_CELLS / self.n_rows, FEWEST_IN_POOL) / self.design.widths.mean()
        # The best is always there, so that no pool is empty.
        return np.where(weights == weights.max(), 1, np.minimum(count * weights, 1))

    def pool(self, weights: Array, members: Array, rng: np.random.Generator) -> tuple[Array, Pool]:
        """The members and a random choice of other features, in order, and their pool."""
        design = self.design
        if self.whole is not None:
            starts = design.starts.astype(np.int64, copy=False)
            return np.arange(design.n_features), _pool(starts, self.whole, weights, 1.0, self.odds)
        probabilities = self.probabilities(weights)
        chosen = np.union1d(np.flatnonzero(rng.random(len(probabilities)) < probabilities), members)
        starts, values = (
            np.cumsum([0, *design.widths[chosen]]),
            self.read(design.columns_of(chosen)),
        )
        return chosen, _pool(
            starts, values, weights[chosen], probabilities[chosen], self.odds[chosen]
        )

    def aim(self, views: list[View]) -> Array:
        """What `aim.aim` gives, for every column."""
        whole, n, workers = self.whole, self.n_rows, self.workers
        odds = self.design.per_column(self.odds).astype(np.float32)
        if whole is not None:
            blocks = spans(len(whole), AIMED_COLUMNS)
            parts = workers.map(
                lambda span: aim(whole[span, :n], span.start, odds[span], views), blocks
            )
        else:
            vectors = self.vectors.astype(np.float32)
            parts = self.design.map_columns(
                _rotate_and_aim,
                lambda span: (vectors, span.start, odds[span], views),
                workers,
                np.float32,
            )
        return np.concatenate(list(parts), axis=1)

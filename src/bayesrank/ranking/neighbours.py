"""Which of the leading features are correlated enough to stand in for one another."""

from dataclasses import dataclass

import numpy as np

from bayesrank._arrays import Array
from bayesrank._workers import Workers
from bayesrank.design import Design
from bayesrank.design.blocks import Block
from bayesrank.ranking.collector import effects_of
from bayesrank.samplers.model import class_contrasts

LEAST_CORRELATION = 0.5
IDENTICAL = 1 - 1e-6  # a correlation
MOST_COLUMNS = 1500


@dataclass
class Neighbours:
    """Tracked feature i has the neighbours `others[starts[i]:starts[i + 1]]`, in ascending order.

    Features go by their place in `Draws.tracked`, and none is its own neighbour.
    """

    starts: Array
    others: Array
    #: Absolute. For features of several columns, the root of the share that they have in common.
    correlations: Array
    #: Times the pair's two effects, the inner product of their parts of the linear predictor.
    alignments: Array

    @property
    def owners(self) -> Array:
        """Whose neighbour each of `others` is."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def span(self, feature: int) -> slice:
        return slice(self.starts[feature], self.starts[feature + 1])

    def among(self, members: Array, values: Array) -> Array:
        """`correlations` or `alignments` as a square matrix, with 0 for distant pairs."""
        matrix, row = np.eye(len(members)), np.zeros(len(self.starts) - 1)
        for at, member in enumerate(members):
            span = self.span(member)
            row[self.others[span]] = values[span]
            matrix[at] += row[members]
            row[self.others[span]] = 0
        return matrix


def _column_gram(block: Block, weights: Array | None) -> Array:
    if weights is None:
        return block.column_gram()
    values = block.dense()
    return (values.T * weights) @ values


def _pairs(design: Design, features: Array, coefs: Array | None, workers: Workers) -> Array:
    """Correlations and alignments, as (2, feature, feature)."""
    columns, widths = design.columns_of(features), design.widths[features]
    chosen = Design(
        design.matrix,
        design.columns[columns],
        design.centre[columns],
        design.scale[columns],
        np.append(0, np.cumsum(widths)),
    )
    gram = np.zeros((len(columns), len(columns)))
    w = design.weights
    for part in chosen.map_rows(_column_gram, lambda s: (None if w is None else w[s],), workers):
        gram += part
    if coefs is None:
        return np.array([np.abs(gram), gram])

    def by_feature(matrix: Array) -> Array:
        return chosen.per_feature(chosen.per_feature(matrix).T)

    # An effect of several coefficients has no sign, so the angle between two is their mean angle.
    coefs = coefs[..., columns].astype(float)
    effects = effects_of(chosen, coefs)
    turned = class_contrasts(coefs) * chosen.per_column(np.sign(effects))[:, None]
    turned, sizes = turned.reshape(-1, len(columns)), np.abs(effects)
    alignments = by_feature(gram * (turned.T @ turned)) / np.maximum(sizes.T @ sizes, 1e-300)
    return np.array([np.sqrt(by_feature(gram**2) * np.minimum.outer(widths, widths)), alignments])


def find_neighbours(
    designs: list[Design],
    coefs: list[Array | None],
    tracked: Array,
    priority: Array,
    workers: Workers,
) -> Neighbours:
    """Among the tracked features that come first in `priority`, averaged over the imputations.

    `coefs` are draws (draw, predictor, column), or None if every feature has one coefficient.
    """
    affordable = np.cumsum(designs[0].widths[tracked[priority]]) <= MOST_COLUMNS
    slots = np.sort(priority[: max(1, np.count_nonzero(affordable))])
    pairs = np.zeros((2, len(slots), len(slots)), np.float32)
    for design, each in zip(designs, coefs, strict=True) if len(slots) > 1 else ():
        pairs += _pairs(design, tracked[slots], each, workers) / len(designs)
    first, second = np.nonzero(np.triu(pairs[0] >= LEAST_CORRELATION, 1))
    first, second = np.append(first, second), np.append(second, first)
    order = np.lexsort([second, first])
    first, second = first[order], second[order]
    starts = np.searchsorted(slots[first], np.arange(len(tracked) + 1))
    correlations, alignments = np.clip(pairs[:, first, second], -1, 1)
    return Neighbours(starts, slots[second].astype(np.int32), correlations, alignments)

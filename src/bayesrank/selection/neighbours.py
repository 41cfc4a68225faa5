"""Which of the leading features are correlated enough to stand in for one another."""

from dataclasses import dataclass

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.design import Credit, Design
from bayesrank.posterior.effects import effects_of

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


def _pairs(
    design: Design,
    credit: Credit,
    is_doubtful: Array,
    features: Array,
    coefs: Array | None,
    workers: Workers,
) -> tuple[Array, Array]:
    """Correlations and alignments, as (feature, feature).

    A pair is left out, as its two features would otherwise seem to stand in for each other. So is a
    doubtful part, or a feature that has one would seem unlike its own copy.
    """
    more = [
        (part, np.searchsorted(features, owners).tolist())
        for part, owners in enumerate(credit.added, credit.n_features)
        if len(owners) == 1 and owners[0] in features and not is_doubtful[part]
    ]
    parts = np.array([*features, *(part for part, _ in more)])
    chosen, among = design.of_features(parts), Credit(len(features), [at for _, at in more])
    gram = chosen.gram(workers).astype(np.float32)
    if coefs is None:
        return np.abs(gram), gram

    def by_feature(matrix: Array) -> Array:
        return among.totals(chosen.per_feature(among.totals(chosen.per_feature(matrix)).T))

    # An effect of several coefficients has no sign, so the angle between two is their mean angle.
    effects = effects_of(design, credit, coefs)[:, features]
    signs = np.sign(effects)[:, [*range(len(features)), *(at for _, (at,) in more)]]
    turned = coefs[..., design.columns_of(parts)]
    turned = (turned * chosen.per_column(signs)[:, None]).reshape(-1, chosen.n_columns)
    sizes, widths = np.abs(effects), among.totals(chosen.widths)
    lengths = np.maximum(sizes.T @ sizes, np.finfo(sizes.dtype).tiny)
    alignments = by_feature(gram * (turned.T @ turned)) / lengths
    scales = chosen.column_widths.astype(np.float32)
    shared = by_feature(gram**2 * np.outer(scales, scales))
    return np.sqrt(shared / np.maximum.outer(widths, widths)), alignments


def find_neighbours(
    designs: list[Design],
    credit: Credit,
    is_doubtful: Array,
    coefs: list[Array | None],
    tracked: Array,
    priority: Array,
    workers: Workers,
) -> Neighbours:
    """Among the tracked features that come first in `priority`, averaged over the imputations.

    `coefs` are draws (draw, contrast, column), or None if every feature has one coefficient.
    `is_doubtful` is by part.
    """
    affordable = np.cumsum(credit.totals(designs[0].widths)[tracked[priority]]) <= MOST_COLUMNS
    slots = np.sort(priority[: max(1, np.count_nonzero(affordable))])
    pairs = np.zeros((2, len(slots), len(slots)), np.float32)
    for design, each in zip(designs, coefs, strict=True) if len(slots) > 1 else ():
        correlations, alignments = _pairs(
            design, credit, is_doubtful, tracked[slots], each, workers
        )
        pairs[0] += correlations
        pairs[1] += alignments
    first, second = np.nonzero(np.triu(pairs[0] >= LEAST_CORRELATION * len(designs), 1))
    first, second = np.append(first, second), np.append(second, first)
    order = np.lexsort([second, first])
    first, second = first[order], second[order]
    starts = np.searchsorted(slots[first], np.arange(len(tracked) + 1))
    correlations, alignments = np.clip(pairs[:, first, second] / len(designs), -1, 1)
    return Neighbours(starts, slots[second].astype(np.int32), correlations, alignments)

"""Keep a part of the fit that other parts nearly undo from leading.

In each draw, a part's importance is at most `CAP` times the variance of a sum of parts that holds
it. A greedy search finds the sum whose variance is least on average.
"""

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.design import Design

CAP = 6.0  # a lower one costs true features that partly cancel their places
MOST_PARTS, MOST_COLUMNS, SEARCHED_DRAWS = 24, 1200, 200


def _least_sum(covariances: Array, part: int) -> tuple[list[int], float]:
    members, variance = [part], covariances[part, part]
    while True:
        changes = 2 * covariances[members].sum(axis=0) + np.diag(covariances)
        changes[members] = 0
        if not changes[best := int(changes.argmin())] < -1e-3 * variance:
            return sorted(members), float(variance)
        members, variance = [*members, best], variance + changes[best]


def cancelled(
    designs: list[Design], coefs: Array, importances: Array
) -> tuple[Array, dict[int, list[int]]]:
    """What the cap takes from each importance, and for each capped part those that undo it.

    `designs` have only the parts in question. `coefs` are (imputation, draw, contrast, column), and
    `importances` (imputation, draw, part).
    """
    largest = np.argsort(-importances.mean(axis=(0, 1)))[:MOST_PARTS]
    parts = np.sort(largest[np.cumsum(designs[0].widths[largest]) <= MOST_COLUMNS])
    excess, sums = np.zeros(importances.shape), dict[int, list[int]]()
    if len(parts) < 2:
        return excess, {}
    columns, widths = designs[0].columns_of(parts), designs[0].widths[parts]
    starts, owners = np.cumsum(widths) - widths, np.repeat(np.arange(len(parts)), widths)
    for m, design in enumerate(designs):
        gram = design.of_features(parts).gram()
        if not m:
            some = coefs[0, :: coefs.shape[1] // SEARCHED_DRAWS + 1][..., columns].astype(float)
            products = gram * np.tensordot(some, some, ((0, 1), (0, 1)))
            covariances = np.add.reduceat(np.add.reduceat(products, starts), starts, axis=1)
            for at in range(len(parts)):
                members, variance = _least_sum(covariances, at)
                if variance * CAP < 2 * covariances[at, at]:
                    sums[at] = members
        if not sums:
            break
        for at, members in sums.items():
            chosen = np.flatnonzero(np.isin(owners, members))
            own = coefs[m][..., columns[chosen]].astype(float)
            variances = (own @ gram[np.ix_(chosen, chosen)] * own).sum(axis=(1, 2))
            excess[m, :, parts[at]] = np.maximum(importances[m, :, parts[at]] - CAP * variances, 0)
    return excess, {int(parts[at]): parts[members].tolist() for at, members in sums.items()}

"""Harrell's concordance, with late entry, strata and weights, in n log n steps."""

import numpy as np

from bayesrank._native.kernel import kernel
from bayesrank._native.structs import Floats, Ints
from bayesrank._support.arrays import Array


@kernel
def _count_pairs(
    count: int, ranks: Ints, changes: Floats, asking: Floats, size: int, tree: Floats
) -> float:
    """A Fenwick tree holds the weight at each rank of risk. Ties count half."""
    agreeing = pairs = present = 0.0
    for step in range(count):
        present, at = present + changes[step], ranks[step] + 1
        while at <= size:
            tree[at] += changes[step]
            at += at & -at
        pairs += asking[step] * present
        for at in range(ranks[step], ranks[step] + 2):
            while at > 0:
                agreeing += asking[step] * tree[at] / 2
                at -= at & -at
    return agreeing / pairs


def concordance(
    risks: Array, entry: Array, times: Array, events: Array, strata: Array, weights: Array
) -> float:
    """Of the pairs in a stratum where one row had its event first, the share in the right order."""
    ranks, n = np.unique(risks, return_inverse=True)[1].astype(np.int64), len(risks)
    # Backwards in time, a row joins, its event is compared with the rows present, and it leaves.
    # At one time the order is: leaving, censored rows joining, comparing, events joining.
    turns = np.concatenate([1 + 2 * events, np.full(n, 2), np.zeros(n)])
    order = np.lexsort([turns, -np.concatenate([times, times, entry]), np.tile(strata, 3)])
    changes = np.concatenate([weights, np.zeros(n), -weights])[order]
    asking = np.concatenate([np.zeros(n), weights * events, np.zeros(n)])[order]
    return _count_pairs(3 * n, np.tile(ranks, 3)[order], changes, asking, n, np.zeros(n + 1))


def concordance_of_levels(scores: Array, levels: Array, strata: Array, weights: Array) -> float:
    """Of the pairs in a stratum with different levels, the share whose scores agree."""
    always = np.ones(len(levels))
    return concordance(scores, -np.inf * always, -1.0 * levels, always, strata, weights)

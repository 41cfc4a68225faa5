"""Warn of counts that vary more than their model allows."""

import math

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note, warning


def overdispersion(
    errors: Array, variances: Array, weights: Array, model: str, remedy: str
) -> list[Note]:
    """`errors` and their expected `variances` are (draw, row)."""
    # Pearson's statistic, padded so that one count at a tiny mean cannot dominate.
    padded = weights / (variances + 0.5)
    dispersion = (padded * errors**2).sum() / (padded * variances).sum()
    if dispersion < 1 + max(0.2, 3.5 * math.sqrt(2 / weights.sum())):
        return []
    text = (
        f"The counts are overdispersed: they vary {dispersion:.1f} times as much as a {model} "
        f"model allows, so these ranks look surer than they are. {remedy}"
    )
    return [warning("overdispersion", text)]

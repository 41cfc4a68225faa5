"""Likelihoods of classes and counts, for compiled code."""

import math
from typing import NamedTuple

from bayesrank._arrays import Array
from bayesrank._compile import compiled, inlined


class Rows(NamedTuple):
    """A margin is a log mean count or, without counts, the log odds of the class that was seen."""

    values: Array  # (column, row): how each coefficient moves the margins
    margins: Array
    trial: Array  # room for proposed margins
    curvatures: Array  # typical ones, which only shape the proposals
    counts: Array
    log_size: float  # of a negative binomial, or infinity for Poisson


@inlined
def _odds_against(margin: float) -> float:
    """exp(-|margin|) to within 1e-12, in a form that vectorises as `math.exp` does not."""
    x = -min(abs(margin), 40.0) / 256
    value = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120)))))
    for _ in range(8):
        value *= value
    return value


@compiled
def log_likelihood(rows: Rows, margins: Array) -> float:
    total, counts, size = 0.0, rows.counts, math.exp(rows.log_size)
    if counts.size == 0:
        for first in range(0, margins.size, 1000):  # so that the product cannot overflow
            part, product, wrong = margins[first : first + 1000], 1.0, 0.0
            for i in range(part.size):
                product *= 1 + _odds_against(part[i])
                wrong += min(part[i], 0.0)
            total += wrong - math.log(product)
    elif size == math.inf:
        for i in range(counts.size):
            total += counts[i] * margins[i] - math.exp(margins[i])
    else:
        for i in range(counts.size):
            log_odds = margins[i] - rows.log_size
            total += min(counts[i] * log_odds, -size * log_odds)
            total -= (counts[i] + size) * math.log1p(math.exp(-abs(log_odds)))
    return total


@compiled
def fill_slopes(rows: Rows, slopes: Array) -> None:
    """Each row's derivative at the trial margins."""
    trial, counts, spread = rows.trial, rows.counts, math.exp(-rows.log_size)
    if counts.size == 0:
        for i in range(trial.size):
            odds = _odds_against(trial[i])
            slopes[i] = (odds if trial[i] > 0 else 1.0) / (1 + odds)
    for i in range(counts.size):
        mean = math.exp(trial[i])
        slopes[i] = (counts[i] - mean) / (1 + mean * spread)

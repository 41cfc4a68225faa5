"""Conditional logistic regression: the exact likelihood, given each set's number of cases.

Give the rows of a set independent probabilities p = expit(η + c). The likelihood is the probability
of the observed cases over that of so many cases, whatever c is. A table of the probabilities of k
cases among the first i rows gives the second, and c is chosen so that it does not underflow.
"""

import math
from dataclasses import replace

import numpy as np

from bayesrank._native.kernel import kernel
from bayesrank._native.memory import clear, shifted
from bayesrank._native.structs import Floats, padded
from bayesrank._native.vector_math import exp, log, softplus
from bayesrank._support.arrays import Array
from bayesrank.families.base import Likelihood, Target
from bayesrank.families.concordance import concordance_of_levels
from bayesrank.families.conditional import Conditional
from bayesrank.families.links import RelativeOdds
from bayesrank.study import Study

# Rows of `numbers`, in which the data's rows go set by set, and of `indices`.
SIGNS, SHARES, IS_COUNTED, ODDS, PROBABILITIES, TOTALS, SET_LOGITS, LATER, TABLE, PIN = range(10)
ORDER, STARTS, COUNTS, N_SETS = range(4)
SMALLEST = 1e-280


@kernel
def _fill_probabilities(rows: Likelihood, eta: Floats) -> float:
    """Gives the log probability of the cases, or of the controls where those are fewer."""
    numbers, order, starts, total = rows.numbers, rows.indices[ORDER], rows.indices[STARTS], 0.0
    odds, probabilities, is_counted = numbers[ODDS], numbers[PROBABILITIES], numbers[IS_COUNTED]
    for s in range(rows.indices[N_SETS][0]):
        middle = -numbers[SET_LOGITS][s]
        for at in range(starts[s], starts[s + 1]):
            odds[at] = numbers[SIGNS][at] * (eta[order[at]] + rows.offset[order[at]])
            middle += numbers[SHARES][at] * odds[at]
        for at in range(starts[s], starts[s + 1]):
            odds[at] -= middle
    for at in range(rows.size):
        probabilities[at] = 1 / (1 + exp(-odds[at]))
        total += is_counted[at] * odds[at] - softplus(odds[at])
    return total


@kernel
def _probability_of_count(rows: Likelihood, s: int) -> float:
    """Row i of the table has the probabilities of 0, 1, ... cases among the set's first i rows."""
    starts, count, table = rows.indices[STARTS], rows.indices[COUNTS][s], rows.numbers[TABLE]
    table[0] = 1.0
    for k in range(count):
        table[k + 1] = 0.0
    for at in range(starts[s], starts[s + 1]):
        probability, after = rows.numbers[PROBABILITIES][at], shifted(table, count + 1)
        after[0] = table[0] * (1 - probability)
        for k in range(count):
            after[k + 1] = table[k + 1] * (1 - probability) + table[k] * probability
        table = after
    return table[count]  # type: ignore[no-any-return]


@kernel
def _sum(rows: Likelihood, eta: Floats) -> float:
    total = 0.0
    for i in range(rows.size):
        total += eta[i]
    return total


@kernel
def _log_likelihood(rows: Likelihood, eta: Floats) -> float:
    total, totals, n_sets = (
        _fill_probabilities(rows, eta),
        rows.numbers[TOTALS],
        rows.indices[N_SETS][0],
    )
    for s in range(n_sets):
        totals[s] = _probability_of_count(rows, s)
        if totals[s] < SMALLEST:
            return -math.inf
    for s in range(n_sets):
        total -= log(totals[s])
    return total - rows.numbers[PIN][0] * _sum(rows, eta) ** 2 / 2


@kernel
def _derivatives(rows: Likelihood, eta: Floats, slopes: Floats, curvatures: Floats) -> None:
    numbers, order, starts = rows.numbers, rows.indices[ORDER], rows.indices[STARTS]
    later, pin_slope = numbers[LATER], numbers[PIN][0] * _sum(rows, eta)
    _fill_probabilities(rows, eta)
    for s in range(rows.indices[N_SETS][0]):
        count, size = rows.indices[COUNTS][s], starts[s + 1] - starts[s]
        total = max(_probability_of_count(rows, s), SMALLEST)
        clear(
            later, count + 1
        )  # the probabilities of 0, 1, ... cases among the rows after this one
        later[0] = 1.0
        for at in range(starts[s + 1] - 1, starts[s] - 1, -1):
            earlier = shifted(numbers[TABLE], (at - starts[s]) * (count + 1))
            probability, others = numbers[PROBABILITIES][at], 0.0
            for k in range(count):
                others += earlier[k] * later[count - 1 - k]
            for k in range(count - 1, 0, -1):
                later[k] = later[k] * (1 - probability) + later[k - 1] * probability
            later[0] *= 1 - probability
            given = min(probability * others / total, 1.0)
            slopes[order[at]] = numbers[SIGNS][at] * (numbers[IS_COUNTED][at] - given) - pin_slope
            # As columns that are centred within the set see it. For a pair, this is exact.
            curvatures[order[at]] = given * (1 - given) * size / max(size - 1, 1)


def table_cells(y: Array, strata: Array) -> Array:
    """For each set, the work of one pass."""
    sizes, cases = np.bincount(strata), np.bincount(strata, y)
    return ((sizes + 1) * (np.minimum(cases, sizes - cases) + 1)).astype(np.int64)


class Matched(Conditional):
    """Each row counts once: `weights` are not used."""

    name = "conditional_logistic"
    description = "conditional logistic regression"
    target = "binary"
    link = RelativeOdds()
    ratio = "odds_ratio"
    default_slab = 5.0
    lacks = "only one of the two classes"
    latent_variance = math.pi**2 / 3
    kernels = {"log_likelihood": _log_likelihood, "derivatives": _derivatives}

    def likelihood(self, target: Target, study: Study, parameters: Array) -> Likelihood:
        y, n, strata = target.y, len(target.y), study.stratum_codes
        order = np.argsort(strata, kind="stable")
        sets = strata[order]
        sizes, cases = np.bincount(strata), np.bincount(strata, y)
        counts = np.minimum(cases, sizes - cases)
        is_flipped = (cases > sizes / 2)[sets]
        is_counted = (y[order] == 1) != is_flipped
        numbers = padded(PIN + 1, max(n, int(table_cells(y, strata).max())))
        numbers[SIGNS, :n] = 1 - 2.0 * is_flipped
        numbers[IS_COUNTED, :n] = is_counted
        numbers[SHARES, :n] = 0.5 / np.where(is_counted, counts[sets], (sizes - counts)[sets])
        numbers[SET_LOGITS, : len(sizes)] = np.log((counts + 0.01) / (sizes - counts))
        numbers[PIN, 0] = self.pin * (counts * (1 - counts / sizes)).sum() / n**2
        indices = np.zeros((N_SETS + 1, n + 1), np.int64)
        indices[ORDER, :n] = order
        indices[STARTS, 1 : len(sizes) + 1] = np.cumsum(sizes)
        indices[COUNTS, : len(sizes)] = counts
        indices[N_SETS, 0] = len(sizes)
        rows = super().likelihood(target, study, parameters)
        return replace(rows, numbers=numbers, indices=indices)

    def informative_strata(self, target: Target, study: Study) -> Array:
        cases = np.bincount(study.stratum_codes, target.y)
        return (cases > 0) & (cases < np.bincount(study.stratum_codes))

    def simulate(
        self, rng: np.random.Generator, target: Target, study: Study, eta: Array, parameters: Array
    ) -> Target:
        """Each set keeps its number of cases. Every pattern is listed, so sets must be small."""
        y, log_odds = target.y.copy(), eta[0] + target.offset
        for s in range(study.stratum_codes.max() + 1):
            rows = np.flatnonzero(study.stratum_codes == s)
            patterns = (np.arange(2 ** len(rows))[:, None] >> np.arange(len(rows))) & 1
            patterns = patterns[patterns.sum(axis=1) == y[rows].sum()]
            best = np.argmax(patterns @ log_odds[rows] + rng.gumbel(size=len(patterns)))
            y[rows] = patterns[best]
        return replace(target, y=y)

    def heldout_score(
        self, target: Target, study: Study, rows: Array, weights: Array, predicted: Array
    ) -> float:
        sets = study.stratum_codes[rows]
        return concordance_of_levels(predicted[0], target.y[rows], sets, weights)

"""Cox's partial likelihood, with Efron's rule for ties.

Each time at which a stratum has events is a slot. Slots run backwards in time within a stratum, so
a row joins the risk set at one slot and leaves at a later one, and a running sum gives every risk
set's total. The last slot stands for "never".

Efron's rule averages the log total over shares 0, 1/d, ... (d - 1)/d of the d tied events' own risk
being gone. A few nodes of Gauss's rule for that distribution give the average, however large d is.
"""

import math
from dataclasses import replace

import numpy as np

from bayesrank._native.kernel import kernel
from bayesrank._native.memory import clear
from bayesrank._native.structs import Floats, padded
from bayesrank._native.vector_math import exp, log
from bayesrank._support.arrays import Array
from bayesrank.families.base import Likelihood, Target
from bayesrank.families.concordance import concordance
from bayesrank.families.conditional import Conditional
from bayesrank.families.links import RelativeHazard
from bayesrank.study import Study

# Rows of `numbers`: for each row of the data, for each node, for each slot, and the pin.
RISKS, WIDENING, EVENTS, SHARES, LEFT, CARRIES, TOTALS, TIED, SPARE, PIN = range(10)
# Rows of `indices`: for each row, for each node, and for each row with a tied event. The last has
# the numbers of slots, of nodes and of those rows, and whether any row enters late.
JOINS, LEAVES, SLOTS, TIED_ROWS, SIZES = range(5)
MOST_NODES = 5
LARGEST = 300.0  # where `exp` stops
ROUNDING = 1e-13


@kernel
def _sum_risk_sets(rows: Likelihood, eta: Floats) -> float:
    """Fills RISKS and LEFT. Gives the sum of η and the offset over the events."""
    y, offset, weights, n_slots = rows.y, rows.offset, rows.weights, rows.indices[SIZES][0]
    risks, totals, carries = rows.numbers[RISKS], rows.numbers[TOTALS], rows.numbers[CARRIES]
    joins, leaves = rows.indices[JOINS], rows.indices[LEAVES]
    gone = rows.numbers[SPARE]
    linear = 0.0
    for i in range(rows.size):
        log_risk = eta[i] + offset[i]
        risks[i] = weights[i] * exp(log_risk)
        linear += weights[i] * y[i] * (log_risk if log_risk < LARGEST else LARGEST)
    clear(totals, n_slots + 1)
    for i in range(rows.size):
        totals[joins[i]] += risks[i]
    joined = left = 0.0
    for k in range(n_slots):
        joined = totals[k] = totals[k] + carries[k] * joined
    if rows.indices[SIZES][3]:
        clear(gone, n_slots + 1)
        for i in range(rows.size):
            gone[leaves[i]] += risks[i]
        for k in range(n_slots):
            left = gone[k] + carries[k] * left
            totals[k] = max(totals[k] - left, ROUNDING * totals[k])
    tied, slots, shares = rows.numbers[TIED], rows.indices[SLOTS], rows.numbers[SHARES]
    clear(tied, n_slots)
    for at in range(rows.indices[SIZES][2]):
        i = rows.indices[TIED_ROWS][at]
        tied[joins[i]] += risks[i]
    for node in range(rows.indices[SIZES][1]):
        total = totals[slots[node]]
        rows.numbers[LEFT][node] = max(total - shares[node] * tied[slots[node]], ROUNDING * total)
    return linear


@kernel
def _log_likelihood(rows: Likelihood, eta: Floats) -> float:
    linear, total = _sum_risk_sets(rows, eta), 0.0
    events, totals = rows.numbers[EVENTS], rows.numbers[LEFT]
    for k in range(rows.indices[SIZES][1]):
        total += events[k] * log(totals[k])
    return linear - total - rows.numbers[PIN][0] * linear * linear / 2


@kernel
def _derivatives(rows: Likelihood, eta: Floats, slopes: Floats, curvatures: Floats) -> None:
    pin_slope, n_slots = rows.numbers[PIN][0] * _sum_risk_sets(rows, eta), rows.indices[SIZES][0]
    events, carries, risks = rows.numbers[EVENTS], rows.numbers[CARRIES], rows.numbers[RISKS]
    hazards, squares = rows.numbers[TOTALS], rows.numbers[SPARE]
    spared = rows.numbers[TIED]  # the hazard that an event's own row escapes, being gone
    clear(hazards, n_slots + 1)
    clear(squares, n_slots + 1)
    clear(spared, n_slots + 1)
    for node in range(rows.indices[SIZES][1]):
        k, inverse = rows.indices[SLOTS][node], 1 / rows.numbers[LEFT][node]
        hazards[k] += events[node] * inverse
        squares[k] += events[node] * inverse * inverse
        spared[k] += events[node] * inverse * rows.numbers[SHARES][node]
    for k in range(n_slots - 1, -1, -1):  # the cumulative hazard, and the same over the totals
        hazards[k] += carries[k + 1] * hazards[k + 1]
        squares[k] += carries[k + 1] * squares[k + 1]
    joins, leaves, widening = rows.indices[JOINS], rows.indices[LEAVES], rows.numbers[WIDENING]
    for i in range(rows.size):
        expected = risks[i] * max(
            hazards[joins[i]] - hazards[leaves[i]] - rows.y[i] * spared[joins[i]], 0.0
        )
        own = risks[i] * (risks[i] * (squares[joins[i]] - squares[leaves[i]]))
        slopes[i] = rows.weights[i] * rows.y[i] * (1 - pin_slope) - expected
        curvatures[i] = widening[i] * min(max(expected - own, expected / 100), expected)


def _gauss_rule(count: int) -> tuple[Array, Array]:
    """Nodes and weights for equal probabilities of 0, 1/count, ... Exact if there are few."""
    k = np.arange(1.0, min(count, MOST_NODES))
    beside = np.sqrt(k**2 * (1 - (k / count) ** 2) / (16 * k**2 - 4))
    nodes, vectors = np.linalg.eigh(np.diag(beside, -1))
    return nodes + (count - 1) / (2 * count), vectors[0] ** 2


def _nodes(counts: Array) -> tuple[Array, Array, Array]:
    """From the events in each slot: each node's slot, share of risk that is gone, and weight."""
    parts = []
    for count in np.unique(counts).tolist() or [1]:
        slots, (shares, weights) = np.flatnonzero(counts == count), _gauss_rule(count)
        parts.append([slots.repeat(len(shares)), *np.tile([shares, weights], len(slots))])
    slots, shares, weights = map(np.concatenate, zip(*parts, strict=True))
    return slots, shares, weights


def risk_slots(target: Target, study: Study) -> tuple[Array, ...]:
    """The stratum of each slot, and the slots at which each row joins and leaves."""
    entry, times, events, strata = target.entry, target.times, target.y, study.stratum_codes
    distinct, places = np.unique(-np.append(times, entry), return_inverse=True)
    keys = np.tile(strata, 2) * len(distinct) + places
    slots = np.unique(keys[: len(times)][events > 0])
    owners, found = np.append(slots // len(distinct), -1), np.searchsorted(slots, keys)
    joins, leaves = np.where(owners[found] == np.tile(strata, 2), found, len(slots)).reshape(2, -1)
    never = joins == leaves
    return owners[:-1], np.where(never, len(slots), joins), np.where(never, len(slots), leaves)


def _at_risk(owners: Array, joins: Array, leaves: Array, counts: Array) -> Array:
    """The sum of the rows' `counts` over each slot's risk set."""
    joined, left = (np.bincount(slots, counts, len(owners) + 1)[:-1] for slots in (joins, leaves))
    changes = joined - left
    at_risk = np.cumsum(changes)
    return at_risk - (at_risk - changes)[np.searchsorted(owners, owners)]


class Cox(Conditional):
    """`y` is 1 for an event and 0 for a censored row. A row is at risk in (entry, time]."""

    name = "cox"
    description = "Cox proportional hazards regression (Efron's ties)"
    target = "times"
    link = RelativeHazard()
    ratio = "hazard_ratio"
    default_slab = 5.0
    lacks = "no event at which another row was at risk"
    latent_variance = math.pi**2 / 6
    kernels = {"log_likelihood": _log_likelihood, "derivatives": _derivatives}

    def likelihood(self, target: Target, study: Study, parameters: Array) -> Likelihood:
        y, n, strata = target.y, len(target.y), study.stratum_codes
        events = y * study.weights
        owners, joins, leaves = risk_slots(target, study)
        counts = np.bincount(joins, y * study.copies, len(owners) + 1).round().astype(np.int64)
        slots, shares, weights = _nodes(np.maximum(counts[:-1], 1))
        tied = np.flatnonzero(y * (counts[joins] > 1))
        room = max(n, len(slots), 4) + 1
        numbers = padded(PIN + 1, room)
        # Within a stratum of m rows, centred columns see m / (m - 1) times the diagonal curvature.
        sizes = np.bincount(strata)[strata]
        numbers[WIDENING, :n] = sizes / np.maximum(sizes - 1, 1)
        numbers[EVENTS, : len(slots)] = np.bincount(joins, events, len(owners))[slots] * weights
        numbers[SHARES, : len(slots)] = shares
        numbers[CARRIES, 1 : len(owners)] = owners[1:] == owners[:-1]
        numbers[PIN, 0] = self.pin / events.sum()
        indices = np.zeros((SIZES + 1, room), np.int64)
        indices[JOINS, :n], indices[LEAVES, :n] = joins, leaves
        indices[SLOTS, : len(slots)] = slots
        indices[TIED_ROWS, : len(tied)] = tied
        indices[SIZES, :4] = len(owners), len(slots), len(tied), (leaves < len(owners)).any()
        rows = super().likelihood(target, study, parameters)
        return replace(rows, numbers=numbers, indices=indices)

    def intercepts(self, target: Target, study: Study) -> Array:
        return np.array([-study.average(target.y * target.offset) / study.average(target.y)])

    def hazards(self, target: Target, study: Study, log_risks: Array) -> tuple[Array, Array, Array]:
        """The stratum, the time and the size of each step of the baseline's cumulative hazard."""
        owners, joins, _ = risk_slots(target, study)
        rows = self.likelihood(replace(target, offset=0.0), study, np.empty(0))
        _sum_risk_sets(rows, np.ascontiguousarray(log_risks, float))
        count = rows.indices[SIZES, 1]
        steps = rows.numbers[EVENTS, :count] / rows.numbers[LEFT, :count]
        times = np.empty(len(owners))
        times[joins[target.y > 0]] = target.times[target.y > 0]
        return owners, times, np.bincount(rows.indices[SLOTS, :count], steps)

    def informative_strata(self, target: Target, study: Study) -> Array:
        owners, joins, leaves = risk_slots(target, study)
        at_risk = _at_risk(owners, joins, leaves, np.ones(len(joins)))
        return np.bincount(owners, at_risk > 1, study.stratum_codes.max() + 1) > 0

    def most_bend(self, target: Target, study: Study) -> float:
        """The share of an event's risk set that fails with it.

        Efron's rule takes tied events to be equally early, which understates high risks.
        """
        owners, joins, leaves = risk_slots(target, study)
        events = np.bincount(joins, target.y * study.copies, len(owners) + 1)[:-1]
        shares = np.maximum(events - 1, 0) / np.maximum(
            _at_risk(owners, joins, leaves, study.copies), 1
        )
        return float(events @ shares / max(events.sum(), 1))

    def summaries(self, target: Target, study: Study) -> Array:
        """The event and the cumulative hazard (White and Royston 2009)."""
        return np.vstack([target.y, target.y - self.scores(target, study)[0]])

    def simulate(
        self, rng: np.random.Generator, target: Target, study: Study, eta: Array, parameters: Array
    ) -> Target:
        """Rows are censored when a third of them are left."""
        n_rows = len(target.y)
        log_times = np.log(rng.standard_exponential(n_rows)) - eta[0] - target.offset
        end = np.sort(log_times)[2 * n_rows // 3]
        return replace(target, y=(log_times <= end).astype(float), times=np.minimum(log_times, end))

    def heldout_score(
        self, target: Target, study: Study, rows: Array, weights: Array, predicted: Array
    ) -> float:
        columns = target.entry, target.times, target.y, study.stratum_codes
        entry, times, events, strata = (each[rows] for each in columns)
        return concordance(predicted[0], entry, times, events, strata, weights)

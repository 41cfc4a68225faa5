"""Which quantities predict each incomplete column, and how a fit turns into imputed values.

A quantity is a number column, one level of a label column, a part of the target, or a constant.
"""

import math

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import spans
from bayesrank.quickfit.forward import ForwardSelection

MOST_PREDICTORS = 25
DONORS = 5
CLEAR = 3.0  # standard errors


def _drivers(unit: Array, outcomes: Array) -> Array:
    """The rows of `unit` that forward selection takes to explain the outcomes, best first.

    Given the target, its causes are correlated even if they are independent. An imputation that
    sees the target but not its other causes weakens every one of their coefficients.
    """
    n_rows, threshold = unit.shape[1], 2 * math.log(len(unit) * len(outcomes))
    selection = ForwardSelection(unit, outcomes.astype(np.float32), least_new=1e-3)
    left = (outcomes**2).sum(axis=1, keepdims=True)
    while len(selection.chosen) < MOST_PREDICTORS:
        gains = selection.gains()
        shares = (gains / np.maximum(left, 1e-5 * n_rows)).max(axis=0)
        if shares.max() * (n_rows - len(selection.chosen)) <= threshold:
            break
        best = int(shares.argmax())
        selection.add(best)
        left = left - gains[:, best, None]
    return np.array(selection.chosen, int)


def _can_predict(is_missing: Array, v: int, others: Array, strengths: Array) -> Array:
    """A column that is mostly missing where v is known must show that it is related to v.

    Each one's slope would otherwise rest on the other's imputed values, and the two would drift.
    """
    both = np.maximum((~is_missing[others] & ~is_missing[v]).sum(axis=1), 1)
    own, theirs = (~is_missing[v]).sum(), (~is_missing[others]).sum(axis=1)
    return np.asarray((both > own / 2) | (strengths * np.sqrt(own * theirs / both) > CLEAR))


def choose_predictors(
    quantities: Array, starts: Array, incomplete: list[int], is_missing: Array
) -> list[Array]:
    """For each incomplete column, the rows of `quantities` that predict it, the constant last.

    Column v has the rows from starts[v] to starts[v + 1]. The target and the constant follow.
    `is_missing` is (column, row).
    """
    width, n_rows, n_present = starts[-1], quantities.shape[1], (~is_missing).sum(axis=1)
    unit = quantities[:width].astype(np.float32)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    always, chosen = np.arange(width, len(quantities)), []
    drivers = (
        _drivers(unit, outcomes) if len(outcomes := quantities[width:-1]) else np.empty(0, int)
    )
    owners = np.repeat(np.arange(len(is_missing)), np.diff(starts))
    driving = owners[drivers]
    for span in spans(len(incomplete), (1 << 23) // width):
        batch = incomplete[span]
        rows = np.concatenate([np.arange(starts[v], starts[v + 1]) for v in batch])
        firsts = np.cumsum([0, *np.diff(starts)[batch[:-1]]])
        strengths = np.maximum.reduceat(np.abs(unit[rows] @ unit.T), firsts)
        for v, strength in zip(batch, strengths, strict=True):
            strength[starts[v] : starts[v + 1]] = 0
            most = min(MOST_PREDICTORS, n_present[v] // 5)
            # Among many columns, the best correlations are luck unless they pass this.
            least = math.sqrt(2 * math.log(width) / n_rows) if width > 2 * most else 0
            passing = np.flatnonzero(strength > least)
            passing = passing[_can_predict(is_missing, v, owners[passing], strength[passing])]
            alike = passing[np.argsort(-strength[passing])[:most]]
            chosen.append(np.append(np.union1d(alike, drivers[driving != v][:most]), always))
    return chosen


def draw_levels(rng: np.random.Generator, squares: Array, sums: Array, unknown: Array) -> Array:
    """A level for each column of `unknown`, by linear discriminants.

    Over the rows with a level, `squares` holds the predictors' weighted products, and `sums` their
    weighted sums within each level. The last predictor is the constant.
    """
    sizes, sums = np.maximum(sums[-1], 1e-12), sums[:-1]
    # An extra row at the overall mean, zero, keeps a rare level from fitting its own rows alone.
    means = sums / (sizes + 1)
    within = squares[:-1, :-1] - (means * (sizes + 2)) @ means.T
    slopes = np.linalg.solve((within + np.eye(len(within))) / sizes.sum(), means)
    scores = unknown[:-1].T @ slopes - (means * slopes).sum(axis=0) / 2 + np.log(sizes)
    return (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def _order(values: Array) -> Array:
    """argsort for single precision, several times faster by sorting in place.

    In double precision the values' last 29 bits are zero, so they can carry the index.
    """
    if len(values) >= 1 << 29:
        return np.argsort(values)
    keys = values.astype(np.float64).view(np.int64) | np.arange(len(values))
    keys.view(np.float64).sort()
    return keys & ((1 << 29) - 1)


def match(
    rng: np.random.Generator, fitted: Array, guesses: Array, weights: Array, reach: int = DONORS
) -> Array:
    """For each guess, the index of one of the `reach` fitted values that are nearest to it."""
    fitted = fitted.astype(np.float32)  # so that rounding does not part equal rows
    order = _order(fitted)
    fitted, reach = fitted[order], min(reach, len(fitted))
    # Past each of these midpoints, the nearest few lose their lowest and gain the next above.
    first = np.searchsorted((fitted[:-reach] + fitted[reach:]) / 2, guesses.astype(np.float32))
    places = first + rng.integers(reach, size=len(guesses))
    values = fitted[places]
    tied = (values == fitted[places - 1]) | (values == fitted.take(places + 1, mode="wrap"))
    if tied.any():
        # Where predictors are labels, many rows fit equally well and no slope tells them apart.
        # All of them are donors, and the bootstrap's weights carry the doubt about their mean.
        low, high = (np.searchsorted(fitted, values[tied], side) for side in ("left", "right"))
        edges = np.append(0, np.cumsum(weights[order]))
        points = rng.uniform(edges[low], edges[high])
        places[tied] = np.minimum(np.searchsorted(edges, points, "right"), high) - 1
    return order[places]

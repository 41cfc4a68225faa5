"""Which of a column's values stand apart from the rest: spikes at its ends, and far values."""

import numpy as np

from bayesrank._support.arrays import Array

_NINES = [float("9" * count + last) for count in range(1, 9) for last in "678"]
_REPEATED = [float(digit * count) for digit in "789" for count in range(1, 10)]
HIGH_CODES = (*_NINES, *_REPEATED, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99)
LOW_CODES = (-1.0, -100.0, -200.0, -1000.0, *(-code for code in HIGH_CODES))
FEWEST_IN_SPIKE, MANY_VALUES, NEIGHBOURS = 5, 10, 5
STEPS = 3  # a spike lies so many of its neighbours' steps away, and has so many times their rows
USUAL_STEPS = 2  # as 7 is on a scale of 1 to 5
THIN = 0.1  # of the commonest value's rows
FAR_CODE = 3.0  # standard deviations, past which two rows are enough for a usual code

MOST_FAR, ROWS_A_FAR_ONE = 5, 15
ALPHA = 0.01  # that any column of a table has so long a gap
LEAST_SHARE, LEAST_RATIO = 0.1, 2.0  # of the column's variance, and to the next distance
FEWEST_IN_TAIL, MOST_IN_TAIL = 12, 50
COMPACT = 4.5  # standard deviations


def _is_spike(distinct: Array, counts: Array, split: int, is_usual: bool, is_low: bool) -> bool:
    """Whether the ascending values from `split` on stand apart. Low ones come negated."""
    rest, sizes, count = distinct[:split], counts[:split], counts[split:].sum()
    spread = float(np.sqrt(np.cov(rest, fweights=sizes)))
    gap, width, steps = distinct[split] - rest[-1], rest[-1] - rest[0], np.diff(rest)[-NEIGHBOURS:]
    if is_usual and count >= 2:
        is_impossible = is_low and rest[-1] <= 0 and gap > 1
        is_impossible &= counts[split:].max() > 2 or gap > spread
        is_far = gap > FAR_CODE * spread and gap > width / (2 + count / 5)
        if is_impossible or (is_far and abs(distinct[split]) > 9):
            return True
    if count < FEWEST_IN_SPIKE or gap < (USUAL_STEPS if is_usual else STEPS) * np.median(steps):
        return False
    if split < MANY_VALUES:  # a scale has even steps, and a series of doses seldom has
        is_tail = sizes[-1] < THIN * sizes.max() and count < STEPS * sizes[-1]  # of a count
        return bool(
            np.allclose(steps, steps[0]) and ((is_usual and not is_tail) or gap > 2 * width)
        )
    is_tall = count >= STEPS * np.median(sizes[-NEIGHBOURS:])
    return bool(gap > 2 * width or (is_tall and (is_usual or gap > spread / 2)))


def _last_spikes(distinct: Array, counts: Array, usual: Array, is_low: bool) -> Array:
    """Among ascending values: some usual codes, or else the last alone."""
    n_usual = int(np.isin(distinct, usual)[::-1].argmin())
    for split in range(max(len(distinct) - max(n_usual, 1), 2), len(distinct)):
        if _is_spike(distinct, counts, split, n_usual > 0, is_low):
            return distinct[split:]
    return distinct[:0]


def spikes_of(values: Array) -> list[float]:
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    high = _last_spikes(distinct, counts, np.array(HIGH_CODES), False)
    rest = slice(len(distinct) - len(high))
    low = -_last_spikes(-distinct[rest][::-1], counts[rest][::-1], -np.array(LOW_CODES), True)
    return [*(low[::-1] + 0.0).tolist(), *high.tolist()]


def usual_codes(spikes: list[float]) -> list[float]:
    """Those that people write for a missing value."""
    return [each for each in spikes if each in HIGH_CODES or each in LOW_CODES]


def usual_spikes_of(values: Array) -> list[float]:
    if np.nanmax(values) not in HIGH_CODES and np.nanmin(values) not in LOW_CODES:
        return []
    return usual_codes(spikes_of(values))


def _p_value_of_gap(deviations: Array, count: int) -> float:
    """`deviations` from the median go from the largest down. The gap follows `count` of them.

    The tail is taken to fall off as a power, unless the other values are compact and symmetric.
    """
    sizes, rest = np.abs(deviations), deviations[count:] / abs(deviations[count])
    length = int(np.clip(len(sizes) // 10, FEWEST_IN_TAIL, MOST_IN_TAIL))
    tail, spread = np.abs(rest[: length + 1]), rest.std()
    tail, ratio = tail[tail > 0], sizes[count - 1] / sizes[count]
    if len(tail) < FEWEST_IN_TAIL * 2 // 3 or not spread:  # a rare feature
        return 1.0
    skewness = abs(((rest - rest.mean()) ** 3).mean()) / spread**3
    if spread * COMPACT > 1 and skewness < 1:
        gap = (ratio - 1) / max((tail[:-1] - tail[-1]).mean(), 0.4 * spread)
    else:
        gap = np.log(ratio) / max(np.log(tail[:-1] / tail[-1]).mean(), 0.3)
    return float((1 + count * gap / (len(tail) - 1)) ** (1 - len(tail)))


def far_rows(values: Array, n_columns: int) -> Array:
    """Those after a gap that is longer than the tail of any of so many columns can explain."""
    present = np.flatnonzero(~np.isnan(values))
    deviations = values[present] - np.median(values[present])
    order = np.argsort(-np.abs(deviations), kind="stable")
    deviations = deviations[order] / max(abs(deviations[order[0]]), 1e-300)
    sizes, held = np.abs(deviations), np.cumsum(deviations**2)
    for count in range(min(MOST_FAR, len(present) // ROWS_A_FAR_ONE), 0, -1):
        is_apart = sizes[count - 1] > LEAST_RATIO * sizes[count] > 0
        is_large = is_apart and held[count - 1] > LEAST_SHARE * held[-1]
        if is_large and _p_value_of_gap(deviations, count) * n_columns < ALPHA:
            return np.sort(present[order[:count]])
    return present[:0]

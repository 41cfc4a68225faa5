"""Whether an order of the rows only comes from sorting the table."""

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.means import group_means
from bayesrank._support.thresholds import MOST_NAMES_READ
from bayesrank.read import order
from bayesrank.read.columns.variable import Variable
from bayesrank.read.table import Table
from bayesrank.terms.dependence.labels import MOST_COLUMNS
from bayesrank.terms.variables import Variables

OUT_OF_ORDER = 0.02  # the share of steps that may go the other way in a sorted column
MANY_STEPS = 15  # among which one may, as a typing error makes it
ROWS_A_GROUP = 3
LONGEST_PATTERN, BROKEN_PATTERN = 48, 0.3  # the second is a share of the target's changes
SHORTEST_BLOCK, STRAY_RUNS = 3, 0.1  # in rows, and the share of runs that may be shorter
TAKING_TURNS = 2.0  # standard errors
TAKEN_BACK = -0.2  # the correlation of successive steps is 0 for a walk, and -0.5 for scatter
ROWS_A_BAND, FEWEST_IN_BAND = 20, 5
LEFT_IN_BANDS, NEGLIGIBLE = 1 / 3, 0.04  # a share of neighbours' correlation, and a correlation
MOST_RANKED = 20_000  # rows
#: Rank correlations with the rows, as when the file was sorted by a column that is gone. The
#: target's is lower, since a series would take the effects of all that predicts it.
NEARLY_SORTED, TARGET_NEARLY_SORTED = 0.99, 0.95


def possible_times(table: Table) -> list[Variable]:
    """The columns that a name, a date or the range of a counter makes worth reading."""
    profile, rows = table.profile, table.rows
    is_named = profile.numbers >= rows.source.n_in_matrix
    is_read = profile.stats.high - profile.stats.low == profile.n_rows - 1
    is_read |= np.isin(profile.numbers, [j for j, v in rows.columns.others.items() if v.origin])
    if is_named.sum() < MOST_NAMES_READ:
        is_read[is_named] |= np.array(
            [order.is_named_time(table.name(j)) for j in profile.numbers[is_named]], bool
        )
    return [table.variable(j) for j in profile.numbers[is_read & is_named][:MOST_COLUMNS].tolist()]


def _changes(values: Array) -> Array:
    return np.diff(np.nan_to_num(values, nan=1e300)) != 0


def _groups(is_break: Array) -> Array:
    """For each row, how many breaks lie before it."""
    return np.append(0, np.cumsum(is_break))


def _follows_rows(values: Array, is_break: Array, least: float) -> bool:
    """Whether the ranks between the breaks are nearly those of the rows."""
    rows = np.arange(0, len(values), len(values) // MOST_RANKED + 1)
    rows = rows[~np.isnan(values[rows])]
    groups = _groups(is_break)[rows]
    ranks = pd.Series(groups * len(rows) + pd.Series(values[rows]).rank()).rank().to_numpy()
    first, second = (each - group_means(each, groups) for each in (ranks, np.arange(len(rows))))
    return bool(abs(first @ second) > least * np.sqrt((first @ first) * (second @ second)))


def _wanders(values: Array) -> bool:
    """Whether its steps last, as a walk's do. Those of scatter about a trend are taken back."""
    steps = np.diff(pd.Series(values).dropna().to_numpy())
    steps = steps - steps.sum() / max(len(steps), 1)
    return bool(steps[1:] @ steps[:-1] > TAKEN_BACK * (steps @ steps))


def _is_sorted(values: Array, is_break: Array, least: float | None) -> bool:
    """Between the breaks. Labels are sorted if each comes in one run.

    `least` is the rank correlation that also counts as sorted, if any does.
    """
    steps = np.diff(values)[~is_break]
    ups, downs = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    is_grouped = False
    if ups + downs < len(steps) / ROWS_A_GROUP:
        runs = order.joint_codes(_groups(is_break), values).max() - is_break.sum()
        is_grouped = ups + downs == runs
    allowed = max(OUT_OF_ORDER * int(ups + downs), 1.0 if ups + downs >= MANY_STEPS else 0.0)
    if ups + downs == 0:
        return False
    is_exact = bool(min(ups, downs) <= allowed or is_grouped)
    return is_exact or (least is not None and _follows_rows(values, is_break, least))


def _neighbours_correlation(values: Array, is_break: Array) -> float:
    left = values - group_means(values, _groups(is_break))
    return float((left[1:] * left[:-1])[~is_break].sum() / (left @ left + 1e-300))


def _is_banded(values: Array, is_break: Array) -> bool:
    """Whether only bands of the values are sorted, as when all counts of zero come last."""
    groups, is_cut = _groups(is_break), np.zeros(len(is_break), bool)
    # Among many groups, a few cuts by chance do no harm.
    fewest = max(ROWS_A_BAND / np.sqrt(groups[-1] + 1), FEWEST_IN_BAND)
    for signed in (pd.Series(values), pd.Series(-values)):
        before, after = signed.groupby(groups), signed[::-1].groupby(groups[::-1])
        sides = np.minimum(before.cumcount().to_numpy(), after.cumcount().to_numpy()[::-1])
        is_below = before.cummax().to_numpy()[:-1] < after.cummin().to_numpy()[::-1][1:]
        is_cut |= is_below & (sides[1:] >= fewest)
    if not is_cut.any():
        return False
    within = _neighbours_correlation(values, is_break | is_cut)
    return max(within, NEGLIGIBLE) < LEFT_IN_BANDS * _neighbours_correlation(values, is_break)


def sorted_times(variables: Variables, rows: Array, is_break: Array) -> list[Array]:
    """The features of time that are sorted along these rows, between the breaks."""
    times = order.time_columns(possible_times(variables.table))
    return [each.values for each in times if _is_sorted(each.values[rows], is_break, None)]


def is_laid_out(variables: Variables, rows: Array) -> bool:
    """Whether a design put the target in this order, as when each case is followed by its controls.

    It then repeats exactly, or its classes come in blocks, as when batches that are each sorted are
    stacked, or they take turns more often than chance would have them.
    """
    outcome = variables.table.outcome
    target = outcome.response.y[rows]
    lags = range(1, min(LONGEST_PATTERN, len(target) // 3) + 1)
    first, *later = (np.mean(target[lag:] != target[:-lag]) for lag in lags)
    if min(later, default=1) < BROKEN_PATTERN * first:
        return True
    if not outcome.family.has_classes:
        return False
    runs = np.bincount(_groups(_changes(target)))
    if (runs < SHORTEST_BLOCK).mean() <= STRAY_RUNS:
        return True
    by_chance = 1 - (pd.Series(target).value_counts(normalize=True) ** 2).sum()
    error = min(by_chance, 1 - by_chance) / np.sqrt(len(target))
    return bool(first > by_chance + TAKING_TURNS * error)


def sorted_groups(variables: Variables, rows: Array) -> Array | None:
    """For each of these rows, its group under the columns that they are sorted by, such as a site.

    None if they are sorted by the target, or by so much that nothing is left of another order.
    """
    table, numbers = variables.table, variables.table.profile.numbers[:MOST_COLUMNS].tolist()
    times = {
        name
        for each in order.time_columns(possible_times(table))
        for name in each.name.split(order.JOINED)
    }
    keys = [v for j, v in variables.given(numbers).items() if variables.names[j] not in times]
    keys += [each.values for role, each in table.rows.outcome.items() if role != "target"]
    keys, target = [values[rows] for values in keys], table.rows.outcome["target"].values[rows]
    is_break = np.zeros(len(rows) - 1, bool)
    # Walks that grow also follow the rows. A counter's steps are all equal, and say nothing.
    has_walk = any(map(_wanders, keys))
    near, loose = (None, None) if has_walk else (NEARLY_SORTED, TARGET_NEARLY_SORTED)
    while is_break.mean() < 1 / ROWS_A_GROUP + 0.01:
        if _is_sorted(target, is_break, loose) or _is_banded(target, is_break):
            break
        found = [_changes(values) for values in keys if _is_sorted(values, is_break, near)]
        if not (np.any([is_break, *found], axis=0) & ~is_break).any():
            return _groups(is_break)
        is_break = is_break | min((e for e in found if (e & ~is_break).any()), key=np.count_nonzero)
    return None

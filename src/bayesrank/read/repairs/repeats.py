"""Find rows that copy others, in every column and the outcome, beyond what chance gives."""

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from bayesrank._support.arrays import Array
from bayesrank._support.errors import counted
from bayesrank._support.notes import Notes, warning
from bayesrank.read.columns.in_use import dense_values
from bayesrank.read.repairs.cleaning import Profile
from bayesrank.read.rows import LEAST_ROWS, Rows

MOST_CELLS, MOST_COLUMNS, VARIED_COLUMNS = 1 << 21, 64, 5
ALPHA, MOST_NAMED, FEWEST_TWINS = 1e-3, 8, 0.1
MARGIN = 5.0  # correlated columns match more often than independent ones
CONTINUOUS = 0.05  # the chance that two rows match in a column, below which it is a measurement


def _hashes(values: Array) -> Array:
    """(row, column) numbers whose sum over any columns is a hash of those columns."""
    cells = np.nan_to_num(values + 0.0, nan=-np.pi * 1e300)  # one zero, and one NaN
    mixed = pd.util.hash_array(cells.ravel()).reshape(cells.shape)
    return mixed * (pd.util.hash_array(np.arange(1, cells.shape[1] + 1)) | np.uint64(1))


def _matching_pairs(keys: Array) -> float:
    counts = np.unique(keys, return_counts=True)[1].astype(float)
    return float(counts @ (counts - 1) / 2)


def _identical(data: Rows, profile: Profile, outcome: Array) -> tuple[Array, Array]:
    """The rows that have a twin, and a key that twins share. Most leave after a few columns."""
    numbers, keys = profile.numbers, _hashes(outcome).sum(axis=1)
    rows, done = np.arange(len(keys)), 0
    while True:
        ordered = np.sort(keys)
        twins = pd.Index(keys).isin(ordered[1:][ordered[1:] == ordered[:-1]])
        rows, keys = rows[twins], keys[twins]
        if not len(rows) or done == len(numbers):
            return rows, keys
        chunk = numbers[done : done + max(min(3 * done, MOST_CELLS // len(rows)), 4)]
        values = dense_values(data.columns.on_rows(rows), chunk)
        keys, done = pd.util.hash_array(keys) + _hashes(values).sum(axis=1), done + len(chunk)


def _twins_by_chance(hashes: Array, rows: Array, varied: set[int]) -> Array:
    """How many twins these rows would have, going by those that match in all but one column."""

    def alike(keys: Array) -> Array:
        _, groups, counts = np.unique(keys, return_inverse=True, return_counts=True)
        return counts[groups[rows]]

    twins = alike(keys := hashes.sum(axis=1))
    expected = [
        (alike(keys - hashes[:, j]) - twins) * (alike(hashes[:, j]) - twins + 1) for j in varied
    ]
    return np.max(expected, axis=0) / len(hashes)


def _beyond_chance(values: Array, rows: Array, repeats: float) -> Array:
    """Which of the rows with a twin owe it to copying.

    If rows match by chance, then many more nearly match: in all but one of these columns.
    """
    hashes, n_pairs = _hashes(values), len(values) * (len(values) - 1) / 2
    keys, none = hashes.sum(axis=1), np.zeros(len(rows), bool)
    matching = np.array([_matching_pairs(column) for column in hashes.T])
    # The copies say nothing of how often other rows match.
    rates = np.minimum((matching - repeats + 1) / (n_pairs - repeats + 1), 1 - 1e-9)
    if rates.min() > CONTINUOUS:  # linked genotypes, say, match in long runs
        halves = np.array_split(hashes, 2, axis=1)
        if max(_matching_pairs(half.sum(axis=1)) for half in halves) > 2 * repeats:
            return none
    varied = {0, *np.argsort(rates)[:VARIED_COLUMNS].tolist()}
    expected = [
        (_matching_pairs(keys - hashes[:, j]) - repeats) * rates[j] / (1 - rates[j]) for j in varied
    ]
    if pdtrc(repeats - 1, MARGIN * (max(expected) + n_pairs * rates.prod())) > ALPHA:
        return none
    # A crowded corner, such as that of the rows which are nearly all zeros, has twins of its own.
    is_lonely = MARGIN * _twins_by_chance(hashes, rows, varied) < 1
    return is_lonely if is_lonely.mean() > 0.5 else none


def repeated_rows(data: Rows, profile: Profile) -> tuple[Array, Array]:
    """Each row that repeats an earlier one, and that earlier one."""
    if {"frequency", "trials", "cluster"} & set(data.outcome):  # which all allow for repeats
        return np.empty(0, int), np.empty(0, int)
    outcome = np.column_stack([variable.values for variable in data.outcome.values()])
    rows, keys = _identical(data, profile, outcome)
    if len(rows):
        numbers = profile.numbers
        count = min(len(numbers), MOST_COLUMNS, max(MOST_CELLS // len(outcome), VARIED_COLUMNS))
        some = numbers[np.linspace(0, len(numbers) - 1, count).astype(int)]
        values = np.hstack([outcome, dense_values(data.columns, some)])
        is_copied = _beyond_chance(values, rows, _matching_pairs(keys))
        rows, keys = rows[is_copied], keys[is_copied]
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    originals = rows[firsts[groups]]
    return rows[rows != originals], originals[rows != originals]


def without_copies(data: Rows, profile: Profile, is_robust: bool, notes: Notes) -> Rows:
    """A copy is no new evidence."""
    copies, originals = repeated_rows(data, profile)
    if not len(copies):
        return data
    pairs = zip(copies[:MOST_NAMED], originals, strict=False)
    named = ", ".join(f"{data.place(copy)} = {data.place(original)}" for copy, original in pairs)
    more = f" and {len(copies) - MOST_NAMED:,} more" if len(copies) > MOST_NAMED else ""
    text = (
        f"Found {counted(len(copies), 'repeated row')}, the same in the target and every column in "
        f"use, which chance cannot explain: {named}{more}."
    )
    if not is_robust or profile.n_rows - len(copies) < LEAST_ROWS:
        notes.extend([warning("repeated_rows", f"{text} Each counts as new evidence.")])
        return data
    undoing = "If they are separate observations, use robust=False (--no-robust)."
    notes.add(
        "repeated_rows",
        f"{text} Each was counted once, leaving {profile.n_rows - len(copies):,} rows. {undoing}",
    )
    return data.on_rows(np.delete(np.arange(profile.n_rows), copies))


def counts_are_copies(data: Rows, profile: Profile) -> bool:
    """Whether a frequency repeats single observations, where a table of counts would not.

    In such a table, the same values of the columns mostly occur with other outcomes too.
    """
    firsts = np.unique(data.numbers, return_index=True)[1]
    twins = _identical(data.on_rows(firsts), profile, np.zeros((len(firsts), 1)))[0]
    return len(twins) < FEWEST_TWINS * len(firsts)

"""Find rows that copy others, in every column and the outcome, beyond what chance gives.

Replicates of a designed experiment match in every feature, and survivors share a time. So a match
counts only if its values are rare, and if rows seldom match in all but one column.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from bayesrank._support.arrays import Array
from bayesrank._support.errors import counted
from bayesrank._support.notes import Note, warning
from bayesrank._support.thresholds import CHUNK_CELLS
from bayesrank.read.columns.in_use import dense_values
from bayesrank.read.guesses.decisions import CountOnce, Decision
from bayesrank.read.inputs.roles import Request
from bayesrank.read.rows import LEAST_ROWS, Rows
from bayesrank.read.usable import Usable

MOST_COLUMNS, VARIED_COLUMNS = 64, 5
ALPHA, MOST_NAMED, FEWEST_TWINS = 1e-3, 8, 0.1
MARGIN = 5.0  # correlated columns match more often than independent ones
CONTINUOUS = 0.05  # the probability that two rows match in a column, below which it is measured
MOST_TWINS = 0.05  # that a row's values would have by design or by luck, for it to be a copy


def _hashes(values: Array) -> Array:
    """(row, column) numbers whose sum over any columns is a hash of those columns."""
    cells = np.nan_to_num(values + 0.0, nan=-np.pi * 1e300)  # one zero, and one NaN
    mixed = pd.util.hash_array(cells.ravel()).reshape(cells.shape)
    return mixed * (pd.util.hash_array(np.arange(1, cells.shape[1] + 1)) | np.uint64(1))


def _matching_pairs(keys: Array) -> float:
    counts = np.unique(keys, return_counts=True)[1].astype(float)
    return float(counts @ (counts - 1) / 2)


def _identical(data: Rows, numbers: Array, outcome: Array) -> tuple[Array, Array]:
    """The rows that have a twin, and a key that twins share. Most leave after a few columns."""
    keys = _hashes(outcome).sum(axis=1)
    rows, done = np.arange(len(keys)), 0
    while True:
        ordered = np.sort(keys)
        twins = pd.Index(keys).isin(ordered[1:][ordered[1:] == ordered[:-1]])
        rows, keys = rows[twins], keys[twins]
        if not len(rows) or done == len(numbers):
            return rows, keys
        chunk = numbers[done : done + max(min(3 * done, CHUNK_CELLS // 2 // len(rows)), 4)]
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


def _are_rare(hashes: Array, rows: Array) -> Array:
    """Whether these rows' values, going by the distinct rows, would hardly meet a second time."""
    distinct = hashes[np.unique(hashes.sum(axis=1), return_index=True)[1]]
    expected = np.full(len(rows), float(len(hashes)))
    for column, own in zip(distinct.T, hashes[rows].T, strict=True):
        values, counts = np.unique(column, return_counts=True)
        expected *= counts[np.searchsorted(values, own)] / len(distinct)
    return expected < MOST_TWINS


def _beyond_chance(hashes: Array, rows: Array, repeats: float) -> Array:
    """Which of the rows with a twin owe it to copying.

    If rows match by chance, then many more nearly match: in all but one or two columns.
    """
    n_pairs = len(hashes) * (len(hashes) - 1) / 2
    keys, none = hashes.sum(axis=1), np.zeros(len(rows), bool)
    matching = np.array([_matching_pairs(column) for column in hashes.T])
    # The copies say nothing of how often other rows match.
    rates = np.minimum((matching - repeats + 1) / (n_pairs - repeats + 1), 1 - 1e-9)
    if rates.min() > CONTINUOUS:  # linked genotypes, say, match in long runs
        halves = np.array_split(hashes, 2, axis=1)
        if max(_matching_pairs(half.sum(axis=1)) for half in halves) > 2 * repeats:
            return none
    varied = {0, *np.argsort(rates)[:VARIED_COLUMNS].tolist()}
    # Two are left out as well as one, since a column may follow from others, as a total does.
    odds = rates / (1 - rates)
    expected = [
        (_matching_pairs(keys - hashes[:, some].sum(axis=1)) - repeats) * odds[some].min()
        for count in (1, 2)
        for some in map(list, combinations(varied, count))
    ]
    if pdtrc(repeats - 1, MARGIN * (max(expected) + n_pairs * rates.prod())) > ALPHA:
        return none
    # A crowded corner, such as that of the rows which are nearly all zeros, has twins of its own.
    is_lonely = (MARGIN * _twins_by_chance(hashes, rows, varied) < 1) & _are_rare(hashes, rows)
    return is_lonely if is_lonely.mean() > 0.5 else none


def repeated_rows(data: Usable) -> tuple[Array, Array]:
    """Each row that repeats an earlier one, and that earlier one."""
    roles, numbers = data.rows.outcome, data.profile.numbers
    if {"frequency", "trials", "cluster"} & set(roles) or not len(numbers):  # all allow for repeats
        return np.empty(0, int), np.empty(0, int)
    outcome = np.column_stack([variable.values for variable in roles.values()])
    rows, keys = _identical(data.rows, numbers, outcome)
    if len(rows):
        affordable = max(CHUNK_CELLS // 2 // len(outcome), VARIED_COLUMNS)
        count = min(len(numbers), MOST_COLUMNS, affordable)
        some = numbers[np.linspace(0, len(numbers) - 1, count).astype(int)]
        # The outcome is one column, as a time and its censoring change together.
        whole_outcome = pd.util.hash_array(_hashes(outcome).sum(axis=1))
        hashes = np.column_stack([whole_outcome, _hashes(dense_values(data.rows.columns, some))])
        is_copied = _beyond_chance(hashes, rows, _matching_pairs(keys))
        rows, keys = rows[is_copied], keys[is_copied]
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    originals = rows[firsts[groups]]
    return rows[rows != originals], originals[rows != originals]


def guess(data: Usable, request: Request) -> Iterator[Decision]:
    """A copy is no new evidence."""
    copies, originals = repeated_rows(data)
    if not len(copies):
        return
    place, n_left = data.rows.place, data.profile.n_rows - len(copies)
    pairs = zip(copies[:MOST_NAMED], originals, strict=False)
    named = ", ".join(f"{place(copy)} = {place(original)}" for copy, original in pairs)
    if len(copies) > MOST_NAMED:
        named += f" and {len(copies) - MOST_NAMED:,} more"
    count = counted(len(copies), "repeated row")
    why = f"the target and every column in use, which chance cannot explain: {named}."
    if not request.robust or n_left < LEAST_ROWS:
        text = f"Found {count}, the same in {why} Each counts as new evidence."
        yield Decision(warning("repeated_rows", text))
        return
    text = (
        f"Counted each of {count} once, leaving {n_left:,} rows. They match others in {why} If "
        "they are separate observations, use robust=False (--no-robust)."
    )
    yield CountOnce(Note("repeated_rows", text), copies)


def counts_are_copies(data: Usable) -> bool:
    """Whether a frequency repeats single observations, where a table of counts would not.

    In such a table, the same values of the columns mostly occur with other outcomes too.
    """
    firsts = np.unique(data.rows.numbers, return_index=True)[1]
    rows, no_outcome = data.rows.on_rows(firsts), np.zeros((len(firsts), 1))
    return len(_identical(rows, data.profile.numbers, no_outcome)[0]) < FEWEST_TWINS * len(firsts)

"""Take a spike such as -999, far from the rest of its column, for missing values."""

from dataclasses import replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, counted
from bayesrank._support.notes import Notes
from bayesrank.read.columns.in_use import dense_values
from bayesrank.read.columns.variable import Variable
from bayesrank.read.repairs.cleaning import Profile
from bayesrank.read.rows import Rows

_LONG = [
    float(d * count + last)
    for d in "789"
    for count in range(1, 9)
    for last in {d, *"789" * (d == "9")}
]
HIGH_CODES = (*_LONG, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99)
LOW_CODES = (-7.0, -8.0, -9.0, -100.0, -200.0, -1000.0, *(-code for code in HIGH_CODES))
# From the nearest other value, in standard deviations of the others.
USUAL_GAP, ANY_GAP = 3.0, 10.0
LEAST_SPIKE, LEAST_DISTINCT = 5, 10  # for a value that is no usual code
MOST_COLUMNS_READ, MOST_CELLS_READ = 2000, 2_000_000


def _codes_above(distinct: Array, counts: Array, usual: Array, is_negated: bool) -> Array:
    """The codes among the last of these ascending values."""
    n_usual = int(np.isin(distinct, usual)[::-1].argmin())
    for split in range(max(len(distinct) - max(n_usual, 1), 2), len(distinct)):
        others, first, count = distinct[:split], distinct[split], counts[split:].sum()
        spread = float(others.repeat(counts[:split]).std(ddof=1))
        gap, width = first - others[-1], others[-1] - others[0]
        if n_usual:
            is_impossible = (
                is_negated and others[-1] <= 0 and (counts[split:].max() > 2 or gap > spread)
            )
            is_far = gap > USUAL_GAP * spread and gap > width / (2 + count / 5)
            is_code = count >= 2 and (is_impossible or is_far)
        elif first == 9 and not (others % 1).any():  # beyond a scale of up to five points
            is_code = count >= LEAST_SPIKE and 0 <= others[0] < others[-1] <= 5
        else:  # zero is a real amount
            is_far = gap > max(ANY_GAP * spread, 2 * width) and split >= LEAST_DISTINCT
            is_code = is_far and count >= LEAST_SPIKE and first != 0
        if is_code:
            return distinct[split:]
    return distinct[:0]


def without_codes(variable: Variable, missing: str, notes: Notes, or_else: str = "") -> Variable:
    values = variable.values
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if variable.levels is not None or variable.origin is not None or len(distinct) < 3:
        return variable
    high = _codes_above(distinct, counts, np.array(HIGH_CODES), False)
    kept = slice(len(distinct) - len(high))
    low = -_codes_above(-distinct[kept][::-1], counts[kept][::-1], -np.array(LOW_CODES), True)
    if not (codes := [*low[::-1].tolist(), *high.tolist()]):
        return variable
    is_code, named = np.isin(values, codes), " and ".join(f"{code:.10g}" for code in codes)
    undoing = f"If that is a real value, name the column in keep (--keep){or_else}."
    if missing == "error":
        raise InputError(
            f"Column {variable.name!r} has {named} in {counted(is_code.sum(), 'row')}, far from "
            f"its other values, which looks like a code for missing. {undoing}"
        )
    before = f"Took {named}, far from the other values, to mean missing in"
    notes.about("missing_code", variable.name, before, f". {undoing}")
    return replace(variable, values=np.where(is_code, np.nan, values), missing_codes=codes)


def _suspects(rows: Rows, profile: Profile) -> Array:
    low, high = profile.stats.low, profile.stats.high
    is_suspect = np.isin(low, LOW_CODES) | np.isin(high, HIGH_CODES)
    if (
        profile.n_rows * len(profile.numbers) <= MOST_CELLS_READ
        and not rows.columns.matrix.is_remote
    ):
        values = dense_values(rows.columns, profile.numbers)
        for end, other, sign in ((high, low, 1), (low, high, -1)):
            is_end = values == end
            at = np.flatnonzero(is_end.sum(axis=0) >= LEAST_SPIKE)
            following = np.fmax.reduce(np.where(is_end[:, at], -np.inf, sign * values[:, at]))
            is_suspect[at] |= sign * end[at] - following > 0.4 * sign * (end - other)[at]
    is_suspect &= ~profile.is_yes_no & ~np.isin(profile.numbers, list(rows.roles.kept))
    if not rows.columns.matrix.holds_measurements:
        is_suspect &= ~np.isin(profile.numbers, rows.columns.plain)
    return profile.numbers[is_suspect][:MOST_COLUMNS_READ]


def blank_missing_codes(rows: Rows, profile: Profile, missing: str, notes: Notes) -> bool:
    """Changes `rows.columns`. Were there any?"""
    columns, changed = rows.columns, {}
    for j in _suspects(rows, profile).tolist():
        before = columns.variable(j, rows.source.names[j])
        if (after := without_codes(before, missing, notes)) is not before:
            changed[j] = after
    columns.keep_plain(~np.isin(columns.plain, list(changed)))
    columns.others = dict(sorted((columns.others | changed).items()))
    return bool(changed)

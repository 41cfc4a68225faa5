"""Find missing, infinite and constant values, and drop the rows and columns that must go."""

from collections.abc import Callable

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, counted
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.design import ColumnStats, DenseMatrix, scan
from bayesrank.design.blocks import as_dense
from bayesrank.read.columns.in_use import KEEP, Columns, dense_values
from bayesrank.read.columns.variable import Variable

LARGEST = 1e140  # squares of larger numbers, and of their reciprocals, leave the range of a float
LEAST_TO_IMPUTE_FROM = 50  # values, in a column that is mostly missing


class Profile:
    """Statistics of the columns in use, whose numbers are `numbers`."""

    def __init__(self, columns: Columns, workers: Workers) -> None:
        self.n_rows = columns.matrix.shape[0]
        others = np.array(list(columns.others), int)
        parts = [ColumnStats(*(s[columns.slots] for s in scan(columns.matrix, workers)))]
        parts.append(scan(DenseMatrix(dense_values(columns, others))))
        numbers = np.concatenate([columns.plain, others])
        order = np.argsort(numbers, kind="stable")
        self.numbers = numbers[order]
        self.stats = ColumnStats(*(np.concatenate(s)[order] for s in zip(*parts, strict=True)))

    def keep(self, kept: Array, columns: Columns) -> None:
        self.numbers, self.stats = self.numbers[kept], ColumnStats(*(s[kept] for s in self.stats))
        columns.keep_plain(np.isin(columns.plain, self.numbers))
        alive = np.isin(list(columns.others), self.numbers)
        columns.others = dict(
            item for item, ok in zip(columns.others.items(), alive, strict=True) if ok
        )

    @property
    def n_missing(self) -> Array:
        return self.n_rows - self.stats.present

    @property
    def is_yes_no(self) -> Array:
        """Two values, a unit or more apart. No other column has so much variance for its range."""
        present, mean, squares, low, high = self.stats
        most = present * (mean - low) * (high - mean)
        return (high - low >= 1) & np.isclose(squares, most, rtol=1e-6, atol=0)


def check_finite(variable: Variable, place: Callable[[int], str]) -> None:
    if (infinite := np.isinf(variable.values)).any():
        raise InputError(
            f"Column {variable.name!r} has an infinite value in {place(int(infinite.argmax()))}. "
            "Correct it, or make it missing."
        )


def drop_unusable(
    columns: Columns, profile: Profile, names: Array, place: Callable[[int], str], notes: Notes
) -> None:
    stats = profile.stats
    for j in profile.numbers[stats.infinite][:1]:
        check_finite(columns.variable(j, str(names[j])), place)
    for name in names[profile.numbers[stats.present == 0]]:
        notes.about("left_out", name, "Left out the empty")
    for name in names[profile.numbers[stats.constant & (profile.n_missing == 0)]]:
        notes.about("left_out", name, "Left out the constant")
    for name in names[
        profile.numbers[stats.constant & (profile.n_missing > 0) & (stats.present > 0)]
    ]:
        notes.about(
            "left_out",
            name,
            "Left out",
            ", constant but for missing values. If a blank means no or zero, fill it in.",
        )
    profile.keep(~stats.constant, columns)
    width = profile.stats.high - profile.stats.low
    for j in profile.numbers[(width > LARGEST) | (width < 1 / LARGEST)][:1]:
        raise InputError(f"Column {names[j]!r} is too large or too small to square. Rescale it.")


def screen_mostly_missing(
    columns: Columns, profile: Profile, names: Array, wanted: set[int], notes: Notes
) -> None:
    """Imputing from a few values copies their chance link with the target into every other row."""
    mostly = profile.n_missing > profile.stats.present
    if columns.matrix.mean_fills_missing:
        mostly &= ~np.isin(profile.numbers, columns.plain)
    too_few = mostly & (profile.stats.present < LEAST_TO_IMPUTE_FROM)
    too_few &= ~np.isin(profile.numbers, list(wanted))
    for name in names[profile.numbers[too_few]]:
        notes.about(
            "set_aside", name, "Set aside", f", mostly missing, with too few values to impute{KEEP}"
        )
    profile.keep(~too_few, columns)


def refuse_missing(
    columns: Columns, profile: Profile, names: Array, place: Callable[[int], str]
) -> None:
    j = profile.numbers[profile.n_missing > 0][0]
    row = int(np.isnan(columns.variable(j, names[j]).values).argmax())
    raise InputError(
        f"Column {names[j]!r} has a missing value in {place(row)}, and the table has "
        f"{counted(profile.n_missing.sum(), 'missing value')} in all. Use missing='impute' or "
        "'drop' (--missing)."
    )


def complete_rows(columns: Columns, profile: Profile) -> Array:
    incomplete = np.zeros(profile.n_rows, bool)
    slots = columns.slots[np.isin(columns.plain, profile.numbers[profile.n_missing > 0])]
    for span in columns.matrix.column_spans(slots) if len(slots) else ():
        incomplete |= np.isnan(as_dense(columns.matrix.read(slice(None), slots[span]))).any(axis=1)
    for variable in columns.others.values():
        incomplete |= np.isnan(variable.values)
    return np.flatnonzero(~incomplete)


def describe_missing(names: Array, n_missing: Array, n_rows: int) -> str:
    """Such as "180 missing values in 2 columns (most in 'Age', 20%, and 'Port', 0.3%)"."""
    worst = [j for j in np.argsort(-n_missing, kind="stable")[:3] if n_missing[j]]
    shares = "; ".join(f"{names[j]!r}: {100 * n_missing[j] / n_rows:.2g}%" for j in worst)
    n_columns = int((n_missing > 0).sum())
    return (
        f"{counted(n_missing.sum(), 'missing value')} in {counted(n_columns, 'column')} "
        f"({'most in ' if n_columns > len(worst) else ''}{shares.replace('1e+02', '100')})"
    )

"""Warn of numbers such as -999 that seem to stand for missing values."""

from collections.abc import Iterable

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note, Notes
from bayesrank.checks.fitted import Fitted
from bayesrank.read.columns import dense_values

_REPEATED_DIGITS = [float(digit * count) for digit in "789" for count in range(2, 8)]
HIGH_CODES = (*_REPEATED_DIGITS, 99.9, 999.9, 9999.9)
LOW_CODES = (-9.0, -100.0, -200.0, -1000.0, *(-code for code in HIGH_CODES))
LEAST_GAP = 3.0  # from the nearest other value, in standard deviations of the others
MOST_COLUMNS_READ = 50


def _is_code(extreme: float, values: Array) -> bool:
    others = values[(values != extreme) & ~np.isnan(values)]
    if (values == extreme).sum() < 2 or not len(others) or others.min() == others.max():
        return False
    return bool(
        extreme < 0 <= others.min() or np.abs(others - extreme).min() > LEAST_GAP * others.std()
    )


def _check(name: str, values: Array, notes: Notes) -> None:
    for extreme, codes in ((np.nanmin(values), LOW_CODES), (np.nanmax(values), HIGH_CODES)):
        if extreme in codes and _is_code(extreme, values):
            notes.about(
                "missing_code",
                name,
                f"Took {extreme:.7g} as a real value, though it stands apart from the rest, in",
                f". If it means missing, this ranking is wrong: make it NaN (--na {extreme:.7g}).",
                "warning",
            )


def check(fitted: Fitted) -> Iterable[Note]:
    rows, survey, notes = fitted.table.rows, fitted.table.survey, Notes()
    columns, names, target = rows.columns, rows.source.names, rows.outcome["target"]
    if target.levels is None:
        _check(target.name, target.values, notes)
    suspect = np.isin(survey.stats.low, LOW_CODES) | np.isin(survey.stats.high, HIGH_CODES)
    labelled = [j for j, variable in columns.others.items() if variable.levels is not None]
    for j in np.setdiff1d(survey.numbers[suspect], labelled)[:MOST_COLUMNS_READ]:
        _check(names[j], dense_values(columns, np.array([j]))[:, 0], notes)
    return notes

"""Columns that only tell rows apart: IDs, row numbers and free text."""

import re
from collections.abc import Iterator

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.notes import note_about
from bayesrank._support.thresholds import MOST_NAMES_READ
from bayesrank.read.columns.variable import Variable, words_of
from bayesrank.read.guesses.decisions import KEEP, Decision, SetAside
from bayesrank.read.usable import Usable

FEWEST_UNITS = 10  # among fewer, a term for each costs little
PHONE_DIGITS = 7
ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|[efip]id|u?subj?id|pa?tid)|^(row[\W_]?names?|unnamed: \d+))$"
    r"|[a-z]I[dD]$"
    r"|(?i:^(patient|subject|participant|sample|record|case|serial|row|account|customer|order"
    r"|invoice)[\W_]?(id|no|nr|num|number)\.?$)"
)
# These match all of a name's words.
_UNIT = re.compile(
    r"(subject|subj|patient|participant|person|individual|animal|mouse|rat|litter|herd|household"
    r"|cluster|psu|stratum|strata|pair|matched set|match)( ?(id|no|nr|num|number|code))?"
)
_ROW_NUMBER = re.compile(r"index|idx|level 0|row|no|nr|num|obs|observation|case|record|seqn?|")
_PHONE = re.compile(
    r"(\w+ )?((tele|cell)?phone|tel|telefon|mobile|fax|msisdn|contact)( ?(no|nr|num|number|\d))?"
)
_CLOCK = re.compile(
    r"\b(t|time|second|minute|hour|day|week|month|quarter|year|age|period|step|trial|dose)s?\b"
)


def names_units(name: str) -> bool:
    return bool(ID_NAME.search(name) or _UNIT.fullmatch(words_of(name)))


def _counts_rows(data: Usable, j: int) -> bool:
    """Whether it has each whole number from 0 or 1 on once, in the table as it was given."""
    column = data.rows.source.series(j)
    if column.dtype.kind not in "iuf" or not column.is_unique or column.hasnans:
        return False
    return column.min() in (0, 1) and column.max() - column.min() == len(column) - 1


def _follows_target(data: Usable, values: Array) -> bool:
    """As a row's number does in a file that was sorted by the target."""
    target = data.rows.outcome["target"].values[np.argsort(values)]
    steps, n_values = np.diff(target), len(np.unique(target))
    is_grouped = np.count_nonzero(steps) == n_values - 1 and n_values <= len(target) / 3
    return len(target) >= FEWEST_UNITS and bool(
        (steps >= 0).all() or (steps <= 0).all() or is_grouped
    )


def _is_identifier(data: Usable, j: int) -> bool:
    """Both its name and its values must say so."""
    variable = data.variable(j)
    values, words = variable.values[~np.isnan(variable.values)], words_of(variable.name)
    if variable.origin is not None or (values % 1).any():
        return False
    distinct, counts = np.unique(values, return_counts=True)
    if ID_NAME.search(variable.name):
        return counts.max() == 1 or len(distinct) >= FEWEST_UNITS
    if _UNIT.fullmatch(words):
        # An amount, such as the size of a litter, has common values and rare ones.
        is_even = counts.std() < counts.mean() / 2 or counts.max() < len(values) / 20
        return len(distinct) >= FEWEST_UNITS and (is_even or variable.levels is not None)
    if _PHONE.fullmatch(words) and variable.levels is None:
        digits = np.log10(np.maximum(distinct, 1)) // 1 + 1
        return digits.min() >= PHONE_DIGITS and np.ptp(digits) <= 2 and (distinct % 10).any()
    if variable.levels is not None or not _counts_rows(data, j):
        return False
    if _ROW_NUMBER.fullmatch(words):
        return True
    return not _CLOCK.search(words) and _follows_target(data, values)


def _is_free_text(variable: Variable) -> bool:
    present = np.count_nonzero(~np.isnan(variable.values))
    return len(variable.levels or ()) > max(3, present / 2)


def _may_identify(data: Usable) -> list[int]:
    """An array's columns have no names to go by."""
    source, profile = data.rows.source, data.profile
    is_named = profile.numbers >= source.n_in_matrix
    may_count = (profile.stats.low >= 0) & (profile.stats.high <= source.n_rows)
    may_count &= profile.stats.high - profile.stats.low >= profile.n_rows - 1
    reads_words, found = is_named.sum() < MOST_NAMES_READ, []
    for j, counts in zip(profile.numbers[is_named].tolist(), may_count[is_named], strict=True):
        name = source.names[j]
        words = words_of(name) if reads_words else "?"
        if counts or ID_NAME.search(name) or _UNIT.fullmatch(words) or _PHONE.fullmatch(words):
            found.append(j)
    return found


def guess(data: Usable) -> Iterator[Decision]:
    wanted, others = data.rows.roles.wanted, data.rows.columns.others
    ids = [j for j in _may_identify(data) if j not in wanted and _is_identifier(data, j)]
    texts = [j for j in others if j not in wanted and j not in ids and _is_free_text(others[j])]
    found = {
        "IDs or row numbers": ids,
        "free text (few values repeat)": [j for j in texts if not others[j].is_date],
        "dates that cannot be read as 2024-02-01 can,": [j for j in texts if others[j].is_date],
    }
    for kind, columns in found.items():
        if columns:
            names = list(map(data.name, columns))
            yield SetAside(
                note_about("set_aside", names, f"Set aside {kind} in", f". {KEEP}"), columns
            )
    for j in sorted(others.keys() & data.rows.roles.adjust):
        if others[j].levels is None and ID_NAME.search(others[j].name):
            before = "Adjusted for the size of the numbers in"
            after = ". If its values are labels, name it in categorical (--categorical) too."
            yield Decision(
                note_about("labels_as_numbers", [others[j].name], before, after, "warning")
            )

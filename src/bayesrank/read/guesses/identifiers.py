"""Columns that only tell rows apart: IDs, row numbers and free text."""

import re
from collections.abc import Iterator

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note, note_about
from bayesrank._support.thresholds import MOST_NAMES_READ
from bayesrank.read.columns.variable import words_of
from bayesrank.read.guesses.decisions import Decision, SetAside
from bayesrank.read.usable import Usable

FEWEST_UNITS = 10  # among fewer, a term for each costs little
PHONE_DIGITS, MOST_COUNTERS = 7, 20
SMOOTH = 0.6  # the median change in the log of successive steps, which is 1.1 in a sorted sample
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
    r"\b(t|time|second|minute|hour|day|week|month|quarter|year|yr|age|period|step|cycle|trial"
    r"|dose)s?\b"
)


def names_units(name: str) -> bool:
    return bool(ID_NAME.search(name) or _UNIT.fullmatch(words_of(name)))


def _first_of_count(data: Usable, j: int) -> float | None:
    """Its least value, if it has each number of a run once, in the table as it was given."""
    column = data.rows.source.series(j)
    if column.dtype.kind not in "iuf" or not column.is_unique or column.hasnans:
        return None
    return column.min() if column.max() - column.min() == len(column) - 1 else None


def _is_sorted(values: Array) -> bool:
    """As a sample is after sorting. A curve that rises does so by more even steps."""
    steps, n_values = np.diff(values), len(np.unique(values))
    if n_values <= len(values) / 3:
        return 0 < int(np.count_nonzero(steps)) == n_values - 1
    if not ((steps >= 0).all() or (steps <= 0).all()):
        return False
    return bool(not steps.all() or np.median(np.abs(np.diff(np.log(np.abs(steps))))) > SMOOTH)


def _follows_outcome(data: Usable, j: int) -> bool:
    """As a row's number does in a file that was sorted by the outcome."""
    variable, outcome = data.variable(j), data.rows.outcome
    values = variable.values
    if variable.levels or variable.origin or len(values) < FEWEST_UNITS or (values % 1).any():
        return False
    distinct, order = np.unique(values, return_index=True)
    if len(distinct) < len(values) or _CLOCK.search(words_of(variable.name)):
        return False
    parts = [outcome[role] for role in ("target", "event") if role in outcome]
    return any(_is_sorted(part.values[order]) for part in parts)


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
    if variable.levels is not None:
        return False
    if _ROW_NUMBER.fullmatch(words):
        return _first_of_count(data, j) is not None or _follows_outcome(data, j)
    return _first_of_count(data, j) in (0, 1) and _follows_outcome(data, j)


def _may_number_rows(data: Usable) -> list[int]:
    """The narrowest of the columns that have room for a different whole number in each row."""
    profile, (present, _, _, low, high) = data.profile, data.profile.stats
    if data.rows.columns.matrix.is_remote:
        return []
    has_room = (present == profile.n_rows) & (low >= 0) & (high - low >= profile.n_rows - 1)
    has_room &= (low % 1 == 0) & (high % 1 == 0)
    narrowest = np.argsort((high - low)[has_room], kind="stable")[:MOST_COUNTERS]
    return profile.numbers[has_room][narrowest].tolist()


def _named_as_ids(data: Usable) -> list[int]:
    """An array's columns have no names to go by."""
    numbers = data.profile.numbers[data.profile.numbers >= data.rows.source.n_in_matrix].tolist()
    if len(numbers) >= MOST_NAMES_READ:
        return [j for j in numbers if ID_NAME.search(data.name(j))]
    return [
        j for j in numbers if names_units(data.name(j)) or _PHONE.fullmatch(words_of(data.name(j)))
    ]


def _set_aside(data: Usable, columns: list[int], what: str, remedy: str) -> Iterator[Decision]:
    if columns:
        names = list(map(data.name, columns))
        yield SetAside(note_about("set_aside", names, f"Set aside {what} in", remedy), columns)


def _doubts(data: Usable, counters: list[int]) -> Iterator[Note]:
    """About columns that stay, as only their names or only their values say that they are IDs."""
    if names := [data.name(j) for j in counters if _follows_outcome(data, j)]:
        before = "The rows have the order of the outcome in"
        after = (
            ". Such a column may number the rows of a sorted file. It then hides the other "
            "features: name it in exclude (--exclude)."
        )
        yield note_about("sorted_by_target", names, before, after, "warning")
    others = data.rows.columns.others
    adjusted = [others[j] for j in data.rows.roles.adjust if j in others]
    if names := [each.name for each in adjusted if not each.levels and ID_NAME.search(each.name)]:
        before = "Adjusted for the size of the numbers in"
        after = ". If its values are labels, name it in categorical (--categorical) too."
        yield note_about("labels_as_numbers", names, before, after, "warning")


def guess(data: Usable) -> Iterator[Decision]:
    wanted, others = data.rows.roles.wanted, data.rows.columns.others
    counters = set(_may_number_rows(data)) - wanted
    suspects = counters.union(_named_as_ids(data)) - wanted
    ids = [j for j in sorted(suspects) if _is_identifier(data, j)]
    texts = [j for j in others if others[j].seldom_repeats and j not in wanted and j not in ids]
    dates = [j for j in texts if others[j].is_date]
    texts = [j for j in texts if j not in dates]
    keep = ". To rank such a column, name it in keep (--keep)."
    yield from _set_aside(data, ids, "IDs or row numbers", keep)
    yield from _set_aside(data, texts, "free text (few values repeat)", keep)
    rewrite = ". To rank such a column, write it as 2024-02-01 14:30."
    yield from _set_aside(data, dates, "dates or times that cannot be read", rewrite)
    yield from map(Decision, _doubts(data, sorted(counters.difference(ids))))

"""Columns of a survival study that were given as features."""

import re
from collections.abc import Iterator

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank._support.notes import Note
from bayesrank._support.thresholds import MOST_NAMES_READ
from bayesrank.read.columns.variable import Variable, words_of
from bayesrank.read.guesses.decisions import ChangeOutcome, Decision
from bayesrank.read.inputs.roles import Request
from bayesrank.read.outcome.survival import STATUS, TIME
from bayesrank.read.usable import Usable

_START = re.compile(r"(t|time)? ?(start|begin|entry|enter)( ?(time|day|age))?|t(ime)? ?[01]")
FEWEST_SPELLS = 10


def _starts(data: Usable, features: Array, time: Variable) -> Iterator[Decision]:
    """The column that beyond doubt holds the starts of a subject's spells."""
    for j in features.tolist():
        starts = data.variable(j)
        later = np.flatnonzero(starts.values[1:] > 0) + 1
        if starts.levels or not len(later) or not (starts.values < time.values).all():
            continue
        follows_on = np.mean(starts.values[later] == time.values[later - 1]) > 0.9
        if len(later) >= FEWEST_SPELLS and follows_on and not starts.origin:
            text = (
                f"Took {starts.name!r} as the time from which a row is at risk, since each spell "
                "starts where the one before it stops. To rank it instead, name it in keep "
                "(--keep)."
            )
            yield ChangeOutcome(Note("entry", text, (starts.name,)), "entry", starts, j)
            return
        if _START.fullmatch(words_of(starts.name)):
            raise InputError(
                f"{starts.name!r} is below {time.name!r} in every row, as the start of a time at "
                f"risk is. If it is that, use entry={starts.name!r} (--entry). If not, name it in "
                "keep (--keep) or exclude."
            )


def _refuse_ignored_status(data: Usable, features: Array, time: Variable) -> None:
    if time.levels or not TIME.fullmatch(words_of(time.name)) or len(np.unique(time.values)) < 5:
        return
    for j in features.tolist():
        name = data.name(j)
        if STATUS.fullmatch(words_of(name)) and 2 <= data.rows.source.series(j).nunique() <= 4:
            raise InputError(
                f"{time.name!r} and {name!r} look like a survival time and its event. If they "
                f"are, use event={name!r} (--event). If not, name {name!r} in keep (--keep) or "
                "exclude."
            )


def guess(data: Usable, request: Request) -> Iterator[Decision]:
    rows, numbers = data.rows, data.profile.numbers
    features = np.setdiff1d(numbers[numbers >= rows.source.n_in_matrix], list(rows.roles.wanted))
    if len(features) >= MOST_NAMES_READ:
        return
    if "event" in rows.outcome and "entry" not in rows.outcome:
        yield from _starts(data, features.astype(int), rows.outcome["target"])
    elif request.family == "auto" and rows.has_plain_target:
        _refuse_ignored_status(data, features.astype(int), rows.outcome["target"])

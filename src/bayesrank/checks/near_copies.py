"""Leading features that the data cannot tell apart."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import listing
from bayesrank._support.notes import Note
from bayesrank.checks.fitted import Fitted
from bayesrank.selection.marks import tracked_slots
from bayesrank.selection.sets import find_sets, holds_effect

MOST_NOTES = 5
SURE, SEARCHED_DRAWS = 0.95, 1000
ONE_MATTERS = "at least one of them matters, and the data cannot say which"


def _claim(fitted: Fitted, slots: Array, signals: list[Array]) -> str:
    """For near-copies that are not sure to hold an effect by themselves."""
    for signal in signals:
        if np.isin(signal, slots).any():
            others = fitted.data.names[
                fitted.posterior.draws.tracked[signal[~np.isin(signal, slots)]]
            ]
            return (
                f"one of them matters, or else a correlated feature ({listing(list(others), 3)}), "
                "and the data cannot say which"
            )
    return "the data cannot say which of them matters, if any"


def check(fitted: Fitted) -> Iterator[Note]:
    effects = fitted.posterior.draws.effects.reshape(fitted.posterior.draws.count, -1)
    named = fitted.answer.near_copies[:MOST_NOTES]
    slots = [tracked_slots(fitted.posterior.draws, members) for members in named]
    are_sure = [holds_effect(effects, fitted.answer.marks, each).mean() >= SURE for each in slots]
    needs_signals = not all(are_sure) and fitted.posterior.models[0].prior._can_select()
    step = len(effects) // SEARCHED_DRAWS + 1
    marks = replace(fitted.answer.marks, matters=fitted.answer.marks.pooled[::step])
    signals = (
        find_sets(effects[::step], marks, SURE, np.concatenate(slots)) if needs_signals else []
    )
    for members, each, is_sure in zip(named, slots, are_sure, strict=True):
        claim = ONE_MATTERS if is_sure else _claim(fitted, each, signals)
        names = tuple(fitted.data.names[members])
        text = f"These features are near-copies: {claim}: {listing(names)}."
        yield Note("near_copies", text, names)
    if others := tuple(
        fitted.data.names[members[0]] for members in fitted.answer.near_copies[MOST_NOTES:]
    ):
        text = f"These leading features have near-copies too: {listing(others, 20)}."
        yield Note("near_copies", text, others)

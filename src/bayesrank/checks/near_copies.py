"""Leading features that the data cannot tell apart."""

from collections.abc import Iterator

import numpy as np

from bayesrank._arrays import Array
from bayesrank._errors import listing
from bayesrank._notes import Note
from bayesrank.checks.fitted import Fitted
from bayesrank.ranking.marks import tracked_slots
from bayesrank.ranking.sets import find_sets, holds_effect

MOST_NOTES = 5
SURE = 0.95


def _claim(fitted: Fitted, effects: Array, slots: Array, signals: list[Array]) -> str:
    if holds_effect(effects, fitted.marks, slots).mean() >= SURE:
        return "at least one of them matters, and the data cannot say which"
    for signal in signals:
        if np.isin(signal, slots).any():
            others = fitted.names[fitted.draws.tracked[signal[~np.isin(signal, slots)]]]
            return (
                f"one of them matters, or else a correlated feature ({listing(list(others), 3)}), "
                "and the data cannot say which"
            )
    return "the data cannot say which of them matters, if any"


def check(fitted: Fitted) -> Iterator[Note]:
    effects = fitted.draws.effects.reshape(fitted.draws.count, -1)
    has_signals = fitted.near_copies and fitted.models[0].prior._can_select()
    signals = find_sets(effects, fitted.marks, SURE) if has_signals else []
    for members in fitted.near_copies[:MOST_NOTES]:
        claim = _claim(fitted, effects, tracked_slots(fitted.draws, members), signals)
        names = tuple(fitted.names[members])
        text = f"These features are near-copies: {claim}: {listing(names)}."
        yield Note("near_copies", text, names)
    if others := tuple(fitted.names[members[0]] for members in fitted.near_copies[MOST_NOTES:]):
        text = f"These leading features have near-copies too: {listing(others, 20)}."
        yield Note("near_copies", text, others)

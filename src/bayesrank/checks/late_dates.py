"""Dates that may follow from the outcome, such as the day of death or of discharge."""

import re
from collections.abc import Iterator

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note, note_about
from bayesrank.checks.fitted import Fitted
from bayesrank.read.columns.variable import Variable, words_of

FOLLOWS = 0.8  # a correlation
_AT_THE_END = re.compile(
    r"\b(death|died|dod|end|ended|last|discharged?|exit|outcome|event|closed|cancel\w*|churn\w*"
    r"|censor\w*|relapse|terminat\w*|follow ?up)\b"
)


def _correlation(first: Array, second: Array) -> float:
    both = np.isfinite(first + second)
    if both.sum() < 4 or not (np.ptp(first[both]) and np.ptp(second[both])):
        return 0.0
    return float(np.corrcoef(first[both], second[both])[0, 1])


def _may_follow(date: Variable, dates: list[Variable], outcome: dict[str, Variable]) -> bool:
    target, is_there = outcome["target"].values, ~np.isnan(date.values)
    if "event" in outcome and _correlation(date.values, target) > FOLLOWS / 2:
        return True  # an earlier entry makes for a longer time, and a later one never does
    if any(_correlation(date.values - other.values, target) > FOLLOWS for other in dates):
        return True  # of the two ends of a stay, the earlier is known beforehand
    result = outcome.get("event", outcome["target"]).values
    if abs(_correlation(is_there * 1.0, (result != result.min()) * 1.0)) > FOLLOWS:
        return True
    return bool(_AT_THE_END.search(words_of(date.name)))


def check(fitted: Fitted) -> Iterator[Note]:
    rows = fitted.prepared.table.rows
    dates = {j: each for j, each in rows.columns.others.items() if each.origin}
    matter = set(fitted.data.names[fitted.answer.prob_matters > 0.5])
    names = [
        date.name
        for j, date in dates.items()
        if date.name in matter and j not in rows.roles.kept
        if _may_follow(date, list(dates.values()), rows.outcome)
    ]
    if names:
        after = (
            ". If so they give it away, and hide other features: name them in exclude (--exclude)."
        )
        yield note_about(
            "late_date", names, "Dates may follow from the outcome in", after, "warning"
        )

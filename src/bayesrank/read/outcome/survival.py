"""The columns of a survival study: what the event is, and ways in which they are often misgiven."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, counted, listing
from bayesrank._support.notes import Notes
from bayesrank._support.thresholds import MOST_NAMES_READ
from bayesrank.read.columns.levels import find_level
from bayesrank.read.columns.variable import Variable, plainly_spelt, words_of
from bayesrank.read.inputs.source import Source

ROUNDING = 1.5e-8  # of the mean time, as in R's survival package
_NO_AND_YES = (("0", "1"), ("false", "true"), ("no", "yes"), ("n", "y"))
# These match a name's words.
_SURVIVAL = r"(os|pfs|dfs|rfs|dss|efs|fu|f|surv|survival|overall|follow ?up|vital|event|death)"
TIME = re.compile(
    rf"({_SURVIVAL} ?)*(time|days|weeks|months|years|duration|tenure)( (to|until|in) .*| \w+s)?"
    r"|follow ?up|survival|tte|t?stop"
)
STATUS = re.compile(
    rf"({_SURVIVAL} ?)*(status|stat|event|dead|death|died|deceased|cens|censor|censored|cnsr"
    r"|relapse|churn)( (event|observed|indicator|flag))?"
)
_MARKS_CENSORED = re.compile(r"cnsr|(is )?censored")
_MARKS_EVENTS = re.compile(r"(is )?(not |non ?|un)censored")
# These match a whole label. A code may come with its meaning, as in "0:LIVING".
_CENSORED_LABEL = re.compile(
    r"0( ?[:=].*)?|(right.)?censor(ed|ing)?|alive|living|none|no|no event|event.free"
    r"|lost( to follow.?up)?"
)


def events(column: Variable, positive: object, notes: Notes) -> tuple[Array, Array]:
    """1 for the event and 0 for any other row, and the same for the events that compete with it."""
    column = column.as_categories().on_rows(None)
    levels = column.levels or []
    spelt = list(map(plainly_spelt, levels))
    is_censored = [label == column.censored for label in levels]
    if column.censored is None:
        is_censored = [label == "censored" for label in spelt]
    if positive is not None:
        code = find_level(positive, levels, column.name, "positive")
    elif len(levels) == 2 and any(is_censored):
        code = is_censored.index(False)
    elif (pair := next((pair for pair in _NO_AND_YES if set(spelt) <= set(pair)), None)) is None:
        raise InputError(
            f"The event column {column.name!r} has the values {listing(levels)}, not 0 and 1. "
            "Say which is the event with positive (--positive)."
        )
    elif pair[1] not in spelt:
        raise InputError(
            f"There are no events: {column.name!r} is {levels[0]} in every row, so nothing "
            "can be learned about the hazard."
        )
    else:
        code = spelt.index(pair[1])
    others = [at for at in range(len(levels)) if at != code]
    if column.censored == levels[code]:
        raise InputError(f"{column.censored!r} cannot mean both the event and censored.")
    censored = [
        at
        for at in others
        if is_censored[at] or _CENSORED_LABEL.fullmatch(spelt[at]) or len(others) == 1
    ]
    if others and not censored:
        raise InputError(
            f"Beside the event {levels[code]!r}, {column.name!r} has "
            f"{listing([levels[at] for at in others])}. Give the label that means censored in "
            "censored (--censored). The others then compete with the event."
        )
    competing = [at for at in others if at not in censored]
    text = f"The event was {column.name!r} = {levels[code]!r}. "
    text += (
        f"Rows with {listing([levels[at] for at in censored])} were censored."
        if others
        else "No row was censored."
    )
    if competing:
        text += (
            f" Rows with {listing([levels[at] for at in competing])} left the risk set by a "
            "competing event, so the hazard ratios are cause-specific."
        )
    notes.add("positive_class", text, [column.name])
    return (column.values == code) * 1.0, np.isin(column.values, competing) * 1.0


def _from_censoring(column: Variable, notes: Notes) -> Variable:
    """Any value but 0 is a reason for censoring, as in the CDISC standard."""
    values = column.values
    if column.levels is not None:
        spelt = list(map(plainly_spelt, column.levels))
        if (pair := next((pair for pair in _NO_AND_YES if set(spelt) <= set(pair)), None)) is None:
            raise InputError(
                f"The censoring column {column.name!r} has {listing(column.levels)}, not 0 and 1. "
                "Give it as event (--event), and name the event's value in positive (--positive)."
            )
        values = np.append(np.array(spelt) == pair[1], np.nan)[
            np.nan_to_num(values, nan=-1).astype(int)
        ]
    text = (
        f"Took {column.name!r} to mark the censored rows, so the rows without that mark had the "
        "event."
    )
    notes.add("event_coding", text, [column.name])
    return Variable(f"not {column.name}", np.where(np.isnan(values), np.nan, values == 0))


def numeric_columns(source: Source, numbers: Array) -> dict[int, Array]:
    columns = (
        {j: source.series(j) for j in numbers.tolist()} if len(numbers) < MOST_NAMES_READ else {}
    )
    return {
        j: c.to_numpy(float, na_value=np.nan) for j, c in columns.items() if c.dtype.kind in "iuf"
    }


def _check_blank_times(outcome: dict[str, Variable], source: Source) -> None:
    time, is_blank = outcome["target"], np.isnan(outcome["target"].values)
    shares = pd.Series(is_blank).groupby(outcome["event"].values).agg(["mean", "sum"])
    is_lost = (shares["mean"] > 0.8) & (shares["sum"] >= 5)
    if not is_lost.any() or shares["mean"].min() > 0.5:
        return
    others = numeric_columns(source, np.arange(source.n_in_matrix, source.n_in_x))
    fitting = [
        source.names[j]
        for j, values in others.items()
        if np.isfinite(values[is_blank]).mean() > 0.8
    ]
    likely = [name for name in fitting if TIME.fullmatch(words_of(name))]
    remedy = f"follow_up={likely[0]!r} (--follow-up)" if likely else "follow_up (--follow-up)"
    raise InputError(
        f"{time.name!r} is blank in {counted(is_blank.sum(), 'row')}, which are nearly all those "
        f"with one value of {outcome['event'].name!r}. Without them the study would be of deaths "
        f"alone. Name the column with their time of follow-up: {remedy}."
    )


def without_censored_label(parts: dict[str, Any], source: Source) -> tuple[dict[str, Any], Any]:
    """Beside `event`, `censored` is no column. It is the event's label that means censored."""
    label = parts.get("censored")
    if "event" not in parts or label is None:
        return parts, None
    if np.ndim(label) or (isinstance(label, str) and label in source.by_name):
        raise InputError(
            "event (--event) and censored (--censored) say the same. Give one of them."
        )
    return {role: given for role, given in parts.items() if role != "censored"}, label


def _with_label_censored(event: Variable, label: object) -> Variable:
    event = event.as_categories()
    levels = event.levels or []
    return replace(event, censored=levels[find_level(label, levels, event.name, "censored")])


def with_one_time_and_event(
    outcome: dict[str, Variable],
    source: Source,
    positive: object,
    censored_label: object,
    notes: Notes,
) -> dict[str, Variable]:
    """`censored` becomes `event`, and `follow_up` fills the target's blanks."""
    outcome, event = dict(outcome), outcome.get("event")
    words = words_of(event.name) if event and positive is None else ""
    if event and censored_label is not None:
        outcome["event"] = _with_label_censored(event, censored_label)
    elif event and _MARKS_CENSORED.fullmatch(words):
        outcome["censored"] = event
    elif event and re.search("censor|cnsr", words) and not _MARKS_EVENTS.fullmatch(words):
        raise InputError(
            f"It is not clear whether {event.name!r} marks the censored rows or the events. For "
            f"the first, use censored={event.name!r} (--censored). For the second, add positive=1 "
            "(--positive)."
        )
    if "censored" in outcome:
        outcome["event"] = _from_censoring(outcome.pop("censored"), notes)
    if follow_up := outcome.pop("follow_up", None):
        if "event" not in outcome or follow_up.levels or outcome["target"].levels:
            raise InputError(
                "follow_up (--follow-up) needs numbers, a target of times, and event (--event)."
            )
        time, is_blank = outcome["target"], np.isnan(outcome["target"].values)
        outcome["target"] = replace(time, values=np.where(is_blank, follow_up.values, time.values))
        text = (
            f"Took the time from {follow_up.name!r} in the {counted(is_blank.sum(), 'row')} where "
            f"{time.name!r} is blank."
        )
        notes.add("reading", text, [follow_up.name])
    if "event" in outcome:
        _check_blank_times(outcome, source)
    return outcome


def times_at_risk(outcome: dict[str, Variable]) -> tuple[Array, Array]:
    """Each row's exit and entry. Times that differ only by rounding become the least of them."""
    given = [outcome[role].values for role in ("target", "entry") if role in outcome]
    distinct, places = np.unique(np.concatenate(given), return_inverse=True)
    is_new = np.diff(distinct, prepend=-np.inf) > ROUNDING * np.abs(distinct).mean()
    times = np.split(distinct[is_new][np.cumsum(is_new) - 1][places], len(given))
    return times[0], times[1] if "entry" in outcome else np.full(len(times[0]), -np.inf)

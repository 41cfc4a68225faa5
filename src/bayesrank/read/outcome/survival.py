"""The columns of a survival study: what the event is, and ways in which they are often misgiven."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, counted, listing
from bayesrank._support.notes import Notes
from bayesrank.read.columns.levels import find_level
from bayesrank.read.columns.variable import Variable, plainly_spelt, words_of
from bayesrank.read.inputs.source import Source

ROUNDING = 1.5e-8  # of the mean time, as in R's survival package
MOST_NAMES_READ = 5000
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
_START = re.compile(r"(t|time)? ?(start|begin|entry|enter)( ?(time|day|age))?|t(ime)? ?[01]")
_MARKS_CENSORED = re.compile(r"\b(cnsr|censored)\b")
_CENSORED_LABEL = re.compile(r"0|censor\w*|alive|none|no|no event|event.free")


def events(column: Variable, positive: object, notes: Notes) -> tuple[Array, Array]:
    """1 for the event and 0 for any other row, and the same for the events that compete with it."""
    column = column.as_categories().on_rows(None)
    levels = column.levels or []
    spelt = list(map(plainly_spelt, levels))
    if positive is not None:
        code = find_level(positive, levels, column.name, "positive")
    elif (pair := next((pair for pair in _NO_AND_YES if set(spelt) <= set(pair)), None)) is None:
        raise InputError(
            f"The event column {column.name!r} has the values {listing(levels)}, not 0 and 1. "
            "Say which is the event with positive (--positive). The others are then censored."
        )
    elif pair[1] not in spelt:
        raise InputError(
            f"There are no events: {column.name!r} is {levels[0]} in every row, so nothing "
            "can be learned about the hazard."
        )
    else:
        code = spelt.index(pair[1])
    others = [at for at in range(len(levels)) if at != code]
    censored = [at for at in others if _CENSORED_LABEL.match(spelt[at])] or others[:1]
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


def _numeric_columns(source: Source, numbers: Array) -> dict[int, Array]:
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
    others = _numeric_columns(source, np.arange(source.n_in_matrix, source.n_in_x))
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


def start_column(source: Source, features: Array, time: Variable, notes: Notes) -> int | None:
    """The one of the `features` that beyond doubt holds the starts of a subject's spells."""
    for j, starts in _numeric_columns(source, features[features >= source.n_in_matrix]).items():
        name, later = source.names[j], np.flatnonzero(starts[1:] > 0) + 1
        if not len(later) or not (starts < time.values)[np.isfinite(time.values)].all():
            continue
        if len(later) >= 10 and np.mean(starts[later] == time.values[later - 1]) > 0.9:
            text = (
                f"Took {name!r} as the time from which a row is at risk, since each spell starts "
                "where the one before it stops. To rank it instead, name it in keep (--keep)."
            )
            notes.add("entry", text, [name])
            return j
        if _START.fullmatch(words_of(name)):
            raise InputError(
                f"{name!r} is below {time.name!r} in every row, as the start of a time at risk "
                f"is. If it is that, use entry={name!r} (--entry). If not, name it in keep "
                "(--keep) or exclude."
            )
    return None


def refuse_ignored_status(source: Source, features: Array, time: Variable) -> None:
    if (
        time.levels is not None
        or not TIME.fullmatch(words_of(time.name))
        or len(np.unique(time.values)) < 5
    ):
        return
    for j in features[features >= source.n_in_matrix].tolist():
        name = source.names[j]
        if STATUS.fullmatch(words_of(name)) and 2 <= source.series(j).nunique() <= 4:
            raise InputError(
                f"{time.name!r} and {name!r} look like a survival time and its event. If they "
                f"are, use event={name!r} (--event). If not, name {name!r} in keep (--keep) or "
                "exclude."
            )


def with_one_time_and_event(
    outcome: dict[str, Variable], source: Source, positive: object, notes: Notes
) -> dict[str, Variable]:
    """`censored` becomes `event`, and `follow_up` fills the target's blanks."""
    outcome, event = dict(outcome), outcome.get("event")
    if event and "censored" in outcome:
        raise InputError(
            "event (--event) and censored (--censored) say the same. Give one of them."
        )
    if event and positive is None and _MARKS_CENSORED.search(words_of(event.name)):
        outcome["censored"] = event
    elif event and positive is None and "censor" in event.name.lower():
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

"""Earlier values of a column, as further columns that share its rank."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayesrank._support.errors import InputError, counted, listing
from bayesrank._support.notes import Notes
from bayesrank._support.thresholds import MOST_NAMES_READ
from bayesrank.read import order
from bayesrank.read.columns.variable import Variable, read_variable
from bayesrank.read.inputs.adjusters import adjusted_columns
from bayesrank.read.inputs.roles import Request
from bayesrank.read.inputs.source import Source
from bayesrank.study.series import Timeline


def lag_name(column: str, lag: int) -> str:
    return f"{column}[lag {lag}]"


@dataclass(frozen=True)
class Lags:
    counts: dict[str, int]  # by column
    time: str  # the column that orders the rows
    units: list[str]  # those that name the units of a panel
    step: float = 0.0  # the time of one lag, or 0 if a lag is one row

    def names_of(self, column: str) -> list[str]:
        return [lag_name(column, lag + 1) for lag in range(self.counts[column])]

    @property
    def names(self) -> list[str]:
        return [name for column in self.counts for name in self.names_of(column)]

    def _timeline(self, source: Source) -> Timeline:
        times = order.named_times(source, self.time).values
        labels = [order.column_named(source, name) for name in self.units]
        if any(each is None for each in labels):
            raise InputError(f"lags needs the units of the panel, in {listing(self.units)}.")
        units = order.joint_codes(*map(np.asarray, labels)) if labels else None
        timeline = Timeline.of(times, units)
        if (timeline.steps == 0).any():
            place = source.place(int(timeline.order[np.argmax(timeline.steps == 0)]))
            raise InputError(
                f"lags needs one row at a time, but {place} has the {self.time!r} of another. "
                "Name the column of the units in cluster (--cluster), or merge such rows."
            )
        return timeline

    def with_step(self, source: Source) -> "Lags":
        """If the times lie on a grid. Without weekends, Friday comes just before Monday."""
        timeline, time = self._timeline(source), order.named_times(source, self.time)
        steps = timeline.steps[np.isfinite(timeline.steps)] / timeline.usual_step
        is_grid = len(steps) and np.mean(np.abs(steps - steps.round()) < 0.15 * steps) > 0.95
        if time.origin is not None and timeline.usual_step == 1:
            weekdays = (pd.Timestamp(time.origin).day_of_week + time.values) % 7
            is_grid = is_grid and weekdays.max() >= 5
        is_grid = is_grid and np.mean(np.abs(steps - 1) < 0.15) > 0.5
        return replace(self, step=timeline.usual_step if is_grid else 0.0)

    def add_to(self, source: Source) -> None:
        timeline = self._timeline(source)
        moves = np.maximum(np.round(timeline.steps / self.step), 1) if self.step else 1
        # A unit starts too far from the last for any lag to reach it.
        moves = np.where(np.isinf(timeline.steps), np.inf, moves)
        places = np.cumsum(np.minimum(moves, max(self.counts.values()) + 1))
        places = places[np.argsort(timeline.order)]
        for name in self.counts:
            column = source.series(source.find(name, "lags")).set_axis(places)
            for lag, lagged in enumerate(self.names_of(name), 1):
                source.put(column.reindex(places - lag).reset_index(drop=True).rename(lagged))


def _time_of(source: Source, request: Request, others: dict[str, Variable]) -> Variable:
    found = []
    if order.is_automatic(request.ordered_by):
        dated = [
            order.as_times(source.series(source.by_name[name]), source)
            for name, each in others.items()
            if each.is_date
        ][:1]
        found = order.time_columns([*order.index_times(source), *dated, *others.values()])
    elif isinstance(request.ordered_by, str):
        found = [order.named_times(source, request.ordered_by)]
    if not found:
        raise InputError(
            "lags needs the order of the rows in time. Name its column in ordered_by "
            "(--ordered-by)."
        )
    return found[0]


def with_lags(source: Source, request: Request, notes: Notes) -> Request:
    """Adds their columns to `source`, and gives a request that ranks each with its own column."""
    if not request.lags:
        return request
    counts = {str(source.names[source.find(k, "lags")]): n for k, n in request.lags.items()}
    if (longest := max(counts.values())) > source.n_rows / 2:
        raise InputError(f"lags goes back {longest:,} rows, but there are only {source.n_rows:,}.")
    given = {each for each in request.outcome.values() if isinstance(each, str)}
    others = {
        name: read_variable(source.series(j), False, source.place, Notes())
        for j, name in enumerate(source.names[:MOST_NAMES_READ])
        if name not in {*counts, *given}
    }
    time, cluster = _time_of(source, request, others), request.outcome.get("cluster")
    labels = {name: each.values for name, each in others.items() if not (each.values % 1 > 0).any()}
    labels |= {str(each.name): each.to_numpy() for each in order.index_columns(source)}
    units = [cluster] if isinstance(cluster, str) else order.panel_columns(time.values, labels)
    lags = Lags(counts, time.name, units).with_step(source)
    lags.add_to(source)
    groups = {
        str(name): source.find_all(own, "groups") for name, own in (request.groups or {}).items()
    }
    adjust = adjusted_columns(source, request.adjust)
    for name in counts:
        j, lagged = source.by_name[name], source.find_all(lags.names_of(name), "lags")
        home = adjust if j in adjust else next((own for own in groups.values() if j in own), None)
        if home is None:  # the target's own earlier values are a feature too
            home = groups[name] = [] if name in given else [j]
        home += lagged
    within = f" within each {listing(units)}" if units else ""
    described = ", ".join(f"{counted(count, 'lag')} of {name!r}" for name, count in counts.items())
    notes.add("lags", f"Added {described}, in the order of {time.name!r}{within}.", counts)
    named = {name: list(source.names[own]) for name, own in groups.items()}
    return replace(request, groups=named, adjust=list(source.names[adjust]), lagged=lags)

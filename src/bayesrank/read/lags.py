"""Earlier values of a column, as further columns that share its rank."""

from dataclasses import dataclass, replace

import numpy as np

from bayesrank._support.errors import InputError, counted, listing
from bayesrank._support.notes import Notes
from bayesrank._support.thresholds import MOST_NAMES_READ
from bayesrank.read import order
from bayesrank.read.columns.variable import Variable, read_variable
from bayesrank.read.inputs.adjusters import adjusted_columns
from bayesrank.read.inputs.roles import Request
from bayesrank.read.inputs.source import Source
from bayesrank.study.series import Timeline


@dataclass(frozen=True)
class Lags:
    counts: dict[str, int]  # by column
    time: str  # the column that orders the rows
    units: list[str]  # those that name the units of a panel

    def names_of(self, column: str) -> list[str]:
        return [f"{column}[lag {lag + 1}]" for lag in range(self.counts[column])]

    @property
    def names(self) -> list[str]:
        return [name for column in self.counts for name in self.names_of(column)]

    def _timeline(self, source: Source) -> Timeline:
        index = order.index_column(source) if self.time == order.INDEX else None
        times = order.named_times(source, self.time if index is None else index.array).values
        labels = [source.series(source.find(name, "lags")).to_numpy() for name in self.units]
        timeline = Timeline.of(times, order.joint_codes(*labels) if labels else None)
        if (timeline.steps == 0).any():
            place = source.place(int(timeline.order[np.argmax(timeline.steps == 0)]))
            raise InputError(
                f"lags needs one row at a time, but {place} has the {self.time!r} of another. "
                "Name the column of the units in cluster (--cluster), or merge such rows."
            )
        return timeline

    def add_to(self, source: Source) -> None:
        timeline = self._timeline(source)
        for name in self.counts:
            column = source.series(source.find(name, "lags")).reset_index(drop=True)
            for lag, lagged in enumerate(self.names_of(name), 1):
                later, earlier = timeline.pairs(lag)
                values = column.iloc[earlier].set_axis(later).reindex(column.index)
                source.put(values.rename(lagged))


def _time_of(source: Source, request: Request, others: dict[str, Variable]) -> Variable:
    if not order.is_automatic(request.ordered_by):
        found = (
            [] if request.ordered_by is None else [order.named_times(source, request.ordered_by)]
        )
    elif (index := order.index_column(source)) is not None:
        found = [order.as_times(index, source)]
    else:
        dated = [name for name, each in others.items() if each.is_date]
        found = [order.named_times(source, name) for name in dated[:1]]
        found += order.time_columns(list(others.values()))
    if not found or found[0].name not in (order.INDEX, *source.by_name):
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
    units = [cluster] if isinstance(cluster, str) else order.panel_columns(time.values, labels)
    lags = Lags(counts, time.name, units)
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

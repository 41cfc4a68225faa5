"""What new rows need of a series."""

from dataclasses import replace

import numpy as np

from bayesrank.posterior.posterior import Posterior
from bayesrank.read import order
from bayesrank.results.latest import Latest
from bayesrank.terms.prepare import Prepared


def latest_errors(prepared: Prepared, posterior: Posterior) -> Latest | None:
    ordering, table = prepared.ordering, prepared.table
    if ordering is None or posterior.independent is None:
        return None
    covariance, state, rows = (
        table.outcome.study.covariance,
        posterior.independent.latest,
        table.rows,
    )
    if covariance is None or covariance.series is None or state is None:
        return None
    series, spread = covariance.series, table.outcome.spread
    latest = Latest(series.memory, has_echoes=bool(series.echoes), level=state.level * spread)
    if (time := ordering.time) is None:
        return latest
    latest = replace(latest, column=time.name, origin=time.origin, date_format=time.date_format)
    latest = replace(latest, slope=state.slope * spread, centre=state.centre)
    # IDs that were only found are not to be saved.
    known = [*map(table.name, table.profile.numbers), *(e.name for e in rows.outcome.values())]
    columns = [order.column_named(rows.source, name) for name in ordering.units if name in known]
    if len(ordering.units) > 1 or len(columns) < len(ordering.units):
        return latest
    firsts = np.unique(ordering.timeline.units, return_index=True)[1]
    is_dated = np.isfinite(time.values[firsts])
    if columns:
        if (column := columns[0]) is None:
            return latest
        labels = list(map(str, column.iloc[rows.numbers[firsts[is_dated]]]))
        latest = replace(latest, unit=ordering.units[0], labels=labels)
    errors = state.errors[is_dated] * spread
    return replace(latest, times=state.times[is_dated].tolist(), errors=errors.tolist())

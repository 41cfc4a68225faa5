"""What new rows need of a series."""

import numpy as np

from bayesrank.posterior.posterior import Posterior
from bayesrank.results.latest import Latest
from bayesrank.terms.prepare import Prepared


def latest_errors(prepared: Prepared, posterior: Posterior) -> Latest | None:
    ordering, covariance = prepared.ordering, prepared.table.outcome.study.covariance
    if ordering is None or covariance is None or covariance.series is None:
        return None
    assert posterior.independent is not None
    assert posterior.independent.latest is not None
    time, memory, rows = ordering.time, covariance.series.memory, prepared.table.rows
    # IDs that were only found are not to be saved.
    known = [
        *rows.source.names[prepared.table.profile.numbers],
        *(e.name for e in rows.outcome.values()),
    ]
    is_named = len(ordering.units) <= 1 and set(ordering.units) <= set(known) & set(
        rows.source.by_name
    )
    if time is None or not is_named:
        return Latest(None, None, None, None, [], [], [], memory)
    times, errors = posterior.independent.latest
    unit, labels = next(iter(ordering.units), None), []
    if unit is not None:
        firsts = rows.numbers[np.unique(ordering.timeline.units, return_index=True)[1]]
        labels = list(map(str, rows.source.series(rows.source.by_name[unit]).iloc[firsts]))
    errors = errors * prepared.table.outcome.spread
    dates = time.origin, time.date_format
    return Latest(time.name, *dates, unit, labels, times.tolist(), errors.tolist(), memory)

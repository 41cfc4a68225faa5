"""What strata leave to be learned: which of them carry information, and which columns vary."""

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, counted
from bayesrank._support.notes import Notes
from bayesrank._support.thresholds import CHUNK_CELLS
from bayesrank._support.workers import spans
from bayesrank.families import Response
from bayesrank.families.conditional import Conditional
from bayesrank.read.columns.in_use import dense_values
from bayesrank.read.rows import Rows
from bayesrank.read.usable import Usable


def with_informative_strata(rows: Rows, response: Response, notes: Notes) -> Rows:
    family = response.family
    assert isinstance(family, Conditional)
    is_informative = family.informative_strata(response.target, response.study)
    name = rows.outcome["strata"].name
    if is_informative.all():
        return rows
    if not is_informative.any():
        raise InputError(f"No stratum of {name!r} carries information: each has {family.lacks}.")
    count = int((~is_informative).sum())
    text = (
        f"{count:,} of the {len(is_informative):,} strata of {name!r} "
        f"{'carries' if count == 1 else 'carry'} no information, having {family.lacks}."
    )
    notes.add("uninformative_strata", text, [name])
    kept = np.flatnonzero(is_informative[response.study.stratum_codes])
    return rows.without_others(kept, f"in {counted(count, 'set')} with no information", notes)


def varying_within(data: Usable, strata: Array, notes: Notes) -> Usable:
    """Without columns such as those that sets were matched on, of which the data say nothing."""
    rows, profile = data.rows, data.profile
    order, sizes = np.argsort(strata, kind="stable"), np.bincount(strata)
    starts, varies = np.cumsum(sizes) - sizes, np.empty(len(profile.numbers), bool)
    least = 1e-9 * (profile.stats.high - profile.stats.low)
    for span in spans(len(varies), max(CHUNK_CELLS // len(strata), 1)):
        values = dense_values(rows.columns, profile.numbers[span])[order]
        ranges = np.fmax.reduceat(values, starts) - np.fmin.reduceat(values, starts)
        varies[span] = (ranges > least[span]).any(axis=0)
    for name in rows.source.names[profile.numbers[~varies]]:
        notes.about("left_out", name, "Left out", ", constant within every stratum.")
    return data.without(profile.numbers[~varies])

"""Set aside a column that was recorded in only one class, such as the month of death."""

import math

import numpy as np
from scipy.special import gammaln

from bayesrank._support.notes import Notes
from bayesrank.read.columns.in_use import KEEP, dense_values
from bayesrank.read.repairs.cleaning import Profile
from bayesrank.read.rows import MOST_CODES, Rows

ALPHA = 1e-3  # that any column's values would fall in one class by luck


def _log_choices(total: float, chosen: float) -> float:
    return float(gammaln(total + 1) - gammaln(total - chosen + 1))


def set_aside_one_class(rows: Rows, profile: Profile, notes: Notes) -> None:
    """Imputing it for other classes would invent an effect, and dropping rows would lose them."""
    classes = rows.outcome.get("event", rows.outcome["target"])
    if not profile.n_missing.any():
        return
    labels, codes, sizes = np.unique(classes.values, return_inverse=True, return_counts=True)
    if len(labels) < 2 or (classes.levels is None and len(labels) > MOST_CODES):
        return
    suspects = (profile.n_missing > 0) & (profile.stats.present <= sizes.max())
    suspects &= ~np.isin(profile.numbers, list(rows.roles.wanted))
    most, kept = math.log(ALPHA / np.count_nonzero(profile.n_missing)), np.ones(len(suspects), bool)
    for at in np.flatnonzero(suspects):
        seen = codes[~np.isnan(dense_values(rows.columns, profile.numbers[[at]])[:, 0])]
        if (seen != seen[0]).any():
            continue
        if _log_choices(sizes[seen[0]], len(seen)) - _log_choices(len(codes), len(seen)) < most:
            value = labels[seen[0]]
            label = f"{value:g}" if classes.levels is None else repr(classes.levels[int(value)])
            after = (
                f", with values only where {classes.name!r} is {label}. It probably follows from "
                f"the outcome, and filling in the other rows would invent an effect{KEEP}"
            )
            name = rows.source.names[profile.numbers[at]]
            notes.about("one_class", name, "Set aside", after, "warning")
            kept[at] = False
    profile.keep(kept, rows.columns)

"""Whether a target's few whole numbers are in order, or are only codes for classes.

If they are in order, a feature's mean rises or falls along them.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import chdtri

from bayesrank._support.arrays import Array
from bayesrank._support.workers import spans
from bayesrank.read.columns.in_use import dense_values
from bayesrank.read.repairs.cleaning import Profile
from bayesrank.read.rows import MOST_CODES, Rows

ALPHA = 1e-3
#: Of the differences between the classes, the part that is out of order: in the feature itself, and
#: beside the strongest feature's.
OWN_SHARE, SHARE_OF_STRONGEST = 0.5, 0.15
MOST_ROWS, MOST_CELLS, MOST_LEVELS, TESTED, FEWEST_IN_CLASS = 20_000, 50_000_000, 20, 30, 5


def _blocks(rows: Rows, profile: Profile, used: Array) -> Iterator[tuple[Array, Array]]:
    """Columns' numbers, and their (row, column) values. A category has a column for each level."""
    columns = rows.columns if len(used) == profile.n_rows else rows.columns.on_rows(used)
    labelled = {j: v for j, v in columns.others.items() if v.levels is not None}
    numbers = np.setdiff1d(profile.numbers, list(labelled))[: MOST_CELLS // len(used)]
    for span in spans(len(numbers), (1 << 21) // len(used)):
        yield numbers[span], dense_values(columns, numbers[span])
    for j, variable in labelled.items():
        if (count := len(variable.levels or ())) <= MOST_LEVELS:
            yield np.full(count, j), (variable.values[:, None] == np.arange(count)) * 1.0


def _standardised(values: Array) -> Array:
    is_missing = np.isnan(values)
    means = np.where(is_missing, 0, values).sum(axis=0) / np.maximum((~is_missing).sum(axis=0), 1)
    values = np.where(is_missing, 0, values - means)
    return values / np.maximum(values.std(axis=0), 1e-300)


def _disorder(means: Array, weights: Array) -> float:
    """The weighted squares that neither a rising nor a falling sequence fits."""
    from scipy.optimize import isotonic_regression  # slow to import, and seldom needed

    fits = (isotonic_regression(means, weights=weights, increasing=up).x for up in (True, False))
    return min(float(weights @ (means - fit) ** 2) for fit in fits)


def feature_out_of_order(rows: Rows, profile: Profile) -> str | None:
    """The name of one that sets a middle class apart, if there is one."""
    target = rows.outcome["target"]
    if target.levels is not None or set(rows.outcome) - {"target", "weights", "frequency"}:
        return None
    used = np.arange(0, profile.n_rows, profile.n_rows // MOST_ROWS + 1)
    distinct, sizes = np.unique(target.values[used], return_counts=True)
    if (distinct % 1).any() or not 3 <= len(distinct) <= min(MOST_CODES, len(used) / 3):
        return None
    distinct, sizes = distinct[sizes >= FEWEST_IN_CLASS], sizes[sizes >= FEWEST_IN_CLASS]
    shares, parts = (target.values[used] == distinct[:, None]) / sizes[:, None], []
    for numbers, values in _blocks(rows, profile, used) if len(distinct) > 2 else ():
        values = _standardised(np.clip(_standardised(values), -3, 3))
        parts.append((numbers, shares @ values, shares @ values**2))
    if not parts:
        return None
    numbers, means, squares = map(np.hstack, zip(*parts, strict=True))
    variances = squares - means**2
    variances = np.maximum(variances, sizes @ variances / sizes.sum() + 1e-9)
    between = sizes @ (means - sizes @ means / sizes.sum()) ** 2
    trend = np.polyfit(np.arange(len(sizes)), means, 1, w=np.sqrt(sizes))
    bent = sizes @ (means - np.vander(np.arange(len(sizes)), 2) @ trend) ** 2
    critical = chdtri(len(sizes) - 2, ALPHA / len(numbers))
    for at in np.argsort(-bent)[:TESTED]:
        least = max(OWN_SHARE * between[at], SHARE_OF_STRONGEST * between.max())
        if bent[at] > max(least, critical * variances[:, at].min()):
            own, precisions = means[:, at], sizes / variances[:, at]
            if _disorder(own, sizes * 1.0) > least and _disorder(own, precisions) > critical:
                return str(rows.source.names[numbers[at]])
    return None

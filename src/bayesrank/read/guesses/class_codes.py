"""Whether a target's few whole numbers are in order, or are only codes for classes.

If they are in order, a feature's mean rises or falls along them.
"""

import numpy as np
from scipy.special import chdtri

from bayesrank._support.arrays import Array
from bayesrank.read.guesses.features import blocks, some_rows, standardised
from bayesrank.read.rows import MOST_CODES
from bayesrank.read.usable import Usable

ALPHA = 1e-3
#: Of the differences between the classes, the part that is out of order: in the feature itself, and
#: beside the strongest feature's.
OWN_SHARE, SHARE_OF_STRONGEST = 0.5, 0.15
TESTED, FEWEST_IN_CLASS = 30, 5


def _disorder(means: Array, weights: Array) -> float:
    """The weighted squares that neither a rising nor a falling sequence fits."""
    from scipy.optimize import isotonic_regression  # slow to import, and seldom needed

    fits = (isotonic_regression(means, weights=weights, increasing=up).x for up in (True, False))
    return min(float(weights @ (means - fit) ** 2) for fit in fits)


def feature_out_of_order(data: Usable) -> str | None:
    """The name of one that sets a middle class apart, if there is one."""
    rows = data.rows
    target = rows.outcome["target"]
    if target.levels is not None or set(rows.outcome) - {"target", "weights", "frequency"}:
        return None
    used = some_rows(data)
    distinct, sizes = np.unique(target.values[used], return_counts=True)
    if (distinct % 1).any() or not 3 <= len(distinct) <= min(MOST_CODES, len(used) / 3):
        return None
    distinct, sizes = distinct[sizes >= FEWEST_IN_CLASS], sizes[sizes >= FEWEST_IN_CLASS]
    shares, parts = (target.values[used] == distinct[:, None]) / sizes[:, None], []
    for numbers, values in blocks(data, used) if len(distinct) > 2 else ():
        values = standardised(np.clip(values, -3, 3))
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

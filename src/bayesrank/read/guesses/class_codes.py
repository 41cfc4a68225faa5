"""Whether a target's few whole numbers are in order, or are only codes for classes.

If they are in order, a feature's mean rises or falls along them.
"""

import numpy as np
from scipy.special import chdtri

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Notes
from bayesrank.read.guesses.features import blocks, some_rows, standardised
from bayesrank.read.outcome.design import use
from bayesrank.read.rows import MOST_CODES
from bayesrank.read.usable import Usable

ALPHA = 1e-3
#: Of the differences between the classes, the part that is out of order: in the feature itself, and
#: beside the strongest feature's.
OWN_SHARE, SHARE_OF_STRONGEST = 0.5, 0.15
TESTED, FEWEST_IN_CLASS = 30, 5
FEWEST_COUNTS, FEWEST_GRADES = 5, 4  # distinct values
FADED = 0.2  # the rows of the highest count, over those of the commonest above zero
GRADED = 5.0  # χ² for each grade, in a feature that shows their order
ROUGH = 0.15  # of a feature's differences, the most that its line or parabola may leave


def _disorder(means: Array, weights: Array) -> float:
    """The weighted squares that neither a rising nor a falling sequence fits."""
    from scipy.optimize import isotonic_regression  # slow to import, and seldom needed

    fits = (isotonic_regression(means, weights=weights, increasing=up).x for up in (True, False))
    return min(float(weights @ (means - fit) ** 2) for fit in fits)


def _tested_values(target: Array) -> tuple[Array, Array]:
    """The target's values whose order is in doubt, and the rows of each."""
    distinct, sizes = np.unique(target, return_counts=True)
    if (distinct % 1).any() or not 3 <= len(distinct) <= min(MOST_CODES, len(target) / 3):
        return distinct[:0], sizes[:0]
    is_tested = sizes >= FEWEST_IN_CLASS
    # Counts fade out at the top. What decides whether they are zero need not decide their size.
    if distinct[0] == 0 and len(distinct) >= FEWEST_COUNTS and sizes[-1] < FADED * sizes[1:].max():
        is_tested[0] = False
    return distinct[is_tested], sizes[is_tested]


def _unexplained(means: Array, sizes: Array, degree: int) -> Array:
    """The weighted squares that a polynomial in the classes' order leaves of (class, feature)."""
    steps = np.arange(len(sizes))
    fit = np.polyfit(steps, means, degree, w=np.sqrt(sizes))
    return sizes @ (means - np.vander(steps, degree + 1) @ fit) ** 2


def _out_of_order(means: Array, variances: Array, sizes: Array) -> list[int]:
    """The features that set a middle class apart, the clearest first."""
    between, bent = _unexplained(means, sizes, 0), _unexplained(means, sizes, 1)
    critical, found = chdtri(len(sizes) - 2, ALPHA / len(bent)), []
    for at in np.argsort(-bent)[:TESTED].tolist():
        least = max(OWN_SHARE * between[at], SHARE_OF_STRONGEST * between.max())
        if bent[at] > max(least, critical * variances[:, at].min()):
            own, precisions = means[:, at], sizes / variances[:, at]
            if _disorder(own, sizes * 1.0) > least and _disorder(own, precisions) > critical:
                found.append(at)
    return found


def _are_grades(means: Array, sizes: Array, disordered: list[int]) -> bool:
    """Whether a feature climbs with every step, and those out of order only mark both ends."""
    between = _unexplained(means, sizes, 0)
    steps = np.diff(means, axis=0)
    climbs = ((steps > 0).all(axis=0) | (steps < 0).all(axis=0)) & (between > GRADED * len(sizes))
    climbs &= _unexplained(means, sizes, 1) < ROUGH * between
    is_smooth = _unexplained(means, sizes, 2) < ROUGH * between
    return bool(len(sizes) >= FEWEST_GRADES and climbs.any() and is_smooth[disordered].all())


def family_of_codes(data: Usable, notes: Notes) -> str | None:
    """The family for whole numbers that a feature does not follow in order. Otherwise None."""
    rows = data.rows
    target = rows.outcome["target"]
    if target.levels is not None or set(rows.outcome) - {"target", "weights", "frequency"}:
        return None
    used = some_rows(data)
    distinct, sizes = _tested_values(target.values[used])
    shares, parts = (target.values[used] == distinct[:, None]) / sizes[:, None], []
    for numbers, values in blocks(data, used) if len(distinct) > 2 else ():
        values = standardised(np.clip(values, -3, 3))
        parts.append((numbers, shares @ values, shares @ values**2))
    if not parts:
        return None
    numbers, means, squares = map(np.hstack, zip(*parts, strict=True))
    variances = squares - means**2
    variances = np.maximum(variances, sizes @ variances / sizes.sum() + 1e-9)
    if not (disordered := _out_of_order(means, variances, sizes)):
        return None
    name = str(rows.source.names[numbers[disordered[0]]])
    if (np.diff(distinct) == 1).all() and _are_grades(means, sizes, disordered):
        text = (
            f"Used the ordinal family, as the whole numbers of {target.name!r} look like grades. "
            f"{name!r} tells both ends from the middle, which raises no grade and so gains no "
            f"rank. To count that too, use {use('multinomial')}."
        )
        notes.add("family", text, [target.name])
        return "ordinal"
    text = (
        f"Used the multinomial family, as the whole numbers of {target.name!r} look like codes for "
        f"classes: {name!r} neither rises nor falls with them. If they are amounts or grades, "
        "use family='gaussian' or 'ordinal' (--family)."
    )
    notes.add("family", text, [target.name])
    return "multinomial"

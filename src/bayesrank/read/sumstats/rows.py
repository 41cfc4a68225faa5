"""Rows that have the correlations of summary statistics, once those are made to agree.

A linear model sees its data only through inner products, so these rows give the posterior that the
real ones would. Where the statistics are less sure than real rows, the rows say less.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, listing
from bayesrank._support.notes import Notes
from bayesrank.read.rows import LEAST_ROWS
from bayesrank.read.sumstats.correlations import ALL_PAIRS
from bayesrank.read.sumstats.flips import hidden_flips
from bayesrank.read.sumstats.mismatch import (
    FLOORS,
    ZERO,
    Mismatch,
    Rotated,
    find_mismatch,
    rotate,
    scores_of,
)
from bayesrank.read.sumstats.statistics import Statistics

MOST_REPAIR = 0.05  # the change in any correlation
SLIGHT = 0.01  # a floor that rounding explains
MOST_FLOOR_TO_FIT = 0.1
UNSIGNED = " ld has no negative value, so it may hold r²."


class MadeRows(NamedTuple):
    X: Array  # centred, and in standard deviations of each variant
    y: Array  # centred, with a variance of 1
    names: Array
    worth: int  # how many real rows they stand for


def _repaired(ld: Array, names: Array, notes: Notes) -> Array:
    """Without negative eigenvalues, which rounding and missing genotypes cause."""
    values, vectors = np.linalg.eigh(ld)
    if values[0] >= -ZERO and np.abs(np.diag(ld) - 1).max() <= ZERO:
        return ld
    root = vectors * np.sqrt(np.maximum(values, 0))
    root /= np.linalg.norm(root, axis=1, keepdims=True)
    repaired = root @ root.T
    change = np.abs(repaired - ld).max()
    if change > MOST_REPAIR:
        faults = vectors**2 @ np.maximum(-values, 0)
        culprits = names[np.argsort(-faults, kind="stable")[: (faults >= faults.max() / 2).sum()]]
        raise InputError(
            f"ld is far from positive semi-definite, so no data have these correlations: its "
            f"smallest eigenvalue is {values[0]:.2g}. The variants most at fault are "
            f"{listing(list(culprits))}. Compute every correlation from the same people and the "
            f"same alleles, and do not set small ones to zero. {ALL_PAIRS}"
        )
    if change > 1e-5:
        text = (
            "ld was not quite positive semi-definite. Making it so changed no correlation by "
            f"more than {change:.1g}."
        )
        notes.add("summary", text)
    return repaired


def _without_strays(given: Statistics, strays: dict[int, float], notes: Notes) -> Statistics:
    z = given.z.copy()
    scores = scores_of(given.z, given.counts)
    flipped = [j for j, size in strays.items() if abs(size - 2 * scores[j]) < abs(scores[j]) / 2]
    if len(strays) > max(len(z) // 5, 1):
        unsigned = UNSIGNED if given.ld.min() >= 0 else ""
        raise InputError(
            f"z and ld disagree for over a fifth of the variants: "
            f"{listing(list(given.names[list(strays)]))}."
            f"{unsigned} Check that both count the same alleles, in the same order of variants."
        )
    z[flipped] *= -1
    if flipped:
        text = (
            f"Reversed the sign of {listing(list(given.names[flipped]), 12)}, which the "
            "neighbouring variants contradict. z and ld probably count different alleles there."
        )
        notes.add("flipped_allele", text, given.names[flipped])
    if others := [j for j in strays if j not in flipped]:
        text = (
            f"Set aside {listing(list(given.names[others]), 12)}, whose z-scores do not fit those "
            "of the neighbouring variants. Check their alleles and numbers of rows."
        )
        notes.add("set_aside", text, given.names[others])
    return replace(given, z=z).of_variants(np.delete(np.arange(len(z)), others))


def _check_flips(given: Statistics, rotated: Rotated, floor: float) -> None:
    scores = scores_of(given.z, given.counts)
    if len(flips := hidden_flips(rotated, given.ld, scores, floor)):
        unsigned = UNSIGNED if given.ld.min() >= 0 else ""
        raise InputError(
            f"z and ld seem to count different alleles: they would agree far better with the signs "
            f"of {listing(list(given.names[flips]))} reversed.{unsigned} Give z as a table with "
            "each effect allele, its frequency, REF and ALT, or work out ld for the effect alleles."
        )


def _note_mismatch(found: Mismatch, n: int, notes: Notes) -> None:
    if found.inflation > 1 or found.floor > SLIGHT:
        text = (
            "The z-scores do not match ld exactly, as when it is from a reference panel. To allow "
            f"for that, the {n:,} rows count as {round(n / found.inflation):,}, and close variants "
            "are harder to tell apart. The study's own correlations would say more."
        )
        notes.add("ld_mismatch", text)


def rows_from_statistics(given: Statistics, notes: Notes) -> MadeRows:
    from scipy.fft import idct

    given = replace(given, ld=_repaired(given.ld, given.names, notes))
    n = int(given.counts.max())
    rotated = rotate(given.ld, given.counts)
    found = find_mismatch(rotated, scores_of(given.z, given.counts))
    if found.strays:
        given = _without_strays(given, found.strays, notes)
        rotated = rotate(given.ld, given.counts)
    _check_flips(given, rotated, found.floor)
    used = rotated.sizes > 0
    turned = rotated.axes @ scores_of(given.z, given.counts) / math.sqrt(given.counts.max())
    for floor in FLOORS[(found.floor <= FLOORS) & (max(found.floor, MOST_FLOOR_TO_FIT) >= FLOORS)]:
        roots = np.sqrt(rotated.sizes[used] + floor)
        along = turned[used] / roots
        left = 1 - float(along @ along)
        if left > -1e-7:
            break
    else:
        unsigned = UNSIGNED if given.ld.min() >= 0 > given.z.min() else ""
        raise InputError(
            f"z and ld cannot both come from {n:,} rows: the variants would explain more than all "
            f"of the variance. Check n, and that both count the same alleles.{unsigned}"
        )
    _note_mismatch(found, n, notes)
    count = max(1 + len(roots) + (left > ZERO), LEAST_ROWS)
    rows = np.zeros((count, len(given.z) + 1))
    rows[1 : len(roots) + 1] = np.column_stack([rotated.effects[used] / roots[:, None], along])
    if left > ZERO:
        rows[-1, -1] += math.sqrt(left)
    # The cosine transform keeps inner products, and turns the empty first row into the mean.
    rows = idct(rows, axis=0, norm="ortho")
    worth = max(round(n / found.inflation), LEAST_ROWS)
    return MadeRows(
        rows[:, :-1] * math.sqrt(worth), rows[:, -1] * math.sqrt(count), given.names, worth
    )

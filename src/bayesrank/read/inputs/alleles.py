"""Whether two files count the same allele of each variant."""

import numpy as np

from bayesrank._support.arrays import Array

_OTHER_STRAND = str.maketrans("ACGT", "TGCA")
UNKNOWN = ("", "0", ".", "?")  # PLINK writes these for an allele that nobody in the file has


def on_other_strand(alleles: Array) -> Array:
    return np.array([each.upper().translate(_OTHER_STRAND)[::-1] for each in alleles], object)


def _orientation(counted: str, other: str, wanted: str, unwanted: str) -> int:
    for sign in (1, -1):
        pairs = zip((counted, other)[::sign], (wanted, unwanted), strict=True)
        matches = [a == b for a, b in pairs if a not in UNKNOWN and b not in UNKNOWN]
        if matches and all(matches):
            return sign
    return 0


def orientations_as_written(counted: Array, others: Array, wanted: Array, unwanted: Array) -> Array:
    """1 where the wanted allele is counted, -1 where it is the other, and 0 for other alleles."""
    given = (np.char.upper(np.asarray(each, str)) for each in (counted, others, wanted, unwanted))
    return np.array(list(map(_orientation, *(each.tolist() for each in given))), float)


def orientations(counted: Array, others: Array, wanted: Array, unwanted: Array) -> Array:
    """The same, on either strand."""
    same = orientations_as_written(counted, others, wanted, unwanted)
    turned = orientations_as_written(
        counted, others, on_other_strand(wanted), on_other_strand(unwanted)
    )
    return np.where(same == 0, turned, same)

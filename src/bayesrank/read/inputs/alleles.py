"""Whether two files count the same allele of each variant."""

import numpy as np

from bayesrank._support.arrays import Array

_OTHER_STRAND = str.maketrans("ACGT", "TGCA")
UNKNOWN = ("", "0", ".")  # PLINK writes these for an allele that nobody in the file has


def _orientation(counted: str, other: str, wanted: str, unwanted: str) -> int:
    own, given = (counted, other), (wanted, unwanted)
    for theirs in (given, tuple(each.translate(_OTHER_STRAND)[::-1] for each in given)):
        for sign in (1, -1):
            pairs = zip(own[::sign], theirs, strict=True)
            matches = [a == b for a, b in pairs if a not in UNKNOWN and b not in UNKNOWN]
            if matches and all(matches):
                return sign
    return 0


def orientations(counted: Array, others: Array, wanted: Array, unwanted: Array | str = "") -> Array:
    """1 where the wanted allele is counted, -1 where it is the other, and 0 for other alleles."""
    given = np.broadcast_arrays(
        *(np.asarray(each, str) for each in (counted, others, wanted, unwanted))
    )
    return np.array(
        list(map(_orientation, *(np.char.upper(each).tolist() for each in given))), float
    )

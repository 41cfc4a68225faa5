"""Whether two files count the same allele of each variant."""

import numpy as np

from bayesrank._support.arrays import Array

_OTHER_STRAND = str.maketrans("ACGT", "TGCA")


def _orientation(counted: str, other: str, wanted: str) -> int:
    for each in (wanted, wanted.translate(_OTHER_STRAND)[::-1]):
        if each in (counted, other):
            return 1 if each == counted else -1
    return 0


def orientations(counted: Array, others: Array, wanted: Array) -> Array:
    """1 where the wanted allele is counted, -1 where it is the other, and 0 where it is neither."""
    cases = (np.char.upper(np.asarray(each, str)).tolist() for each in (counted, others, wanted))
    return np.array(list(map(_orientation, *cases)), float)

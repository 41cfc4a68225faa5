"""A pair of features, and the terms that stand for their interaction."""

from dataclasses import dataclass

import numpy as np

from bayesrank._arrays import Array

MOST_TERMS, ROWS_A_TERM = 100, 5


@dataclass
class Pair:
    """Its terms are the products of each centred term of one side with each of the other."""

    name: str
    sides: list[list[int]]  # the columns of each of the two
    #: For plots, some values of each side that is one column of numbers, ascending.
    values: list[list[float]]


def widest_pair(n_rows: int) -> int:
    """The most terms that a pair may have, to be searched."""
    return max(min(MOST_TERMS, n_rows // ROWS_A_TERM), 1)


def products(first: Array, second: Array) -> Array:
    """(row, term) from two (row, term), with the second's terms changing fastest."""
    return np.einsum("ij,ik->ijk", first, second).reshape(len(first), -1)

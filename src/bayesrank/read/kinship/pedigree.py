"""The relationships that a .fam file leads one to expect."""

from collections.abc import Hashable
from graphlib import CycleError, TopologicalSorter

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank._support.memory import require_memory

UNKNOWN = ("0", "-9", "NA", ".")
LARGEST_FAMILY = 50  # with no parents named. More who share an ID are a population or a batch
PARENTS = ["father", "mother"]


def _taken_for_siblings(fam: pd.DataFrame, has_parent: pd.Series) -> pd.Series:
    """Those who share a family ID, under which no parent is named."""
    families = fam["FID"].where(~fam["FID"].isin(UNKNOWN))
    sizes = families.map(families.value_counts())
    is_shared = (sizes > 1) & ~families.isin(families[has_parent])
    if not is_shared.any() or sizes[is_shared].median() > LARGEST_FAMILY:
        return pd.Series(False, fam.index)
    return is_shared & (sizes <= LARGEST_FAMILY) & (sizes < len(fam))


def _places_by_code(codes: Array) -> dict[Hashable, Array]:
    return {code: np.asarray(at) for code, at in pd.Series(codes).groupby(codes).indices.items()}


def _tabulated(parents: dict[int, Array]) -> pd.DataFrame:
    """The numerator relationship matrix of one family, by the tabular method."""
    try:
        order = [each for each in TopologicalSorter(parents).static_order() if each >= 0]
    except CycleError:
        raise InputError("In the .fam file, someone is their own ancestor.") from None
    size = len(order)
    require_memory(8.0 * size**2, f"A pedigree of {size:,} people", "Leave out early generations.")
    # The last row and column stay 0, and stand for any unknown parent.
    place = {person: i for i, person in enumerate(order)} | {-1: size}
    table = np.zeros((size + 1, size + 1))
    for i, person in enumerate(order):
        father, mother = (place[each] for each in parents[person])
        table[i, :i] = table[:i, i] = (table[father, :i] + table[mother, :i]) / 2
        table[i, i] = 1 + table[father, mother] / 2
    return pd.DataFrame(table[:size, :size], order, order)


class Pedigree:
    """Who descends from whom. A parent need not have a line in the file."""

    def __init__(self, fam: pd.DataFrame) -> None:
        named = fam[PARENTS].mask(fam[PARENTS].isin(UNKNOWN))
        has_parent = named.notna().any(axis=1)
        is_sibling = _taken_for_siblings(fam, has_parent)
        bases = ["the parents"] if has_parent.any() else []
        if is_sibling.any():
            bases.append("the shared family IDs (taken for siblings)")
            named.loc[is_sibling] = ["the father", "the mother"]  # an ID has no spaces
        self.basis = f"expected from {' and '.join(bases)}"
        # A parent's ID holds within the family, unless everyone has a family ID of their own.
        prefix = "" if fam["FID"].is_unique and fam["IID"].is_unique else fam["FID"] + " "
        keys = [prefix + each for each in (fam["IID"], named["father"], named["mother"])]
        codes, everyone = pd.factorize(pd.concat(keys))
        self._people, fathers, mothers = codes.reshape(3, -1)
        self._parents = np.full((len(everyone), 2), -1)
        self._parents[self._people] = np.column_stack([fathers, mothers])
        children, sides = np.nonzero(self._parents >= 0)
        links = (np.ones(len(children)), (children, self._parents[children, sides]))
        graph = sparse.csr_matrix(links, shape=(len(everyone), len(everyone)))
        self._families = connected_components(graph, directed=False)[1]

    def relates(self, places: Array) -> bool:
        """Whether any two of these people are in one family."""
        return not pd.Index(self._families[np.unique(self._people[places])]).is_unique

    def relationship(self, places: Array) -> Array:
        people, matrix = self._people[places], np.eye(len(places))
        members = _places_by_code(self._families)
        for family, rows in _places_by_code(self._families[people]).items():
            if len(members[family]) > 1 or len(rows) > 1:
                table = _tabulated({each: self._parents[each] for each in members[family]})
                matrix[np.ix_(rows, rows)] = table.loc[people[rows], people[rows]]
        return matrix

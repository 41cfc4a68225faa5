"""The features of `rank_draws`: lone columns, and groups that share a rank."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank._support.notes import Notes
from bayesrank.design.compress import square_root
from bayesrank.read.inputs.roles import Request, resolve_roles
from bayesrank.read.inputs.source import Source


def _members(groups: Any, names: Array, notes: Notes) -> dict[str, list[int]]:
    """As in `rank`. A name such as "site" also stands for its levels, such as "site[York]"."""
    if not groups:
        return {}
    known = set(names)

    def levels(name: Any) -> list[Any]:
        found = [] if name in known else [each for each in names if each.startswith(f"{name}[")]
        return found or [name]

    def columns(given: Any) -> list[Any]:
        if isinstance(given, set):
            given = list(given)
        return [level for name in np.array(given, object).ravel() for level in levels(name)]

    groups = {group: columns(given) for group, given in groups.items()}
    source = Source(pd.DataFrame(np.empty((0, len(names))), columns=names), notes)
    return resolve_roles(source, Request(groups=groups), {}).groups


class Features:
    """Constant columns belong to none. A group stands where its first column does."""

    def __init__(
        self,
        groups: Any,
        names: Array,
        spreads: Array,
        read: Callable[[Array], Array] | None,
        notes: Notes,
    ) -> None:
        """`read` gives chosen columns of X. Without it they are taken to be uncorrelated."""
        if not isinstance(groups, Mapping | None):
            raise InputError("groups must map each group's name to its columns: {'name': ['a']}.")
        labels = names.copy()
        for name, members in _members(groups, names, notes).items():
            labels[members] = name
        self.owners = np.full(len(names), -1)
        self.owners[spreads > 0], self.names = pd.factorize(labels[spreads > 0])
        sizes = np.append(np.bincount(self.owners[spreads > 0]), 0)
        self.is_lone = sizes[self.owners] == 1
        #: For each group, its columns and R, with R'R their correlations.
        self._groups = {}
        for feature in np.flatnonzero(sizes > 1):
            columns = np.flatnonzero(self.owners == feature)
            among = np.eye(len(columns)) if read is None else np.corrcoef(read(columns).T)
            self._groups[feature] = columns, square_root(among)
        if self._groups and read is None:
            notes.add("unscaled", "Without X, a group's columns were taken to be uncorrelated.")

    def effects(self, standardised: Array) -> Array:
        """(draw, feature) from (draw, column): √importance, signed for a lone column."""
        effects = np.empty((len(standardised), len(self.names)))
        effects[:, self.owners[self.is_lone]] = standardised[:, self.is_lone]
        for feature, (columns, root) in self._groups.items():
            effects[:, feature] = np.linalg.norm(standardised[:, columns] @ root.T, axis=1)
        return effects

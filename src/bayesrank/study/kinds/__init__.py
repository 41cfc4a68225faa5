"""Kinds of random effect, one file each.

A kind is a function that gives the effects which a table calls for. It gets the cluster columns,
from the most labels to the fewest, and a way to look up a complete column of numbers by its name.
"""

from collections.abc import Callable, Iterable

from bayesrank.study.kinds import intercepts
from bayesrank.study.random_effect import Covariate, Factor, RandomEffect

Lookup = Callable[[str], Covariate | None]
Kind = Callable[[list[Factor], Lookup], Iterable[RandomEffect]]

KINDS: list[Kind] = [intercepts.find]


def random_effects(factors: list[Factor], lookup: Lookup) -> tuple[RandomEffect, ...]:
    return tuple(effect for find in KINDS for effect in find(factors, lookup))

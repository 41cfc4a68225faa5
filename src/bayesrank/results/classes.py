"""Which features mark each class."""

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank.results.contents import Contents
from bayesrank.results.ratios import coefficient_quantiles

COLUMNS = ("rank", "rank_low", "rank_high", "direction")


def _of_grades(contents: Contents) -> Array:
    """One order serves every grade, and only the lowest and the highest have a direction."""
    table, level = contents.table, contents.facts.level
    low, high = coefficient_quantiles(
        contents.draws, contents.terms, contents.order, [1 - level, level]
    )
    ranks = table["rank"], np.floor(table["rank_low"]), np.ceil(table["rank_high"])
    found = np.tile([*ranks, (low > 0) * 1 - (high < 0)], (len(contents.facts.classes or ()), 1, 1))
    found[0, -1] *= -1
    found[1:-1, -1] = 0
    return found


def by_class(contents: Contents) -> pd.DataFrame:
    facts = contents.facts
    if contents.class_ranks is not None:
        ranks = contents.class_ranks[..., contents.order]
    elif facts.link is not None and facts.link.is_ordered:
        ranks = _of_grades(contents)
    else:
        raise InputError(
            f"bayesrank {facts.version} did not save ranks by class. Rank the data again."
            if facts.per_class
            else "Ranks by class need a ranking of the multinomial family, which a target of three "
            "or more classes gets. With two, the table and its ratios serve both."
        )
    values = ranks.reshape(-1, len(contents.order)).T
    columns = pd.MultiIndex.from_product([facts.classes or [], COLUMNS], names=["class", None])
    return pd.DataFrame(values.astype(np.int64), contents.table.index, columns)


def long_by_class(contents: Contents, top: int | None = None) -> pd.DataFrame:
    """A row for each class and feature, with each class's best first."""
    table = by_class(contents)
    parts = {
        label: pd.DataFrame(table[label]).sort_values("rank", kind="stable").iloc[:top]
        for label in contents.facts.classes or ()
    }
    return pd.concat(parts, names=["class"])


def markers(contents: Contents, top: int, dash: str = "–") -> dict[str, list[tuple[str, str]]]:
    """For each class, its first features, each with its direction and rank interval in words."""
    found: dict[str, list[tuple[str, str]]] = {}
    for (label, name), _, low, high, sign in long_by_class(contents, top).itertuples():
        ranks = f"ranks {low}{dash}{high}" if high > low else f"rank {low}"
        found.setdefault(label, []).append((name, ("", "higher, ", "lower, ")[sign] + ranks))
    return found

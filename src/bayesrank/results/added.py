"""What each feature has beyond its own terms: as columns of the table, and in words."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.terms.dataset import TermTable
from bayesrank.terms.encoder import Encoder
from bayesrank.terms.term import PERIODS, Pair, Steps

KINDS = ("curve", "levels", "gap")
#: Columns only of a table that needs them, each named for a term's word.
RARE_KINDS = ("cluster_mean", "changes_with_time", "suspect_values")


class Additions(NamedTuple):
    kinds: list[str]
    partners: list[str]  # without those in a pair that is ranked by itself

    def __str__(self) -> str:
        """Such as "curve, with dose, age"."""
        if not self.partners:
            return ", ".join(self.kinds)
        return ", ".join([*self.kinds, f"with {', '.join(self.partners)}"])


def additions(encoder: Encoder, terms: TermTable, names: Array) -> dict[int, Additions]:
    """By feature. `names` are those of the features."""
    found: dict[int, Additions] = defaultdict(lambda: Additions([], []))
    owners = terms.feature[encoder.first_terms * (len(terms.names) // len(encoder.centres))]
    for each in encoder.added:
        if each.is_doubtful:
            continue
        if not isinstance(each, Pair):
            if each.word not in (kinds := found[owners[each.columns[0]]].kinds):
                kinds.append(each.word)
        elif not each.is_ranked:
            for (j, *_), (k, *_) in (each.sides, each.sides[::-1]):
                found[owners[j]].partners.append(
                    names[owners[k]] if owners[k] >= 0 else encoder.columns[k]
                )
    return {int(feature): each for feature, each in found.items() if feature >= 0}


def added_columns(found: dict[int, Additions], n_features: int) -> dict[str, Array]:
    """By feature: 1 or 0 for each kind of term, and the number of partners."""
    counts = np.zeros((n_features, len(KINDS) + 1 + len(RARE_KINDS)), np.int64)
    for feature, each in found.items():
        kinds = ["curve" if kind in (*PERIODS, Steps.kind) else kind for kind in each.kinds]
        counts[feature] = (
            *(kind in kinds for kind in KINDS),
            len(each.partners),
            *(kind.replace("_", " ") in kinds for kind in RARE_KINDS),
        )
    columns = dict(zip([*KINDS, "partners", *RARE_KINDS], counts.T, strict=True))
    return {name: each for name, each in columns.items() if name not in RARE_KINDS or each.any()}

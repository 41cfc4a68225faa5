"""A category with very many levels keeps only the commonest apart."""

from collections.abc import Iterator

import numpy as np

from bayesrank._support.notes import Note
from bayesrank.read.columns.levels import POOLED, with_rare_levels_pooled
from bayesrank.read.guesses.decisions import Decision, Recode
from bayesrank.read.inputs.roles import Request
from bayesrank.read.usable import Usable

MANY_LEVELS = 200  # up to so many are never pooled
FEWEST_LEVELS, MOST_LEVELS = 20, 600
INDICATOR_CELLS = 20_000_000  # in the indicators of a pooled category's levels


def guess(data: Usable, request: Request) -> Iterator[Decision]:
    most = int(np.clip(INDICATOR_CELLS // data.profile.n_rows, FEWEST_LEVELS, MOST_LEVELS))
    for j, variable in data.rows.columns.others.items():
        count = len(variable.levels or ())
        if count > max(most, MANY_LEVELS) and j not in data.rows.roles.wanted:
            pooled = with_rare_levels_pooled(variable, most)
            share = np.mean(pooled.values == most - 1)
            text = (
                f"Pooled all but the {most - 1:,} commonest of the {count:,} levels of "
                f"{variable.name!r} as {POOLED!r}, which has {share:.0%} of the rows. To keep "
                "them apart, name the column in keep (--keep)."
            )
            yield Recode(Note("pooled_levels", text, (variable.name,)), j, pooled)

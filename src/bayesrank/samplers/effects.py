"""Which random effects the chains integrate out, and which they hold as columns."""

from typing import NamedTuple

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.study import RandomEffect, Study

MOST_SLOPES = 4  # in a block, whose cost grows as the cube of its width


class Effects(NamedTuple):
    """The study's, in their order."""

    block: tuple[RandomEffect, ...]  # an intercept and its slopes, for `moves.clusters`
    as_columns: tuple[RandomEffect, ...]  # for `moves.random_columns`

    def block_of_rows(self, coefs: Array) -> Array | float:
        """What the block adds to each row, from its (effect, cluster) coefficients."""
        return sum(effect.of_rows(own) for effect, own in zip(self.block, coefs, strict=True))


def _is_slope_of(effect: RandomEffect, intercept: RandomEffect) -> bool:
    is_slope = effect.covariate is not None and effect.precision is None
    return is_slope and np.array_equal(effect.factor.codes, intercept.factor.codes)


def split_effects(study: Study) -> Effects:
    effects = study.random_effects
    if study.clusters is None:
        return Effects((), effects)
    width = 1
    for effect in effects[1 : 1 + MOST_SLOPES]:
        if not _is_slope_of(effect, effects[0]):
            break
        width += 1
    return Effects(effects[:width], effects[width:])


def coefs_of_clusters(effects: tuple[RandomEffect, ...], of_columns: Array) -> list[Array]:
    """From the coefficients of these effects' columns, one effect after another."""
    parts = np.split(of_columns, np.cumsum([effect.n_clusters for effect in effects], dtype=int))
    return [effect.root @ own for effect, own in zip(effects, parts[:-1], strict=True)]

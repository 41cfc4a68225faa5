"""How large each move is for a model, and what warm-up has learned of it."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesrank.samplers import cost
from bayesrank.samplers.model import Model
from bayesrank.samplers.state import Subspace

# Up to this many columns, the working set is all of them. Tall data can afford more.
WHOLE_SET, WHOLE_SET_WHEN_TALL = 160, 500
SMALLEST_SET, LARGEST_SET = 64, 400
WIDEST = 32  # columns. A wider feature has a move of its own, and no part in the others
WIDEST_AMONG_FEW, FEW_COLUMNS = 64, 300  # as it may have to trade with the others
# Up to the first, collapsed rounds replace the working set. Up to the second, they join it.
MOST_COLLAPSED_ROWS, MOST_COVARIANCE_ROWS = 160, 4000
OFFERS = 14  # in a visit on the covariance
FEWEST_COLLAPSED_MOVES = 30
MOVES_A_FEATURE = 3  # on the swept matrix, in an iteration
MOST_PARTS = 4
SCALE_STEPS = 0.6, 6  # at p = n and at p = 32n


def by_width(shape: cost.Shape, square: float, wide: float) -> float:
    """A setting that goes from one value at p = n to another at p = 32n."""
    return float(np.interp(math.log2(shape.n_columns / shape.n_rows), (0, 5), (square, wide)))


def _set_size(model: Model, shape: cost.Shape) -> int:
    """0 for every column, or else the size that costs a little less than a sweep."""
    is_tall = model.n_rows >= 4 * shape.n_columns and "draw_weights" not in model.family.kernels
    if shape.n_columns <= (WHOLE_SET_WHEN_TALL if is_tall else WHOLE_SET):
        return 0
    budget, size = (0.7 if model.family.has_noise else 0.1) * cost.sweep(shape), SMALLEST_SET
    while size < LARGEST_SET and cost.gram(shape.n_rows, size) + cost.swept(size, size) < budget:
        size += 8
    return size


@dataclass
class Sizes:
    """The fields after `set_size` are what `tuning` learns."""

    model: Model
    shape: cost.Shape  # without the wide features
    widest: int
    set_size: int
    is_collapsed: bool
    #: The share of the time for collapsed rounds, when they only join the working set.
    collapsed_share: float = 0.0
    mean_weight: float = 1.0  # the rounds that are made for each that counts
    block_moves: float = 0.0
    #: Whether the surrogate is so close to the likelihood that little else is needed.
    is_faithful: bool = False
    #: Whether some coefficient has been thousands of times the noise.
    is_nearly_perfect: bool = False
    #: Whether the scale has been so large that the slab caps most features.
    is_capped: bool = False
    #: Directions in which columns cancel, if the other moves are slow along them.
    subspace: Subspace | None = None

    @classmethod
    def of(cls, model: Model, shape: cost.Shape, widest: int = 0) -> Self:
        widths = model.design.widths
        widest = widest or (WIDEST_AMONG_FEW if shape.n_columns <= FEW_COLUMNS else WIDEST)
        narrow = max(shape.n_columns - int(widths[widths > widest].sum()), 1)
        shape = cost.Shape(shape.n_rows, narrow, shape.cells * narrow / shape.n_columns)
        is_wide = model.n_rows < 1.5 * shape.n_columns
        is_collapsed = model.family.has_noise and is_wide and shape.n_rows <= MOST_COLLAPSED_ROWS
        is_collapsed &= not model.study.random_effects  # only the working set allows for them
        sizes = cls(model, shape, widest, _set_size(model, shape), is_collapsed)
        sizes.block_moves = sizes.swept_moves / (1 if model.family.has_noise else 4)
        return sizes

    @property
    def may_collapse(self) -> bool:
        is_wide = self.model.n_rows < 4 * self.shape.n_columns
        fits = self.model.family.has_noise and self.shape.n_rows <= MOST_COVARIANCE_ROWS
        return self.is_collapsed or (fits and is_wide and not self.model.random_starts)

    @property
    def relies_on_chosen_set(self) -> bool:
        """For numbers, with too many rows for collapsed rounds and too many columns for one set."""
        return self.model.family.has_noise and self.set_size > 0 and not self.is_collapsed

    @property
    def size(self) -> int:
        return (self.set_size or self.shape.n_columns) + len(self.model.fixed)

    @property
    def swept_moves(self) -> int:
        return MOVES_A_FEATURE * min(self.size, self.model.design.n_features + 4)

    @property
    def scale_steps(self) -> int:
        return round(by_width(self.shape, *SCALE_STEPS))

    @property
    def visit_share(self) -> float:
        return by_width(self.shape, 0.25, 0.6)

    @property
    def collapsed_moves(self) -> int:
        shape = self.shape
        moves = (
            max(shape.n_rows * by_width(shape, 0.4, 0.8), FEWEST_COLLAPSED_MOVES)
            + shape.n_columns / 1000
        )
        return round(moves) if self.model.prior._has_local_scales else 0

    @property
    def round_seconds(self) -> float:
        proposals = self.collapsed_moves * (1 + self.visit_share * OFFERS / 2)
        return cost.collapsed_round(self.shape, self.scale_steps, proposals)

    @property
    def parts(self) -> int:
        """An iteration sweeps only some features if the rest of it is much cheaper than all."""
        sweep_seconds = cost.sweep(self.shape)
        if self.is_collapsed:
            ratio = (sweep_seconds + cost.spread(self.shape)) / self.round_seconds
        else:
            ratio = sweep_seconds / cost.swept(self.size, self.swept_moves) / 1.5
        is_free = self.is_collapsed or not self.model.family.has_noise
        return min(math.ceil(ratio), MOST_PARTS) if is_free and self.set_size else 1

    @property
    def rarity(self) -> int:
        """The more rows for each column, the less a faithful surrogate needs checking."""
        rows_a_column = self.shape.n_rows / self.shape.n_columns
        return min(max(round(rows_a_column / 1000), 1), 6) if self.is_faithful else 1

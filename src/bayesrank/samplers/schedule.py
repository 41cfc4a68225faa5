"""Which moves make an iteration, and how much work each gets."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayesrank.samplers import cost
from bayesrank.samplers.model import Model
from bayesrank.samplers.moves.centred_scale import rescale_centred
from bayesrank.samplers.moves.classes import shift_classes
from bayesrank.samplers.moves.clusters import move_clusters
from bayesrank.samplers.moves.collapsed import move_collapsed
from bayesrank.samplers.moves.collinear import move_collinear
from bayesrank.samplers.moves.direct import move_directly
from bayesrank.samplers.moves.given_coefs import redraw_large_locals, redraw_variances
from bayesrank.samplers.moves.global_scale import rescale
from bayesrank.samplers.moves.hamiltonian import move_hamiltonian
from bayesrank.samplers.moves.noncentred_scale import rescale_noncentred
from bayesrank.samplers.moves.random_columns import move_random_columns
from bayesrank.samplers.moves.surrogate import expand, redraw_weights, update_family
from bayesrank.samplers.moves.sweep import sweep
from bayesrank.samplers.moves.wide import move_wide
from bayesrank.samplers.moves.working_set import choose_working_set, move_working_set
from bayesrank.samplers.state import Subspace

# Up to this many columns, the working set is all of them. Tall data can afford more.
WHOLE_SET, WHOLE_SET_WHEN_TALL = 160, 500
SMALLEST_SET, LARGEST_SET = 64, 400
WIDEST = 32  # columns. A wider feature has a move of its own, and no part in the others
WIDEST_AMONG_FEW, FEW_COLUMNS = 64, 300  # as it may have to trade with the others
# Up to the first, collapsed rounds replace the working set. Up to the second, they join it.
MOST_COLLAPSED_ROWS, MOST_COVARIANCE_ROWS = 160, 4000
RAREST_ROUND = 200  # iterations apart. Rarer ones cost time and memory, and hardly help to mix
OFFERS = 14  # in a visit on the covariance
FEWEST_COLLAPSED_MOVES = 30
MOVES_A_FEATURE = 3  # on the swept matrix, in an iteration
MOST_BLOCKS = 24
RESCALES, NONCENTRED_STEPS = 2, 4  # when the surrogate is not faithful
DIRECT_SHARE, DIRECT_SHARE_WHEN_WIDE = 0.3, 1.2  # of the time on the swept matrix and the sweep
CLASS_PASS = 0.6  # of the time of another likelihood, as that of classes is in single precision
RESCALE_SHARE, MOST_RESCALES = 0.12, 4  # on each side of the sweep, beside a chosen working set
MOST_CLASS_OFFERS = 10
MOST_SWEEPS, MOST_PARTS = 2, 4
COLLINEAR_SHARE = 0.3  # of the time of the other moves
COLLINEAR_STEPS_A_FEATURE, FEWEST_COLLINEAR_STEPS = 3, 4
CENTRED_STEPS = 6
CENTRED_SHARE, MOST_CENTRED = 0.2, 12  # of the time of the predictors' moves, and turns
SCALE_STEPS = 0.6, 6  # at p = n and at p = 32n


class Move(NamedTuple):
    kernel: Any
    argument: int = 1
    period: int = 1  # it is made once in this many iterations
    seconds: float = 0.0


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
class Schedule:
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
    def of(cls, model: Model, shape: cost.Shape, widest: int = 0) -> "Schedule":
        widths = model.design.widths
        widest = widest or (WIDEST_AMONG_FEW if shape.n_columns <= FEW_COLUMNS else WIDEST)
        narrow = max(shape.n_columns - int(widths[widths > widest].sum()), 1)
        shape = cost.Shape(shape.n_rows, narrow, shape.cells * narrow / shape.n_columns)
        is_wide = model.n_rows < 1.5 * shape.n_columns
        is_collapsed = model.family.has_noise and is_wide and shape.n_rows <= MOST_COLLAPSED_ROWS
        is_collapsed &= not model.study.random_effects  # only the working set allows for them
        schedule = cls(model, shape, widest, _set_size(model, shape), is_collapsed)
        schedule.block_moves = schedule.swept_moves / (1 if model.family.has_noise else 4)
        return schedule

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
    def _round_seconds(self) -> float:
        proposals = self.collapsed_moves * (1 + self.visit_share * OFFERS / 2)
        return cost.collapsed_round(self.shape, self.scale_steps, proposals)

    @property
    def parts(self) -> int:
        """An iteration sweeps only some features if the rest of it is much cheaper than all."""
        sweep_seconds = cost.sweep(self.shape)
        if self.is_collapsed:
            ratio = (sweep_seconds + cost.spread(self.shape)) / self._round_seconds
        else:
            ratio = sweep_seconds / cost.swept(self.size, self.swept_moves) / 1.5
        is_free = self.is_collapsed or not self.model.family.has_noise
        return min(math.ceil(ratio), MOST_PARTS) if is_free and self.set_size else 1

    @property
    def _rarity(self) -> int:
        """The more rows for each column, the less a faithful surrogate needs checking."""
        rows_a_column = self.shape.n_rows / self.shape.n_columns
        return min(max(round(rows_a_column / 1000), 1), 6) if self.is_faithful else 1

    def _rescale(self) -> Move:
        passes = self.model.n_predictors * cost.row_pass(self.shape.n_rows, 4)
        steps = 3 if self.model.family.has_noise else 4
        if self.is_faithful:
            steps = 2
        if self.relies_on_chosen_set:
            steps += 1
        if self.model.prior._has_indicators:
            steps += 4
        return Move(rescale, steps, 1, steps * passes + self.shape.n_columns * 1e-8)

    def _collapsed_moves(self) -> list[Move]:
        """Sweeps are cheap, and do well while p is near n. Wider data need the rounds more."""
        shape, a_round, a_sweep = self.shape, self._round_seconds, cost.sweep(self.shape)
        sweeps = min(max(round(0.5 * a_round / a_sweep), 1), MOST_SWEEPS)
        a_part = (a_sweep + cost.spread(shape) / sweeps) / self.parts
        rest = a_sweep + cost.kept_draw(shape) + sweeps * a_part
        rounds = max(round(by_width(shape, 0, 0.4) * rest / a_round), 1)
        collapsed = Move(move_collapsed, rounds, 1, self.mean_weight * rounds * a_round + a_sweep)
        return [collapsed] + [self._rescale(), Move(sweep, seconds=a_part)] * sweeps

    def _swept_blocks(self) -> list[Move]:
        size, n = self.size, self.shape.n_rows
        # Short blocks mean a poor surrogate, which gets less time.
        blocks = math.ceil(
            min(self.swept_moves / self.block_moves, 1 + self.block_moves, MOST_BLOCKS)
        )
        work = cost.swept(size, blocks * self.block_moves) + (blocks + 1) * cost.row_pass(n, size)
        is_new = self.set_size or "draw_weights" in self.model.family.kernels
        gram = cost.gram(n, size) if is_new else 0.0
        return [Move(choose_working_set, seconds=gram), Move(move_working_set, blocks, 1, work)]

    @property
    def _n_cluster_coefs(self) -> int:
        return sum(effect.n_clusters for effect in self.model.effects.block)

    def _random_effect_moves(self) -> list[Move]:
        model, n, moves = self.model, self.shape.n_rows, []
        if width := len(model.effects.block):
            count = self._n_cluster_coefs
            passes = (3 if model.family.has_noise else 7) * width
            seconds = cost.gram(count, self.size) + passes * cost.row_pass(n + count, 6)
            moves.append(Move(move_clusters, seconds=seconds))
        if model.random_starts:
            moves.append(Move(move_random_columns, seconds=cost.row_pass(n, len(model.fixed))))
        return moves

    def _rare_rounds(self, others: float) -> list[Move]:
        """Collapsed rounds now and then, beside moves that take the seconds `others`."""
        if not self.collapsed_share:
            return []
        seconds = self._round_seconds + cost.spread(self.shape) + cost.sweep(self.shape)
        period = math.ceil(seconds / (self.collapsed_share * others))
        if period > RAREST_ROUND and self.collapsed_share <= 1:
            return []
        return [Move(move_collapsed, 1, period, seconds)]

    def _moves_with_noise(self, gram: float, work: float, a_sweep: Move) -> list[Move]:
        sweeps = min(max(round(0.1 * work / a_sweep.seconds), 1), MOST_SWEEPS)
        rescale = self._rescale()
        others = work + gram + a_sweep.seconds
        rounds = self._rare_rounds(others)
        if self.set_size:
            # Each holds other features, so several move the scale much further than one long one.
            count = min(math.ceil(RESCALE_SHARE * others / rescale.seconds), MOST_RESCALES)
            return rounds + [rescale] * count + [a_sweep] * sweeps + [rescale] * count
        is_cheap = a_sweep.seconds <= 2 * cost.swept(self.size, self.block_moves)
        repeated = [rescale, a_sweep] if is_cheap else [rescale]
        return rounds + repeated * sweeps

    def _moves_on_surrogate(self, work: float, a_sweep: Move) -> list[Move]:
        seconds = 5 * cost.row_pass(self.shape.n_rows, self.size / (3 if self.set_size else 1))
        path = Move(move_hamiltonian, 1, 8 * self._rarity if self.is_faithful else 1, seconds)
        if self.is_faithful:
            return [path, a_sweep] if self.set_size else [path]
        if not self.set_size:
            return [path, self._direct(DIRECT_SHARE * work)]
        direct = self._direct(DIRECT_SHARE_WHEN_WIDE * (work + a_sweep.seconds) / 2)
        if self.model.n_predictors > 1:
            return [path, direct, a_sweep]
        return [path, direct, self._rescale(), direct, a_sweep]

    def _working_set_moves(self) -> list[Move]:
        choose, blocks = self._swept_blocks()
        a_sweep = Move(sweep, seconds=cost.sweep(self.shape) / self.parts)
        if self.model.family.has_noise:
            rest = self._moves_with_noise(choose.seconds, blocks.seconds, a_sweep)
        else:
            rest = self._moves_on_surrogate(blocks.seconds, a_sweep)
        return [choose, blocks, *self._random_effect_moves(), *rest]

    def _direct(self, seconds: float) -> Move:
        is_cheap = self.model.family.has_classes and self.set_size
        each = cost.row_pass(self.shape.n_rows, 3) * (CLASS_PASS if is_cheap else 1)
        return Move(move_directly, math.ceil(seconds / each), 1, seconds)

    def _collinear_moves(self, others: float) -> list[Move]:
        """Beside moves that take the seconds `others`."""
        if (space := self.subspace) is None:
            return []
        budget, a_step = COLLINEAR_SHARE * others, cost.qr(space.size + space.n_columns, space.size)
        steps = min(round(budget / a_step), COLLINEAR_STEPS_A_FEATURE * space.n_features)
        steps = max(steps, FEWEST_COLLINEAR_STEPS)
        if not self.model.prior._has_local_scales or self.model.prior._has_indicators:
            steps = 0
        seconds = cost.qr(self.shape.n_rows, space.size) + (steps + 2) * a_step
        period = max(round(seconds / budget), 1)
        return [Move(move_collinear, steps, period, seconds)] if period <= RAREST_ROUND else []

    def per_predictor(self) -> list[Move]:
        moves = self._collapsed_moves() if self.is_collapsed else self._working_set_moves()
        if (wide := self.model.design.n_columns - self.shape.n_columns) > 0:
            passes = 2 if self.model.family.is_gaussian else 6
            seconds = cost.row_pass(self.shape.n_rows, passes * wide) + wide * 2e-7
            moves.append(Move(move_wide, seconds=seconds))
        moves += self._collinear_moves(sum(move.seconds / move.period for move in moves))
        if not self.model.family.has_noise:
            return [Move(expand, self._rarity, 1, 2 * cost.row_pass(self.shape.n_rows, 2)), *moves]
        latent = Move(redraw_weights, seconds=self.shape.n_rows * 4e-8)
        return [latent, *moves] if "draw_weights" in self.model.family.kernels else moves

    def _centred_moves(self, given: Move) -> list[Move]:
        """Above the slab, the few least λ² pin the scale down, so the two move in turns."""
        count = self.model.n_predictors
        seconds = CENTRED_STEPS * count * self.model.design.n_features * 3e-8
        centred = Move(rescale_centred, CENTRED_STEPS, 1, seconds)
        if not self.is_capped:
            return [centred]
        others = count * sum(move.seconds / move.period for move in self.per_predictor())
        turns = math.ceil(CENTRED_SHARE * others / (given.seconds + centred.seconds))
        return [given, centred] * min(turns, MOST_CENTRED)

    def shared(self) -> list[Move]:
        family, shape, moves = self.model.family, self.shape, []
        count = self.model.n_predictors
        if family.link.per_class:
            offers = 1 if self.set_size else min(2 * count, MOST_CLASS_OFFERS)
            seconds = shape.n_columns * count * (offers + 2) * 6e-9
            moves.append(Move(shift_classes, offers, 1, seconds))
        prior, is_rough = self.model.prior, not (family.has_noise or self.is_faithful)
        is_continuous = prior._has_local_scales and not prior._has_indicators
        given = Move(redraw_large_locals, seconds=count * min(shape.n_columns, 100) * 2e-7)
        scales = []
        if is_continuous and (is_rough or self.model.design.has_groups):
            scales.append(given)
        if not family.has_noise:
            scales.append(self._rescale())
        moves += scales * (RESCALES if is_rough and is_continuous and not self.set_size else 1)
        if family.is_separable and not (self.is_faithful or self.set_size):
            seconds = NONCENTRED_STEPS * count * cost.row_pass(shape.n_rows, shape.n_columns)
            moves.append(Move(rescale_noncentred, NONCENTRED_STEPS, 1, seconds))
        if (self.is_nearly_perfect or self.is_capped) and is_continuous:
            moves += self._centred_moves(given)
        if not is_continuous:
            variances = Move(redraw_variances, seconds=count * shape.n_columns * 5e-9)
            moves.append(variances)
            if count > 1:
                moves += [self._rescale(), variances]
        if "update" in family.kernels and self.model.summary is None:
            moves.append(Move(update_family, seconds=4 * cost.row_pass(shape.n_rows, 0)))
        return moves

    def seconds(self) -> float:
        """Of an iteration."""
        each, shared = (
            sum(m.seconds / m.period for m in ms) for ms in (self.per_predictor(), self.shared())
        )
        return self.model.n_predictors * (each + cost.kept_draw(self.shape)) + shared

    @property
    def thin(self) -> int:
        """Iterations for each kept draw. With very wide data, keeping one is the dearer part."""
        family = self.model.family
        is_dear = self.model.n_predictors > 1 or cost.kept_draw(self.shape) > 0.4 * self.seconds()
        return 2 if self.set_size and is_dear and not family.has_noise else 1

    def memory(self) -> float:
        """Of one chain, in bytes."""
        n, count = self.shape.n_rows, self.model.n_predictors
        vectors = (12 * self.shape.n_columns + 8 * n) * count + 8 * n
        return 8.0 * (vectors + (count + 3) * (2 * self.size) ** 2 + 4 * n * n * self.may_collapse)

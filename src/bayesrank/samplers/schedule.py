"""An iteration: a recipe, and the moves that a model's wide features, effects and family add."""

import math

from bayesrank.samplers import cost
from bayesrank.samplers.moves.centred_scale import rescale_centred
from bayesrank.samplers.moves.classes import shift_classes
from bayesrank.samplers.moves.clusters import move_clusters
from bayesrank.samplers.moves.collinear import move_collinear
from bayesrank.samplers.moves.given_coefs import redraw_large_locals, redraw_variances
from bayesrank.samplers.moves.noncentred_scale import rescale_noncentred
from bayesrank.samplers.moves.random_columns import move_random_columns
from bayesrank.samplers.moves.surrogate import expand, redraw_weights, update_family
from bayesrank.samplers.moves.wide import move_wide
from bayesrank.samplers.recipes import (
    RAREST_ROUND,
    Move,
    a_rescale,
    recipe_for,
    seconds_of,
    working_set,
)
from bayesrank.samplers.sizes import Sizes

RESCALES, NONCENTRED_STEPS = 2, 4  # when the surrogate is not faithful
MOST_CLASS_OFFERS = 10
COLLINEAR_SHARE = 0.3  # of the time of the other moves
COLLINEAR_STEPS_A_FEATURE, FEWEST_COLLINEAR_STEPS = 3, 4
CENTRED_STEPS = 6
CENTRED_SHARE, MOST_CENTRED = 0.2, 12  # of the time of the predictors' moves, and turns


class Schedule(Sizes):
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
        moves = [] if self.is_collapsed else working_set(self) + self._random_effect_moves()
        moves += recipe_for(self)(self)
        if (wide := self.model.design.n_columns - self.shape.n_columns) > 0:
            passes = 2 if self.model.family.is_gaussian else 6
            seconds = cost.row_pass(self.shape.n_rows, passes * wide) + wide * 2e-7
            moves.append(Move(move_wide, seconds=seconds))
        moves += self._collinear_moves(seconds_of(moves))
        if not self.model.family.has_noise:
            return [Move(expand, self.rarity, 1, 2 * cost.row_pass(self.shape.n_rows, 2)), *moves]
        latent = Move(redraw_weights, seconds=self.shape.n_rows * 4e-8)
        return [latent, *moves] if "draw_weights" in self.model.family.kernels else moves

    def _centred_moves(self, given: Move) -> list[Move]:
        """Above the slab, the few least λ² pin the scale down, so the two move in turns."""
        count = self.model.n_predictors
        seconds = CENTRED_STEPS * count * self.model.design.n_features * 3e-8
        centred = Move(rescale_centred, CENTRED_STEPS, 1, seconds)
        if not self.is_capped:
            return [centred]
        others = count * seconds_of(self.per_predictor())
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
            scales.append(a_rescale(self))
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
                moves += [a_rescale(self), variances]
        if "update" in family.kernels and self.model.summary is None:
            moves.append(Move(update_family, seconds=4 * cost.row_pass(shape.n_rows, 0)))
        return moves

    def seconds(self) -> float:
        """Of an iteration."""
        each, shared = seconds_of(self.per_predictor()), seconds_of(self.shared())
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

"""One Markov chain: which moves make an iteration, and what is kept of it."""

import math
import threading
from functools import partial

import numpy as np

from bayesrank._arrays import Array
from bayesrank._compile import KernelGenerator
from bayesrank.samplers import global_moves
from bayesrank.samplers.collapsed import Collapsed, suits
from bayesrank.samplers.cost import Shape
from bayesrank.samplers.marginal import move_block_and_scales, move_scales
from bayesrank.samplers.model import Batch, Model, State, class_contrasts, storage_type
from bayesrank.samplers.moves import Moves
from bayesrank.samplers.tuning import Tuning

# Rescaling also scales the rounding error in η, which is recomputed after this much growth.
MOST_DRIFT = 1e3


class Chain:
    """The model is passed to each call, so that a chain is small enough to send to a worker."""

    def __init__(self, rng: np.random.Generator, state: State, tuning: Tuning) -> None:
        self.rng, self.state, self.tuning = rng, state, tuning
        #: While it is set, it replaces the general moves of `step`.
        self.collapsed: Collapsed | None = None
        self.iterations = 0
        self._drift = 0.0
        self._adapted_at = 0
        self._recent = np.zeros(state.coefs.shape[1])
        # Sums of β and β² over the iterations after warm-up, kept or not.
        self.sums = np.zeros(state.coefs.shape)
        self.squares = np.zeros(state.coefs.shape[1])
        self.counted = 0

    @classmethod
    def start(cls, model: Model, seed: np.random.SeedSequence) -> "Chain":
        rng = KernelGenerator(np.random.SFC64(seed))
        chain = cls(rng, State.scattered(model, rng), Tuning(model))
        if suits(model, Shape.of(model.design)):
            chain.collapsed = Collapsed(model)
        return chain

    def step(self, model: Model) -> tuple[bool, bool]:
        """One iteration of the general moves. Says if they were accepted, and were exact."""
        rng, state, tuning = self.rng, self.state, self.tuning
        self.iterations += 1
        marginal = tuning.marginal_every > 0 and self.iterations % tuning.marginal_every == 0
        marginal &= len(state.coefs) == 1  # it moves a scale that all predictors share
        accepted = exact = True
        for k in range(len(state.coefs)):
            working = state.family.linearise(rng, state.eta, k, state.noise)
            moves, exact = Moves(rng, model, state, tuning, k, working), working.excess is None
            if tuning.everything is None:
                accepted = moves.corrected(moves.sweep)
            if marginal and moves.is_flat and tuning.everything is None:
                move_block_and_scales(moves)
            else:
                accepted &= moves.corrected(moves.block)
                if marginal:
                    moves.corrected(partial(move_scales, moves))
            if working.direct is not None:
                tuning.curvature_sums[k] += working.direct.curvatures
                if tuning.direct_rounds:
                    moves.direct_block()
        if len(state.coefs) > 1:
            global_moves.shift_classes(rng, model, state)
        root = global_moves.rescale_small(rng, model, state, tuning.unit * state.noise)
        if tuning.direct_rounds and state.family.has_classes:
            # Confident classes leave the size of η nearly free.
            root *= global_moves.rescale_small(rng, model, state, None)
        self._drift = self._drift * root + 1
        if self._drift > MOST_DRIFT:
            state.recompute_eta(model)
            self._drift = 0.0
        if not model.prior._has_local_scales:
            global_moves.redraw_common_scale(rng, model, state)
        if state.family.has_noise:
            global_moves.redraw_noise(rng, model, state)
        state.family.update(rng, state.eta)
        return accepted, exact

    def _count(self, coefs: Array, squares: Array, warming_up: bool) -> None:
        self._recent += squares
        if not warming_up:
            self.sums += coefs
            self.squares += squares
            self.counted += 1

    @property
    def _next_adaptation(self) -> int:
        """Adapting ever more rarely keeps the right limit (Chimisov et al. 2018)."""
        return math.ceil(1.4 * self._adapted_at + 3)

    def _adapt_if_due(self, model: Model) -> None:
        if self.iterations < self._next_adaptation:
            return
        importance = model.design.importance(self._recent)
        self.tuning.adapt(model, self.state, importance, self.iterations - self._adapted_at)
        if self.collapsed is not None:
            self.collapsed.adapt(model.design, self.tuning.importance)
        self._adapted_at, self._recent = self.iterations, np.zeros_like(self._recent)

    def _advance(self, model: Model, warming_up: bool) -> None:
        state = self.state
        accepted, exact = self.step(model)
        if exact and len(state.coefs) == 1:
            squares = state.squares[0]
        else:
            squares = (class_contrasts(state.coefs) ** 2).sum(axis=0)
        self._count(state.coefs, squares, warming_up)
        if warming_up:
            state.family.tune(state.eta, accepted)
        if self.iterations % 10 == 1:
            self.tuning.see_crowding(model, state)
        self._adapt_if_due(model)

    def _advance_collapsed(self, model: Model, most: int, warming_up: bool) -> Batch:
        """Some iterations. If effects dwarf the noise, the general moves take over for good."""
        assert self.collapsed is not None
        count = min(most, self.collapsed.longest_call, self._next_adaptation - self.iterations)
        trace = self.collapsed.run(self.rng, model, self.state, self.iterations, count)
        if len(trace.coefs) < count:
            self.collapsed = None
            self.tuning.take_over(model, self.state)
        self.iterations += len(trace.coefs)
        for coefs, squares in zip(trace.coefs, trace.squares, strict=True):
            self._count(coefs, squares, warming_up)
        self._adapt_if_due(model)
        scales, noises = trace.scales.T
        monitors = np.column_stack([np.log(scales / noises) / 2, noises])
        return Batch(trace.coefs[:, None], trace.fixed[:, None], monitors, noises[:, None])

    def run(
        self,
        model: Model,
        draws: int,
        thin: int,
        warming_up: bool,
        cancelled: threading.Event | None = None,
    ) -> Batch:
        state, dtype = self.state, storage_type(model.design.n_columns)
        batch = Batch(
            np.empty((draws, *state.coefs.shape), dtype),
            np.empty((draws, *state.fixed.shape)),
            np.empty((draws, 2)),
            np.empty((draws, len(state.family.parameter_names))),
        )
        start = self.iterations
        while (done := self.iterations - start) < draws * thin:
            if cancelled is not None and cancelled.is_set():
                raise InterruptedError
            draw = done // thin
            if self.collapsed is not None:
                steps = self._advance_collapsed(model, draws * thin - done, warming_up)
                for whole, part in zip(batch, steps, strict=True):
                    kept = part[-(done + 1) % thin :: thin]
                    whole[draw : draw + len(kept)] = kept
                continue
            self._advance(model, warming_up)
            if (done + 1) % thin == 0:
                batch.coefs[draw], batch.fixed[draw] = state.coefs, state.fixed
                information = max(state.family.information(state.eta, state.noise), 1e-12)
                batch.monitors[draw] = math.log(state.scale / state.noise) / 2, 1 / information
                batch.parameters[draw] = state.family.parameters(state.noise)
                if not warming_up:
                    state.family.observe(state.eta)
        return batch

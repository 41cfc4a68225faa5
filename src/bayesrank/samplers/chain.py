"""One Markov chain: which moves make an iteration, and what is kept of it."""

import math
import threading
from functools import partial

import numpy as np

from bayesrank._compile import KernelGenerator
from bayesrank.samplers import global_moves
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
        return cls(rng, State.scattered(model, rng), Tuning(model))

    def step(self, model: Model) -> tuple[bool, bool]:
        """One iteration. Says whether the sweep and block were accepted, and were exact."""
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

    def _advance(self, model: Model, warming_up: bool) -> None:
        state = self.state
        accepted, exact = self.step(model)
        if exact and len(state.coefs) == 1:
            squares = state.squares[0]
        else:
            squares = (class_contrasts(state.coefs) ** 2).sum(axis=0)
        self._recent += squares
        if warming_up:
            state.family.tune(state.eta, accepted)
        else:
            self.sums += state.coefs
            self.squares += squares
            self.counted += 1
        if self.iterations % 10 == 1:
            self.tuning.see_crowding(model, state)
        # Adapting ever more rarely keeps the right limit (Chimisov, Łatuszyński and Roberts 2018).
        if self.iterations >= 1.4 * self._adapted_at + 3:
            importance = model.design.importance(self._recent)
            self.tuning.adapt(model, state, importance, self.iterations - self._adapted_at)
            self._adapted_at, self._recent = self.iterations, np.zeros_like(self._recent)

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
        )
        for draw in range(draws):
            for _ in range(thin):
                if cancelled is not None and cancelled.is_set():
                    raise InterruptedError
                self._advance(model, warming_up)
            batch.coefs[draw], batch.fixed[draw] = state.coefs, state.fixed
            information = max(state.family.information(state.eta, state.noise), 1e-12)
            batch.monitors[draw] = math.log(state.scale / state.noise) / 2, 1 / information
            if not warming_up:
                state.family.observe(state.eta)
        return batch

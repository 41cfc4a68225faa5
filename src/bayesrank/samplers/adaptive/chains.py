"""The adaptive prior's chains for a Gaussian target. They run on ridge's eigendecomposition."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bayesrank._native.ahead import load_all
from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers, spans
from bayesrank.samplers import diagnostics
from bayesrank.samplers.adaptive.walk import walk
from bayesrank.samplers.adaptive.walks import Segment, State, Walks
from bayesrank.samplers.ensemble import Ensemble
from bayesrank.samplers.model import Batch, Model
from bayesrank.samplers.ridge import batch_buffer

AIMED_AFTER = (10, 30)  # iterations, and then at the end of each window
# The states from which one pass over X is aimed, over all chains.
VIEWS_IN_WARM_UP, VIEWS = 8, 24
LONGEST_CALL = 1.0  # seconds in a kernel, which cannot be interrupted


class AdaptiveChains(Ensemble):
    def __init__(
        self, models: list[Model], n_chains: int, seed: np.random.SeedSequence, workers: Workers
    ) -> None:
        super().__init__(models, n_chains, workers)
        kernels: Any = [walk, *diagnostics.KERNELS]
        load_all(kernels, workers.count > 1)
        workers.progress.begin("Solving", len(models))
        self.walks = []
        for model in models:
            self.walks.append(Walks(model, workers))
            workers.progress.advance(1)
        self.rngs = list(map(np.random.default_rng, seed.spawn(self.n_streams)))
        self.states = list(map(Walks.scattered, self.walks * n_chains, self.rngs))
        for m, walks in enumerate(self.walks):
            walks.aim(self.states[m :: len(models)])
        self._is_new = self._is_warming_up = True

    @property
    def seconds(self) -> float:
        return max(walks.effort.seconds for walks in self.walks)

    def _walk(self, stream: int, draws: int, thin: int) -> Segment:
        walks = self.walks[stream % len(self.walks)]
        return walks.walk(self.states[stream], self.rngs[stream], draws, thin)

    def _run(self, draws: int, thin: int, warming_up: bool) -> Iterator[tuple[int, Batch]]:
        """Walk, and then aim from states along the way. Warm-up needs no coefficients."""
        n_models, model = len(self.models), self.models[0]
        buffer = batch_buffer(model, 1 if warming_up else draws)  # the sink copies what it keeps
        most = int(LONGEST_CALL / max(walks.effort.walking_seconds for walks in self.walks) / thin)
        each = max((VIEWS_IN_WARM_UP if warming_up else VIEWS) // self.n_streams, 1)
        viewed = draws - 1 - np.arange(each) * draws // (each + warming_up)
        seen: list[list[State]] = [[] for _ in self.models]
        for span in spans(draws, most if warming_up else min(most, len(buffer))):
            count = span.stop - span.start
            calls = [(stream, count, thin) for stream in range(self.n_streams)]
            segments = list(self.workers.map(lambda call: self._walk(*call), calls))
            for stream, segment in enumerate(segments):
                walks, self.states[stream] = self.walks[stream % n_models], segment.state(count - 1)
                walks.count(segment)
                at = viewed[(span.start <= viewed) & (viewed < span.stop)] - span.start
                seen[stream % n_models] += map(segment.state, at)
                if warming_up:
                    h, _, noise = segment.scalars.T
                    nothing = np.empty((count, 1, 0))
                    monitors = np.column_stack([np.log(h), noise])
                    batch = Batch(nothing, nothing, monitors, noise, nothing)
                else:
                    batch = walks.complete(segment, self.rngs[stream], buffer[:count])
                self.workers.progress.advance(count * thin)
                yield stream, batch
        # Each segment of sampling is longer than the last, so tuning becomes ever rarer.
        for walks, states in zip(self.walks, seen, strict=True):
            walks.aim(states)

    def advance(self, draws: int, thin: int, warming_up: bool) -> Iterator[tuple[int, Batch]]:
        stops = (
            (0, *(at for at in AIMED_AFTER if at < draws), draws) if self._is_new else (0, draws)
        )
        for count in np.diff(stops).tolist():
            for walks in self.walks if self._is_warming_up else ():
                walks.forget()
            self._is_new, self._is_warming_up = False, warming_up
            yield from self._run(count, thin, warming_up)

    def means(self) -> list[Array]:
        return [walks.means() for walks in self.walks]

    def squares(self) -> list[Array]:
        return [walks.squares() for walks in self.walks]

    def importance(self) -> Array:
        return np.sum([walks.importance() for walks in self.walks], axis=0)

"""What `run.sample_chains` needs of a sampler's chains, and the warm-up that all of them share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note
from bayesrank._support.workers import Workers
from bayesrank.samplers.clock import Clock
from bayesrank.samplers.diagnostics import diagnose
from bayesrank.samplers.model import Batch, Model

WARM_UP_WINDOWS = (70, 80, 150, 300, 600)
WARM_UP_SHARE = 0.4  # of any limit on the time


class Ensemble(ABC):
    """`n_chains` chains on each model, kept in step. Stream s is a chain of model s % n_models."""

    def __init__(self, models: list[Model], n_chains: int, workers: Workers) -> None:
        self.models, self.workers, self.n_streams = models, workers, n_chains * len(models)
        self.lanes = min(self.n_streams, workers.count)  # the chains that can run at once
        self.fewest_windows = 2

    @property
    @abstractmethod
    def seconds(self) -> float:
        """Of one core, for an iteration of one chain."""

    @abstractmethod
    def advance(self, draws: int, thin: int, warming_up: bool) -> Iterator[tuple[int, Batch]]:
        """(stream, batch) pairs. Warm-up reads only their monitors."""

    @abstractmethod
    def means(self) -> list[Array]:
        """As in `Sampled`, since warm-up."""

    @abstractmethod
    def squares(self) -> list[Array]:
        """Likewise."""

    @abstractmethod
    def importance(self) -> Array:
        """A guess for each feature, which must be ready after warm-up."""

    def load(self) -> None:  # noqa: B027
        """Compile, before any limit on the time starts."""

    def first_thin(self) -> int:
        """Iterations for each kept draw, when sampling starts."""
        return 1

    def random_means(self) -> list[list[Array]]:
        """As in `Sampled`."""
        return [[] for _ in self.models]

    def remarks(self, parameters: Array) -> list[Note]:
        """On the run, given the draws of the family's parameters."""
        return []

    def wall_seconds(self, iterations: float) -> float:
        return iterations * self.seconds * self.n_streams / self.lanes

    def warm_up(self, draws: int, clock: Clock) -> None:
        """Discard longer and longer windows until the chains overlap. `draws` are to follow."""
        n_models, progress = len(self.models), self.workers.progress
        for number, window in enumerate(WARM_UP_WINDOWS, 1):
            progress.expect(self.wall_seconds(window + draws))
            progress.begin("Warming up", window * self.n_streams, self.wall_seconds(window))
            monitors: list[list[Array]] = [[] for _ in range(self.n_streams)]
            for count in clock.pieces(window, WARM_UP_SHARE):
                for stream, batch in self.advance(count, 1, warming_up=True):
                    monitors[stream].append(batch.monitors)
            if sum(map(len, monitors[0])) < window:
                break
            traces = np.stack([np.concatenate(parts) for parts in monitors])
            if number == 1:
                traces = traces[:, window // 2 :]
            rhats = [diagnose(traces[m::n_models]).rhat.max() for m in range(n_models)]
            if number >= self.fewest_windows and np.mean(rhats) < 1.3:
                break

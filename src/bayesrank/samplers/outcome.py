"""What every sampler gives, and where it puts its draws."""

from dataclasses import dataclass, field
from typing import Protocol

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note
from bayesrank.samplers.model import Batch


class Sink(Protocol):
    """Takes draws from several streams. Stream `chain * n_models + model` is one chain."""

    def reserve(self, draws: int, importance: Array) -> None:
        """Make room for this many draws a stream in all. Important features are kept in full."""

    def add(self, stream: int, batch: Batch) -> None: ...

    def thin(self) -> bool:
        """Drop every other draw, if that can still be done."""

    def room(self) -> int:
        """How many draws a stream can be kept in full."""

    def traces(self, importance: Array) -> Array:
        """(stream, draw, leader) effects, or anything that ranks as they do."""


@dataclass(frozen=True)
class Sampled:
    """Lists have an entry for each model, that is, for each imputation."""

    squares: list[Array]  # the posterior mean of each column's β²
    means: list[Array]  # (predictor, column)
    #: Each column's posterior variance, if draws are independent and the moments exact.
    variances: list[Array] | None = None
    converged: bool = True
    notes: list[Note] = field(default_factory=list)
    #: For each random effect, its clusters' posterior mean coefficients.
    random_means: list[list[Array]] = field(default_factory=list)

    @property
    def is_exact(self) -> bool:
        return self.variances is not None

"""What a likelihood tells the sampler."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np

from bayesrank._arrays import Array
from bayesrank._notes import Note
from bayesrank.families.links import Link


class Direct(NamedTuple):
    """A likelihood that the sampler can also use as it is: logistic, or one for counts."""

    y: Array
    offset: Array | float
    curvatures: Array  # of each row's log likelihood at the current η, with the sign reversed
    log_size: float | None = None  # for counts: infinite if they are Poisson


@dataclass
class Working:
    """response ~ N(η, noise / weights), for one linear predictor η, given latent variables."""

    response: Array
    weights: Array | None = None
    #: If the Gaussian is only an approximation: the true log likelihood less its log density.
    excess: Callable[[Array], float] | None = None
    direct: Direct | None = None


def _total_variance(values: Array, weights: Array) -> Array:
    """Over the rows, added up over the outputs."""
    centred = values - (values * weights).sum(axis=2, keepdims=True)
    return (weights * centred**2).sum(axis=(1, 2))


class Family(ABC):
    """A likelihood bound to a target. Each chain has its own shallow copy.

    `eta` is (predictor, row) and leaves out the offset. `noise` is σ², or 1 without one.
    """

    name: ClassVar[str]
    #: Numbers arrive standardised, and classes as codes from 0.
    target: ClassVar[Literal["numbers", "binary", "classes", "counts"]]
    #: The model's name in a methods paragraph.
    description: ClassVar[str]
    link: ClassVar[Link]
    has_intercept: ClassVar[bool] = True
    #: Whether errors are normal with one variance, so that sums of squares say everything.
    is_gaussian: ClassVar[bool] = False
    #: What exp(coefficient) is called, where it means something.
    ratio: ClassVar[str | None] = None
    default_slab: ClassVar[float] = math.inf

    def __init__(self, y: Array, offset: Array | float = 0.0) -> None:
        self.y, self.offset = y, offset
        self.n_predictors = 1

    @property
    def has_noise(self) -> bool:
        return self.target == "numbers"

    @property
    def has_classes(self) -> bool:
        return self.target in ("binary", "classes")

    @property
    def parameter_names(self) -> tuple[str, ...]:
        """Of the family's own parameters, which are kept with each draw."""
        return ("noise",) if self.has_noise else ()

    def parameters(self, noise: float) -> tuple[float, ...]:
        """Their current values."""
        return (noise,) if self.has_noise else ()

    def baseline(self, parameters: Array) -> Array:
        """(draw, output, row): the prediction without any feature."""
        eta = self.intercepts()[:, None] + self.offset + np.zeros((len(parameters), 1, len(self.y)))
        return self.link.mean(eta, parameters)

    def variances(
        self, rng: np.random.Generator, eta: Array, intercepts: Array, parameters: Array
    ) -> tuple[Array, Array]:
        """For R²: the variance that each draw explains beyond the offset, and the variance left.

        `eta` is (draw, predictor, row), without the (draw, predictor) intercepts or the offset.
        """
        mean = self.link.mean(eta + intercepts[..., None] + self.offset, parameters)
        gained, left = mean - self.baseline(parameters[:1]), self.link.observed(self.y) - mean
        # A Bayesian bootstrap: with these very rows taken as given, the interval is far too narrow.
        weights = rng.dirichlet(np.ones(len(self.y)), (len(eta), 1))
        return _total_variance(gained, weights), _total_variance(left, weights)

    @abstractmethod
    def log_likelihood(self, eta: Array, noise: float) -> float:
        """With latent variables integrated out, up to terms free of `eta` and `noise`."""

    @abstractmethod
    def linearise(self, rng: np.random.Generator, eta: Array, k: int, noise: float) -> Working:
        """Draw the latent variables for predictor k."""

    @abstractmethod
    def information(self, eta: Array, noise: float) -> float:
        """The Fisher information about η in an average row."""

    @abstractmethod
    def simulate(self, rng: np.random.Generator, eta: Array, noise: float) -> Array:
        """Draw a target. The shared calibration test uses it."""

    @staticmethod
    def typical(y: Array) -> Array:
        """The values whose mean and standard deviation standardise a numeric target."""
        return y

    def scores(self) -> Array:
        """(predictor, row): the direction in which the data pull η from an empty model."""
        return self.y[None]

    def intercepts(self) -> Array:
        """Good intercepts for an empty model."""
        return np.zeros(self.n_predictors)

    def start(self, rng: np.random.Generator) -> None:  # noqa: B027
        """Draw the family's own parameters, if any, from their prior."""

    def update(self, rng: np.random.Generator, eta: Array) -> None:  # noqa: B027
        """Draw the family's own parameters, if any, given η."""

    def tune(self, eta: Array, accepted: bool) -> None:  # noqa: B027
        """Learn from one warm-up iteration."""

    def observe(self, eta: Array) -> None:  # noqa: B027
        """See one kept draw."""

    @classmethod
    def remarks(cls, copies: list[Self]) -> list[Note]:
        """Notes on the fit, from what every chain's copy observed."""
        return []

"""What a likelihood tells the sampler."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from bayesrank._arrays import Array
from bayesrank._native.kernel import by_address, kernel
from bayesrank._native.random import Random
from bayesrank._native.structs import Address, Floats, IntMatrix, Matrix, padded
from bayesrank._notes import Note
from bayesrank.families.links import Link


@dataclass
class Likelihood:
    """A family as one chain's kernels see it. The functions below say what its own kernels do."""

    size: int
    y: Floats
    offset: Floats
    weights: Floats  # how many rows each stands for
    parameters: Floats  # the family's own, but for σ²
    n_parameters: int
    # A family with noise may have the first kernel. One without needs the next two.
    draw_weights: Address = None
    log_likelihood: Address = None
    derivatives: Address = None
    update: Address = None
    # For several predictors.
    n_predictors: int = 1
    focus: Address = None
    joint: Address = None
    # For the family's own use.
    numbers: Matrix = None
    indices: IntMatrix = None


@by_address
def draw_weights(
    address: Address, rows: Likelihood, random: Random, eta: Floats, noise: float, out: Floats
) -> None:
    """Draw latent precisions, given which the errors are normal with variance σ² / precision."""


@by_address
def log_likelihood(address: Address, rows: Likelihood, eta: Floats) -> float:
    """Up to terms free of η. It need not be a sum over rows."""
    raise NotImplementedError


@by_address
def derivatives(
    address: Address, rows: Likelihood, eta: Floats, slopes: Floats, curvatures: Floats
) -> None:
    """In each row's η. Curvatures have the sign reversed, and may be rough."""


@by_address
def update(address: Address, rows: Likelihood, random: Random, eta: Floats) -> None:
    """Move the family's own parameters, given η."""


@by_address
def focus(address: Address, rows: Likelihood, etas: Matrix, k: int) -> None:
    """Make the other kernels those of predictor k, given the rest."""


@by_address
def _joint(address: Address, rows: Likelihood, etas: Matrix) -> float:
    raise NotImplementedError


@kernel
def joint_log_likelihood(rows: Likelihood, etas: Matrix) -> float:
    if rows.joint:
        return _joint(rows.joint, rows, etas)
    return log_likelihood(rows.log_likelihood, rows, etas[0])


def _total_variance(values: Array, weights: Array) -> Array:
    """Over the rows, added up over the outputs."""
    centred = values - (values * weights).sum(axis=2, keepdims=True)
    return (weights * centred**2).sum(axis=(1, 2))


class Family(ABC):
    """A likelihood bound to a target.

    `eta` is (predictor, row) and leaves out the offset. `parameters` follow `parameter_names`.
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
    #: Kernels, by their names in `Likelihood`.
    kernels: ClassVar[dict[str, Any]] = {}
    #: With noise, the Fisher information about η in a row when σ is 1.
    information: ClassVar[float] = 1.0

    def __init__(self, y: Array, offset: Array | float = 0.0) -> None:
        self.y, self.offset = y, offset
        self.n_predictors = 1
        self.weights = np.ones(len(y))
        #: Codes from 0. Each cluster has a random intercept.
        self.clusters: Array | None = None

    @property
    def has_noise(self) -> bool:
        return self.target == "numbers"

    @property
    def has_classes(self) -> bool:
        return self.target in ("binary", "classes")

    @property
    def parameter_names(self) -> tuple[str, ...]:
        """Of the family's own parameters, which are kept with each draw."""
        return ("noise",) * self.has_noise + ("cluster_variance",) * (self.clusters is not None)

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

    def likelihood(self, parameters: Array) -> Likelihood:
        """For one chain."""
        y, offset = padded(len(self.y)), padded(len(self.y))
        y[: len(self.y)], offset[: len(self.y)] = self.y, self.offset
        own = np.array(parameters[self.has_noise :], float)
        return Likelihood(len(self.y), y, offset, self.weights, own, len(own), **self.kernels)

    def derivatives(self, eta: Array, parameters: Array) -> tuple[Array, Array]:
        """Without noise: the slopes and curvatures of the log likelihood, each like `eta`."""
        rows, eta = self.likelihood(parameters), np.ascontiguousarray(eta, float)
        slopes, curvatures = np.empty((2, *eta.shape))
        for k in range(len(eta)):
            if rows.focus:
                rows.focus(rows, eta, k)
            rows.derivatives(rows, eta[k], slopes[k], curvatures[k])
        return slopes, curvatures

    @abstractmethod
    def simulate(self, rng: np.random.Generator, eta: Array, parameters: Array) -> Array:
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

    def first_parameters(self, rng: np.random.Generator) -> Array:
        """Where a chain starts."""
        return rng.uniform(0.1, 2.0, int(self.has_noise))

    def remarks(self, etas: Array, parameters: Array) -> list[Note]:
        """Notes on the fit, from a few draws of η and all draws of the parameters."""
        return []

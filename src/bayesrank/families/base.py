"""What a likelihood tells the sampler."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np

from bayesrank._native.kernel import by_address, kernel
from bayesrank._native.random import Random
from bayesrank._native.structs import Address, Floats, IntMatrix, Matrix, padded
from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note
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
    singles: Address  # room for a number in single precision for each row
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


FEWEST_UNITS = 10
HEAVY_ROW = 1000  # a weight that would magnify the rounding of single precision


def _total_variance(values: Array, weights: Array) -> Array:
    """Over the rows, added up over the outputs."""
    centred = values - values @ weights.swapaxes(1, 2)
    return (np.square(centred, out=centred) @ weights.swapaxes(1, 2)).sum(axis=(1, 2))


class Family(ABC):
    """A likelihood bound to a target.

    `eta` is (predictor, row) and leaves out the offset. `parameters` follow `parameter_names`.
    """

    name: ClassVar[str]
    #: Numbers arrive standardised, and classes as codes from 0.
    target: ClassVar[Literal["numbers", "binary", "classes", "counts", "ordered", "times"]]
    #: The model's name in a methods paragraph.
    description: ClassVar[str]
    link: ClassVar[Link]
    #: If not, the sampler still has one, which results leave out.
    has_intercept: ClassVar[bool] = True
    #: Whether enough features can fit any target perfectly, as their coefficients grow.
    is_separable: ClassVar[bool] = False
    #: Of the error, if the target is a coarse view of η plus an error.
    latent_variance: ClassVar[float] = math.nan
    #: Whether errors are normal with one variance, so that sums of squares say everything.
    is_gaussian: ClassVar[bool] = False
    #: What exp(coefficient) is called, where it means something.
    ratio: ClassVar[str | None] = None
    default_slab: ClassVar[float] = math.inf
    #: Kernels, by their names in `Likelihood`.
    kernels: ClassVar[dict[str, Any]] = {}
    #: For heavy rows, if the usual kernel works in single precision.
    precise_log_likelihood: ClassVar[Any] = None
    #: With noise, the Fisher information about η in a row when σ is 1.
    information: ClassVar[float] = 1.0

    def __init__(self, y: Array, offset: Array | float = 0.0) -> None:
        self.y, self.offset = y, offset
        self.n_predictors = 1
        #: How many observations each row stands for. They add up to a whole number.
        self.weights = np.ones(len(y))
        #: How many identical rows of a plain table each stands for. `weights` include these.
        self.copies = np.ones(len(y))
        #: Codes from 0. Each cluster has a random intercept, and each stratum a free baseline.
        self.clusters: Array | None = None
        self.strata: Array | None = None
        #: Further sets of random intercepts, around `clusters` or across them.
        self.outer_clusters: list[Array] = []
        #: Codes for the units that were sampled, which the likelihood ignores and `widen` does not.
        self.units: Array | None = None
        self.unit_strata: Array | None = None  # for each unit of a survey

    @property
    def related(self) -> Array | None:
        """Codes for rows that are not independent."""
        if self.units is not None:
            return self.units
        enough = (each for each in self.outer_clusters[::-1] if each.max() >= FEWEST_UNITS)
        return next(enough, self.clusters)

    @property
    def is_weighted(self) -> bool:
        return bool((self.weights != 1).any())

    def of_same_rows(self, other: "Family") -> Self:
        """Takes on the other's weights, clusters and units."""
        for name in ("weights", "copies", "clusters", "outer_clusters", "units", "unit_strata"):
            setattr(self, name, getattr(other, name))
        return self

    def average(self, values: Array | float) -> float:
        """Over the observations."""
        return float((self.weights * values).sum() / self.weights.sum())

    @property
    def has_noise(self) -> bool:
        return self.target == "numbers"

    @property
    def has_classes(self) -> bool:
        return self.target in ("binary", "classes", "ordered")

    @property
    def own_parameter_names(self) -> tuple[str, ...]:
        return ("noise",) if self.has_noise else ()

    @property
    def parameter_names(self) -> tuple[str, ...]:
        """Of the parameters that are kept with each draw."""
        return self.own_parameter_names + ("cluster_variance",) * (self.clusters is not None)

    def empty_parameters(self) -> Array:
        """Good values of the family's own parameters for an empty model."""
        return np.full(len(self.own_parameter_names), float(self.has_noise))

    def fitted_parameters(self, eta: Array, parameters: Array) -> Array:
        """Without noise: better values of the family's own parameters, given η."""
        return parameters

    def baseline(self) -> Array:
        """(output, row): the prediction without any feature."""
        eta = self.intercepts()[:, None] + self.offset + np.zeros((1, 1, len(self.y)))
        return self.link.mean(eta, self.empty_parameters()[None])[0]

    def score(self, rows: Array, weights: Array, predicted: Array, baseline: Array) -> float:
        """Of predictions for these rows. Higher is better."""
        return self.link.score(self.y[rows], weights, predicted, baseline)

    def error_variance(self, parameters: Array) -> Array:
        """For each draw, the variance within a cluster, on the scale of η."""
        return (
            parameters[:, 0] if self.has_noise else np.full(len(parameters), self.latent_variance)
        )

    def cluster_variance(self, parameters: Array) -> Array:
        return np.zeros(len(parameters)) if self.clusters is None else parameters[:, -1]

    def _resampled_weights(self, rng: np.random.Generator, count: int) -> Array:
        """A Bayesian bootstrap. With these very rows taken as given, R² looks far too sure."""
        if (codes := self.related) is None:
            shapes = self.weights if (self.weights != 1).any() else 1.0  # which is much faster
            weights = rng.standard_gamma(shapes, (count, 1, len(self.y)))
        else:
            weights = rng.standard_exponential((count, 1, codes.max() + 1))
            weights = weights[..., codes] * self.weights
        return weights / weights.sum(axis=2, keepdims=True)

    def latent_variances(self, eta: Array, parameters: Array) -> tuple[Array, Array]:
        """`variances` on the scale of η, whose columns are centred."""
        explained = eta[:, 0] ** 2 @ self.weights / self.weights.sum()
        return explained, self.error_variance(parameters) + self.cluster_variance(parameters)

    def variances(
        self, rng: np.random.Generator, eta: Array, intercepts: Array, parameters: Array
    ) -> tuple[Array, Array]:
        """For R²: the variance that each draw explains beyond the offset, and the variance left.

        `eta` is (draw, predictor, row), without the (draw, predictor) intercepts or the offset.
        """
        if self.link.is_ordered or not self.has_intercept:  # such a target has no mean
            return self.latent_variances(eta, parameters)
        eta = eta + intercepts[..., None] + self.offset
        if self.clusters is None:
            mean = self.link.mean(eta, parameters)
        else:
            mean = self.link.mean_over_clusters(eta, parameters[:, :-1], parameters[:, -1:, None])
        gained, left = mean - self.baseline(), self.link.observed(self.y) - mean
        weights = self._resampled_weights(rng, len(eta))
        within = weights[:, 0] @ self.link.scatter(self.y)
        return _total_variance(gained, weights), _total_variance(left, weights) + within

    def likelihood(self, parameters: Array) -> Likelihood:
        """For one chain."""
        y, offset = padded(len(self.y)), padded(len(self.y))
        y[: len(self.y)], offset[: len(self.y)] = self.y, self.offset
        own = np.array(parameters[self.has_noise :], float)
        kernels = dict(self.kernels)
        if self.precise_log_likelihood and self.weights.max() > HEAVY_ROW:
            kernels["log_likelihood"] = self.precise_log_likelihood
        singles = padded(len(self.y), dtype=np.float32)
        return Likelihood(len(self.y), y, offset, self.weights, own, len(own), singles, **kernels)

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

    def summaries(self) -> Array:
        """(quantity, row): what imputation needs to know of the target."""
        return self.scores()

    def intercepts(self) -> Array:
        """Good intercepts for an empty model."""
        return np.zeros(self.n_predictors)

    def first_parameters(self, rng: np.random.Generator) -> Array:
        """Where a chain starts."""
        return rng.uniform(0.1, 2.0, int(self.has_noise))

    def remarks(self, etas: Array, parameters: Array) -> list[Note]:
        """Notes on the fit, from a few draws of η and all draws of the parameters."""
        return []

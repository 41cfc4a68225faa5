"""What a likelihood tells the sampler."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

import numpy as np

from bayesrank._native.kernel import by_address, kernel
from bayesrank._native.random import Random
from bayesrank._native.structs import Address, Floats, IntMatrix, Matrix, padded
from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note
from bayesrank.families.links import Link
from bayesrank.study import Study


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
    ceiling: float = math.inf  # of a learned log precision
    # A family with noise may have the first kernel. One without needs the next two.
    draw_weights: Address = None
    log_likelihood: Address = None
    derivatives: Address = None
    update: Address = None
    log_posterior: Address = None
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
    """Move the family's own parameters, given the last predictor's η."""


@by_address
def log_posterior(address: Address, rows: Likelihood, eta: Floats) -> float:
    """Of the family's one parameter, given η."""
    raise NotImplementedError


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


@kernel
def _fill_derivatives(rows: Likelihood, etas: Matrix, slopes: Matrix, curvatures: Matrix) -> None:
    for k in range(rows.n_predictors):
        if rows.focus:
            focus(rows.focus, rows, etas, k)
        derivatives(rows.derivatives, rows, etas[k], slopes[k], curvatures[k])


def all_derivatives(rows: Likelihood, eta: Array) -> tuple[Array, Array]:
    """The slopes and the curvatures, each (predictor, row)."""
    slopes, curvatures = np.empty((2, *eta.shape))
    _fill_derivatives(rows, np.ascontiguousarray(eta, float), slopes, curvatures)
    return slopes, curvatures


HEAVY_ROW = 1000  # a weight that would magnify the rounding of single precision


@dataclass(frozen=True)
class Target:
    """The observed outcome, in the form that a likelihood reads."""

    y: Array  # numbers are standardised, and classes are codes from 0
    offset: Array | float = 0.0
    n_classes: int = 0
    #: For survival, where `y` marks the events: a row is at risk in (entry, times].
    times: Array = field(default_factory=lambda: np.empty(0))
    entry: Array = field(default_factory=lambda: np.empty(0))
    limits: tuple[float, float] = (-math.inf, math.inf)  # at which `y` is censored
    ceiling: float = math.inf  # of a learned log precision

    def on_rows(self, rows: Array) -> "Target":
        offset = self.offset[rows] if isinstance(self.offset, np.ndarray) else self.offset
        times, entry = (each[rows] if len(each) else each for each in (self.times, self.entry))
        return replace(self, y=self.y[rows], offset=offset, times=times, entry=entry)


#: "mixed" is zeros beside amounts or counts.
Kind = Literal[
    "numbers", "censored", "amounts", "proportions", "counts", "mixed",
    "binary", "classes", "ordered", "times",
]  # fmt: skip


@dataclass(frozen=True)
class Family(ABC):
    """A likelihood. It holds no data: the target and the study's weights are its arguments.

    `eta` is the linear predictor as (predictor, row), without the offset. `parameters` follow
    `parameter_names`.
    """

    name: ClassVar[str]
    #: The kind of target, which decides how it is checked and coded.
    target: ClassVar[Kind]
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
    #: Whether its one parameter is a log precision, which `Target.ceiling` bounds.
    has_precision: ClassVar[bool] = False
    #: Kernels, by their names in `Likelihood`.
    kernels: ClassVar[dict[str, Any]] = {}
    #: For heavy rows, if the usual kernel works in single precision.
    precise_log_likelihood: ClassVar[Any] = None
    #: With noise, the Fisher information about η in a row when σ is 1.
    information: ClassVar[float] = 1.0

    @property
    def has_noise(self) -> bool:
        return self.target == "numbers"

    @property
    def has_classes(self) -> bool:
        return self.target in ("binary", "classes", "ordered")

    @property
    def is_continuous(self) -> bool:
        """Whether rows vary about their mean by as much as the data say, with one predictor."""
        return self.target in ("numbers", "censored", "amounts", "proportions")

    @abstractmethod
    def simulate(
        self, rng: np.random.Generator, target: Target, study: Study, eta: Array, parameters: Array
    ) -> Target:
        """Draw a new target for the same rows. The shared calibration test uses it."""

    def cdf(self, values: Array, eta: Array, parameters: Array) -> Array:
        """Each row's probability of a target up to its value. This η has its offset.

        Only the families that `auto` weighs against each other need it.
        """
        raise NotImplementedError

    def part_slopes(self, target: Target, study: Study) -> Array:
        """If the link has parts: how much the log of the expected value rises with each one's η."""
        raise NotImplementedError

    def parameter_names(self, target: Target) -> tuple[str, ...]:
        """Of the family's own parameters, which are kept with each draw."""
        return ("noise",) if self.has_noise else ()

    def empty_parameters(self, target: Target, study: Study) -> Array:
        """Good values for a model without features."""
        return np.full(len(self.parameter_names(target)), float(self.has_noise))

    def first_parameters(self, rng: np.random.Generator, target: Target, study: Study) -> Array:
        """Where a chain starts."""
        return rng.uniform(0.1, 2.0, int(self.has_noise))

    def fitted_parameters(
        self, target: Target, study: Study, eta: Array, parameters: Array
    ) -> Array:
        """Without noise: better values, given η."""
        return parameters

    def intercepts(self, target: Target, study: Study) -> Array:
        """Good ones for a model without features, by predictor."""
        return np.zeros(1)

    def error_variance(self, target: Target, study: Study, parameters: Array) -> Array:
        """For each draw, the variance within a cluster, on the scale of η."""
        if self.has_noise:
            return parameters[:, 0]
        return np.full(len(parameters), self.latent_variance)

    def likelihood(self, target: Target, study: Study, parameters: Array) -> Likelihood:
        """For one chain."""
        n_rows = len(target.y)
        y, offset = padded(n_rows), padded(n_rows)
        y[:n_rows] = target.y
        offset[:n_rows] = target.offset
        own = np.array(parameters[self.has_noise :], float)
        kernels = dict(self.kernels)
        if self.precise_log_likelihood and study.weights.max() > HEAVY_ROW:
            kernels["log_likelihood"] = self.precise_log_likelihood
        singles = padded(n_rows, dtype=np.float32)
        return Likelihood(
            n_rows, y, offset, study.weights, own, len(own), singles, target.ceiling, **kernels
        )

    def derivatives(
        self, target: Target, study: Study, eta: Array, parameters: Array
    ) -> tuple[Array, Array]:
        """Without noise: the slopes and curvatures of the log likelihood, each like `eta`."""
        return all_derivatives(self.likelihood(target, study, parameters), eta)

    def free_directions(self, target: Target, study: Study) -> Array:
        """(direction, parameter): the ways in which the family's own parameters can move."""
        return np.eye(len(self.parameter_names(target)))

    def log_posterior(self, target: Target, study: Study, eta: Array, parameters: Array) -> float:
        """Without noise: of the family's own parameters given η, up to terms free of them."""
        raise NotImplementedError

    def expected_curvatures(
        self, target: Target, study: Study, eta: Array, parameters: Array
    ) -> Array:
        """Of one predictor. Weights that depend on the target would bias a whitened fit."""
        return self.derivatives(target, study, eta, parameters)[1][0]

    def unit_of_eta(self, parameters: Array) -> float:
        """A step over which a row's curvature can change by a factor of about e."""
        return 1.0

    def most_bend(self, target: Target, study: Study) -> float:
        """If the likelihood is approximate, its η may fall short by up to this times η²."""
        return 0.0

    def scores(self, target: Target, study: Study) -> Array:
        """(predictor, row): the direction in which the data move η from an empty model."""
        if self.has_noise:
            return self.typical(target.y)[None]
        eta = self.intercepts(target, study)[:, None] + np.zeros(len(target.y))
        slopes, _ = self.derivatives(target, study, eta, self.empty_parameters(target, study))
        return slopes / study.weights

    def summaries(self, target: Target, study: Study) -> Array:
        """(quantity, row): what imputation needs to know of the target."""
        return self.scores(target, study)

    @staticmethod
    def typical(y: Array) -> Array:
        """The values whose mean and standard deviation standardise a numeric target."""
        return y

    def heldout_score(
        self, target: Target, study: Study, rows: Array, weights: Array, predicted: Array
    ) -> float:
        """Of predictions for these rows. Higher is better."""
        baseline = self.baseline(target, study)[:, rows]
        return self.link.score(target.y[rows], weights, predicted, baseline)

    def baseline(self, target: Target, study: Study) -> Array:
        """(output, row): the prediction without any feature."""
        eta = self.intercepts(target, study)[:, None] + target.offset + np.zeros(len(target.y))
        return self.link.mean(eta[None], self.empty_parameters(target, study)[None])[0]

    def remarks(self, target: Target, study: Study, etas: Array, parameters: Array) -> list[Note]:
        """Notes on the fit, from a few draws of η and all draws of the parameters."""
        return []

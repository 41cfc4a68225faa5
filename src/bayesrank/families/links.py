"""What a family's linear predictor means: its predictions, their score, and the words for it."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from scipy.special import expit, softmax, xlogy

from bayesrank._support.arrays import Array

NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(14)


class Link(ABC):
    """Predictions are (output, row): one output, or one for each class."""

    #: What a coefficient is a change in. It may name the {target} and the {positive} class.
    scale: ClassVar[str]
    importance: ClassVar[str] = "the variance of a feature's part of the linear predictor"
    score_name: ClassVar[str] = "R²"
    #: What a prediction is called, if it is neither the target's mean nor a probability.
    prediction: ClassVar[str | None] = None
    #: Whether `mean` is linear, so that the mean of the coefficients gives the mean prediction.
    is_linear: ClassVar[bool] = False
    #: Whether every class has a predictor, and so a coefficient for each column.
    per_class: ClassVar[bool] = False
    #: The names of the predictors, if the target is modelled in parts.
    parts: ClassVar[tuple[str, ...]] = ()
    is_ordered: ClassVar[bool] = False
    is_latent: ClassVar[bool] = False  # whether R² is of a variance that nobody observes
    is_unbounded: ClassVar[bool] = False  # whether the mean grows exponentially
    has_events: ClassVar[bool] = False

    @abstractmethod
    def mean(self, eta: Array, parameters: Array) -> Array:
        """(draw, output, row), from η with its offset as (draw, predictor, row), and (draw, k)."""

    def mean_over_clusters(self, eta: Array, parameters: Array, variance: Array) -> Array:
        """`mean`, averaged over a normal intercept whose variance broadcasts against η."""
        if self.is_linear:
            return self.mean(eta, parameters)
        spread, total = np.sqrt(variance), np.zeros(())
        for node, weight in zip(NODES, NODE_WEIGHTS / NODE_WEIGHTS.sum(), strict=True):
            total = total + weight * self.mean(eta + node * spread, parameters)
        return total

    def score(self, y: Array, weights: Array, predicted: Array, baseline: Array) -> float:
        """Higher is better. `baseline` is what a model without features predicts."""
        spread = y - baseline[0] - np.average(y - baseline[0], weights=weights)
        return float(1 - weights @ (y - predicted[0]) ** 2 / (weights @ spread**2))

    def observed(self, y: Array) -> Array:
        """The target in the form of a prediction."""
        return y[None]

    def scatter(self, y: Array) -> Array:
        """The target's variance among the observations that each row stands for."""
        return np.zeros(len(y))

    def events(self, y: Array) -> float | None:
        return float(y.sum()) if self.has_events else None


class Identity(Link):
    scale = "{target}"
    is_linear = True

    def mean(self, eta: Array, parameters: Array) -> Array:
        return eta


class Uncensored(Identity):
    """The target as it would be without its limits."""

    is_latent = True


class Proportion(Link):
    scale = "the log odds of {target}"

    def mean(self, eta: Array, parameters: Array) -> Array:
        return expit(eta)


class Logit(Link):
    """With trials, `y` is the share of them that succeeded."""

    scale = "the log odds of {target} = {positive}"
    score_name = "AUC"
    has_events = True

    def mean(self, eta: Array, parameters: Array) -> Array:
        return expit(eta)

    def score(self, y: Array, weights: Array, predicted: Array, baseline: Array) -> float:
        ranks = np.unique(predicted[0], return_inverse=True)[1]
        positives, negatives = (np.bincount(ranks, weights * share) for share in (y, 1 - y))
        beaten = positives @ (np.cumsum(negatives) - negatives / 2)
        return float(beaten / positives.sum() / negatives.sum())

    def scatter(self, y: Array) -> Array:
        return y * (1 - y)


class Softmax(Link):
    scale = "the log odds of a class"
    importance = "the variance of a feature's part of the log odds between two rows' classes"
    score_name = "share of deviance explained"
    per_class = True

    def mean(self, eta: Array, parameters: Array) -> Array:
        return softmax(eta, axis=1)

    def score(self, y: Array, weights: Array, predicted: Array, baseline: Array) -> float:
        if len(predicted) == 2:
            return Logit().score(y, weights, predicted[1:], baseline[1:])
        own = y, np.arange(len(y))
        fitted, empty = (
            weights @ np.log(np.maximum(p[own], 1e-300)) for p in (predicted, baseline)
        )
        return float(1 - fitted / empty)

    def observed(self, y: Array) -> Array:
        return (y == np.arange(y.max() + 1)[:, None]).astype(float)


class Log(Link):
    scale = "the log of the mean {target}"
    is_unbounded = True

    def mean(self, eta: Array, parameters: Array) -> Array:
        return np.exp(np.minimum(eta, 300))

    def mean_over_clusters(self, eta: Array, parameters: Array, variance: Array) -> Array:
        return self.mean(eta + variance / 2, parameters)


class LogRate(Log):
    scale = "the log rate of {target}"
    score_name = "share of deviance explained"
    has_events = True

    def score(self, y: Array, weights: Array, predicted: Array, baseline: Array) -> float:
        """By the Poisson deviance for every family, so that their scores can be compared."""
        fitted, empty = (
            weights @ (xlogy(y, y) - xlogy(y, mean) - y + mean)
            for mean in (predicted[0], baseline[0])
        )
        return float(1 - fitted / empty)


class CumulativeLogit(Link):
    """Its parameters are the cut points."""

    scale = "the log odds of a higher {target}"
    score_name = "concordance"
    is_ordered = is_latent = True

    def mean(self, eta: Array, parameters: Array) -> Array:
        return np.diff(expit(parameters[..., None] - eta), axis=1, prepend=0, append=1)


class _Relative(Link):
    """There is no baseline, so a prediction is η itself, which is 0 for the average row."""

    is_linear = is_latent = has_events = True

    def mean(self, eta: Array, parameters: Array) -> Array:
        return eta


class RelativeHazard(_Relative):
    scale = "the log hazard"
    score_name = "concordance"
    prediction = "log relative hazard"


class RelativeOdds(_Relative):
    scale = Logit.scale
    score_name = "AUC within sets"
    prediction = "log relative odds"

"""What a family's linear predictor means: its predictions, their score, and the words for it."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from scipy.special import expit, softmax, xlogy

from bayesrank._arrays import Array


class Link(ABC):
    """Predictions are (output, row): one output, or one for each class."""

    #: What a coefficient is a change in. It may name the {target} and the {positive} class.
    scale: ClassVar[str]
    importance: ClassVar[str] = "the variance of a feature's part of the linear predictor"
    score_name: ClassVar[str] = "share of deviance explained"
    #: Whether `mean` is linear, so that the mean of the coefficients gives the mean prediction.
    is_linear: ClassVar[bool] = False
    #: Whether every class has a predictor, and so a coefficient for each column.
    per_class: ClassVar[bool] = False

    @abstractmethod
    def mean(self, eta: Array, parameters: Array) -> Array:
        """(draw, output, row), from η with its offset as (draw, predictor, row), and (draw, k)."""

    @abstractmethod
    def score(self, y: Array, predicted: Array, baseline: Array) -> float:
        """Higher is better. `baseline` is what a model without features predicts."""

    def observed(self, y: Array) -> Array:
        """The target in the form of a prediction."""
        return y[None]

    def events(self, y: Array) -> float | None:
        return None


class Identity(Link):
    scale = "{target}"
    score_name = "R²"
    is_linear = True

    def mean(self, eta: Array, parameters: Array) -> Array:
        return eta

    def score(self, y: Array, predicted: Array, baseline: Array) -> float:
        return float(1 - ((y - predicted[0]) ** 2).mean() / (y - baseline[0]).var())


class Logit(Link):
    scale = "the log odds of {target} = {positive}"
    score_name = "AUC"

    def mean(self, eta: Array, parameters: Array) -> Array:
        return expit(eta)

    def score(self, y: Array, predicted: Array, baseline: Array) -> float:
        positives, negatives = predicted[0, y == 1], np.sort(predicted[0, y == 0])
        beaten = [np.searchsorted(negatives, positives, side) for side in ("left", "right")]
        return float(np.mean(beaten) / len(negatives))

    def events(self, y: Array) -> float:
        return float(y.sum())


class Softmax(Link):
    scale = "the log odds of a class"
    importance = "the variance of a feature's part of the log odds, averaged over pairs of classes"
    per_class = True

    def mean(self, eta: Array, parameters: Array) -> Array:
        return softmax(eta, axis=1)

    def score(self, y: Array, predicted: Array, baseline: Array) -> float:
        if len(predicted) == 2:
            return Logit().score(y, predicted[1:], baseline[1:])
        own = y, np.arange(len(y))
        fitted, empty = (np.log(np.maximum(p[own], 1e-300)).sum() for p in (predicted, baseline))
        return float(1 - fitted / empty)

    def observed(self, y: Array) -> Array:
        return (y == np.arange(y.max() + 1)[:, None]).astype(float)


class Log(Link):
    scale = "the log rate of {target}"

    def mean(self, eta: Array, parameters: Array) -> Array:
        return np.exp(np.minimum(eta, 300))

    def score(self, y: Array, predicted: Array, baseline: Array) -> float:
        """By the Poisson deviance for every family, so that their scores can be compared."""
        fitted, empty = (
            (xlogy(y, y) - xlogy(y, mean[0]) - y + mean[0]).sum() for mean in (predicted, baseline)
        )
        return float(1 - fitted / empty)

    def events(self, y: Array) -> float:
        return float(y.sum())

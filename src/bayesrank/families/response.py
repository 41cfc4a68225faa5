"""What is to be explained, and under which likelihood."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.families.base import Family, Likelihood, Target, all_derivatives
from bayesrank.families.conditional import Conditional
from bayesrank.study import Study


@dataclass(frozen=True)
class Response:
    """A family with its arguments, and the answers that many stages ask of it."""

    family: Family
    target: Target
    study: Study

    @property
    def y(self) -> Array:
        return self.target.y

    @property
    def weights(self) -> Array:
        return self.study.weights

    @property
    def n_predictors(self) -> int:
        link = self.family.link
        return self.target.n_classes if link.per_class else len(link.parts) or 1

    @property
    def n_free(self) -> int:
        """Predictors. Adding the same to those of all classes changes nothing."""
        return self.n_predictors - self.family.link.per_class

    def without_covariance(self) -> "Response":
        return replace(self, study=replace(self.study, covariance=None))

    def on_rows(self, rows: Array, weights: Array) -> "Response":
        """Of a sample of independent rows, which has these weights."""
        study = Study(weights, self.study.copies[rows])
        return Response(self.family, self.target.on_rows(rows), study)

    @cached_property
    def part_slopes(self) -> Array:
        return self.family.part_slopes(self.target, self.study)

    @cached_property
    def class_shares(self) -> Array:
        counts = np.bincount(self.y.astype(int), self.weights, self.target.n_classes)
        return counts / counts.sum()

    @cached_property
    def contrast_weights(self) -> Array:
        """What the square of each one's log odds, or of the like, counts for in an importance."""
        if not self.family.link.per_class:
            return np.ones(1)
        return 2 * self.class_shares / (1 - self.class_shares @ self.class_shares)

    def identified(self, values: Array) -> Array:
        """(..., predictor, k), without what all classes share."""
        if self.family.link.per_class:
            return values - values.mean(axis=-2, keepdims=True)
        return values

    def contrasts(self, values: Array) -> Array:
        """From (..., predictor, k) to (..., contrast, k), whose squares add up to importance.

        For classes that is the mean squared difference between those of two rows that differ, so a
        rare class counts for little. Parts have one contrast: the change in the logarithm of the
        expected value.
        """
        if self.family.link.parts:
            return (self.part_slopes.astype(values.dtype) @ values)[..., None, :]
        if self.family.link.per_class:
            shares = self.class_shares.astype(values.dtype)
            scales = np.sqrt(self.contrast_weights).astype(values.dtype)
            return (values - (shares @ values)[..., None, :]) * scales[:, None]
        return values

    def reported(self, values: Array) -> Array:
        """From (..., predictor, k) to what results hold, in which parts follow their contrast."""
        if self.family.link.parts:
            return np.concatenate([self.contrasts(values), values], axis=-2)
        return self.identified(values)

    @property
    def n_reported(self) -> int:
        return self.n_predictors + bool(self.family.link.parts)

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return self.family.parameter_names(self.target)

    @cached_property
    def intercepts(self) -> Array:
        return self.family.intercepts(self.target, self.study)

    @cached_property
    def scores(self) -> Array:
        return self.family.scores(self.target, self.study)

    @cached_property
    def most_bend(self) -> float:
        return self.family.most_bend(self.target, self.study)

    @cached_property
    def _likelihood(self) -> Likelihood:
        return self.family.likelihood(self.target, self.study, np.empty(0))

    def derivatives(self, eta: Array, parameters: Array) -> tuple[Array, Array]:
        if isinstance(self.family, Conditional):  # sorting its rows would cost the most
            return all_derivatives(copy.deepcopy(self._likelihood), eta)
        return self.family.derivatives(self.target, self.study, eta, parameters)

    def error_variance(self, parameters: Array) -> Array:
        return self.family.error_variance(self.target, self.study, parameters)

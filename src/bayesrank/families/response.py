"""What is to be explained, and under which likelihood."""

from dataclasses import dataclass
from functools import cached_property

from bayesrank._support.arrays import Array
from bayesrank.families.base import Family, Target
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
        return self.target.n_classes if self.family.link.per_class else 1

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return self.family.parameter_names(self.target)

    @cached_property
    def intercepts(self) -> Array:
        return self.family.intercepts(self.target, self.study)

    @cached_property
    def scores(self) -> Array:
        return self.family.scores(self.target, self.study)

    def derivatives(self, eta: Array, parameters: Array) -> tuple[Array, Array]:
        return self.family.derivatives(self.target, self.study, eta, parameters)

    def error_variance(self, parameters: Array) -> Array:
        return self.family.error_variance(self.target, self.study, parameters)

"""What a prior tells the samplers."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from numbers import Real
from typing import ClassVar, Self

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError


@dataclass(frozen=True)
class Prior(ABC):
    """β_j ~ N(0, σ²τ²λ_j²) on centred unit-length columns. A subclass gives τ and λ their laws.

    `slab` softly caps the prior standard deviation of a feature's effect. It is per standard
    deviation of the feature (or another step, if it is rare or skewed), in standard deviations of a
    numeric target, or in log odds or log rate. None leaves it to the family, and `math.inf`
    switches it off.
    """

    slab: float | None = field(default=None, kw_only=True)

    name: ClassVar[str]
    #: False if every λ_j is 1.
    _has_local_scales: ClassVar[bool] = True
    #: True if a few λ_j are far larger than all the rest.
    _is_sparse: ClassVar[bool] = False
    #: True if each draw says exactly which features have a large effect, in `Batch.included`.
    _has_indicators: ClassVar[bool] = False
    #: True if a large effect stays unshrunk however small its prior scale is.
    _has_cauchy_tails: ClassVar[bool] = False
    #: True if, with Gaussian errors and no slab, draws come from one eigendecomposition.
    _has_closed_form: ClassVar[bool] = False
    #: λ² of a feature with d columns is divided by d to this power.
    _width_power: ClassVar[float] = 0.0

    def __post_init__(self) -> None:
        if self.slab is not None and self.slab != math.inf:
            self._require_positive("slab")

    @classmethod
    def _can_select(cls) -> bool:
        """Whether one feature can take an effect while its neighbours go without."""
        return cls._has_local_scales or cls._has_indicators

    def _require_positive(self, *settings: str) -> None:
        for setting in settings:
            value = getattr(self, setting)
            if not isinstance(value, Real) or not 0 < float(value) < math.inf:
                raise InputError(f"{setting} must be a positive number, not {value!r}.")

    def _for_classes(self, n_rows: int, n_features: int) -> Self:
        """The prior for a target that enough features can separate, when a slab is in use."""
        return self

    def _global_unit(self, n_rows: int, n_features: int) -> float:
        """The global density is that of τ² over this."""
        return 1.0

    @abstractmethod
    def _global_log_density(self, log_tau2: Array, n_features: int) -> Array:
        """The log density of log τ², up to a constant."""

    def _local_log_density(self, log_lambda2: Array) -> Array:
        """The log density of log λ². It must integrate to one.

        With indicators, it is that of the large effects' variance over a lone coefficient's noise.
        """
        return np.zeros_like(log_lambda2)

    def _inclusion_log_odds(self, n_candidates: int) -> Array:
        """With indicators, the log odds of including a feature, given 0, 1, 2... others."""
        return np.empty(0)

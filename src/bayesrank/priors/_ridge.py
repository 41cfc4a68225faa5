from dataclasses import dataclass

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.priors._base import Prior


@dataclass(frozen=True)
class Ridge(Prior):
    """One scale for all features: 1/τ ~ Gamma(shape, rate) (Makalic and Schmidt 2011)."""

    shape: float = 1.0
    rate: float = 0.01

    name = "ridge"
    _has_local_scales = False
    _has_closed_form = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_positive("shape", "rate")

    def _global_log_density(self, log_tau2: Array, n_features: int) -> Array:
        log_penalty = -log_tau2 / 2
        return self.shape * log_penalty - self.rate * np.exp(log_penalty)

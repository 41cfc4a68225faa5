from dataclasses import dataclass

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.priors._base import Prior


@dataclass(frozen=True)
class Lasso(Prior):
    """λ_j² ~ exponential(1) and τ² ~ inverse-gamma(shape, scale) (Park and Casella 2008)."""

    shape: float = 1.0
    scale: float = 1.0

    name = "lasso"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_positive("shape", "scale")

    def _global_log_density(self, log_tau2: Array, n_features: int) -> Array:
        return -self.shape * log_tau2 - self.scale * np.exp(-log_tau2)

    def _local_log_density(self, log_lambda2: Array) -> Array:
        return log_lambda2 - np.exp(log_lambda2)

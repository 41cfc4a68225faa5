from dataclasses import dataclass

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.priors._horseshoe import Horseshoe


@dataclass(frozen=True)
class HorseshoePlus(Horseshoe):
    """The horseshoe with each λ_j a product of two half-Cauchy(0, 1) (Bhadra et al. 2017)."""

    name = "horseshoe+"

    def _local_log_density(self, log_lambda2: Array) -> Array:
        # log λ is the sum of two hyperbolic secant variables, with density 2x / (π² sinh x).
        x = np.maximum(np.abs(log_lambda2) / 2, 1e-8)
        return np.log(x / np.sinh(x) / np.pi**2)

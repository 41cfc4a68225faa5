from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank.priors._base import Prior

ROWS_A_FEATURE = 10


def _log_squared_cauchy_density(log_square: Array) -> Array:
    return -np.logaddexp(log_square / 2, -log_square / 2) - np.log(np.pi)


@dataclass(frozen=True)
class Horseshoe(Prior):
    """λ_j and τ are half-Cauchy(0, 1) (Carvalho, Polson and Scott 2010).

    `expected`, a guess at the number of relevant features among p, gives τ the scale
    expected / (p - expected). With `slab` it is the regularised horseshoe (both from Piironen and
    Vehtari 2017). For classes with a slab, `expected` defaults to a tenth of the rows, if that is
    under half of the features.
    """

    expected: float | None = None

    name = "horseshoe"
    _is_sparse = True
    _has_cauchy_tails = True
    # Data rule out less of the tail of a wide feature, which would otherwise lead among noise.
    _width_power = 0.75

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.expected is not None:
            self._require_positive("expected")

    def _for_classes(self, n_rows: int, n_features: int) -> Self:
        # A scale of 1 expects half of all features to matter. With many features that separates
        # any classes, so the data never rule it out, and its huge coefficients swamp the ranking.
        expected = n_rows / ROWS_A_FEATURE
        if self.expected is None and expected < n_features / 2:
            return replace(self, expected=expected)
        return self

    def _global_log_density(self, log_tau2: Array, n_features: int) -> Array:
        if self.expected is None:
            return _log_squared_cauchy_density(log_tau2)
        if self.expected >= n_features:
            raise InputError(
                f"expected is {self.expected:g}, but must be less than the number of features, "
                f"{n_features:,}."
            )
        scale = self.expected / (n_features - self.expected)
        return _log_squared_cauchy_density(log_tau2 - 2 * np.log(scale))

    def _local_log_density(self, log_lambda2: Array) -> Array:
        return _log_squared_cauchy_density(log_lambda2)

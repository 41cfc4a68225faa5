import math
from dataclasses import dataclass, field

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.priors._base import Prior

# The background's share of the variance is a uniform variable to this power, so it is often tiny.
SHARE_POWER = 8
# A smaller share than this is as good as none, and would cost the samplers digits.
LEAST_SHARE = 1e-7
# With their variance integrated out, large effects are Cauchy with this scale, in standard errors.
TYPICAL_SIZE = 4.0
MOST_LARGE = 1000


@dataclass(frozen=True)
class Adaptive(Prior):
    """A few large effects over a ridge background (after Zhou, Carbonetto and Stephens 2013).

    β_j ~ N(0, σ²(h + γ_j g)), where γ_j is 1 for a large effect and otherwise 0. The number of
    large effects, their variance g and the background's variance h are all learned.

    `background` softly caps the background's total variance, in squared log odds or in variances of
    the noise. `most` caps the number of large effects.
    """

    background: float | None = field(default=None, kw_only=True)
    most: float | None = field(default=None, kw_only=True)

    name = "adaptive"
    _is_sparse = True
    _has_indicators = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.background is not None:
            self._require_positive("background")
        if self.most is not None:
            self._require_positive("most")

    def _global_unit(self, n_rows: int, n_features: int) -> float:
        return n_rows / n_features

    def _global_log_density(self, log_tau2: Array, n_features: int) -> Array:
        log_share = -np.logaddexp(0, -log_tau2)
        floor = np.exp(np.minimum(math.log(LEAST_SHARE) - log_tau2, 20))
        ceiling = np.exp(np.minimum(log_tau2, 20)) / (self.background or math.inf)
        return log_share / SHARE_POWER - np.logaddexp(0, log_tau2) - floor - ceiling

    def _local_log_density(self, log_lambda2: Array) -> Array:
        log_precision = np.minimum(math.log(TYPICAL_SIZE**2 / 2) - log_lambda2, 20)
        return (log_precision - math.log(math.pi)) / 2 - np.exp(log_precision)

    def _inclusion_log_odds(self, n_candidates: int) -> Array:
        """P(k) ∝ 1/(k + 1)², and all sets of k are equally likely."""
        k = np.arange(min(n_candidates, math.ceil(self.most or MOST_LARGE), MOST_LARGE))
        return np.append(np.log((k + 1) ** 3 / (k + 2) ** 2 / (n_candidates - k)), -np.inf)

"""Priors on the coefficients. Pass one as `prior=` to set its hyperparameters."""

from bayesrank.priors._adaptive import Adaptive
from bayesrank.priors._base import Prior
from bayesrank.priors._horseshoe import Horseshoe
from bayesrank.priors._horseshoe_plus import HorseshoePlus
from bayesrank.priors._lasso import Lasso
from bayesrank.priors._ridge import Ridge

__all__ = ["Adaptive", "Horseshoe", "HorseshoePlus", "Lasso", "Prior", "Ridge"]

_REGISTRY: dict[str, type[Prior]] = {
    prior.name: prior for prior in (Ridge, Lasso, Horseshoe, HorseshoePlus, Adaptive)
}

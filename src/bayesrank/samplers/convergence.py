"""When draws can be trusted, and what to tell the user when they cannot."""

from typing import NamedTuple

import numpy as np

from bayesrank._arrays import Array
from bayesrank.samplers.diagnostics import diagnose

LEADERS = 20
MOST_RHAT, LEAST_ESS = 1.01, 400
# Ranks depend on the global scale only weakly, so it is held to a lower standard.
MOST_SCALE_RHAT, LEAST_SCALE_ESS = 1.05, 100


class Verdict(NamedTuple):
    """The worst figures among the leading features, and those of the global scale."""

    rhat: float
    ess: float
    scale_rhat: float = 1.0
    scale_ess: float = np.inf

    @property
    def shortfall(self) -> float:
        """About how many times as many draws are needed. R-hat - 1 falls as 1 / draws."""
        needs = [
            (self.rhat - 1) / (MOST_RHAT - 1),
            LEAST_ESS / self.ess,
            (self.scale_rhat - 1) / (MOST_SCALE_RHAT - 1),
            LEAST_SCALE_ESS / self.scale_ess,
        ]
        return float(np.nan_to_num(np.max(needs), nan=np.inf))

    @property
    def converged(self) -> bool:
        return self.shortfall <= 1

    def describe(self) -> str:
        if np.isnan(self.rhat):
            return "there are too few draws of the leading features to check"
        if self.rhat > MOST_RHAT or self.ess < LEAST_ESS:
            return (
                f"the leading features have R-hat up to {self.rhat:.3f} and as few as "
                f"{self.ess:.0f} effective draws, where {MOST_RHAT} and {LEAST_ESS} are needed"
            )
        return (
            f"the overall shrinkage has R-hat {self.scale_rhat:.3f} and {self.scale_ess:.0f} "
            f"effective draws, where {MOST_SCALE_RHAT} and {LEAST_SCALE_ESS} are needed"
        )


def leaders(importance: Array) -> Array:
    return np.argsort(-importance, kind="stable")[:LEADERS]


def judge(traces: Array, log_tau: Array | None = None) -> Verdict:
    """From (chain, draw, leader) effects and (chain, draw) values of log τ."""
    if np.isnan(traces).any():
        return Verdict(np.nan, np.nan)
    effects = diagnose(traces)
    verdict = Verdict(float(effects.rhat.max()), float(effects.ess.min()))
    if log_tau is None:
        return verdict
    scale = diagnose(log_tau[:, :, None])
    return verdict._replace(scale_rhat=float(scale.rhat[0]), scale_ess=float(scale.ess[0]))

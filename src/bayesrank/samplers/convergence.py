"""When draws can be trusted, and what to tell the user when they cannot."""

from typing import NamedTuple

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.samplers.diagnostics import diagnose

LEADERS = 20
MOST_RHAT, LEAST_ESS = 1.01, 400
# Ranks depend on the global scale only weakly, so it is held to a lower standard.
MOST_SCALE_RHAT, LEAST_SCALE_ESS = 1.05, 100
# The standards above are for the pool of imputations. Each one alone must only have settled.
MOST_IMPUTATION_RHAT = 1.1


class Verdict(NamedTuple):
    """The worst figures among the leading features, and those of the global scale."""

    rhat: float
    ess: float
    scale_rhat: float = 1.0
    scale_ess: float = np.inf
    imputation_rhat: float = 1.0

    @property
    def shortfall(self) -> float:
        """About how many times as many draws are needed. R-hat - 1 falls as 1 / draws."""
        needs = [
            (self.rhat - 1) / (MOST_RHAT - 1),
            LEAST_ESS / self.ess,
            (self.scale_rhat - 1) / (MOST_SCALE_RHAT - 1),
            LEAST_SCALE_ESS / self.scale_ess,
            (self.imputation_rhat - 1) / (MOST_IMPUTATION_RHAT - 1),
        ]
        return float(np.nan_to_num(np.max(needs), nan=np.inf))

    @property
    def converged(self) -> bool:
        return self.shortfall <= 1

    def describe(self) -> str:
        """The checks that failed."""
        if np.isnan(self.rhat + self.imputation_rhat):
            return "too few draws of the leading features were kept to check"
        failures = {
            "the leading features have": _failures(self.rhat, self.ess, MOST_RHAT, LEAST_ESS),
            "the overall shrinkage has": _failures(
                self.scale_rhat, self.scale_ess, MOST_SCALE_RHAT, LEAST_SCALE_ESS
            ),
            "one imputation has": _failures(self.imputation_rhat, 1, MOST_IMPUTATION_RHAT, 0),
        }
        return ", and ".join(f"{subject} {text}" for subject, text in failures.items() if text)


def _failures(rhat: float, ess: float, most_rhat: float, least_ess: int) -> str:
    """Figures are rounded away from their limits, so that none seems to pass."""
    parts = []
    if not rhat <= most_rhat:
        shown = np.ceil(1000 * rhat - 1e-9) / 1000
        parts.append(f"R-hat up to {shown:.3f} (at most {most_rhat} is needed)")
    if not ess >= least_ess:
        parts.append(f"as few as {np.floor(ess):.0f} effective draws ({least_ess} are needed)")
    return " and ".join(parts)


def leaders(importance: Array) -> Array:
    return np.argsort(-importance, kind="stable")[:LEADERS]


def judge(traces: Array, log_tau: Array | None = None, n_imputations: int = 1) -> Verdict:
    """From (chain, draw, leader) effects and (chain, draw) values of log τ.

    Imputations follow one another in each chain.
    """
    effects = diagnose(traces, n_imputations=n_imputations, with_tails=True)
    verdict = Verdict(float(effects.rhat.max()), float(effects.ess.min()))
    if log_tau is not None:
        scale = diagnose(log_tau[:, :, None], n_imputations=n_imputations)
        verdict = verdict._replace(scale_rhat=float(scale.rhat[0]), scale_ess=float(scale.ess[0]))
    if n_imputations > 1:
        each = [diagnose(part).rhat.max() for part in np.split(traces, n_imputations, axis=1)]
        verdict = verdict._replace(imputation_rhat=float(np.max(each)))
    return verdict

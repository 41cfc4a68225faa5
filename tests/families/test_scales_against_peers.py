"""With shrinkage off, beside statsmodels and R on the same rows.

The figures are estimates and robust (HC0) standard errors, from statsmodels' GLM and
TruncatedLFNegativeBinomialP, and from survreg in R's survival.
"""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayesrank


def study(n=1500):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=n), "b": rng.integers(2, size=n) * 1.0})
    eta = 0.5 * frame.a - 0.4 * frame.b
    is_any = rng.random(n) < expit(0.8 * frame.b - 0.3 * frame.a - 0.5)
    frame["cost"] = 900 * np.exp(eta + 0.7 * rng.normal(size=n))
    frame["share"] = rng.beta(4 * expit(eta), 4 * expit(-eta)).round(1)
    frame["claim"] = is_any * rng.gamma(1.5, 100 * np.exp(eta))
    frame["visits"] = is_any * rng.poisson(rng.gamma(2, 2 * np.exp(eta)))
    frame["level"] = np.clip(10 + 3 * eta + 2 * rng.normal(size=n), 9, 13)
    return frame.assign(idle=rng.normal(size=n))


FITS = {
    "cost": ({"family": "gamma"}, {"a": (0.4967, 0.01924), "b": (-0.4153, 0.03959)}),
    "share": ({"family": "fractional"}, {"a": (0.4488, 0.02615), "b": (-0.4714, 0.04799)}),
    "claim": (
        {"family": "hurdle"},
        {
            "a:any": (-0.2605, 0.0548),
            "b:any": (0.8517, 0.1069),
            "a:amount": (0.4904, 0.03211),
            "b:amount": (-0.3928, 0.06085),
        },
    ),
    "visits": (
        {"family": "hurdle"},
        {
            "a:any": (-0.02934, 0.05332),
            "b:any": (0.5782, 0.1074),
            "a:amount": (0.4896, 0.04833),
            "b:amount": (-0.372, 0.08356),
        },
    ),
    "level": ({"limits": (9, 13)}, {"a": (1.493, 0.06853), "b": (-0.947, 0.1154)}),
}


@pytest.mark.parametrize("target", FITS)
def test_estimates_and_their_errors(target):
    options, expected = FITS[target]
    frame = study()[["a", "b", "idle", target]]
    straight = {"nonlinear": False, "interactions": False, "rng": 0}
    effects = bayesrank.rank(frame, target, adjust=["a", "b"], **options, **straight).effects()
    for term, (estimate, error) in expected.items():
        assert effects.estimate[term] == pytest.approx(estimate, abs=0.3 * error), term
        assert effects.sd[term] == pytest.approx(error, rel=0.2), term

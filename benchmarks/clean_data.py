"""Data of every family that its model suits."""

import numpy as np
from scipy.special import expit

FAMILIES = ["gaussian", "student_t", "laplace", "logistic", "multinomial", "poisson", "negbin"]
FAMILIES += ["ordinal", "cox"]


def clean_data(family, n, p, rng):
    """Correlated normal columns, a fifth of them made yes or no, and three effects."""
    X = rng.standard_normal((n, p), np.float32)
    X[:, 1:] += X[:, :-1] / 2
    X[:, ::5] = 2 * (X[:, ::5] > 0.6)
    true = rng.choice(p, 3, replace=False)
    eta = X[:, true] @ [1.0, -0.7, 0.4]
    targets = {
        "gaussian": lambda: eta + rng.normal(size=n),
        "student_t": lambda: eta + rng.standard_t(5, n),
        "laplace": lambda: eta + rng.laplace(size=n),
        "logistic": lambda: rng.random(n) < expit(1.5 * eta - 1),
        "multinomial": lambda: (np.outer(eta, [-1, 0, 1]) + rng.gumbel(size=(n, 3))).argmax(1),
        "poisson": lambda: rng.poisson(np.exp(1 + eta / 2)),
        "negbin": lambda: rng.poisson(rng.gamma(2, np.exp(1 + eta / 2) / 2)),
        "ordinal": lambda: np.digitize(rng.logistic(eta), [-1.5, 0, 1.5]),
        "cox": lambda: rng.exponential(np.exp(-eta)),
    }
    outcome = {"y": targets[family](), "family": family}
    if family == "cox":
        ends = rng.exponential(3, n)
        outcome |= {"y": np.minimum(outcome["y"], ends), "event": outcome["y"] <= ends}
    return X, true, outcome

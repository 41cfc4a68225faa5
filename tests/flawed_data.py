"""Targets of every family from one linear predictor, and a quick ranking of them."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

import bayesrank


def features(rng, n, p=5):
    names = [*"abcde", *(f"x{j}" for j in range(5, p))]
    return pd.DataFrame(rng.normal(size=(n, p)), columns=names[:p])


def target(family, eta, rng):
    eta = np.asarray(eta, float)
    if family == "logistic":
        return (rng.random(len(eta)) < expit(2 * eta)).astype(int)
    if family == "multinomial":
        return (np.outer(eta, [-1.5, 0, 1.5]) + rng.gumbel(size=(len(eta), 3))).argmax(axis=1)
    if family == "poisson":
        return rng.poisson(np.exp(1 + eta / 2))
    if family == "negbin":
        return rng.poisson(rng.gamma(5, np.exp(1 + eta / 2) / 5))
    return eta + (
        rng.normal(size=len(eta)) if family == "gaussian" else rng.standard_t(5, len(eta))
    )


def outcome(family, eta, rng):
    """The arguments of `rank` for a target of this family."""
    if family != "cox":
        return {"y": target(family, eta, rng), "family": family}
    times = rng.exponential(np.exp(-np.asarray(eta, float)))
    return {"y": times, "event": rng.random(len(times)) < 0.8}


def quick(X, y, **options):
    with warnings.catch_warnings(action="ignore", category=bayesrank.ConvergenceWarning):
        return bayesrank.rank(X, y, **{"draws": 300, "chains": 2, "rng": 0, "n_jobs": 1} | options)


def notes_of(ranking, kind):
    return [note for note in ranking._contents.facts.notes if note.kind == kind]


def warned(ranking):
    """The kinds of warning, but for the one that a short run earns."""
    return {note.kind for note in ranking._contents.facts.warnings} - {"not_converged"}

"""Posteriors on the diabetes data, against those of another sampler.

diabetes-bayesreg.csv holds results of the R package bayesreg 1.3, by Enes Makalic and Daniel F.
Schmidt, from 20,000 draws of each model.
"""

import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes

import bayesrank
from bayesrank.priors import Horseshoe, HorseshoePlus, Lasso, Ridge
from bayesrank.samplers import sizes

pytestmark = pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")


@dataclass(frozen=True)
class CauchyRidge(Ridge):
    """The reference gives τ a half-Cauchy prior."""

    def _global_log_density(self, log_tau2, n_features):
        return -np.logaddexp(log_tau2 / 2, -log_tau2 / 2)


REFERENCE = pd.read_csv(Path(__file__).with_name("diabetes-bayesreg.csv"), index_col=[0, 1, 2])
MODELS = list(REFERENCE.index.droplevel("feature").unique())
PRIORS = {"ridge": CauchyRidge, "lasso": Lasso, "hs": Horseshoe, "hs+": HorseshoePlus}


def posterior(family, prior, rng=0):
    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    return partial(bayesrank.rank, robust=False)(
        X,
        y > 140 if family == "logistic" else y,
        family="student_t" if family == "t" else family,
        prior=PRIORS[prior](slab=math.inf),
        draws=16_000 if family == "laplace" else 6000,  # its chains mix the slowest
        chains=2,
        rng=rng,
        n_jobs=1,
    )


def worst_errors(ranking, family, prior):
    """Of the means in standard deviations, of those as a share, and of the mean ranks."""
    expected = REFERENCE.xs(family).xs(prior)
    table = ranking.table.loc[expected.index]
    mean_rank = 1 + sum(1 - ranking.prob_top(k) for k in range(1, len(table)))
    return (
        ((table.coef - expected.coef_mean) / expected.coef_sd).abs().max(),
        (table.coef_sd / expected.coef_sd - 1).abs().max(),
        (mean_rank - expected.mean_rank).abs().max(),
    )


@pytest.mark.parametrize(("family", "prior"), MODELS)
def test_the_posterior_matches(family, prior):
    ranking = posterior(family, prior)
    mean, sd, rank = worst_errors(ranking, family, prior)
    assert mean < 0.1
    assert sd < 0.1
    assert rank < 0.25
    for other in set(MODELS) - {(family, prior)}:  # the tolerance tells the models apart
        assert max(worst_errors(ranking, *other)[:2]) > 0.1


@pytest.mark.parametrize("prior", ["hs", "hs+"])
def test_the_general_moves_match_too(prior, monkeypatch):
    monkeypatch.setattr(sizes, "MOST_COLLAPSED_ROWS", 0)
    assert max(worst_errors(posterior("gaussian", prior), "gaussian", prior)[:2]) < 0.1


@pytest.mark.usefixtures("each_sampler")
def test_importance_from_conditional_means_agrees_with_the_draws():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 200)) + rng.normal(size=(80, 1))  # too wide for one working set
    y = X[:, :3] @ [1, -0.6, 0.4] + rng.normal(size=80)
    ranking = bayesrank.rank(X, y, draws=3000, chains=1, rng=0)
    table = ranking.table.loc[ranking.coef_names]
    from_draws = (ranking.coef_draws.astype(float) ** 2).mean(axis=(0, 1)) * X.var(axis=0)
    assert table.importance[:3].to_numpy() == pytest.approx(from_draws[:3], rel=0.03)
    assert table.importance[3:].sum() == pytest.approx(from_draws[3:].sum(), rel=0.03)

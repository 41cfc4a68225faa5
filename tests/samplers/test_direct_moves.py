"""The moves under the true likelihood, alone, against importance sampling from the prior."""

import math

import numpy as np
import pytest
from scipy import special, stats

from bayesrank.priors import Horseshoe
from bayesrank.samplers.kernels.block import WorkingSet
from bayesrank.samplers.kernels.direct import update_directly
from bayesrank.samplers.kernels.law import GRID, Law
from bayesrank.samplers.kernels.rows import Rows

COUNTS = np.array([0.0, 0, 0, 30, 41, 35, 28])
SLAB_SD = 6.0
# For each family: the counts, log size and signs that the kernel reads, and a row's likelihood.
CASES = {
    "poisson": (COUNTS, math.inf, 1, lambda eta: stats.poisson.logpmf(COUNTS, np.exp(eta))),
    "negbin": (COUNTS, 0.0, 1, lambda eta: stats.nbinom.logpmf(COUNTS, 1, special.expit(-eta))),
    "logistic": (
        COUNTS[:0],
        0.0,
        np.where(COUNTS > 0, 1, -1),
        lambda eta: stats.bernoulli.logpmf(COUNTS > 0, special.expit(eta)),
    ),
}


@pytest.mark.parametrize("family", CASES)
def test_a_feature_whose_rows_are_all_zero(family):
    """Its likelihood is flat below some point, so the posterior is mostly the prior's tail."""
    counts, log_size, signs, log_likelihood = CASES[family]
    rng, prior = np.random.default_rng(0), Horseshoe()
    x, offset = (COUNTS == 0) / math.sqrt(3), np.where(COUNTS > 0, 3.5, 0.0)
    margins = signs * offset
    rows = Rows((signs * x)[None], margins, margins.copy(), np.full(7, 0.3), counts, log_size)
    work = WorkingSet(
        np.empty((0, 0)), np.arange(2), np.zeros(1), np.ones(1), np.full(1, np.inf), 0.0
    )
    law = Law(prior._local_log_density(GRID), 1.0, np.full(1, SLAB_SD**-2), True, 0.75)
    draws = []
    for _ in range(8000):
        update_directly(rng, rows, work, np.empty(0), law, prior._draw_local(rng, 2)[:, None])
        draws.append(work.coefs[0])

    variances = 1 / (1 / prior._draw_local(rng, 100_000) + SLAB_SD**-2)
    points = rng.normal(0, np.sqrt(variances))
    weights = np.exp(log_likelihood(offset + points[:, None] * x).sum(axis=1))
    for cut in (-6, -2, -0.3):
        expected = np.average(points < cut, weights=weights)
        assert np.mean(np.less(draws, cut)) == pytest.approx(expected, abs=0.025)

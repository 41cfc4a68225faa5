"""`max_seconds`, judged by the draws that were kept and never by a clock."""

import numpy as np
import pytest
from flawed_data import features, notes_of

import bayesrank

pytestmark = pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")


@pytest.fixture
def table():
    X = features(rng := np.random.default_rng(0), 100)
    return X.assign(y=X.a + rng.normal(size=100))


@pytest.mark.parametrize("prior", ["horseshoe", "adaptive"])
def test_a_run_that_is_cut_short_says_that_it_did_not_converge(table, prior):
    ranking = bayesrank.rank(table, "y", prior=prior, max_seconds=1e-6, rng=0)
    assert ranking.coef_draws.shape[1] < 100
    assert not ranking.converged
    assert "max_seconds" in str(notes_of(ranking, "not_converged"))


def test_a_limit_that_is_not_reached_leaves_the_run_to_converge(table):
    assert bayesrank.rank(table, "y", max_seconds=600, rng=0).converged


@pytest.mark.parametrize("seconds", [0, -1, float("nan"), "3"])
def test_a_bad_limit_is_refused(table, seconds):
    with pytest.raises(bayesrank.InputError, match="max_seconds must be a positive number"):
        bayesrank.rank(table, "y", max_seconds=seconds)

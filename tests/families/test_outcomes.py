"""Classes and counts, through the public interface."""

import re

import numpy as np
import pytest

import bayesrank

pytestmark = pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")

SLOPES = np.array([0.6, -0.3, 0, 0])


def rank(X, y, **options):
    return bayesrank.rank(X, y, **{"draws": 300, "chains": 1, "rng": 0, "n_jobs": 1} | options)


def counts(n, mean, size=None, exposure=None):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, len(SLOPES)))
    rates = mean * np.exp(X @ SLOPES) * (1 if exposure is None else exposure(X))
    return X, rng.poisson(rates if size is None else rng.gamma(size, rates / size))


def assert_slopes_are_found(ranking):
    table = ranking.table.sort_index()
    assert (np.abs(table.coef - SLOPES) < 4 * table.coef_sd).all()
    assert table.coef_sd.max() < 0.08


def test_class_order_and_names_do_not_matter():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 4))
    # Each feature marks other classes, so any reference class would favour one of them.
    slopes = np.array([[1.8, 0, 0], [0, 1.1, 0], [0, 0, 0.5], [0, 0, 0]])
    codes = (X @ slopes + rng.gumbel(size=(200, 3))).argmax(axis=1)
    first, *others = (
        rank(X, np.array(labels)[codes], draws=800).table
        for labels in (["a", "b", "c"], ["z", "control", "m"], ["no", "yes", "maybe"])
    )
    assert list(first.index[:2]) == ["x0", "x1"]
    for other in others:
        assert list(other.index[:2]) == ["x0", "x1"]
        error = np.hypot(first.importance_mcse, other.importance_mcse.reindex(first.index))
        assert (first.importance - other.importance).abs().lt(4.5 * error.sort_index()).all()
        assert (error / first.importance)["x0"] < 0.08


@pytest.mark.parametrize("mean", [0.5, 5, 300])
@pytest.mark.parametrize("size", [None, 1])
def test_poisson_warns_only_of_overdispersed_counts(mean, size):
    notes = rank(*counts(400, mean, size), family="poisson", draws=100).notes
    assert any("overdispersed" in note and "negbin" in note for note in notes) == bool(size)


@pytest.mark.parametrize("size", [0.7, 6])
def test_negbin_learns_the_dispersion(size):
    ranking = rank(*counts(600, 20, size), family="negbin")
    (learned,) = re.findall(r"mean \+ mean² / ([\d.]+)\.", " ".join(ranking.notes))
    assert float(learned) == pytest.approx(size, rel=0.25)
    assert_slopes_are_found(ranking)


@pytest.mark.parametrize(("family", "size"), [("poisson", None), ("negbin", 10)])
def test_an_offset_takes_the_exposure_out(family, size):
    X, y = counts(200, 5, size, exposure=lambda X: np.exp(X[:, 2] + 1))
    assert_slopes_are_found(rank(X, y, family=family, offset=X[:, 2] + 1))
    assert rank(X, y, family=family, draws=50).table.index[0] == "x2"


@pytest.mark.parametrize(("family", "size"), [("poisson", None), ("negbin", 10)])
def test_counts_in_the_hundreds_converge(family, size):
    ranking = rank(*counts(100, 400, size), family=family, draws=None, chains=4)
    assert ranking.converged
    assert ranking.coef_draws[..., 0].size <= 8000
    assert_slopes_are_found(ranking)

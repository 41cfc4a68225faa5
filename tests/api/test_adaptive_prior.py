"""What a user of prior="adaptive" sees."""

import numpy as np
import pandas as pd
import pytest
from responses import gaussian
from scipy import sparse

import bayesrank
from bayesrank._support.workers import Progress, Workers
from bayesrank.design import Design
from bayesrank.priors import Adaptive, Horseshoe
from bayesrank.samplers import plan
from bayesrank.samplers.adaptive import rotated
from bayesrank.samplers.model import Model


def rank(X, y, **options):
    return bayesrank.rank(X, y, prior="adaptive", rng=0, progress=False, **options)


def says(ranking, words):
    return any(words in note for note in ranking.notes)


@pytest.fixture(scope="module")
def variants():
    rng = np.random.default_rng(0)
    X = rng.binomial(2, 0.3, (120, 400)).astype(np.int8)
    X[:, 399] = X[:, 3]
    return X, 2.0 * X[:, 3] - 1.4 * X[:, 150] + rng.normal(size=120)


@pytest.mark.long
@pytest.mark.parametrize("is_pooled", [False, True])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_twins_share_an_effect_in_any_form_of_matrix(variants, form, is_pooled, monkeypatch):
    if is_pooled:
        for name, value in {"WHOLE_CELLS": 0, "POOL_CELLS": 0, "FEWEST_IN_POOL": 100}.items():
            monkeypatch.setattr(rotated, name, value)
    ranking = rank(form(variants[0]), variants[1])
    chances = ranking.table["prob_matters"]
    assert ranking.converged
    assert set(ranking.table.index[:3]) == {"x3", "x399", "x150"}
    assert chances["x150"] > 0.99
    assert chances["x3"] == pytest.approx(0.5, abs=0.1)
    assert says(ranking, "is a background")
    assert not says(ranking, "spread thinly")


def test_the_number_of_threads_changes_nothing(variants):
    one, two = (rank(*variants, n_jobs=count).table for count in (1, 2))
    pd.testing.assert_frame_equal(one, two)


def test_a_thin_signal_is_called_that():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(300, 600))
    ranking = rank(X, X @ rng.choice([-1, 1], 600) + 8 * rng.normal(size=300))
    assert any("spread thinly" in text for text in ranking.warnings)


def test_strong_effects_matter_even_when_they_are_the_background():
    rng = np.random.default_rng(2)
    X = rng.normal(size=(300, 6))
    ranking = rank(X, X.sum(axis=1) + rng.normal(size=300))
    assert ranking.table["prob_matters"].min() > 0.99
    assert not ranking.warnings


def test_categories_gaps_and_adjusted_columns():
    rng = np.random.default_rng(3)
    X = pd.DataFrame(rng.normal(size=(150, 12))).add_prefix("v")
    X["site"] = rng.choice(list("abcd"), 150)
    y = 2 * (X["site"] == "b") + 0.6 * X["v1"] + 3 * X["v0"] + rng.normal(0, 0.7, 150)
    X.loc[:9, "v1"] = np.nan
    assert list(rank(X, y, adjust=["v0"]).table.index[:2]) == ["site", "v1"]


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")
def test_a_perfect_fit(variants):
    X = variants[0][:, :200]
    table = rank(X, 2.0 * X[:, 3] - X[:, 150], draws=400).table
    assert list(table.index[:2]) == ["x3", "x150"]
    assert np.isfinite(table["importance"]).all()


def test_two_classes(variants):
    X, y = variants
    ranking = rank(X[:, :200], y > np.median(y))
    assert list(ranking.table.index[:2]) == ["x3", "x150"]
    assert ranking.table["prob_matters"].iloc[0] > 0.99


@pytest.mark.parametrize(("prior", "is_offered"), [(Horseshoe(), True), (Adaptive(), False)])
def test_it_is_offered_before_a_long_run(prior, is_offered, monkeypatch):
    said, progress = [], Progress()
    progress.say = said.append
    monkeypatch.setattr(plan, "ANNOUNCED_ABOVE", 0)
    design = Design.of(np.broadcast_to(np.int8(0), (500, 100_000)))
    model = Model.of(design, np.empty((0, 500)), gaussian(np.arange(500.0)), prior)
    plan.announce([model], 4, None, Workers(1, progress))
    assert ("--prior adaptive" in said[0]) == is_offered


@pytest.mark.parametrize("is_in_differences", [True, False])
def test_a_spectrum_s_differences_are_left_to_the_background(is_in_differences):
    rng, places = np.random.default_rng(0), np.linspace(0, 1, 60)
    sizes, waves = rng.normal(size=(200, 12)), np.cos(np.pi * np.outer(np.arange(12), places))
    X = sizes * 0.4 ** np.arange(12) @ waves + 1e-5 * rng.normal(size=(200, 60))
    y = (sizes[:, 3:9].sum(axis=1) if is_in_differences else X[:, 20]) + rng.normal(size=200) / 4
    ranking = bayesrank.rank(X, y, rng=0)
    assert ranking.converged
    assert ranking.fit.r2 > 0.9
    assert ("most" in ranking._contents.facts.prior_settings) == is_in_differences


def test_curves_that_are_near_copies_share_their_effect():
    X = (rng := np.random.default_rng(0)).normal(size=(400, 3))
    X[:, 1] = X[:, 0] + 1e-3 * X[:, 1]
    ranking = bayesrank.rank(X, X[:, 0] ** 2 > rng.logistic(1, size=400), nonlinear=True, rng=0)
    assert ranking.converged
    assert ranking.prob_outranks("x0", "x1") == pytest.approx(0.5, abs=0.06)

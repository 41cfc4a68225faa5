"""Chains pass between accounts of the target that differ along directions where columns cancel."""

import geweke
import numpy as np
import pandas as pd
import pytest
from geweke import LIMIT, only, worst_z

import bayesrank
from bayesrank.priors import Horseshoe, Lasso
from bayesrank.samplers import collinearity


def alone(tuning):
    tuning = only(tuning, "expand", "move_collinear")
    tuning.program[-1, 1:] = 10, 1
    return tuning


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("gaussian", {"grouped": True}),
        ("gaussian", {"clustered": True}),
        ("logistic", {}),
    ],
)
def test_the_move_alone_keeps_the_posterior(family, options):
    assert worst_z(Horseshoe(), family, "whole", collinear=True, retune=alone, **options) < LIMIT


@pytest.mark.parametrize("family", ["student_t", "multinomial"])
def test_the_move_among_the_others_keeps_the_posterior(family):
    options = {"collinear": True, "grouped": True, "widest": 1, "runs": 80}
    assert worst_z(Horseshoe(), family, "whole", **options) < LIMIT


def test_the_move_with_the_wrong_prior_of_the_local_scales_fails(monkeypatch):
    geweke.flatten_local_prior(monkeypatch)
    assert worst_z(Lasso(), path="whole", collinear=True, retune=alone) > LIMIT


def test_the_move_without_its_correction_fails():
    def settle(chain):
        chain.surrogate.is_settling = True

    def on_the_surrogate(tuning):
        return only(tuning, "move_collinear")

    options = {"collinear": True, "retune": on_the_surrogate, "spoil": settle}
    assert worst_z(Horseshoe(), "logistic", "whole", **options) > LIMIT


def rank(frame, target):
    return bayesrank.rank(frame, target, draws=8000, rng=0, n_jobs=1)


def normals(n, names):
    values = np.random.default_rng(0).normal(size=(n, len(names)))
    return pd.DataFrame(values, columns=list(names))


def test_copies_take_turns_in_a_perfect_fit():
    frame = normals(200, "abc")
    frame["copy"] = 2 * frame.a + 1
    ranking = rank(frame, frame.a + frame.b / 3)
    assert ranking.converged
    assert ranking.prob_outranks("a", "copy") == pytest.approx(0.5, abs=0.05)


def test_rival_pairs_take_turns_in_a_perfect_fit():
    """Any two of the three give the target, and `a` and `b` are alike in all respects."""
    frame = normals(200, "abc")
    frame[["a", "b"]] = (frame[["a", "b"]] - frame[["a", "b"]].mean()) / frame[["a", "b"]].std()
    frame["total"] = frame.a + frame.b
    ranking = rank(frame, frame.a - frame.b)
    assert ranking.converged
    assert ranking.prob_outranks("a", "b") == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("within", [0, 0.01])
def test_a_wide_category_trades_with_a_column_that_hardly_varies_within_it(within):
    rng = np.random.default_rng(0)
    codes = np.repeat(np.arange(80), 12)
    frame = normals(len(codes), "ab")
    frame["shop"] = [f"shop {code}" for code in rng.permutation(80)[codes]]
    frame["area"] = rng.normal(size=80)[codes] + within * rng.normal(size=len(codes))
    noise = 0.05 * rng.normal(size=len(codes))
    ranking = rank(frame, rng.normal(size=80)[codes] + frame.area + frame.a + noise)
    assert "shop" in ranking.table.index
    assert ranking.converged


def test_an_ordinary_fit_makes_no_search_for_directions(monkeypatch):
    monkeypatch.delattr(collinearity, "_correlations")
    frame = normals(200, "abce")
    frame["total"] = frame.a + frame.b
    assert rank(frame.drop(columns="e"), frame.a + frame.e).converged

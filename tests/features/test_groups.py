"""A factor, a spline or a group is one feature, with no advantage from its width."""

import numpy as np
import pandas as pd
import pytest


@pytest.mark.long
@pytest.mark.parametrize(
    ("kind", "prior", "draws"),
    [("factor", "ridge", 1), ("spline", "ridge", 1), ("factor", "horseshoe", 100)],
)
@pytest.mark.filterwarnings("ignore:The sampler did not converge")
def test_width_brings_no_advantage_without_signal(rank, rng, kind, prior, draws):
    settings = {"prior": prior, "draws": draws, "chains": 1, "nonlinear": kind == "spline"}
    firsts = 0
    for _ in range(60):
        wide = pd.Categorical(rng.integers(30, size=150)) if kind == "factor" else rng.random(150)
        X = pd.DataFrame(rng.integers(5, size=(150, 9))).assign(wide=wide)
        table = rank(X, rng.normal(size=150), **settings).table
        firsts += table.index[0] == "wide"
    assert 0 < firsts <= 2 * (60 - firsts) / 9


@pytest.mark.parametrize("prior", ["ridge", "horseshoe"])
def test_a_real_factor_is_found_whatever_its_levels_are_called(rank, rng, prior):
    X, levels = pd.DataFrame(rng.normal(size=(300, 9))), rng.integers(30, size=300)
    y = rng.normal(size=30)[levels] + 0.5 * X[0] + rng.normal(size=300)
    first, second = (
        rank(X.assign(site=[f"s{k}" for k in names[levels]]), y, prior=prior, draws=1000).table
        for names in (np.arange(30), rng.permutation(30))
    )
    assert list(first.index[:2]) == list(second.index[:2]) == ["site", "0"]
    assert len(first) == 10
    error = np.hypot(first.importance_mcse, second.importance_mcse) + 1e-5 * first.importance
    assert ((first.importance - second.importance).abs() / error).max() < 4


@pytest.mark.parametrize("family", ["gaussian", "logistic"])
def test_adjusting_for_a_confounder_demotes_its_proxy(rank, rng, family):
    X = pd.DataFrame(rng.normal(size=(400, 4)), columns=["age", "dose", "diet", "noise"])
    X["grey hair"] = X.age + 0.5 * rng.normal(size=400)
    y = 2 * X.age + X.dose + 0.7 * X.diet + rng.normal(size=400)
    y = y > 0 if family == "logistic" else y
    assert rank(X, y, exclude="age", prior="horseshoe").table.index[0] == "grey hair"
    adjusted = rank(X, y, adjust="age", prior="horseshoe").table
    assert list(adjusted.index[:2]) == ["dose", "diet"]
    assert "age" not in adjusted.index


def test_a_group_adds_up_its_weak_members(rank, rng):
    X = rng.normal(size=(300, 8))
    y = 0.6 * X[:, :6].sum(axis=1) + X[:, 6] + rng.normal(size=300)
    assert rank(X, y).table.index[0] == "x6"
    assert list(rank(X, y, groups={"pathway": range(6)}).table.index) == ["pathway", "x6", "x7"]


def test_a_curved_effect_needs_nonlinear(rank, rng):
    X = rng.uniform(-1, 1, (300, 6))
    y = 4 * X[:, 3] ** 2 + X[:, 1] + 0.5 * rng.normal(size=300)
    assert rank(X, y, nonlinear=False).table.index[0] == "x1"
    table = rank(X, y, nonlinear=True, prior="horseshoe").table
    assert list(table.index[:2]) == ["x3", "x1"]
    assert table.nonlinear["x3"] > 0.9 > 0.2 > table.nonlinear["x1"]

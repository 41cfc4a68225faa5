"""Rows are dropped with a count, and imputation carries its doubt into the intervals."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes

from bayesrank.terms.impute import chained as impute


def test_rows_with_no_target_are_dropped(rank, frame, noted):
    frame.loc[[3, 50, 51], "y"] = np.nan
    ranking = rank(frame, "y")
    assert noted(ranking, "Dropped 3 rows with no value of 'y', leaving 117")
    pd.testing.assert_frame_equal(ranking.table, rank(frame.dropna(), "y").table, rtol=1e-5)


def test_drop_uses_the_complete_rows(rank, frame, noted, rng):
    frame["site"] = rng.choice(["p", "q", "r"], 120)
    frame.loc[[3, 4], "a"] = frame.loc[[4, 9], "site"] = frame.loc[20, "c"] = np.nan
    ranking = rank(frame, "y", missing="drop", exclude="c")
    assert noted(ranking, "Dropped 3 rows for 4 missing values in 2 columns", "leaving 117")
    expected = rank(frame.drop(columns="c").dropna(), "y")
    pd.testing.assert_frame_equal(ranking.table, expected.table, rtol=1e-5)


def test_blanked_diabetes_keeps_its_leaders_with_wider_intervals(rank, rng):
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    complete = rank(X, y, draws=1000).table
    tables = [rank(X.mask(rng.random(X.shape) < 0.2), y, draws=1000).table for _ in range(5)]
    assert sum({"bmi", "s5", "bp"} <= set(table.index[:4]) for table in tables) >= 3
    blanked = pd.concat(tables).mean()
    assert blanked.rank_high - blanked.rank_low > (complete.rank_high - complete.rank_low).mean()
    assert blanked.coef_sd > 1.1 * complete.coef_sd.mean()


def test_imputation_does_not_weaken_effects(rank, rng, noted):
    """Values go missing where the target is high, which biases dropped rows and mean filling."""
    X = pd.DataFrame({"a": rng.normal(size=2000), "b": rng.normal(size=2000)})
    X["sex"] = rng.choice(["f", "m"], 2000)
    y = X.a + X.b + 2 * (X.sex == "m") + rng.normal(size=2000)
    for name in ("a", "sex"):
        X[name] = X[name].mask((y > 1) & (rng.random(2000) < 0.5))
    ranking = rank(X, y, nonlinear=False)  # or the gaps, which tell of the target, would be terms
    np.testing.assert_allclose(ranking.table.coef[["a", "b", "sex"]], [1, 1, 2], rtol=0.08)
    assert noted(ranking, f"Imputed {X.isna().sum().sum():,} missing values in 2 columns")


def test_imputation_among_thousands_of_columns_fits_only_small_models(rank, rng, monkeypatch):
    X = rng.normal(size=(100, 2000))
    y = 2 * X[:, [5, 700, 1999]].sum(axis=1) + rng.normal(size=100)
    X[:, ::5][rng.random((100, 400)) < 0.05] = np.nan
    sizes, combine = [], impute.WeightedTable.combine

    def counting(self, predictors, slopes):
        sizes.append(len(predictors))
        return combine(self, predictors, slopes)

    monkeypatch.setattr(impute.WeightedTable, "combine", counting)
    assert set(rank(X, y).table.index[:3]) == {"x5", "x700", "x1999"}
    assert max(sizes) < 15
    assert len(sizes) <= 20 * 400


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_one_seed_gives_one_imputation(rank, frame, n_jobs):
    frame.loc[:20, "a"] = np.nan
    table = rank(frame, "y").table
    pd.testing.assert_frame_equal(rank(frame, "y", n_jobs=n_jobs).table, table)
    assert rank(frame, "y", rng=1).table.importance["a"] != table.importance["a"]

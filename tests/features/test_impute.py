"""Imputation is unbiased, shows its doubt, and takes only the cycles that it needs."""

import numpy as np
import pytest
from scipy import stats

from bayesrank._support.workers import SERIAL, Progress, working
from bayesrank.terms.impute import chained as impute
from bayesrank.terms.impute.models import match
from bayesrank.terms.impute.table import WeightedTable

EFFECTS = np.array([1, 0, 0.5])


def blanked(seed, n_rows, correlation, together=False):
    """The first two columns go missing mostly where the target is high."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    X[:, 1] = correlation * X[:, 0] + np.sqrt(1 - correlation**2) * X[:, 1]
    y = X @ EFFECTS + rng.normal(size=n_rows)
    X[:, :2][
        rng.random((n_rows, 2))[:, [0, 0 if together else 1]] < 0.1 + 0.3 * (y > 0)[:, None]
    ] = np.nan
    return X, y


def completed(X, y, seed=0, workers=SERIAL, n_levels=(0, 0, 0)):
    return impute.impute(X, np.array(n_levels), y[None], np.random.SeedSequence(seed), workers)


def pooled(tables, y):
    """Least squares by Rubin's rules: estimates, and half the width of their 90% intervals."""
    estimates, variances = [], []
    for table in tables:
        design = np.column_stack([table, np.ones(len(y))])
        slopes, squares = np.linalg.lstsq(design, y, rcond=None)[:2]
        estimates.append(slopes[:-1])
        variances.append(np.diag(np.linalg.inv(design.T @ design))[:-1] * squares / (len(y) - 4))
    between = 1.2 * np.var(estimates, axis=0, ddof=1)
    total = np.mean(variances, axis=0) + between
    return np.mean(estimates, axis=0), stats.t.ppf(0.95, 4 * (total / between) ** 2) * total**0.5


def count_cycles(X, y):
    imputer, fits = impute.Imputer(X, np.zeros(3, int), y[None]), []
    imputer.impute(np.random.SeedSequence(0), fits.append)
    return len(fits) / len(imputer.columns)


@pytest.mark.parametrize(("correlation", "together"), [(0, False), (0.95, False), (0.95, True)])
def test_effects_are_unbiased(correlation, together):
    X, y = blanked(0, 20_000, correlation, together)
    estimates, margins = pooled(completed(X, y), y)
    np.testing.assert_array_less(np.abs(estimates - EFFECTS), 2 * margins)


def test_too_few_cycles_would_bias_collinear_effects(monkeypatch):
    monkeypatch.setattr(impute, "MOST_CYCLES", 1)
    X, y = blanked(0, 20_000, 0.95)
    estimates, margins = pooled(completed(X, y), y)
    assert (np.abs(estimates - EFFECTS) > 2 * margins).any()


def test_intervals_cover_at_their_level():
    covered = []
    for seed in range(100):
        X, y = blanked(seed, 300, 0.6)
        estimates, margins = pooled(completed(X, y, seed), y)
        covered.append(np.abs(estimates - EFFECTS) < margins)
    assert 0.85 < np.mean(covered) < 0.95


def test_cycles_follow_the_dependence_between_incomplete_columns():
    X, y = blanked(0, 2000, 0.95)
    assert count_cycles(*blanked(0, 2000, 0)) <= 4
    assert count_cycles(X, y) >= 15
    X[:, 1] = np.nan_to_num(X[:, 1])
    assert count_cycles(X, y) == 1


def test_rows_that_fit_equally_well_are_all_donors():
    fitted, guesses = np.repeat([0.0, -2.0, 3.0], 50), np.full(2000, -0.1)
    assert set(match(np.random.default_rng(0), fitted, guesses, np.ones(150))) == set(range(50))


def test_donors_are_the_nearest_five():
    rng = np.random.default_rng(0)
    fitted = rng.normal(size=200)
    for guess in (-9, -0.3, 0, 1.1, 9):
        donors = match(rng, fitted, np.full(200, guess), np.ones(200))
        assert set(donors) == set(np.argsort(np.abs(fitted - guess))[:5])


@pytest.mark.parametrize("keeps_sums", [False, True])
def test_sums_stay_those_of_the_present_rows(keeps_sums):
    rng = np.random.default_rng(0)
    table = WeightedTable(rng.normal(size=(5, 40)), rng.random(40), keeps_sums)
    for own in map(np.array, ([1, 2], [0], [4], [1, 2])):
        predictors, rows = np.setdiff1d(range(5), own), rng.permutation(40)
        absent, present = rows[:10], rows[10:]
        left, right = (table.values[q][:, present] for q in (predictors, [*predictors, *own]))
        expected = [left @ right.T, left * table.weights[present] @ right.T]
        np.testing.assert_allclose(table.split(predictors, own, absent)[1], expected)
        table.fill(own, present[:10])


def test_threads_do_not_change_the_result_or_the_observed_values(monkeypatch):
    monkeypatch.setattr(impute, "FIT_SECONDS", 0)  # so that threads seem to pay
    X, y = blanked(0, 500, 0.5)
    X[:, 1] = np.where(np.isnan(X[:, 1]), np.nan, X[:, 1] > 0)
    with working(1) as one, working(3) as three:
        tables, others = (completed(X, y, workers=w, n_levels=(0, 2, 0)) for w in (one, three))
    np.testing.assert_array_equal(tables, others)
    for table in tables:
        np.testing.assert_array_equal(table[~np.isnan(X)], X[~np.isnan(X)])
        assert set(table[:, 1]) == {0, 1}


@pytest.mark.parametrize(("fit_seconds", "is_long"), [(1e-4, False), (5.0, True)])
def test_long_imputation_is_announced_first_and_counted(fit_seconds, is_long, monkeypatch):
    monkeypatch.setattr(impute, "FIT_SECONDS", fit_seconds)
    heard, listener = [], Progress()
    listener.say = listener.advance = heard.append
    with working(1, listener) as workers:
        completed(*blanked(0, 200, 0), workers=workers)
    assert str(heard[0]).startswith("Imputing the missing values should take") == is_long
    assert heard.count(1) >= 2 * 2 * impute.IMPUTATIONS

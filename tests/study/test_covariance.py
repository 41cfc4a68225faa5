"""Whitening against dense algebra, and draws from whitened rows against a closed form."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag

import bayesrank
from bayesrank.posterior import whitened
from bayesrank.study import Covariate, Factor, RandomEffect, Whitening
from bayesrank.study.covariance import Covariance
from bayesrank.study.relatives import Relatives
from bayesrank.study.series import Series, Timeline

N = 48
RNG = np.random.default_rng(0)
UNITS, RATERS = RNG.permutation(N) // 8, np.arange(N) % 4
TIMES, X = RNG.integers(12, size=N) * 0.7, RNG.normal(size=N)  # uneven, and with ties
PRECISIONS = RNG.uniform(0.2, 3, N)
SAME_UNIT = UNITS[:, None] == UNITS
IN_TIME = np.exp(-np.abs(TIMES[:, None] - TIMES) / 2)

INTERCEPT = RandomEffect("", Factor("unit", list("abcdef"), UNITS))
SLOPE = replace(INTERCEPT, covariate=Covariate("x", 0, 1, X))
CROSSED = RandomEffect("", Factor("rater", list("abcd"), RATERS))
PANEL = Series(Timeline.of(TIMES, UNITS), 2.0, 3.0)
SERIES = Series(Timeline.of(TIMES), 2.0, 3.0)
# Each with what it adds to the rows' own noise, in units of that noise.
COVARIANCES = {
    "series": (Covariance(series=SERIES), 3 * IN_TIME),
    "slopes": (Covariance((INTERCEPT, SLOPE), (2.0, 0.5)), SAME_UNIT * (2 + np.outer(X, X) / 2)),
    "panel with slopes and raters": (
        Covariance((INTERCEPT, SLOPE, CROSSED), (2.0, 0.5, 1.0), PANEL),
        SAME_UNIT * (2 + np.outer(X, X) / 2 + 3 * IN_TIME) + (RATERS[:, None] == RATERS),
    ),
    "clusters across a series": (
        Covariance((INTERCEPT,), (2.0,), SERIES),
        2 * SAME_UNIT + 3 * IN_TIME,
    ),
}


@pytest.mark.parametrize("name", COVARIANCES)
def test_whitened_rows_are_independent(name):
    covariance, added = COVARIANCES[name]
    dense = (np.diag(1 / PRECISIONS) + added / PRECISIONS.mean()) / covariance.total
    whitening = covariance.whitening(PRECISIONS)
    matrix = whitening(np.eye(N)).T
    np.testing.assert_allclose(matrix @ dense @ matrix.T, np.eye(N), atol=1e-9)
    np.testing.assert_allclose(whitening.transposed(np.eye(N)), matrix, atol=1e-9)
    log_determinant = sum(step.log_determinant for step in whitening.steps)
    assert log_determinant == pytest.approx(np.linalg.slogdet(dense * PRECISIONS)[1])


@pytest.mark.parametrize("are_families", [True, False])
def test_whitened_relatives_are_independent(are_families):
    kinship = np.corrcoef(RNG.normal(size=(N, 20)))
    if are_families:
        kinship = block_diag(*(kinship[:size, :size] for size in (1, 3, 3, 5) * 4))
    covariance = Covariance(relatives=replace(Relatives.of(kinship), ratio=2.0))
    matrix = covariance.whitening(np.ones(N))(np.eye(N))
    dense = (np.eye(N) + 2 * kinship) / 3
    np.testing.assert_allclose(matrix @ dense @ matrix.T, np.eye(N), atol=1e-9)


def errors_of_the_draws(monkeypatch):
    """Under a wide prior, the posterior is that of generalised least squares."""
    rng = np.random.default_rng(1)
    walks = rng.normal(size=(200, 4)).cumsum(axis=0)
    levels = rng.integers(3, size=200)
    y = walks @ [5, 2, 0, 1] + 9 * levels + rng.normal(size=200)
    table = {
        "a": walks[:, 0],
        "b": walks[:, 1],
        "c": walks[:, 2],
        "d": np.take(list("uvw"), levels),
    }
    used, of = [], whitened.Working.of
    monkeypatch.setattr(whitened.Working, "of", lambda *given: used.append(of(*given)) or used[0])
    options = {"adjust": "c", "nonlinear": False, "interactions": False, "robust": False}
    frame = pd.DataFrame(table)
    ranking = bayesrank.rank(frame, y, ordered_by=np.arange(200), prior="ridge", rng=0, **options)
    whitening = used[0].covariance.whitening(np.ones(200))
    columns = whitening(np.vstack([walks[:, :3].T, levels == 1, levels == 2, np.ones(200)])).T
    coefs, squares, *_ = np.linalg.lstsq(columns, whitening(y), rcond=None)
    errors = np.sqrt(squares / 194 * np.diag(np.linalg.inv(columns.T @ columns)))[:5]
    effects = ranking.effects()
    level = np.mean(y - ranking.predict(frame)) / y.std()
    return np.abs(effects.estimate - coefs[:5]) / errors, effects.sd / errors, level


@pytest.mark.filterwarnings("ignore:The errors are a series")
def test_draws_from_whitened_rows_match_the_closed_form(monkeypatch):
    shifts, ratios, level = errors_of_the_draws(monkeypatch)
    assert shifts.max() < 0.3
    np.testing.assert_allclose(ratios, 1, atol=0.06)
    assert abs(level) < 0.2


@pytest.mark.filterwarnings("ignore:The errors are a series")
def test_a_sampler_that_forgets_to_whiten_does_not(monkeypatch):
    start = whitened.WhitenedRows.__init__

    def forgetful(self, working, *others):
        start(self, replace(working, whitening=Whitening(np.ones(200))), *others)

    monkeypatch.setattr(whitened.WhitenedRows, "__init__", forgetful)
    assert np.abs(errors_of_the_draws(monkeypatch)[1] - 1).max() > 0.3

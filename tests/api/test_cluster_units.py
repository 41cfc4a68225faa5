"""Clusters with weights, with several classes, with one target each, and with fixed effects."""

import numpy as np
import pandas as pd
import pytest
from flawed_data import notes_of

import bayesrank
from bayesrank import InputError

pytestmark = pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")

QUICK = {"draws": 200, "chains": 1, "rng": 0, "n_jobs": 1, "cluster": "site"}
LINES = {"nonlinear": False, "interactions": False}


def study(count, size, seed=0, n_traits=2):
    """`dose` varies within sites, and the traits, which are noise, only between them."""
    rng = np.random.default_rng(seed)
    site = np.arange(count * size) // size
    X = pd.DataFrame(rng.normal(size=(count, n_traits))[site]).add_prefix("trait")
    X = X.assign(dose=rng.normal(size=len(site)), site=site)
    return X, X.dose + rng.normal(size=count)[site] + rng.normal(size=len(site)), rng


def design(name, X, y, rng):
    if name == "weights":
        return y, {"weights": rng.uniform(1, 4, X.site.max() + 1)[X.site]}
    if name == "multinomial":
        return pd.qcut(y, 3, labels=list("abc")).astype(str), {}
    if name == "constant":
        return (X.trait0 + y).groupby(X.site).transform("mean"), {}
    return y, {"adjust": "site", "exclude": ["trait0", "trait1"]}


@pytest.mark.parametrize("name", ["weights", "multinomial", "constant", "fixed"])
def test_each_design_is_scored_saved_and_reported(name, tmp_path):
    X, y, rng = study(36, 6)
    y, options = design(name, X, y, rng)
    ranking = bayesrank.rank(X, y, folds=2, **options, **QUICK, **LINES)
    assert ranking.table.index[0] == ("trait0" if name == "constant" else "dose")
    assert "site" not in ranking.table.index
    assert np.isfinite(ranking.fit["heldout"])
    assert not notes_of(ranking, "thin_levels")
    ranking.save(tmp_path / "saved")
    loaded = bayesrank.load(tmp_path / "saved")
    np.testing.assert_allclose(loaded.predict(X), ranking.predict(X))
    if name == "fixed":
        assert np.std(loaded.predict(X) - y) < 1.05
        loaded.report(tmp_path / "report.html")
        page = (tmp_path / "report.html").read_text("utf-8")
        assert "were the sampling units" in page
        assert "had a normal random intercept" not in page


@pytest.mark.parametrize("name", ["weights", "multinomial"])
def test_noise_that_fits_a_few_clusters_is_not_shortlisted(name):
    for seed in range(3):
        X, y, rng = study(8, 40, seed, n_traits=6)
        y, options = design(name, X, y, rng)
        assert set(bayesrank.rank(X, y, **options, **QUICK, **LINES).shortlist()) <= {"dose"}


def test_drift_within_fixed_effects_makes_no_pairs():
    for seed in range(3):
        walks = np.random.default_rng(seed).normal(size=(30, 15, 7)).cumsum(axis=1).reshape(450, 7)
        X = pd.DataFrame(walks[:, 1:]).assign(site=np.arange(450) // 15)
        assert not bayesrank.rank(X, walks[:, 0], adjust="site", **QUICK).table.partners.any()


def test_only_weights_within_clusters_keep_the_intercepts():
    X, y, rng = study(12, 30)
    within = bayesrank.rank(X, y, weights=rng.uniform(1, 4, 360), **QUICK, **LINES)
    assert within.fit["cluster_share"] > 0.2
    # Only the sites that carry the weight have a trait that matters.
    X, y, rng = study(100, 4)
    is_heavy = X.site % 2
    between = bayesrank.rank(
        X, y + 4 * X.trait0 * is_heavy, weights=1 + 19 * is_heavy, **QUICK, **LINES
    )
    assert between.table.coef["trait0"] == pytest.approx(3.8, abs=0.4)


def test_a_cluster_with_one_target_counts_once():
    X, y, rng = study(80, 1)
    X, y = X.drop(columns="trait1"), y.to_numpy()
    rows = np.repeat(np.arange(80), rng.geometric(0.2, 80))
    once = bayesrank.rank(X.drop(columns="site"), y, **QUICK | LINES | {"cluster": None}).table
    table = bayesrank.rank(X.iloc[rows], y[rows], **QUICK, **LINES).table
    assert table.coef["dose"] == pytest.approx(once.coef["dose"], abs=0.05)
    assert table.coef_sd["dose"] == pytest.approx(once.coef_sd["dose"], rel=0.25)
    with pytest.raises(InputError, match="nothing to explain"):
        bayesrank.rank(X.iloc[rows], y[rows], adjust="site", **QUICK)


def test_what_units_cannot_allow_for_is_said():
    X, y, _ = study(12, 12)
    options = QUICK | LINES | {"adjust": "site"}
    with pytest.raises(InputError, match="robust=False"):
        bayesrank.rank(X, y, robust=False, **options)
    X["rater"] = np.arange(144) % 4
    crossed = bayesrank.rank(X, y, **options | {"cluster": ["site", "rater"]})
    assert notes_of(crossed, "clusters_ignored")

"""Signals, `prob_matters` and the shortlist, from data to every place that shows them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayesrank
from bayesrank import InputError
from bayesrank.draws import recorder

pytestmark = pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")

QUICK = {"draws": 600, "chains": 1, "rng": 0, "n_jobs": 1}
COPIES = ["g0", "g1", "g2"]


def data(p=12, n=150):
    """One of three near-copies leads, and g7 is second. Gives X, the signal and some noise."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n, p))).add_prefix("g")
    X["g1"], X["g2"] = X.g0 + 0.01 * X.g1, -X.g0
    return X, 1.5 * X.g0 + 0.7 * X.g7, rng.normal(size=n)


@pytest.fixture(scope="module")
def ranking():
    X, signal, noise = data()
    return bayesrank.rank(X, signal + noise, **QUICK)


def members(ranking):
    return [sorted(each) for each in ranking.signals()["members"]]


def test_near_copies_are_one_signal_with_a_sure_rank(ranking):
    signals, (X, _, _) = ranking.signals(), data()
    assert members(ranking) == [COPIES, ["g7"]]
    assert signals[["rank_low", "rank_high"]].to_numpy().tolist() == [[1, 1], [2, 2]]
    assert (ranking.table.rank_high[COPIES] > 3).all()
    assert signals.purity[0] == pytest.approx(X[COPIES].corr().abs().min().min())
    joint = (ranking.coef_draws[0, :, :3] @ X[COPIES].to_numpy().T).var(axis=1).mean()
    assert signals.importance[0] == pytest.approx(joint, rel=0.1)  # doubtful terms add a little


def test_the_notebook_view_leads_with_signals(ranking):
    view = ranking._repr_html_()
    assert view.index("Purity") < view.index("Single features") < view.index("Coefficient")


def test_copies_share_one_probability_and_stay_off_the_shortlist(ranking):
    chances = ranking.table.prob_matters
    assert chances[COPIES].sum() == pytest.approx(1, abs=0.01)
    assert chances["g0"] == pytest.approx(chances["g2"])
    assert ranking.shortlist() == ["g7"]
    with pytest.raises(InputError, match="fdr must be between 0 and 1"):
        ranking.shortlist(10)


def test_a_loaded_ranking_has_the_same_signals_at_any_level(ranking, tmp_path):
    ranking.save(tmp_path / "saved")
    loaded = bayesrank.load(tmp_path / "saved")
    for level in (None, 0.5):
        pd.testing.assert_frame_equal(loaded.signals(level), ranking.signals(level))
    assert loaded.shortlist() == ranking.shortlist()


@pytest.mark.parametrize("case", ["lasso", "horseshoe+", "classes", "three classes", "curves"])
def test_other_priors_and_families_find_the_signal(case):
    X, signal, noise = data(p=8)
    y = signal + noise
    y = {"classes": y > 0, "three classes": pd.qcut(y, 3).astype(str)}.get(case, y)
    prior = case if case in ("lasso", "horseshoe+") else "horseshoe"
    ranking = bayesrank.rank(X, y, prior=prior, nonlinear=case == "curves", **QUICK)
    assert members(ranking)[0] == COPIES
    assert members(ranking)[1:] in ([], [["g7"]])


@pytest.mark.parametrize("case", ["cox", "ordinal", "poisson", "cluster", "weights"])
def test_study_designs_find_the_signal(case):
    (X, signal, noise), rng = data(p=8), np.random.default_rng(1)
    y, options = {
        "cox": (rng.exponential(np.exp(-signal)), {"event": rng.random(150) < 0.8}),
        "ordinal": (pd.qcut(signal + noise, 4), {"family": "ordinal"}),
        "poisson": (rng.poisson(np.exp(signal / 2)), {"family": "poisson"}),
        "cluster": (signal + noise + np.arange(150) % 15 / 5, {"cluster": np.arange(150) % 15}),
        "weights": (signal + noise, {"weights": rng.uniform(100, 300, 150)}),
    }[case]
    ranking = bayesrank.rank(X, y, **options, **QUICK)
    assert members(ranking) == [COPIES, ["g7"]]


@pytest.mark.parametrize("prior", ["horseshoe", "adaptive"])
def test_bounded_memory_gives_the_same_answers(monkeypatch, tmp_path, prior):
    monkeypatch.setattr(recorder, "EXACT_CELLS", 1000)
    monkeypatch.setattr(recorder, "TRACKED_CELLS", 1)
    X, signal, noise = data(p=70)
    bayesrank.rank(X, signal + noise, prior=prior, **QUICK).save(tmp_path / "saved")
    ranking = bayesrank.load(tmp_path / "saved")
    assert "To bound memory" in " ".join(ranking.notes)
    assert members(ranking) == [COPIES, ["g7"]]
    assert ranking.signals().rank_high.tolist() == [1, 2]
    assert ranking.table.prob_matters.iloc[4:].between(0, 0.5).all()


def test_pure_noise_has_no_signals_and_no_shortlist():
    X, _, noise = data()
    ranking = bayesrank.rank(X, noise, **QUICK)
    assert ranking.signals().empty
    assert list(ranking.signals())[:3] == ["members", "prob", "purity"]
    assert ranking.shortlist() == []


def test_ridge_says_why_it_has_no_signals_and_does_not_list_copies():
    X, signal, noise = data()
    X["g4"] = X.g3  # their coefficients are large and opposed
    ranking = bayesrank.rank(X, signal + noise, prior="ridge", **QUICK)
    assert ranking.shortlist() == ["g7"]
    with pytest.raises(InputError, match="every feature has an effect"):
        ranking.signals()


def test_foreign_draws_and_old_files_say_what_they_lack():
    foreign = bayesrank.rank_draws(np.random.default_rng(0).normal(size=(200, 3)))
    old = bayesrank.load(Path(__file__).parents[1] / "results/saved/version-1.rank")
    for ranking, cause in ((foreign, "the draws of rank"), (old, "again")):
        for query in (ranking.signals, ranking.shortlist):
            with pytest.raises(InputError, match=cause):
                query()


def test_the_selector_selects_by_false_discovery_rate():
    X, signal, noise = data()
    selector = bayesrank.BayesianRankSelector(fdr=0.1, draws=600, chains=1, random_state=0)
    *one_of_the_twins, lone = selector.fit(X, signal + noise).get_feature_names_out()
    assert (len(one_of_the_twins), lone) == (1, "g7")
    with pytest.raises(InputError, match="Give only one"):
        selector.set_params(k=2).fit(X, signal + noise)


@pytest.mark.parametrize("prior", ["adaptive", "lasso", "horseshoe"])
@pytest.mark.parametrize("gap", [0, 0.01, 0.05])
def test_copies_whose_coefficients_only_cancel_are_no_signal(prior, gap):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 12))
    X[:, 1] = X[:, 0] + gap * X[:, 1]
    y = X[:, 2:].sum(axis=1) + rng.normal(size=2000)
    found = bayesrank.rank(X, y, prior=prior, **QUICK).signals(0.8)
    assert sorted(found["members"]) == sorted([f"x{j}"] for j in range(2, 12))

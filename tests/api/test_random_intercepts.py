"""What `cluster` does to the share, the evidence, the folds and the predictions."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayesrank
from bayesrank.pipeline import folds
from bayesrank.samplers import plan

pytestmark = pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")
QUICK = {"draws": 400, "chains": 2, "rng": 0}
CLUSTER = np.arange(480) // 8
TARGETS = {
    "gaussian": lambda eta, rng: 50 + 10 * rng.normal(eta),
    "logistic": lambda eta, rng: rng.logistic(eta) > 1,
    "negbin": lambda eta, rng: rng.poisson(np.exp(eta)),
    "ordinal": lambda eta, rng: np.digitize(rng.logistic(eta), [-1, 0, 1]),
    "cox": lambda eta, rng: rng.exponential(np.exp(-eta)),
}


def visits(family, seed=0, effect=1.0):
    """`dose` varies within clusters, and the noise columns only between them."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(60, 5))[CLUSTER]).add_prefix("noise")
    frame["dose"], frame["who"] = rng.normal(size=480), [f"p{code}" for code in CLUSTER]
    intercepts = 1.5 * rng.permutation(np.sort(np.random.default_rng(1).normal(size=60)))
    y = TARGETS[family](effect * frame["dose"].to_numpy() + intercepts[CLUSTER], rng)
    options = {"event": np.ones(480)} if family == "cox" else {}
    return frame, y, intercepts, options | {"family": family, "cluster": "who"} | QUICK


@pytest.mark.parametrize(
    ("family", "within"),
    [("gaussian", 1), ("logistic", 3.29), ("negbin", 0.3), ("ordinal", 3.29), ("cox", 1.64)],
)
def test_the_share_and_the_effect_are_recovered(family, within):
    frame, y, intercepts, options = visits(family)
    ranking = bayesrank.rank(frame, y, **options)
    share, unit = intercepts.var() / (intercepts.var() + within), 10 if family == "gaussian" else 1
    assert ranking.fit["cluster_share"] == pytest.approx(share, abs=0.14)
    assert ranking.table.loc["dose", "coef"] / unit == pytest.approx(1, abs=0.3)
    assert ranking.shortlist() == ["dose"]
    assert ranking.fit["r2"] < 0.5


def test_noise_between_clusters_is_no_evidence_and_does_not_matter():
    fooled = {"who": 0, None: 0}
    for seed in range(8):
        frame, y, _, options = visits("gaussian", seed, effect=0)
        for cluster in fooled:
            X = frame if cluster else frame.drop(columns="who")
            ranking = bayesrank.rank(X, y, **options | {"cluster": cluster})
            is_quiet = any("no evidence" in text for text in ranking.warnings)
            fooled[cluster] += not is_quiet or ranking.table["prob_matters"].max() > 0.9
    assert fooled["who"] <= 1
    assert fooled[None] >= 4


def test_known_clusters_get_their_intercepts_and_new_ones_the_average(tmp_path):
    frame, y, intercepts, options = visits("logistic")
    bayesrank.rank(frame, y, **options).save(tmp_path / "saved")
    ranking = bayesrank.load(tmp_path / "saved")
    truth = expit(frame["dose"] + intercepts[CLUSTER] - 1)
    assert np.corrcoef(ranking.predict(frame), truth)[0, 1] > 0.85
    with pytest.warns(UserWarning, match="480 rows .* average over clusters"):
        new = ranking.predict(frame.assign(who="stranger"))
    assert np.corrcoef(new, truth)[0, 1] < 0.7
    assert new.mean() == pytest.approx(y.mean(), abs=0.025)


def test_a_summary_of_the_rows_gives_what_the_rows_give(monkeypatch):
    frame, y, _, options = visits("gaussian")
    frame.loc[::50, "dose"] = np.nan
    kept = np.random.default_rng(0).random(480) < 0.93  # so that sizes differ
    frame, y, options = frame[kept], y[kept], options | {"draws": 2000}
    rankings = []
    for summarises in (True, False):
        monkeypatch.setattr(plan, "summarises_clusters", lambda _, answer=summarises: answer)
        rankings.append(bayesrank.rank(frame, y, **options))
    few, many = rankings
    assert few.fit["cluster_share"] == pytest.approx(many.fit["cluster_share"], abs=0.01)
    assert few.effects()["sd"]["dose"] == pytest.approx(many.effects()["sd"]["dose"], rel=0.1)
    complete = frame.dropna()
    assert few.predict(complete) == pytest.approx(many.predict(complete), abs=0.04 * y.std())


def test_folds_keep_clusters_whole(monkeypatch):
    frame, y, _, options = visits("gaussian")
    real, counts = folds.prepare, []

    def spy(table, *arguments):
        counts.extend(np.bincount(CLUSTER[table.rows.numbers]))
        return real(table, *arguments)

    monkeypatch.setattr(folds, "prepare", spy)
    fit = bayesrank.rank(frame, y, folds=3, **options).fit
    assert set(counts) == {0, 8}
    assert fit["heldout"] == pytest.approx(fit["r2"], abs=0.1)
    split = bayesrank.rank(frame, y, folds=np.arange(480) % 2, **options)
    assert any("split clusters" in text for text in split.warnings)

"""Released formats open whole. Never rewrite `saved/`: it stands for the files that users hold."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayesrank

SAVED = Path(__file__).with_name("saved")
# `version-2.json` has what 8bac593 gave for `released_table`, ranked with these options.
OPTIONS = {
    "imputed": {"nonlinear": True, "interactions": [("a", "site")], "adjust": "c"},
    "marked": {"nonlinear": True, "missing": "indicator", "interactions": [("a", "b")]},
    "plain": {"interactions": [("a", "b")], "adjust": "c", "family": "multinomial"},
}


def released_table(name):
    steps = np.arange(90)
    X = pd.DataFrame({"a": np.sin(steps), "b": np.cos(steps * 2.3), "c": np.sin(steps * 0.7)})
    y = X.a**2 + X.a * X.b + X.c + np.sin(steps * 5.1) / 4
    X.loc[3::7, "c"] = np.nan
    if name == "plain":
        return X, np.digitize(y, [0, 1])
    X.loc[2::9, "a"] = np.nan
    return X.assign(site=np.array(["u", "v", "w"])[steps % 3]), y


def opened_and_saved_again(version, name, folder):
    opened = bayesrank.load(SAVED / f"version-{version}-{name}.rank")
    opened.save(folder / "again")
    return opened, bayesrank.load(folder / "again")


@pytest.mark.usefixtures("blank_pictures")
@pytest.mark.filterwarnings("ignore:Filled in missing values")
@pytest.mark.parametrize("name", OPTIONS)
def test_version_2_files_predict_as_they_did(name, tmp_path):
    then = json.loads((SAVED / "version-2.json").read_text())[name]
    opened, again = opened_and_saved_again(2, name, tmp_path)
    for ranking in (opened, again):
        predicted = np.ravel(ranking.predict(released_table(name)[0].head(12)))
        np.testing.assert_allclose(predicted, then["predicted"], atol=1e-8)
        effects = ranking.effects(per={"a": 10})["estimate"]
        assert list(effects.index) == list(then["effects"])
        straight = [term for term in effects.index if "knot" not in term]
        np.testing.assert_allclose(
            effects[straight], [then["effects"][t] for t in straight], atol=1e-8
        )
    opened.report(tmp_path / "report.html")
    assert "Plot: Interactions" in (tmp_path / "report.html").read_text(encoding="utf-8")


# `version-3.json` has what 5c21ac4 gave for `study_table`, ranked with these options.
STUDIES = {
    "nested": {"y": "y", "cluster": ["school", "room"]},
    "counts": {"y": "count", "cluster": "room", "family": "negbin"},
    "classes": {"y": "high", "cluster": ["school", "room"]},
    "survival": {"y": "time", "event": "high", "cluster": "room"},
    "coded": {"y": "y"},
}


def study_table(name):
    steps = np.arange(120)
    X = pd.DataFrame({"a": np.sin(steps), "b": np.cos(steps * 2.3)})
    eta = X.a**2 + X.b + np.sin(steps // 20 * 2) + np.sin(steps // 5 * 3) + np.sin(steps * 5.1)
    outcomes = {
        "y": eta,
        "count": np.floor(np.exp(eta / 2 + 1)),
        "high": (eta + np.sin(steps * 1.7) > 0) * 1,
        "time": np.exp(np.cos(steps * 3.3) - eta / 2),
        "school": [f"s{step // 20}" for step in steps],
        "room": [f"r{step // 5}" for step in steps],
    }
    if name == "coded":
        X.loc[2::9, "b"] = 999
    used = np.hstack(list(STUDIES[name].values()))
    return X.assign(**{column: outcomes[column] for column in outcomes if column in used})


def answers_of(ranking, name):
    rows = study_table(name).head(12)
    if "room" in rows:
        rows.loc[8:, "room"] = "a new one"
    return {
        "predicted": np.ravel(ranking.predict(rows, **{"time": 1.0} if "time" in rows else {})),
        "effects": ranking.effects()["estimate"],
        "table": ranking.table[["rank", "rank_low", "importance", "prob_matters"]].to_numpy(),
        "fit": [ranking.fit.r2, getattr(ranking.fit, "cluster_share", None) or 0],
    }


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", STUDIES)
def test_version_3_files_answer_as_they_did(name, tmp_path):
    then = json.loads((SAVED / "version-3.json").read_text())[name]
    for ranking in opened_and_saved_again(3, name, tmp_path):
        assert ranking.notes == then["notes"]
        for key, values in answers_of(ranking, name).items():
            np.testing.assert_allclose(values, then[key], atol=1e-6, err_msg=key)

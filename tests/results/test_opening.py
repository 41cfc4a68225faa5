import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import bayesrank
from bayesrank.results.report import methods, opening, tables

QUICK = {"prior": "ridge", "rng": 0, "n_jobs": 1, "draws": 200, "chains": 2}
pytestmark = pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")


def directions(contents):
    return [leader.way for leader in opening.leaders(contents)]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("positive", ["died", "lived"])
def test_the_direction_follows_the_sign_and_the_positive_class(sign, positive):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.normal(size=300), "sex": rng.choice(["f", "m"], 300)})
    died = sign * (2 * X.dose - 2 * (X.sex == "m") + 1) + rng.logistic(size=300) > 0
    X["fate"] = np.where(died, "died", "lived")
    dose, sex = directions(bayesrank.rank(X, "fate", positive=positive, **QUICK)._contents)
    up, down = ("higher", "lower") if (sign > 0) == (positive == "died") else ("lower", "higher")
    assert f"Higher “dose” went with {up} odds of “fate” being “{positive}”" in dose
    assert f"with “f”, rows where “sex” is “m” had {down} odds of “fate” being “{positive}”" in sex


@pytest.mark.parametrize("sign", [1, -1])
def test_a_signal_has_the_whole_effect_in_the_unit_of_its_likeliest_member(sign):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 3)), columns=["up", "down", "other"])
    X["down"] = -10 * (X.up + 0.01 * X.down)
    y = sign * 2 * X.up + rng.normal(size=300)
    ranking = bayesrank.rank(X, y, **QUICK | {"prior": "horseshoe", "draws": 600})
    first, text = ranking.signals()["members"][0][0], directions(ranking._contents)[0]
    expected = sign * {"up": 2, "down": -0.2}[first]
    assert f"higher “{first}” went with {'higher' if expected > 0 else 'lower'}" in text
    assert float(text.split("difference ")[1].split()[0]) == pytest.approx(expected, rel=0.1)


def test_the_strongest_level_survives_every_cut(monkeypatch):
    rng = np.random.default_rng(1)
    X = pd.DataFrame({"site": rng.choice(list("abcdefghijkz"), 400), "x": rng.normal(size=400)})
    ranking = bayesrank.rank(X, rng.normal(size=400) - 4 * (X.site == "z"), **QUICK)
    ax = ranking.plot("coefficients", ax=Figure().add_subplot())
    assert "site[z] vs a" in [label.get_text() for label in ax.get_yticklabels()]
    assert "“site” is “z” had lower" in directions(ranking._contents)[0]
    monkeypatch.setattr(tables, "MOST_TERMS", 1)
    assert [(row[1], row[-1]) for row in tables.terms(ranking._contents).rows] == [("site[z]", "a")]


def test_noise_gets_no_direction_and_methods_tell_what_was_done():
    frame = pd.DataFrame(np.random.default_rng(2).normal(size=(100, 3)), columns=["a", "b", "y"])
    frame.loc[:2, "y"], frame.loc[10:19, "a"], frame["St. Mary"] = np.nan, np.nan, 1.0
    contents = bayesrank.rank(frame, "y", **QUICK)._contents
    assert directions(contents) == []
    text = methods.paragraph(contents)
    for part in ["We dropped 3 rows", "column 'St. Mary'.", "chained equations", "no evidence"]:
        assert part in text

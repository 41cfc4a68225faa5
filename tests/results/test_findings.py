"""The opening says nothing that the table does not."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from flawed_data import features, quick, target

import bayesrank
from bayesrank.results import findings
from bayesrank.results.report import methods, opening

disagreements = runpy.run_path(Path(__file__).parents[2] / "benchmarks/story.py")["disagreements"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def ways(ranking):
    return {each.name.strip("“”"): each.way for each in opening.leaders(ranking._contents)}


@pytest.mark.parametrize("family", ["gaussian", "logistic", "multinomial", "negbin"])
@pytest.mark.parametrize(("p", "shared"), [(6, 0), (6, 8), (40, 2.5), (300, 2.5)])
def test_the_opening_has_the_tables_values(rng, family, p, shared):
    X = features(rng, 150, p) + shared * rng.normal(size=(150, 1)) * (np.arange(p) < p // 2)
    signal = (X.iloc[:, 0] - 0.5 * X.iloc[:, 1]) / X.iloc[:, 0].std() + X.iloc[:, -1]
    ranking = quick(X, target(family, 1.5 * signal, rng), family=family)
    assert opening.leaders(ranking._contents)
    assert disagreements(ranking) == []


def test_an_opening_from_other_figures_is_caught(rng, monkeypatch):
    X = features(rng, 300)
    ranking = quick(X, 2 * X.a + X.b + rng.normal(size=300))
    _, second, *_ = findings.leaders(ranking._contents)
    wrong = second._replace(ranks=(1, 7), share=(0.9, 0.8, 0.95))
    monkeypatch.setattr(findings, "leaders", lambda _: [wrong])
    assert len(disagreements(ranking)) == 3


def test_a_price_that_rises_with_advertising_still_lowers_sales(rng):
    effort = rng.normal(size=(300, 1))
    X = features(rng, 300, 8) * 0.3 + effort
    X["price"] = effort[:, 0] + 0.5 * rng.normal(size=300)
    sales = X.iloc[:, :8].sum(axis=1) / 3 - X.price + rng.normal(size=300)
    assert X.price.corr(sales) > 0.4
    assert "Higher “price” went with lower" in ways(quick(X, sales))["price"]


def test_a_feature_points_away_from_the_class_that_lacks_it(rng):
    kinds = rng.choice(list("pqrs"), 600, p=[0.4, 0.4, 0.15, 0.05])
    X = features(rng, 600, 3)
    X["a"] = X.a + 2 * (kinds == "q") - 12 * (kinds == "s")
    ranking = quick(X, kinds, keep=["a"])
    more, less = ways(ranking)["a"].split("less likely")
    assert "“q”" in more
    assert "“p”" not in more
    assert "“p”" in less
    assert " a adaptive" not in methods.paragraph(quick(X, X.a > 2, prior="adaptive")._contents)


def test_a_leading_category_has_an_effect_in_the_terminal(rng):
    X = pd.DataFrame({"site": rng.choice(list("pqr"), 600), "x": rng.normal(size=600)})
    text = repr(quick(X, rng.normal(size=600) / 10 - 4 * (X.site == "r")))
    assert float(text.split("r against p: difference ")[1].split()[0]) == pytest.approx(-4, abs=0.1)


def test_a_models_leading_group_has_a_way(rng):
    X = features(rng, 500, 3)
    X["twin"] = X.a * 2
    ranking = bayesrank.rank_model("linear", X, X.b - 3 * X.a + rng.normal(size=500), rng=0)
    assert "is higher, the model predicts a lower" in next(iter(ways(ranking).values()))


@pytest.mark.usefixtures("blank_pictures")
@pytest.mark.parametrize("options", [{"modifiers_of": "arm"}, {"measure": "alone"}])
def test_other_measures_have_a_report(rng, options, tmp_path):
    X = features(rng, 600, 3).assign(arm=rng.choice(["drug", "placebo"], 600))
    ranking = quick(X, X.a + 3 * X.b * (X.arm == "drug") + rng.normal(size=600), **options)
    ranking.report(tmp_path / "report.html")
    assert "“b”" in opening.leaders(ranking._contents)[0].name
    assert "“b”" in (tmp_path / "report.html").read_text()
    assert disagreements(ranking) == []

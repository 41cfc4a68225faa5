"""Users' names stay text in every plot, whatever the caller does with the figure afterwards."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import bayesrank
from bayesrank.results.plots import KINDS

pytestmark = pytest.mark.filterwarnings("ignore::bayesrank._support.errors.ConvergenceWarning")

QUICK = {"rng": 0, "n_jobs": 1, "draws": 200, "chains": 2}
OWN_RANKING = {"classes": "classes", "incidence": "survival"}


def odd(name):
    """Matplotlib would hide this in a legend, and fail to parse it anywhere else."""
    return rf"_$\{name}_$"


@pytest.fixture(scope="module")
def rankings():
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(3, 400))
    codes = rng.integers(3, size=400)
    X = pd.DataFrame({odd("A"): a, odd("B"): b, odd("C"): c})
    X[odd("G")] = np.array([odd("L1"), odd("L2"), odd("L3")])[codes]
    y = a + b + 2 * a * b + c**2 + codes + 0.5 * rng.normal(size=400)
    thirds = pd.qcut(a + c**2 + rng.normal(size=400), 3, labels=False)
    classes = np.array([odd("K1"), odd("K2"), odd("K3")])[thirds]
    X["event"] = rng.random(400) < 0.8
    times = pd.Series(rng.exponential(np.exp(-a - codes)), name=odd("T"))
    features = X.drop(columns="event")
    return {
        "numbers": bayesrank.rank(features, pd.Series(y, name=odd("Y")), folds=2, **QUICK),
        "classes": bayesrank.rank(features, pd.Series(classes, name=odd("Y")), **QUICK),
        "survival": bayesrank.rank(X, times, event="event", **QUICK),
    }


def drawn_texts(figure):
    figure.savefig(io.BytesIO(), format="svg")
    return [text.get_text() for text in figure.findobj(Text) if text.get_visible()]


@pytest.mark.parametrize("kind", KINDS)
def test_names_stay_text_after_the_caller_restyles_the_axes(rankings, kind):
    figure = Figure((12, 9))
    rankings[OWN_RANKING.get(kind, "numbers")].plot(kind, top=4, ax=figure.add_subplot())
    before = drawn_texts(figure)
    assert any(odd(name) in text for text in before for name in "ACY")
    for ax in figure.axes:
        for each in (ax, *ax.child_axes):
            each.xaxis.reset_ticks()
            each.yaxis.reset_ticks()
    assert drawn_texts(figure) == before


def test_names_stay_text_on_axes_that_share_the_rows(rankings):
    figure = Figure()
    left, right = figure.subplots(1, 2, sharey=True)
    left.set_title("$x^2$")
    rankings["numbers"].plot(ax=right)
    assert odd("A") in drawn_texts(figure)
    assert left.title.get_parse_math()


def test_a_pair_is_named_beside_its_effects(rankings):
    figure = Figure((12, 9))
    ax = rankings["numbers"].plot("coefficients", ax=figure.add_subplot())
    drawn_texts(figure)
    assert any(odd("B") in label.get_text() for label in ax.child_axes[0].get_yticklabels())


def test_legends_keep_names_that_start_with_an_underscore(rankings):
    figure = Figure((12, 9))
    rankings["survival"].plot("incidence", top=4, ax=figure.add_subplot())
    assert {odd("L1"), odd("L2"), odd("L3")} <= set(drawn_texts(figure))

    figure = Figure()
    compared = {odd("R1"): rankings["numbers"], odd("R2"): rankings["survival"]}
    bayesrank.compare(compared).plot(ax=figure.add_subplot())
    assert {odd("R1"), odd("R2"), odd("A")} <= set(drawn_texts(figure))


@pytest.mark.parametrize("name", ["numbers", "classes", "survival"])
def test_the_report_is_written(rankings, name, tmp_path):
    rankings[name].report(tmp_path / "report.html")
    assert odd("A").replace("$", "<span>$</span>") in (tmp_path / "report.html").read_text("utf-8")

import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from matplotlib.text import Text

import bayesrank
from bayesrank._support.errors import InputError
from bayesrank.draws import recorder
from bayesrank.results.plots import KINDS, svg_for_browser
from bayesrank.results.plots.wording import as_probability, short_names
from bayesrank.results.ratios import ratio_number

pytestmark = pytest.mark.filterwarnings("ignore::bayesrank._support.errors.ConvergenceWarning")

ODD_NAMES = ["<script>alert(1)</script>", "$x_1$", "[bold]", "=1+1", "_leading", r"$\nonsense{$"]
QUICK = {"prior": "ridge", "rng": 0, "n_jobs": 1, "draws": 400}


def drawn(ranking, kind, **options):
    return ranking.plot(kind, ax=Figure().add_subplot(), **options)


def row_labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def beside(ax):
    return row_labels(ax.child_axes[0])


def svg_texts(ranking, kind):
    tree = ElementTree.fromstring(svg_for_browser(ranking._contents, kind))
    return [node.text for node in tree.findall(".//{*}text")]


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"grams": 1000 * rng.normal(size=300), "dose": rng.uniform(-2, 2, 300)})
    frame["sex"] = rng.choice(["female", "male"], 300)
    frame["site"] = rng.choice(["a", "b", "c"], 300)
    frame["y"] = (
        -0.003 * frame.grams + frame.dose**2 + (frame.sex == "male") + 4 * (frame.site == "c")
    )
    frame["y"] += 0.1 * rng.normal(size=300)
    return frame


@pytest.fixture(scope="module")
def curved(frame):
    return bayesrank.rank(frame, "y", nonlinear=True, **QUICK)


@pytest.fixture(scope="module")
def spread():
    draws = np.random.default_rng(1).normal([9, -3, 2.5, 0, 0], 1, (2, 200, 5))
    return draws, bayesrank.rank_draws(draws, names=list("abcde"))


def test_rank_intervals_are_the_tables(spread):
    table, ax = spread[1].table, drawn(spread[1], "ranks")
    assert row_labels(ax) == list(table.index)
    ends = np.array(ax.collections[0].get_segments())[..., 0]
    np.testing.assert_array_equal(ends, table[["rank_low", "rank_high"]])
    np.testing.assert_array_equal(ax.lines[0].get_xdata(), table["rank_median"])
    assert [line.get_ydata()[0] for line in ax.lines[1:]] == [0.5]  # only "a" is a tier apart


def test_heatmap_counts_the_ranks_of_the_draws(spread):
    draws, ranking = spread
    ranks = np.argsort(np.argsort(-np.abs(draws.reshape(-1, 5))))
    expected = [np.bincount(ranks[:, "abcde".index(n)], minlength=5) for n in ranking.table.index]
    cells = drawn(ranking, "heatmap").collections[0].get_array()
    np.testing.assert_allclose(cells, np.array(expected) / 400)


def test_effects_are_per_standard_deviation_and_their_text_per_unit(frame):
    ranking = bayesrank.rank(frame.assign(y=frame.y - frame.dose**2), "y", **QUICK)
    ax = drawn(ranking, "coefficients")
    assert row_labels(ax) == [
        "grams",
        "site",
        "site[b] vs a",
        "site[c] vs a",
        "sex[male] vs female",
        "dose",
    ]
    expected = [-0.003 * frame.grams.std(), 0]
    np.testing.assert_allclose(ax.lines[0].get_xdata(), expected, atol=0.03)
    numbers = [float(text.split()[0]) for text in beside(ax) if text]
    np.testing.assert_allclose(numbers, [-0.003, 0, 4, 1, 0], atol=0.05)
    assert numbers[0] == pytest.approx(-0.003, rel=0.01)
    np.testing.assert_allclose(ax.lines[1].get_xdata(), [0, 4, 1], atol=0.05)
    size = 4 * (frame.site == "c").std()
    np.testing.assert_allclose(ax.patches[0].get_bbox().intervalx, [-size, size], rtol=0.02)


def test_odds_ratios_are_those_of_the_effects(frame):
    ranking = bayesrank.rank(
        frame[["dose", "sex"]], frame.y > 2, nonlinear=False, **QUICK | {"draws": 40, "chains": 1}
    )
    row = ranking.effects().set_index("feature").loc[ranking.table.index[0], "ratio":"ratio_high"]
    ax = drawn(ranking, "coefficients")
    assert beside(ax)[0] == "{} ({} to {})".format(*map(ratio_number, row))
    assert "log odds of y = True" in ax.get_xlabel()


def test_curves_recover_the_truth(frame, curved):
    line, parabola = (ax.lines[1].get_data() for ax in drawn(curved, "curves", top=2))
    np.testing.assert_allclose(line[1], -0.003 * (line[0] - frame.grams.mean()), atol=0.15)
    np.testing.assert_allclose(parabola[1], parabola[0] ** 2 - (frame.dose**2).mean(), atol=0.25)


def test_each_class_gets_its_own_curve_and_effect():
    rng = np.random.default_rng(2)
    X = pd.DataFrame({"noise": rng.normal(size=300), "x": 10 * rng.normal(size=300)})
    scores = np.outer(X.x, [-0.2, 0, 0.2]) + rng.gumbel(size=(300, 3))
    y = np.array(["$a_1$", "_b", "c"])[scores.argmax(axis=1)]
    options = QUICK | {"draws": 60, "chains": 1}
    ax = drawn(bayesrank.rank(X, y, nonlinear=True, **options), "curves")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["$a_1$", "_b", "c"]
    # Only the middle has rows of every class.
    slopes = [np.diff(np.interp([-10, 10], *line.get_data()))[0] / 20 for line in ax.lines[1:]]
    np.testing.assert_allclose(slopes, [-0.2, 0, 0.2], atol=0.09)

    ranking = bayesrank.rank(X, y, **options)
    ax = drawn(ranking, "coefficients", top=1)
    assert row_labels(ax) == ["x", "x:$a_1$", "x:_b", "x:c"]
    expected = ranking.coef_draws[..., 3:].mean(axis=(0, 1)) * X.x.std(ddof=0)
    np.testing.assert_allclose(ax.lines[0].get_xdata(), expected, rtol=1e-6)


def test_traces_show_each_chain(spread):
    draws, ranking = spread
    given = Figure().subplots(1, 2)
    axes = ranking.plot("traces", ax=given)
    assert list(axes) == list(given)
    np.testing.assert_allclose([line.get_ydata() for line in axes[1].lines], draws[..., 1])
    assert ranking.plot("traces", ax=given[0]) is given[0]
    with pytest.raises(InputError, match="lower top"):
        ranking.plot("traces", top=3, ax=given)


def test_traces_mark_where_imputations_change(frame):
    gappy = frame.assign(dose=frame.dose.mask(frame.index < 30))
    ranking = bayesrank.rank(gappy, "y", **QUICK)
    starts = [line.get_xdata()[0] for line in drawn(ranking, "traces").lines[4:]]
    assert starts == [20.5, 40.5, 60.5, 80.5]


@pytest.mark.parametrize("kind", sorted(set(KINDS) - {"incidence", "calibration"}))
def test_names_stay_text(kind):
    rng = np.random.default_rng(3)
    X = pd.DataFrame(rng.normal(size=(80, 6)), columns=[*ODD_NAMES[1:], ODD_NAMES[0] + "\x1b"])
    y = X @ np.array([5, 5, 5, 0, 5, 5]) + rng.normal(size=80)
    y = pd.qcut(y, 3, labels=False).map("c{}".format) if kind == "classes" else y
    options = QUICK | {"prior": "horseshoe"} if kind == "signals" else QUICK
    options = options | {"interactions": kind == "pairs" and [(5, 0), (1, 2), (4, 3)]}
    ranking = bayesrank.rank(X, y.rename(r"$\y$"), nonlinear=kind == "curves", **options)
    texts = " ".join(svg_texts(ranking, kind))
    assert all(name in texts for name in ["$x_1$", "[bold]", "=1+1", ODD_NAMES[-1], "<script>al"])
    assert "\\x1b" in texts


def test_alike_names_show_where_they_differ():
    topics = ["pay", "hours", "your manager", "your mentor", "the temperature in the office"]
    names = [
        f"How satisfied were you last year with {t} at your main place of work?" for t in topics
    ]
    labels = short_names([*names, "age"], 36)
    assert all(topic[:15] in label for topic, label in zip([*topics, "age"], labels, strict=True))
    assert max(map(len, labels)) <= 36


@given(st.lists(st.lists(st.sampled_from(["a" * 30, "b", " ", "…"])).map("".join), unique=True))
@settings(derandomize=True, deadline=None, database=None)
def test_shortening_never_makes_names_equal(names):
    assert len(set(short_names(names))) == len(names)


def test_an_empty_heatmap_says_why():
    draws = np.random.default_rng(6).normal(size=(1000, 1000))
    ax = drawn(bayesrank.rank_draws(draws), "heatmap")
    assert "Every probability here is under 1%." in [text.get_text() for text in ax.texts]


def test_long_names_stay_distinct_and_inside_the_figure():
    names = [f"{'concentration ' * 8}{middle}{' in serum' * 9}" for middle in ("A", "B1", "B2")]
    assert len(set(short_names(names))) == 3
    draws = np.random.default_rng(4).normal(size=(200, 3))
    figure = Figure((8.5, 3), layout="constrained")
    ax = bayesrank.rank_draws(draws, names=names).plot("coefficients", ax=figure.add_subplot())
    figure.draw_without_rendering()
    assert ax.get_position().width > 0.35
    assert min(label.get_window_extent().x0 for label in ax.get_yticklabels()) >= 0


@pytest.mark.parametrize("kind", ["ranks", "heatmap", "coefficients", "traces"])
def test_one_draw_of_one_feature_warns_on_the_plot(kind):
    texts = svg_texts(bayesrank.rank_draws([[2.0]], names=["only"]), kind)
    assert "only" in texts
    assert "The draws did not pass the convergence checks." in texts


def test_a_leader_whose_draws_were_discarded(monkeypatch):
    draws = np.random.default_rng(5).normal(np.linspace(9, 0, 120), 1, (200, 120))
    whole = bayesrank.rank_draws(draws)
    monkeypatch.setattr(recorder, "EXACT_CELLS", 10)
    monkeypatch.setattr(recorder, "TRACKED_CELLS", 10)
    bounded = bayesrank.rank_draws(draws)
    cells = [drawn(each, "heatmap", top=52).collections[0].get_array() for each in (whole, bounded)]
    np.testing.assert_array_equal(cells[0][:, :50], cells[1])
    assert beside(drawn(bounded, "coefficients", top=52))[50:] == ["draws not kept"] * 2
    ax = drawn(bounded, "ranks", top=500)
    assert any("first 100 of 120" in text.get_text() for text in ax.findobj(Text))


def test_files_are_written_without_pyplot(spread, tmp_path):
    spread[1].save(tmp_path / "saved")
    script = (
        "import sys, bayesrank; from bayesrank.results.plots import write_plot\n"
        "for name in ('a.PNG', 'a.pdf'):\n"
        "    write_plot(bayesrank.load('saved')._contents, 'ranks', None, name)\n"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "a.PNG").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"kind": "pie"}, "Choose from 'ranks'"),
        ({"top": 0}, "at least 1"),
        ({"kind": "curves"}, "nonlinear=True"),
        ({"ax": "left"}, "leave ax out"),
    ],
)
def test_refusals_name_the_remedy(spread, options, remedy):
    with pytest.raises(InputError, match=remedy):
        spread[1].plot(**options)


def test_rounding_claims_no_certainty_and_hides_no_direction():
    assert [as_probability(p) for p in (0, 0.004, 0.5, 0.996, 1)] == [
        "<1%",
        "<1%",
        "50%",
        ">99%",
        ">99%",
    ]
    assert [ratio_number(r) for r in (1.00042, 0.9981, 2.345)] == ["1.0004", "0.9981", "2.35"]

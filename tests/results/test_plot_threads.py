"""Threads that draw at once get what they would get alone, and leave the settings as they were."""

import threading
import warnings
from concurrent.futures import ThreadPoolExecutor, wait

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure

import bayesrank
from bayesrank.results import plots
from bayesrank.results.plots.canvas import Canvas


@pytest.fixture(scope="module")
def ranking():
    return bayesrank.rank_draws(np.random.default_rng(0).normal([3, 1], 1, (2, 200, 2)))


def report(ranking, folder):
    ranking.report(folder / "report.html")
    return (folder / "report.html").read_bytes()


def file(ranking, folder):
    plots.write_plot(ranking._contents, "ranks", None, folder / "plot.svg")
    return (folder / "plot.svg").read_bytes()


def plot(ranking, ax):
    ranking.plot(ax=ax)


def comparison(ranking, ax):
    bayesrank.compare({"a": ranking, "b": ranking}).plot(ax=ax)


def figure_of_a_report(ranking):
    return plots.svg_for_browser(ranking._contents, "ranks")


def during_a_report(ranking, monkeypatch, work, is_outlasting=True):
    """Start `work` while another thread draws a report's figure.

    With `is_outlasting`, that figure is finished in the middle of the work, and otherwise after it.
    If the threads take turns, the wait for company runs out.
    """
    has_begun, has_company = threading.Event(), threading.Event()
    rows = Canvas.rows

    def paused(*arguments):
        if threading.current_thread() is not threading.main_thread():
            has_begun.set()
            has_company.wait(0.5)
        elif is_outlasting and not has_company.is_set():
            has_company.set()
            wait([other], 2)
        return rows(*arguments)

    with monkeypatch.context() as patch, ThreadPoolExecutor(1) as pool:
        patch.setattr(Canvas, "rows", paused)
        other = pool.submit(figure_of_a_report, ranking)
        assert has_begun.wait(60)
        return work(), other.result()


@pytest.fixture(autouse=True)
def callers_style():
    with mpl.rc_context({"font.family": "monospace", "lines.markeredgewidth": 3}):
        yield


@pytest.mark.parametrize("write", [report, file])
def test_files_are_those_written_alone(ranking, tmp_path, monkeypatch, write):
    alone = write(ranking, tmp_path), figure_of_a_report(ranking)
    settings = dict(mpl.rcParams.copy())
    filters = list(warnings.filters)
    together = during_a_report(ranking, monkeypatch, lambda: write(ranking, tmp_path))
    assert [a == b for a, b in zip(alone, together, strict=True)] == [True, True]
    assert dict(mpl.rcParams.copy()) == settings
    assert warnings.filters == filters


@pytest.mark.parametrize("draw", [plot, comparison])
def test_plots_keep_the_callers_style(ranking, monkeypatch, draw):
    ax = Figure().add_subplot()
    during_a_report(ranking, monkeypatch, lambda: draw(ranking, ax), is_outlasting=False)
    assert ax.lines[0].get_markeredgewidth() == 3

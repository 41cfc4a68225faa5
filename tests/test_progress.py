"""One share and one time left for a whole run."""

import re
from itertools import pairwise
from types import SimpleNamespace

import numba
import pytest

from bayesrank._support import progress as _progress
from bayesrank._support.forecast import Forecast
from bayesrank._support.progress import progress_display
from bayesrank._support.workers import working


class Run:
    """A forecast on a machine that is three times slower than the cost model."""

    def __init__(self):
        self.now, self.shares = 0.0, [0.0]
        self.forecast = Forecast(lambda: self.now)

    def step(self, seconds):
        self.forecast.begin(10, seconds)
        for _ in range(10):
            self.now += 3 * seconds / 10
            self.forecast.advance(1)
            self.shares.append(self.forecast.share)


@pytest.fixture
def run():
    return Run()


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(_progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def test_the_estimate_spans_the_steps_and_follows_the_clock(run):
    run.forecast.expect(1000)
    run.step(100)
    run.now += 500  # between steps, so it says nothing of their speed
    run.step(0)
    run.step(300)
    assert run.forecast.share == pytest.approx(0.4, abs=0.03)
    assert run.forecast.seconds_left == pytest.approx(3 * 600, rel=0.01)


def test_a_run_that_outlasts_its_estimates_keeps_moving_forward(run):
    for expected, taken in [(100, 50), (500, 100), (10, 10), (40, 80), (0, 30)]:
        run.forecast.expect(expected)
        run.step(taken)
    assert all(before < after < 1 for before, after in pairwise(run.shares))
    assert run.forecast.seconds_left == 0


@pytest.mark.parametrize(("revised", "left"), [(None, 60), (200, 200)])
def test_a_step_that_reports_nothing_is_done_when_the_next_begins(run, revised, left):
    run.forecast.expect(100)
    run.forecast.begin(1, 40)
    if revised:
        run.forecast.expect(revised)
    run.forecast.begin(1, 0)
    assert run.forecast.seconds_left == pytest.approx(left)


def test_repeated_fits_share_one_estimate(run):
    for done in range(4):
        run.forecast.repeat(4 - done)
        run.forecast.expect(100)
        run.step(100)
        assert run.forecast.share == pytest.approx((done + 1) / 4, rel=0.06)
        assert run.forecast.seconds_left == pytest.approx(300 * (3 - done), rel=0.01)


def test_threads_report_to_one_display_that_leaves_out_compiling(clock, capsys):
    with progress_display(True) as display, working(2, display) as workers:
        display.expect(400)
        display.begin("Sampling", 1000, 100)
        with numba.core.event.trigger_event("numba:compiler_lock"):
            clock.now += 5000
        clock.now += 10
        workers.each(display.advance, [1] * 1000)
        clock.now += 20
        display.begin("Summarising", 1)
    assert capsys.readouterr().err.splitlines()[-1] == "Summarising: 23%, about 31 s left"


def test_the_work_clock_hears_real_compiling(clock):
    def add_one(x):
        return x + 1

    class Slow(numba.core.event.TimingListener):
        def on_start(self, event):
            clock.now += 50

        def on_end(self, event):
            pass

    with (
        progress_display(True) as display,
        numba.core.event.install_listener("numba:compile", Slow()),
    ):
        display.expect(20)
        display.begin("Sampling", 1, 10)
        numba.njit(add_one)(1)
        clock.now += 10
        display.advance(1)
        assert clock.now >= 60
        assert display._forecast.seconds_left == pytest.approx(10)


def test_a_terminal_gets_a_bar_only_for_slow_work(clock, capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    with progress_display(None) as display:
        display.expect(40)
        display.begin("Sampling", 2, 20)
        assert not capsys.readouterr().err
        clock.now += 10
        display.advance(1)
    assert re.search(r"24%.*Sampling, about 30 s left", capsys.readouterr().err)

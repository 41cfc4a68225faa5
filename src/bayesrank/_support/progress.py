"""One display for a whole run, on standard error: a bar on a terminal, plain lines elsewhere."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event
from rich import progress as bars
from rich.console import Console

from bayesrank._native.compile import on_first_compile, uncached
from bayesrank._support.forecast import Forecast, time_in_words
from bayesrank._support.workers import Progress

BAR_AFTER = 0.5  # seconds; quick work shows nothing
LINE_EVERY = 15.0
COMPILING = "Compiling for this machine and kind of data, which can take half a minute. "
REUSED = "Later runs reuse the result."
NOT_REUSED = "To keep the result for later runs, set NUMBA_CACHE_DIR to a folder you can write to."


class _WorkClock(event.Listener):
    """A clock that stands still while any thread compiles a kernel or loads one from the cache."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._compiling = 0
        self._seconds = 0.0
        self._read_at = time.monotonic()

    def _update(self, change: int) -> float:
        with self._lock:
            now = time.monotonic()
            if not self._compiling:
                self._seconds += now - self._read_at
            # Another thread's compiling may end that began before this clock was listening.
            self._compiling = max(self._compiling + change, 0)
            self._read_at = now
            return self._seconds

    def on_start(self, event: object) -> None:
        self._update(1)

    def on_end(self, event: object) -> None:
        self._update(-1)

    def read(self) -> float:
        return self._update(0)


class _Messages(Progress):
    def say(self, message: str) -> None:
        print(message, file=sys.stderr, flush=True)


class _Display(_Messages):
    """Passes what it hears to a forecast, one thread at a time, and then shows that."""

    def __init__(self, clock: _WorkClock) -> None:
        self._forecast = Forecast(clock.read)
        self._lock = threading.Lock()
        self._label = "Preparing"
        self._since = time.monotonic()

    def repeat(self, count: int) -> None:
        with self._lock:
            self._forecast.repeat(count)

    def expect(self, seconds: float) -> None:
        with self._lock:
            self._forecast.expect(seconds)

    def begin(self, label: str, total: float, seconds: float = 0.0) -> None:
        with self._lock:
            self._label = label
            self._forecast.begin(total, seconds)
            self._show()

    def advance(self, units: float) -> None:
        with self._lock:
            self._forecast.advance(units)
            self._show()

    def _time_left(self) -> str:
        seconds = self._forecast.seconds_left
        return f"about {time_in_words(seconds)} left" if seconds else ""

    def _show(self) -> None:
        raise NotImplementedError


class _Lines(_Display):
    def _show(self) -> None:
        if time.monotonic() - self._since > LINE_EVERY:
            self._since = time.monotonic()
            parts = f"{self._label}: {int(100 * self._forecast.share)}%", self._time_left()
            self.say(", ".join(filter(None, parts)))


class _Bar(_Display):
    def __init__(self, clock: _WorkClock, console: Console) -> None:
        super().__init__(clock)
        self.bar = bars.Progress(
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TextColumn("{task.description}"),
            console=console,
            transient=True,
            redirect_stdout=False,
        )
        self._task = self.bar.add_task(self._label, total=1)

    def _show(self) -> None:
        text = ", ".join(filter(None, (self._label, self._time_left())))
        self.bar.update(self._task, completed=self._forecast.share, description=text)
        if time.monotonic() - self._since > BAR_AFTER:
            self.bar.start()

    def say(self, message: str) -> None:
        self.bar.console.print(message, markup=False, highlight=False)


@contextmanager
def progress_display(wanted: bool | None) -> Iterator[Progress]:
    """False is silent. None shows messages, and progress only where it can be erased."""
    console = Console(stderr=True)
    clock = _WorkClock()
    display = Progress()
    if wanted is None or wanted:
        if console.is_terminal and not console.is_jupyter:
            display = _Bar(clock, console)
        else:
            display = _Lines(clock) if wanted or console.is_jupyter else _Messages()
    try:
        with (
            on_first_compile(lambda: display.say(COMPILING + (NOT_REUSED if uncached else REUSED))),
            event.install_listener("numba:compiler_lock", clock),
        ):
            yield display
    finally:
        if isinstance(display, _Bar) and display.bar.live.is_started:
            display.bar.stop()

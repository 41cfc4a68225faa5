"""Progress on standard error: a bar with a time estimate on a terminal, plain lines elsewhere."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from bayesrank._compile import on_first_compile, uncached
from bayesrank._workers import Progress

BAR_AFTER = 0.5  # seconds; quick work shows nothing
LINE_EVERY = 15.0
COMPILING = "Compiling for this machine and kind of data, which can take half a minute. "
REUSED = "Later runs reuse the result."
NOT_REUSED = "To keep the result for later runs, set NUMBA_CACHE_DIR to a folder you can write to."


class _Messages(Progress):
    def say(self, message: str) -> None:
        print(message, file=sys.stderr, flush=True)


class _Lines(_Messages):
    def __init__(self) -> None:
        self._shown = time.monotonic()

    def begin(self, label: str, total: float) -> None:
        self._label, self._total, self._done, self._began = label, total, 0.0, time.monotonic()

    def advance(self, units: float) -> None:
        self._done += units
        now, share = time.monotonic(), self._done / self._total
        if now - self._shown > LINE_EVERY and 0 < share < 1:
            self._shown, left = now, (now - self._began) * (1 / share - 1)
            self.say(f"{self._label}: {share:.0%}, about {left:,.0f} s left in this step")


class _Bar(Progress):
    def __init__(self, console: Console) -> None:
        self.bar = bars.Progress(
            bars.TextColumn("{task.description}"),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeRemainingColumn(),
            console=console,
            transient=True,
            redirect_stdout=False,
        )
        self._task, self._began = self.bar.add_task("Preparing"), time.monotonic()

    def begin(self, label: str, total: float) -> None:
        self.bar.reset(self._task, description=label, total=total)
        self.advance(0)

    def advance(self, units: float) -> None:
        self.bar.advance(self._task, units)
        if time.monotonic() - self._began > BAR_AFTER:
            self.bar.start()

    def say(self, message: str) -> None:
        self.bar.console.print(message, markup=False, highlight=False)


@contextmanager
def progress_display(wanted: bool | None) -> Iterator[Progress]:
    """False is silent. None shows messages, and progress only where it can be erased."""
    console, display = Console(stderr=True), Progress()
    if wanted is None or wanted:
        if console.is_terminal and not console.is_jupyter:
            display = _Bar(console)
        else:
            display = _Lines() if wanted or console.is_jupyter else _Messages()
    try:
        with on_first_compile(
            lambda: display.say(COMPILING + (NOT_REUSED if uncached else REUSED))
        ):
            yield display
    finally:
        if isinstance(display, _Bar) and display.bar.live.is_started:
            display.bar.stop()

"""How much of a run is done and how long the rest will take, from a cost model and a clock."""

from collections.abc import Callable

ANNOUNCED_ABOVE = 20.0  # seconds; longer work is announced before it starts
# A run can outlast its estimate, so the share is of the expected work and this much more.
MARGIN = 0.05
# The cost model's own speed counts for as much as this many seconds of timed work.
TRUST_IN_MODEL = 0.5


def time_in_words(seconds: float) -> str:
    for limit, unit, length in ((100, "s", 1), (100 * 60, "min", 60), (48 * 3600, "h", 3600)):
        if seconds < limit:
            return f"{float(f'{max(seconds / length, 1):.2g}'):.0f} {unit}"
    return f"{seconds / 86400:,.0f} days"


class Forecast:
    """`Progress` says what the methods mean. Work is in seconds of the cost model."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.share = 0.0
        self._clock = clock
        self._timed_until = clock()
        self._timed_work = self._timed_seconds = TRUST_IN_MODEL
        self._earlier_fits: list[float] = []
        self._n_later_fits = 0
        self._done_in_fit = self._left_in_fit = 0.0
        self._left_in_step = self._work_per_unit = 0.0
        self._revised_in_step = False

    @property
    def _work_left(self) -> float:
        # Whole fits are a better guide than an estimate of this one.
        fits = self._earlier_fits or [self._done_in_fit + self._left_in_fit]
        return self._left_in_fit + self._n_later_fits * sum(fits) / len(fits)

    @property
    def seconds_left(self) -> float:
        """By the clock, at the speed so far. 0 if nothing more is expected."""
        return self._work_left * self._timed_seconds / self._timed_work

    def repeat(self, count: int) -> None:
        self._end_step()
        if self._done_in_fit:
            self._earlier_fits.append(self._done_in_fit)
            self._left_in_fit = self._done_in_fit
            self._done_in_fit = 0.0
        self._n_later_fits = count - 1

    def expect(self, seconds: float) -> None:
        self._left_in_fit = max(seconds, 0.0)
        self._revised_in_step = True

    def begin(self, total: float, seconds: float) -> None:
        self._end_step()
        self._left_in_step = seconds
        self._work_per_unit = seconds / total if total else 0.0
        self._left_in_fit = max(self._left_in_fit, seconds)
        self._timed_until = self._clock()
        self._revised_in_step = False

    def advance(self, units: float) -> None:
        if work := min(units * self._work_per_unit, self._left_in_step):
            now = self._clock()
            self._timed_work += work
            self._timed_seconds += now - self._timed_until
            self._timed_until = now
            self._left_in_step -= work
            self._count(work)

    def _end_step(self) -> None:
        """What a step did not report is done, unless a newer estimate has replaced it."""
        if self._left_in_step and not self._revised_in_step:
            self._count(self._left_in_step)
        self._left_in_step = 0.0

    def _count(self, work: float) -> None:
        """The rest of the bar stands for the work left, so a revision changes only its speed."""
        self._left_in_fit = max(self._left_in_fit, work)
        left = self._work_left
        margin = MARGIN * (sum(self._earlier_fits) + self._done_in_fit + left)
        self.share += (1 - self.share) * work / (left + margin)
        self._done_in_fit += work
        rest = self._left_in_fit - work
        self._left_in_fit = rest if rest > 1e-9 * self._done_in_fit else 0.0  # not rounding error

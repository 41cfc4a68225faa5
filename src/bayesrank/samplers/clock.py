"""A limit on the time for sampling. Without one, no clock has a say, so a seed fixes the result."""

import math
import time
from collections.abc import Iterator

FEWEST = 4  # iterations at a time


class Clock:
    def __init__(self, seconds: float | None) -> None:
        self.seconds, self._start = seconds, time.monotonic()
        self._each = math.inf  # the seconds of an iteration, as last measured

    def left(self, share: float = 1.0) -> float:
        """Of that share of the limit."""
        return (
            math.inf
            if self.seconds is None
            else self._start + share * self.seconds - time.monotonic()
        )

    def pieces(self, count: int, share: float = 1.0, thin: int = 1) -> Iterator[int]:
        """Even numbers of draws that add up to `count`, or to less if the time runs out."""
        while count:
            affordable = count if self.seconds is None else self.left(share) / 2 / self._each / thin
            piece, start = min(count, max(int(affordable) // 2 * 2, FEWEST)), time.monotonic()
            yield piece
            self._each, count = (time.monotonic() - start) / piece / thin + 1e-9, count - piece
            if self.left(share) < FEWEST * thin * self._each:
                return

"""Keep draws as they arrive: all of them while they fit, and bounded summaries after that."""

from dataclasses import dataclass

import numpy as np

from bayesrank._native.compile import compiled
from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers, spans
from bayesrank.draws.kept import Draws, find
from bayesrank.draws.ranks import CHUNK_CELLS, rank_rows, rank_type
from bayesrank.draws.tail import Tail
from bayesrank.samplers.convergence import leaders

EXACT_CELLS = 100_000_000  # draws times coefficients
TRACKED_CELLS = 20_000_000
RANKED_CELLS = 1 << 26  # at a time, on the way to a summary
FEWEST_TRACKED, MOST_TRACKED = 50, 1000


@compiled
def _accumulate(block: Array, start: int, stop: int, sums: Array) -> None:
    origin, first, second = sums[0, start:stop], sums[1, start:stop], sums[2, start:stop]
    for b in range(block.shape[0]):
        row = block[b, start:stop]
        for j in range(row.size):
            step = row[j] - origin[j]
            first[j] += step
            second[j] += step * step


class Moments:
    """Running means and variances, taken about each stream's first draw to keep their digits."""

    def __init__(self, n_streams: int, width: int) -> None:
        self.sums, self.counts = np.zeros((n_streams, 3, width)), np.zeros((n_streams, 1))

    def add(self, stream: int, block: Array, workers: Workers) -> None:
        sums = self.sums[stream]
        if not self.counts[stream]:
            sums[0] = block[0]
        self.counts[stream] += len(block)
        pieces = spans(block.shape[1], max(4096, (1 << 20) // len(block)))
        workers.each(lambda span: _accumulate(block, span.start, span.stop, sums), pieces)

    def mean_and_variance(self) -> tuple[Array, Array]:
        steps = self.sums[:, 1] / self.counts
        means, within = self.sums[:, 0] + steps, self.sums[:, 2] / self.counts - steps**2
        return means.mean(axis=0), np.maximum(within, 0).mean(axis=0) + means.var(axis=0)

    @classmethod
    def variance(cls, values: Array, workers: Workers) -> Array:
        """Of (chain, draw, quantity), without a copy in double precision."""
        moments = cls(len(values), values.shape[2])
        for chain, block in enumerate(values):
            moments.add(chain, np.ascontiguousarray(block), workers)
        return moments.mean_and_variance()[1]


def _grown(values: Array, draws: int) -> Array:
    """Fresh memory is slow to touch, and costs nothing until then. So it keeps room to grow in."""
    (n_streams, known, width), room = values.shape, values.base
    size, is_whole = n_streams * draws * width, values.flags.c_contiguous and draws >= known
    if not (isinstance(room, np.ndarray) and room.ndim == 1 and is_whole and size <= len(room)):
        room = np.empty(max(size, min(2 * size, EXACT_CELLS)), values.dtype)
    grown = room[:size].reshape(n_streams, draws, width)
    for stream in reversed(range(n_streams)):
        for span in reversed(spans(min(known, draws), CHUNK_CELLS // (width + 1))):
            grown[stream, span] = values[stream, span]
    return grown


@dataclass
class _Kept:
    """The members of `Draws` while they grow, with a stream in place of each chain."""

    tracked: Array
    ranks: Array
    effects: Array
    extra_ids: Array
    extras: Array
    monitors: Array
    shared: dict[str, Array]
    included: Array | None
    tail: Tail | None = None


class Recorder:
    """`owners` gives the feature of each extra coefficient, or -1 for one that is always kept.

    `shared` has the width of each member of `Draws.shared`.
    """

    def __init__(
        self,
        n_streams: int,
        n_features: int,
        owners: Array,
        dtype: type,
        workers: Workers,
        shared: dict[str, int],
        has_indicators: bool = False,
    ) -> None:
        self.n_features, self.owners, self.workers = n_features, owners, workers
        self.filled = [0] * n_streams
        self.effect_moments = Moments(n_streams, n_features)
        self.extra_moments = Moments(n_streams, len(owners))
        self.kept = _Kept(
            tracked=np.arange(n_features),
            ranks=np.empty((n_streams, 0, 0), rank_type(n_features)),
            effects=np.empty((n_streams, 0, n_features), dtype),
            extra_ids=np.arange(len(owners)),
            extras=np.empty((n_streams, 0, len(owners)), dtype),
            monitors=np.empty((n_streams, 0, 2)),
            shared={name: np.empty((n_streams, 0, width)) for name, width in shared.items()},
            included=np.empty((n_streams, 0, n_features), bool) if has_indicators else None,
        )
        self.inclusions = np.zeros((n_streams, n_features if has_indicators else 0), np.uint32)

    def room(self) -> int:
        return EXACT_CELLS // (len(self.filled) * (self.n_features + len(self.owners)))

    def reserve(self, draws: int, importance: Array) -> None:
        kept = self.kept
        if kept.tail is None and draws > self.room():
            count = TRACKED_CELLS // (draws * len(self.filled))
            count = min(max(count, FEWEST_TRACKED), MOST_TRACKED)
            if count < self.n_features:
                self._start_summarising(np.sort(np.argsort(-importance)[:count]))
        kept.effects, kept.extras = _grown(kept.effects, draws), _grown(kept.extras, draws)
        kept.monitors = _grown(kept.monitors, draws)
        kept.shared = {name: _grown(values, draws) for name, values in kept.shared.items()}
        if kept.included is not None:
            kept.included = _grown(kept.included, draws)
        if kept.tail is not None:
            kept.ranks = _grown(kept.ranks, draws)
            kept.tail.leaders = _grown(kept.tail.leaders, draws)

    def _start_summarising(self, tracked: Array) -> None:
        kept, (n_streams, n_draws, _) = self.kept, self.kept.effects.shape
        kept.tracked, kept.tail = tracked, Tail.empty(n_streams, self.n_features, len(tracked))
        kept.tail.leaders = _grown(kept.tail.leaders, n_draws)
        kept.ranks = np.empty((n_streams, n_draws, len(tracked)), kept.ranks.dtype)
        if n_draws:
            for stream in range(n_streams):
                self._summarise(stream, 0, kept.effects[stream])
        kept.extra_ids = np.flatnonzero((self.owners < 0) | np.isin(self.owners, tracked))
        kept.effects, kept.extras = kept.effects[..., tracked], kept.extras[..., kept.extra_ids]
        if kept.included is not None:
            kept.included = kept.included[..., tracked]

    def _summarise(self, stream: int, first: int, effects: Array) -> None:
        kept = self.kept
        assert kept.tail is not None
        for span in spans(len(effects), RANKED_CELLS // self.n_features):
            start = first + span.start
            ranks = rank_rows(effects[span], (stream << 32) + start, self.workers, np.abs)
            kept.ranks[stream, start : start + len(ranks)] = ranks[:, kept.tracked]
            kept.tail.add(stream, start, ranks, self.workers)
            del ranks  # before the next ones are made

    def record(
        self,
        stream: int,
        effects: Array,
        extras: Array,
        monitors: Array | float,
        shared: dict[str, Array],
        included: Array | None = None,
    ) -> None:
        kept, first = self.kept, self.filled[stream]
        self.effect_moments.add(stream, effects, self.workers)
        self.extra_moments.add(stream, extras, self.workers)
        if kept.tail is not None:
            self._summarise(stream, first, effects)
            effects, extras = effects[:, kept.tracked], extras[:, kept.extra_ids]
        self.filled[stream] += len(effects)
        rows = slice(first, self.filled[stream])
        kept.extras[stream, rows], kept.monitors[stream, rows] = extras, monitors
        for name, values in shared.items():
            kept.shared[name][stream, rows] = values
        if kept.included is not None:
            assert included is not None
            np.add.at(self.inclusions[stream], np.flatnonzero(included) % self.n_features, 1)
            kept.included[stream, rows] = included[:, kept.tracked] if kept.tail else included
        into = kept.effects[stream, rows]
        self.workers.each(
            lambda span: np.copyto(into[span], effects[span]),
            spans(len(effects), (1 << 20) // effects.shape[1]),
        )

    def thin(self) -> bool:
        kept = self.kept
        if kept.tail is not None:
            return False
        kept.effects, kept.extras = kept.effects[:, 1::2], kept.extras[:, 1::2]
        kept.monitors = kept.monitors[:, 1::2]
        kept.shared = {name: values[:, 1::2] for name, values in kept.shared.items()}
        if kept.included is not None:
            kept.included = kept.included[:, 1::2]
        self.filled = [count // 2 for count in self.filled]
        return True

    def traces(self, importance: Array) -> Array:
        """A leader whose effects were not kept has its ranks in their place."""
        kept, wanted = self.kept, leaders(importance)
        slots = find(kept.tracked, wanted)
        traces = kept.effects[..., slots]
        for at in np.flatnonzero(slots < 0):
            assert kept.tail is not None
            is_there = kept.tail.leaders == wanted[at]
            traces[..., at] = is_there.any(axis=2) / (is_there.argmax(axis=2) + 1)
        return traces

    def finish(self, n_chains: int) -> Draws:
        """Consecutive streams are joined into `n_chains` chains. `with_ranks` must follow."""
        kept = self.kept

        def joined(values: Array) -> Array:
            return values.reshape(n_chains, sum(self.filled) // n_chains, values.shape[-1])

        tail = None
        if kept.tail is not None:
            tail = Tail(joined(kept.tail.leaders), kept.tail.edges, kept.tail.counts)
        included = inclusion = None
        if kept.included is not None:
            included = joined(kept.included)
            inclusion = self.inclusions.sum(axis=0) / self.effect_moments.counts.sum()
        return Draws(
            kept.tracked,
            kept.ranks if tail is None else joined(kept.ranks),
            joined(kept.effects),
            kept.extra_ids,
            joined(kept.extras),
            joined(kept.monitors),
            tail,
            {name: joined(values) for name, values in kept.shared.items()},
            included,
            inclusion,
        )

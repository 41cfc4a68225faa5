"""The draws that were kept, and questions about one or two features."""

import math
from dataclasses import dataclass, field

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import SERIAL, Workers, spans
from bayesrank.draws.tail import Tail


@dataclass(frozen=True)
class Draws:
    """All features are tracked, unless they were too many. Then `tail` summarises their ranks."""

    tracked: Array  # feature numbers, ascending
    ranks: Array  # (chain, draw, tracked feature)
    #: Like `ranks`: the root of the variance of a feature's part, with a lone column's sign.
    effects: Array
    extra_ids: Array  # which of the other coefficients were kept, ascending
    extras: Array  # (chain, draw, kept coefficient)
    monitors: Array  # (chain, draw, 2) as in `Batch`, or (chain, draw, 0) from another sampler
    tail: Tail | None = None
    #: (chain, draw, k) for what belongs to no feature: "intercepts", the family's "parameters" and
    #: the random effects' "variances".
    shared: dict[str, Array] = field(default_factory=dict)
    #: Like `ranks`, from a prior with indicators: which features have a large effect.
    included: Array | None = None
    inclusion: Array | None = None  # the mean of those indicators, for every feature
    #: Tracked features, ascending, whose importances are not just the squares of their effects.
    measured: Array = field(default_factory=lambda: np.empty(0, int))
    importances: Array = field(default_factory=lambda: np.empty((0, 0, 0)))  # (chain, draw, those)

    def importances_at(self, slots: Array) -> Array:
        """(draw, feature), for the tracked features in these places."""
        values = self.effects.reshape(self.count, -1)[:, slots].astype(float) ** 2
        places = find(self.measured, self.tracked[slots])
        if (places >= 0).any():
            measured = self.importances.reshape(self.count, -1)
            values[:, places >= 0] = measured[:, places[places >= 0]]
        return values

    def roots(self, rows: slice = slice(None), slots: slice = slice(None)) -> Array:
        """(draw, tracked feature): numbers that rank as importances do, and cannot underflow."""
        values = np.abs(self.effects.reshape(self.count, -1)[rows, slots])
        places = find(self.tracked[slots], self.measured)
        if (is_here := places >= 0).any():
            given = self.importances.reshape(self.count, -1)[rows][:, is_here]
            values[:, places[is_here]] = np.sign(given) * np.sqrt(np.abs(given))
        return values

    @property
    def count(self) -> int:
        return self.effects.shape[0] * self.effects.shape[1]

    @property
    def n_features(self) -> int:
        return len(self.tracked if self.tail is None else self.tail.counts)

    @property
    def pooled_ranks(self) -> Array:
        return self.ranks.reshape(self.count, -1)

    def quantiles(self, levels: list[float], workers: Workers = SERIAL) -> Array:
        """(level, feature): the least rank that a feature reaches or beats that often."""
        positions = [max(1, math.ceil(level * self.count - 1e-9)) for level in levels]
        if self.tail is None:
            result = np.empty((len(levels), self.n_features), np.int64)
        else:
            result = self.tail.order_statistics(positions)

        def of_span(span: slice) -> None:
            # The first copy brings the cells into the cache, where transposing is cheap.
            ranks = self.pooled_ranks[:, span].copy().T.astype(np.int32, order="C")
            ranks.sort(axis=1)
            result[:, self.tracked[span]] = ranks[:, np.subtract(positions, 1)].T

        workers.each(of_span, spans(len(self.tracked), max(32, (1 << 18) // self.count)))
        return result

    def importance_quantiles(self, levels: list[float], workers: Workers = SERIAL) -> Array:
        """(level, feature). NaN for a feature that is not tracked."""
        result = np.full((len(levels), self.n_features), np.nan)
        # This rule keeps an interval's coverage when the draws are few.
        places = np.clip(
            np.round(np.multiply(levels, self.count + 1)).astype(int) - 1, 0, self.count - 1
        )

        def of_span(span: slice) -> None:
            roots = np.ascontiguousarray(self.roots(slots=span).T)
            roots.sort(axis=1)
            ends = roots[:, places].T.astype(float)
            result[:, self.tracked[span]] = ends * np.abs(ends)

        workers.each(of_span, spans(len(self.tracked), max(32, (1 << 18) // self.count)))
        return result

    def prob_top(self, k: int) -> Array:
        k = min(k, self.n_features)
        counts = np.empty(self.n_features) if self.tail is None else self.tail.count_within(k)
        counts[self.tracked] = np.count_nonzero(self.pooled_ranks <= k, axis=0)
        return counts / self.count

    def rank_bounds(self, feature: int) -> tuple[Array, Array]:
        """The best and the worst rank that a feature can have had in each draw."""
        slot = find(self.tracked, np.array([feature]))[0]
        if slot >= 0:
            return self.pooled_ranks[:, slot], self.pooled_ranks[:, slot]
        assert self.tail is not None
        draws, places = np.nonzero(self.tail.leaders.reshape(self.count, -1) == feature)
        best = np.full(self.count, self.tail.n_places + 1)
        worst = np.full(self.count, self.n_features)
        best[draws] = worst[draws] = places + 1
        return best, worst

    def prob_outranks(self, first: int, second: int) -> float | None:
        """None if it depends on draws that were not kept."""
        if first == second:
            return 0.0
        (best, worst), (other_best, other_worst) = map(self.rank_bounds, (first, second))
        wins, losses = worst <= other_best, other_worst <= best
        return float(wins.mean()) if (wins | losses).all() else None


def find(kept: Array, wanted: Array) -> Array:
    """Where each wanted number is among the ascending `kept`, or -1."""
    if not len(kept):
        return np.full(len(wanted), -1)
    slots = np.minimum(np.searchsorted(kept, wanted), len(kept) - 1)
    return np.where(kept[slots] == wanted, slots, -1)


def by_imputation(values: Array, count: int) -> Array:
    """From (chain, draw, k), where each chain has the draws of one imputation after another."""
    n_chains, length, width = values.shape
    split = values.reshape(n_chains, count, length // count, width)
    return split.swapaxes(0, 1).reshape(count, n_chains * length // count, width)


def by_chain(values: Array, n_chains: int) -> Array:
    """The reverse of `by_imputation`."""
    return by_imputation(values, n_chains)


def interval_ends(level: float) -> list[float]:
    """The quantiles that bound a central interval."""
    return [(1 - level) / 2, (1 + level) / 2]


def ordered_quantiles(ordered: Array, levels: Array | list[float]) -> Array:
    """(..., level) from (..., draw), ascending. This rule keeps coverage when the draws are few."""
    count = ordered.shape[-1]
    places = np.clip(np.multiply(levels, count + 1) - 1, 0, count - 1)
    low, high = (ordered[..., each(places).astype(int)] for each in (np.floor, np.ceil))
    return np.asarray(low + places % 1 * (high - low))

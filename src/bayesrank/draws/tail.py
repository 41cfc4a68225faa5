"""Ranks of all features in bounded memory: exact near the top, and binned below."""

import math
from dataclasses import dataclass

import numpy as np

from bayesrank._native.compile import compiled
from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers, spans

RELATIVE_ERROR = 0.02
FEATURES_A_TASK = 1024


@compiled
def _tally(
    ranks: Array, start: int, stop: int, bin_of: Array, leaders: Array, counts: Array
) -> None:
    for b in range(ranks.shape[0]):
        for f in range(start, stop):
            rank = ranks[b, f]
            if rank <= leaders.shape[1]:
                leaders[b, rank - 1] = f
            else:
                counts[f, bin_of[rank]] += 1


@compiled
def _order_statistic(counts: Array, ahead: Array, wanted: int, middles: Array, out: Array) -> None:
    for f in range(counts.shape[0]):
        seen = ahead[f]
        for at in range(counts.shape[1]):
            if seen >= wanted:
                break
            seen += counts[f, at]
            out[f] = middles[at]


@dataclass
class Tail:
    leaders: Array  # (chain, draw, place): the feature in each of the first places
    edges: Array  # bin i holds the ranks above edges[i], up to edges[i + 1]
    counts: Array  # (feature, bin)

    @classmethod
    def empty(cls, n_chains: int, n_features: int, n_places: int) -> "Tail":
        edges = [n_places]
        while edges[-1] < n_features:
            # The widest bin whose middle is within the error of both of its ends.
            reach = math.floor(RELATIVE_ERROR * (edges[-1] + 1))
            edges.append(min(edges[-1] + 1 + 2 * reach, n_features))
        counts = np.zeros((n_features, len(edges) - 1), np.uint16)
        return cls(np.empty((n_chains, 0, n_places), np.int32), np.array(edges), counts)

    @property
    def n_places(self) -> int:
        return self.leaders.shape[-1]

    @property
    def middles(self) -> Array:
        return (self.edges[:-1] + 1 + self.edges[1:]) // 2

    def add(self, chain: int, first: int, ranks: Array, workers: Workers) -> None:
        if self.leaders[..., 0].size > np.iinfo(self.counts.dtype).max:
            self.counts = self.counts.astype(np.uint32, copy=False)
        bins = np.arange(len(self.edges) - 1, dtype=np.uint16)
        bin_of = np.concatenate(
            [bins[:1].repeat(self.n_places + 1), bins.repeat(np.diff(self.edges))]
        )
        leaders = self.leaders[chain, first : first + len(ranks)]
        workers.each(
            lambda span: _tally(ranks, span.start, span.stop, bin_of, leaders, self.counts),
            spans(ranks.shape[1], FEATURES_A_TASK),
        )

    def with_ranks_of(self, features: Array, ranks: Array) -> "Tail":
        """`ranks` are (draw, feature), and are those that these features had among them."""
        leaders, (draws, slots) = (
            self.leaders.reshape(len(ranks), -1).copy(),
            np.nonzero(ranks <= self.n_places),
        )
        leaders[draws, ranks[draws, slots] - 1] = features[slots]
        for feature, own in zip(features, ranks.T, strict=True):
            bins = np.searchsorted(self.edges, own[own > self.n_places]) - 1
            self.counts[feature] = np.bincount(bins, minlength=self.counts.shape[1])
        return Tail(leaders.reshape(self.leaders.shape), self.edges, self.counts)

    def order_statistics(self, positions: list[int]) -> Array:
        """Each feature's nth smallest rank, for each n (from 1) in `positions`."""
        by_place = self.leaders.reshape(-1, self.n_places).T
        ahead = np.bincount(by_place.ravel(), minlength=len(self.counts))
        places = np.argsort(by_place.ravel(), kind="stable") // by_place.shape[1] + 1
        starts = np.cumsum(ahead) - ahead
        result = np.empty((len(positions), len(self.counts)), np.int64)
        for out, wanted in zip(result, positions, strict=True):
            _order_statistic(self.counts, ahead, wanted, self.middles, out)
            exact = ahead >= wanted
            out[exact] = places[starts[exact] + wanted - 1]
        return result

    def count_within(self, k: int) -> Array:
        """In how many draws each feature has rank k or better."""
        count = np.bincount(self.leaders[..., :k].ravel(), minlength=len(self.counts))
        bins = np.searchsorted(self.middles, k, side="right")
        return count + self.counts[:, :bins].sum(axis=1, dtype=np.int64)

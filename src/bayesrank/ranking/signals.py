"""Small sets of correlated features that each hold an effect, and how those sets rank."""

from typing import NamedTuple

import numpy as np

from bayesrank._arrays import Array
from bayesrank._workers import spans
from bayesrank.ranking.draws import Draws
from bayesrank.ranking.marks import CHUNK_CELLS, Marks
from bayesrank.ranking.neighbours import IDENTICAL, Neighbours

LEAST_SEED = 0.005  # a set whose likeliest member falls short of this has hundreds of members


class Signal(NamedTuple):
    members: Array  # feature numbers, likeliest first
    prob: float
    purity: float
    importance: float  # on the scale of the draws
    ranks: tuple[int, int, int]  # the interval's low end, the median, and the high end


def _grown(seed: int, hits: Array, free: Array, near: Neighbours, needed: int) -> Array | None:
    """From `seed`, add the neighbour of all members that is marked in most uncovered draws.

    `hits` is (feature, draw), packed into bits. None if `needed` draws cannot be covered.
    """
    span, members, covered = near.span(seed), [seed], hits[seed].copy()
    options = near.others[span][np.argsort(-near.correlations[span], kind="stable")]
    options = options[free[options]]
    if _count(covered | np.bitwise_or.reduce(hits[options])) < needed:
        return None
    while _count(covered) < needed:
        gains = _count(hits[options] & ~covered)
        if not gains.any():
            return None
        members.append(int(options[gains.argmax()]))
        covered |= hits[members[-1]]
        options = options[gains > 0]
        options = options[np.isin(options, near.others[near.span(members[-1])])]
    for member in sorted(members, key=lambda m: int(_count(hits[m]))):  # later ones may do its job
        rest = [m for m in members if m != member]
        if _count(np.bitwise_or.reduce(hits[rest])) >= needed:
            members = rest
    return np.array(members)


def _count(bits: Array) -> Array:
    return np.bitwise_count(bits).sum(axis=-1, dtype=np.int64)


def _with_copies(members: Array, near: Neighbours) -> Array:
    """Only chance could have put a feature in a set, and left out an identical one."""
    each = [near.others[s][near.correlations[s] >= IDENTICAL] for s in map(near.span, members)]
    return np.unique(np.concatenate([members, *each]))


def find_sets(marks: Marks, level: float) -> list[Array]:
    """Disjoint sets of tracked features, each with a mark in a share `level` of the draws.

    A set is grown from each likely feature. Where they overlap the smallest is taken, and the
    features that are still free try again.
    """
    near, n_draws = marks.neighbours, len(marks.pooled)
    hits = np.ascontiguousarray(np.packbits(marks.pooled, axis=0).T)
    counts, needed = _count(hits), max(1, int(np.ceil(level * n_draws - 1e-9)))
    free, found = np.ones(len(hits), bool), []
    can_grow = (np.diff(near.starts) > 0) & (counts >= LEAST_SEED * n_draws)
    seeds = np.flatnonzero(can_grow | (counts >= needed))
    seeds = seeds[np.argsort(-counts[seeds], kind="stable")]
    while len(seeds):
        grown: dict[int, Array] = {}
        is_held = np.zeros(len(hits), bool)
        for seed in seeds.tolist():
            members = None if is_held[seed] else _grown(seed, hits, free, near, needed)
            if members is not None:
                grown[seed], is_held[members] = _with_copies(members, near), True
                is_held[seed] = True
        for members in sorted(grown.values(), key=len):
            if free[members].all():
                free[members] = False
                found.append(members)
        before, seeds = len(seeds), seeds[(is_held & free)[seeds]]
        if len(seeds) == before:
            break
    return [members[np.argsort(-counts[members], kind="stable")] for members in found]


def _rank_bounds(draws: Draws, sets: list[Array], joint: Array, holds: Array) -> Array:
    """(2, draw, set): its best and worst possible rank among the sets and the other features."""
    effects = draws.effects.reshape(draws.count, -1)
    is_other = np.ones(effects.shape[1], bool)
    is_other[np.concatenate(sets)] = False
    bounds = np.ones((2, *joint.shape), np.int64)
    for span in spans(draws.count, CHUNK_CELLS // effects.shape[1]):
        squares, values = effects[span].astype(float) ** 2, joint[span]
        least = values.min(axis=1, where=holds[span], initial=np.inf)
        rows, columns = np.nonzero(squares > least[:, None])
        large, every = squares[rows, columns], np.arange(len(values))
        if draws.tail is not None:
            ends = (0, 0), (0, draws.n_features + 1)
            ranks = np.sort(draws.pooled_ranks[span].astype(np.int64), axis=1)
            ranks = np.pad(ranks, ((0, 0), (1, 1)), constant_values=ends)
        for at, value in enumerate(values.T):
            beats = large > value[rows]
            bounds[:, span, at] += np.bincount(
                rows[beats & is_other[columns]], minlength=len(value)
            )
            bounds[:, span, at] += (values > value[:, None]).sum(axis=1)
            if draws.tail is not None:
                # The ranks of the tracked features on either side count the untracked ones ahead.
                ahead = np.bincount(rows[beats], minlength=len(value))
                bounds[0, span, at] += ranks[every, ahead] - ahead
                bounds[1, span, at] += ranks[every, ahead + 1] - ahead - 1
    return bounds


def find_signals(draws: Draws, marks: Marks, level: float) -> list[Signal]:
    """Best first. A set's ranks are from the draws in which it holds an effect."""
    sets, near = find_sets(marks, level), marks.neighbours
    if not sets:
        return []
    effects = draws.effects.reshape(draws.count, -1)
    joint, holds = np.empty((draws.count, len(sets))), np.empty((draws.count, len(sets)), bool)
    for at, members in enumerate(sets):
        own = effects[:, members].astype(float)
        joint[:, at] = np.maximum((own @ near.among(members, near.alignments) * own).sum(1), 0)
        holds[:, at] = marks.pooled[:, members].any(axis=1)
    best, worst = _rank_bounds(draws, sets, joint, holds)
    signals, tail = [], (1 - level) / 2
    for at, members in enumerate(sets):
        low, median, high = (
            int(np.quantile(ranks[holds[:, at], at], share, method="inverted_cdf"))
            for ranks, share in ((best, tail), (worst, 0.5), (worst, 1 - tail))
        )
        purity = float(near.among(members, near.correlations).min())
        prob, importance = float(holds[:, at].mean()), float(joint[:, at].mean())
        signals.append(
            Signal(draws.tracked[members], prob, purity, importance, (low, median, high))
        )
    return sorted(signals, key=lambda signal: -signal.importance)

"""How the sets that hold an effect rank, among themselves and the remaining features."""

from typing import NamedTuple

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import spans
from bayesrank.draws.kept import Draws
from bayesrank.selection.marks import CELLS_IN_CACHE, Marks
from bayesrank.selection.sets import find_sets, holds_effect, joint_importance


class Signal(NamedTuple):
    members: Array  # feature numbers, likeliest first
    prob: float
    purity: float
    importance: float  # on the scale of the draws
    ranks: tuple[int, int, int]  # the interval's low end, the median, and the high end


def _rank_bounds(draws: Draws, sets: list[Array], joint: Array, holds: Array) -> Array:
    """(2, draw, set): its best and worst possible rank among the sets and the other features."""
    effects = draws.effects.reshape(draws.count, -1)
    is_other = np.ones(effects.shape[1], bool)
    is_other[np.concatenate(sets)] = False
    bounds = np.ones((2, *joint.shape), np.int64)
    for span in spans(draws.count, CELLS_IN_CACHE // effects.shape[1]):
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
    effects, near = draws.effects.reshape(draws.count, -1), marks.neighbours
    if not (sets := find_sets(effects, marks, level)):
        return []
    joint = np.column_stack([joint_importance(effects, marks, members) for members in sets])
    holds = np.column_stack([holds_effect(effects, marks, members) for members in sets])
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

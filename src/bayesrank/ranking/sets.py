"""Search for small sets of correlated features that each hold an effect.

A set holds one in a draw if a member is marked, or if the members' joint effect passes the highest
of their bars. `effects` are (draw, feature), and features go by their place in `Draws.tracked`.
"""

import numpy as np

from bayesrank._arrays import Array
from bayesrank.ranking.marks import Marks
from bayesrank.ranking.neighbours import IDENTICAL

LEAST_SEED = 0.005  # a set whose likeliest member falls short of this has hundreds of members
LEAST_MARKED = 0.6  # of the draws needed. A neighbourhood with fewer marks is not searched


def joint_importance(effects: Array, marks: Marks, members: Array) -> Array:
    """In each draw, the variance of the members' part of the linear predictor."""
    own, near = effects[:, members].astype(float), marks.neighbours
    return np.maximum((own @ near.among(members, near.alignments) * own).sum(axis=1), 0)


def holds_effect(effects: Array, marks: Marks, members: Array) -> Array:
    passes = joint_importance(effects, marks, members) > marks.bars[members].max(initial=0) ** 2
    return passes | marks.pooled[:, members].any(axis=1)


class _Search:
    def __init__(self, effects: Array, marks: Marks, level: float) -> None:
        self.effects, self.marks, self.near = effects, marks, marks.neighbours
        self.needed = max(1, int(np.ceil(level * len(effects) - 1e-9)))
        self.is_free = np.ones(effects.shape[1], bool)
        bars = marks.bars.astype(effects.dtype)
        alone = marks.pooled | (effects > bars) | (effects < -bars)
        self.counts = alone.sum(axis=0)
        self._packed = np.ascontiguousarray(np.packbits(alone, axis=0).T)

    def _options(self, seed: int) -> Array:
        """Its free neighbours, the most correlated first, unless they hold too little."""
        span = self.near.span(seed)
        options = self.near.others[span][np.argsort(-self.near.correlations[span], kind="stable")]
        options = options[self.is_free[options]]
        marked = np.bitwise_or.reduce(self._packed[np.append(options, seed)])
        is_hopeful = np.bitwise_count(marked).sum() >= LEAST_MARKED * self.needed
        return options if is_hopeful else options[:0]

    def grow(self, seed: int) -> tuple[list[int], bool]:
        """Keep adding the neighbour of all members that covers most draws. Was that enough?"""
        members, options = [seed], np.append(seed, self._options(seed))
        covered, at = self.counts[seed], 0
        if covered >= self.needed or len(options) == 1:
            return members, covered >= self.needed
        # These are (option, draw), for the draws in which no member is marked yet.
        effects, marked = self.effects.T[options], self.marks.pooled.T[options]
        rises, joint = effects**2, np.zeros(len(self.effects))  # what an option adds, and to what
        bars = self.marks.bars[options]
        while covered < self.needed:
            span, is_open = self.near.span(members[-1]), ~marked[at]
            kept = np.flatnonzero(np.isin(options, self.near.others[span]))
            last, joint = effects[at, is_open], (joint + rises[at])[is_open]
            options, bars = options[kept], np.maximum(bars[kept], bars[at])
            effects, marked, rises = (part[kept][:, is_open] for part in (effects, marked, rises))
            pairs = span.start + np.searchsorted(self.near.others[span], options)
            rises += 2 * self.near.alignments[pairs, None] * effects * last
            missed = (~marked & (joint + rises <= bars[:, None] ** 2)).sum(axis=1)
            if len(self.effects) - missed.min(initial=len(self.effects)) <= covered:
                return members, False
            at = int(missed.argmin())
            members, covered = [*members, int(options[at])], len(self.effects) - missed[at]
        return members, True

    def trimmed(self, members: list[int]) -> Array:
        """Without those whose job later members do, and with every identical column."""
        for member in sorted(members, key=lambda m: self.counts[m]):
            rest = np.array([m for m in members if m != member], int)
            if holds_effect(self.effects, self.marks, rest).sum() >= self.needed:
                members = rest.tolist()
        near = self.near
        copies = [
            near.others[s][near.correlations[s] >= IDENTICAL] for s in map(near.span, members)
        ]
        return np.unique(np.concatenate([members, *copies]))


def find_sets(effects: Array, marks: Marks, level: float) -> list[Array]:
    """Disjoint sets, likeliest member first, that hold an effect in a share `level` of the draws.

    A set is grown from each likely feature. Where they overlap the smallest is taken, and the
    features that are still free try again.
    """
    search, found = _Search(effects, marks, level), []
    counts, is_free = search.counts, search.is_free
    can_grow = (np.diff(marks.neighbours.starts) > 0) & (counts >= LEAST_SEED * len(effects))
    seeds = np.flatnonzero(can_grow | (counts >= search.needed))
    seeds = seeds[np.argsort(-counts[seeds], kind="stable")]
    while len(seeds):
        grown, (is_tried, is_held) = [], np.zeros((2, len(counts)), bool)
        for seed in seeds.tolist():
            if not is_tried[seed]:
                members, is_enough = search.grow(seed)
                if is_enough:
                    grown.append(search.trimmed(members))
                    members = [seed, *grown[-1]]
                is_tried[members] = True
                is_held[members] |= is_enough
        for chosen in sorted(grown, key=len):
            if is_free[chosen].all():
                is_free[chosen] = False
                found.append(chosen)
        before, seeds = len(seeds), seeds[(is_held & is_free)[seeds]]
        if len(seeds) == before:
            break
    marked = [marks.pooled[:, members].sum(axis=0) for members in found]
    return [m[np.lexsort([-counts[m], -each])] for m, each in zip(found, marked, strict=True)]

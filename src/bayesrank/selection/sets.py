"""Search for small sets of correlated features that each hold an effect.

A set holds one in a draw if a member is marked, or if the members' joint effect passes the highest
of their thresholds and outweighs every marked neighbour. Without that last rule, a small share of a
near-copy's large effect would pass for an effect of its own.

`effects` are (draw, feature), and features go by their place in `Draws.tracked`.
"""

import numpy as np

from bayesrank._native.compile import compiled
from bayesrank._support.arrays import Array
from bayesrank.selection.marks import Marks
from bayesrank.selection.neighbours import IDENTICAL

LEAST_SEED = 0.005  # a set whose likeliest member falls short of this has hundreds of members
LEAST_MARKED = 0.6  # of the draws needed. A neighbourhood with fewer marks is not searched


def joint_importance(effects: Array, marks: Marks, members: Array) -> Array:
    """In each draw, the variance of the members' part of the linear predictor."""
    own, near = effects[:, members].astype(float), marks.neighbours
    return np.maximum((own @ near.among(members, near.alignments) * own).sum(axis=1), 0)


@compiled
def _raise_to_rivals(
    sizes: Array, is_marked: Array, starts: Array, others: Array, hurdles: Array
) -> None:
    """All are (feature, draw). A feature's hurdle rises to the size of any marked neighbour."""
    for k in range(sizes.shape[0]):
        for d in range(sizes.shape[1]):
            if is_marked[k, d]:
                for j in others[starts[k] : starts[k + 1]]:
                    hurdles[j, d] = max(hurdles[j, d], sizes[k, d])


@compiled
def _count_misses(
    linked: tuple[Array, Array, Array],
    options: Array,
    alignments: Array,
    last: Array,
    joint: Array,
    hurdle: Array,
    rises: Array,
) -> Array:
    """For each option, the draws in which the set would hold no effect with it.

    `rises` is what each would add to `joint`. It is updated here for the last member's effects.
    """
    all_effects, all_marked, all_hurdles = linked
    misses = np.zeros(len(options), np.int64)
    for at, row in enumerate(options):
        effects, marked, own, rise = all_effects[row], all_marked[row], all_hurdles[row], rises[row]
        twice, count = np.float32(2 * alignments[at]), np.int32(0)
        for d in range(len(last)):
            rise[d] += twice * effects[d] * last[d]
            higher = own[d] if own[d] > hurdle[d] else hurdle[d]
            count += np.int32((joint[d] + rise[d] <= higher * higher) & ~marked[d])
        misses[at] = count
    return misses


def holds_effect(effects: Array, marks: Marks, members: Array) -> Array:
    if not len(members):
        return np.zeros(len(effects), bool)
    near = marks.neighbours
    rivals = np.unique(np.concatenate([near.others[near.span(member)] for member in members]))
    largest = np.abs(effects[:, rivals]).max(axis=1, where=marks.pooled[:, rivals], initial=0)
    hurdles = np.maximum(largest, marks.thresholds[members].max()) ** 2
    passes = joint_importance(effects, marks, members) > hurdles
    return passes | marks.pooled[:, members].any(axis=1)


class _Search:
    def __init__(self, effects: Array, marks: Marks, level: float) -> None:
        self.effects, self.marks, self.near = effects, marks, marks.neighbours
        self.needed = max(1, int(np.ceil(level * len(effects) - 1e-9)))
        self.is_free = np.ones(effects.shape[1], bool)
        thresholds = marks.thresholds.astype(effects.dtype)
        alone = marks.pooled | (effects > thresholds) | (effects < -thresholds)
        # The arrays that follow are (linked feature, draw), as few features have neighbours.
        self._linked = linked = np.flatnonzero(np.diff(self.near.starts))
        self._effects, self._marked = effects.T[linked].astype(np.float32), marks.pooled.T[linked]
        self._hurdles = np.repeat(thresholds[linked, None].astype(np.float32), len(effects), axis=1)
        self._rises = np.empty_like(self._effects)
        if len(linked):
            sizes = np.abs(self._effects)
            starts = np.append(self.near.starts[linked], len(self.near.others))
            others = np.searchsorted(linked, self.near.others)
            _raise_to_rivals(sizes, self._marked, starts, others, self._hurdles)
            alone[:, linked] = (self._marked | (sizes > self._hurdles)).T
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
        covered = self.counts[seed]
        if covered >= self.needed or len(options) == 1:
            return members, covered >= self.needed
        rows = np.searchsorted(self._linked, options)
        self._rises[rows] = self._effects[rows] ** 2
        row, linked = rows[0], (self._effects, self._marked, self._hurdles)
        joint, hurdle = np.zeros((2, len(self.effects)), np.float32)
        while covered < self.needed:
            joint += self._rises[row]
            joint[self._marked[row]] = np.inf  # such a draw stays covered
            np.maximum(hurdle, self._hurdles[row], out=hurdle)
            span = self.near.span(members[-1])
            is_kept = np.isin(options, self.near.others[span])
            options, rows = options[is_kept], rows[is_kept]
            pairs = span.start + np.searchsorted(self.near.others[span], options)
            state = self._effects[row], joint, hurdle, self._rises
            missed = _count_misses(linked, rows, self.near.alignments[pairs], *state)
            if len(self.effects) - missed.min(initial=len(self.effects)) <= covered:
                return members, False
            at = int(missed.argmin())
            members, row = [*members, int(options[at])], rows[at]
            covered = len(self.effects) - missed[at]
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


def find_sets(
    effects: Array, marks: Marks, level: float, among: Array | None = None
) -> list[Array]:
    """Disjoint sets, likeliest member first, that hold an effect in a share `level` of the draws.

    A set is grown from each likely feature, or each `among` some. Where they overlap the smallest
    is taken, and the features that are still free try again.
    """
    search, found = _Search(effects, marks, level), []
    counts, is_free = search.counts, search.is_free
    can_grow = (np.diff(marks.neighbours.starts) > 0) & (counts >= LEAST_SEED * len(effects))
    seeds = np.flatnonzero(can_grow | (counts >= search.needed))
    seeds = seeds if among is None else np.intersect1d(seeds, among)
    seeds = seeds[np.argsort(-counts[seeds], kind="stable")]
    while len(seeds):
        grown: list[Array] = []
        is_tried, is_held = np.zeros((2, len(counts)), bool)
        for seed in seeds.tolist():
            if not is_tried[seed]:
                members, is_enough = search.grow(seed)
                if is_enough:
                    chosen = search.trimmed(members)
                    # An identical column that joins can cancel a joint effect.
                    is_enough = holds_effect(effects, marks, chosen).sum() >= search.needed
                    grown, members = grown + [chosen] * int(is_enough), [seed, *chosen]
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

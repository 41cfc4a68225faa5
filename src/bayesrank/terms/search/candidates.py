"""The terms that are worth a careful test, in groups whose members are equally likely."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.quickfit.score_test import ScoreTest
from bayesrank.terms.search import rough
from bayesrank.terms.search.forms import Form, Forms
from bayesrank.terms.search.pool import Pool
from bayesrank.terms.search.steps import Bins
from bayesrank.terms.term import PERIODS, Curve, Levels, Steps, added_of

TESTED = 12  # of each kind, in a round
LEAST_MINUS_LOG_P = 1.0  # by the rough score
LEAST_MISSING = 5


class Key(NamedTuple):
    kind: str
    place: tuple[int, ...]  # a column, a column and a period, or two members of the pool


class Candidate(NamedTuple):
    key: Key
    members: list[int]  # of the pool
    tier: int  # how many of them are known to matter
    searched: float  # how many candidates have this kind and tier
    forms: list[Form]

    @property
    def group(self) -> tuple[str, int]:
        return self.key.kind, self.tier


def _searched(tiers: Array, left_out: int = 0) -> Array:
    """For each candidate, how many are in its tier."""
    counts = np.bincount(tiers, minlength=1).astype(float)
    counts[0] += left_out
    return counts[tiers]


def _best(minus_log_p: Array, searched: Array, least: float = LEAST_MINUS_LOG_P) -> Array:
    hopeful = np.flatnonzero(minus_log_p > least)
    scores = minus_log_p[hopeful] - np.log(searched[hopeful])
    return hopeful[np.argsort(-scores, kind="stable")[:TESTED]]


class Candidates:
    """Shapes are offered whatever the `kinds`, so that a curve is not taken for a pair."""

    def __init__(
        self, pool: Pool, forms: Forms, test: ScoreTest, kinds: set[str], ranks_pairs: bool
    ) -> None:
        self.pool, self.forms, self.kinds = pool, forms, kinds
        self._sides = [rough.standardised(forms.side(member, False)) for member in pool.members]
        numeric = [j for j, each in pool.expansions.items() if each.levels is None]
        lines = np.array([pool.own_terms(j)[:, 0] for j in numeric])
        lines = lines.reshape(-1, len(test.model.rows))
        lows, highs = lines.min(axis=1, keepdims=True), lines.max(axis=1, keepdims=True)
        can_bend = ((lines > lows) & (lines < highs)).any(axis=1)
        self.bendable: list[int] = np.array(numeric, int)[can_bend].tolist()
        lines = lines[can_bend]
        self._polynomials = rough.polynomials(lines / lines.std(axis=1, keepdims=True))
        self._bins: dict[int, Bins] = {}
        most = test.copies.sum() - LEAST_MISSING
        self._incomplete = [
            j for j, each in pool.is_missing.items() if LEAST_MISSING <= each @ test.copies <= most
        ]
        widths = np.array(list(map(len, self._sides)))
        widest = forms.widest if "pair" in kinds else 0
        self.is_allowed = np.triu(np.outer(widths, widths) <= widest, 1)
        if ranks_pairs:
            is_ranked = np.array([member.is_ranked for member in pool.members], bool)
            self.is_allowed &= np.outer(is_ranked, is_ranked)

    def _of_columns(
        self, kind: str, columns: list[int], minus_log_p: Array, done: set[Key]
    ) -> Iterator[Candidate]:
        members = [self.pool.member_of[j] for j in columns]
        tiers = np.array([self.pool.members[at].is_significant for at in members], int)
        searched = _searched(tiers, self.pool.n_left_out)
        minus_log_p = minus_log_p * [Key(kind, (j,)) not in done for j in columns]
        for at in _best(minus_log_p, searched):
            forms = (self.forms.shapes if kind == "shape" else self.forms.gap)(columns[at])
            key = Key(kind, (columns[at],))
            yield Candidate(key, [members[at]], int(tiers[at]), searched[at], forms)

    def _steps(self, kind: str, test: ScoreTest) -> Iterator[Candidate]:
        """A "threshold" or "bands". Only in columns that matter, as steps show in a curve too."""
        pool = self.pool
        columns = [j for j in self.bendable if pool.members[pool.member_of[j]].is_significant]
        for j in columns:
            added = added_of(j, self.forms.added)
            if any(isinstance(each, Levels) for each in added):
                continue
            if j not in self._bins:
                self._bins[j] = Bins(j, pool.given[j])
            known = [edge for each in added if isinstance(each, Steps) for edge in each.edges]
            options = self._bins[j].threshold if kind == "threshold" else self._bins[j].bands
            forms = [
                self.forms.of_shape(each.steps)._replace(choices=each.choices)
                for each in options(test, known)
                if each.minus_log_p > LEAST_MINUS_LOG_P + math.log(each.choices) / 2
            ]
            yield Candidate(Key(kind, (j,)), [pool.member_of[j]], 1, len(columns), forms)

    def _cycles(self, done: set[Key]) -> Iterator[Candidate]:
        dates = [j for j, each in self.pool.expansions.items() if each.origin]
        for j, (at, name) in product(dates, enumerate(PERIODS)):
            if (key := Key("cycle", (j, at))) not in done:
                members, count = [self.pool.member_of[j]], len(dates) * len(PERIODS)
                yield Candidate(key, members, 0, count, self.forms.cycles(j, name))

    def pairs(
        self, test: ScoreTest, done: set[Key], least: float = LEAST_MINUS_LOG_P
    ) -> Iterator[Candidate]:
        firsts, seconds = np.nonzero(self.is_allowed)
        if not len(firsts):
            return
        members = self.pool.members
        is_significant = np.array([member.is_significant for member in members], int)
        tiers = is_significant[firsts] + is_significant[seconds]
        minus_log_p = rough.pair_scores(self._sides, test)
        significant = np.flatnonzero(is_significant)
        # Two curves can act together where their lines do not.
        if len(significant) and any(isinstance(e, Curve | Levels) for e in self.forms.added):
            shaped = [rough.standardised(self.forms.side(members[at], True)) for at in significant]
            among = np.ix_(significant, significant)
            minus_log_p[among] = np.maximum(minus_log_p[among], rough.pair_scores(shaped, test))
        for key in done:
            if key.kind == "pair":
                minus_log_p[key.place] = -np.inf
        searched = _searched(tiers)
        for at in _best(minus_log_p[firsts, seconds], searched, least):
            two = int(firsts[at]), int(seconds[at])
            forms = self.forms.pairs(list(two))
            yield Candidate(Key("pair", two), list(two), int(tiers[at]), searched[at], forms)

    def promising(self, test: ScoreTest, done: set[Key]) -> Iterator[Candidate]:
        if self.bendable:
            scores = rough.bend_scores(self._polynomials, test)
            # A curve leaves no trace that a polynomial could see, however much it misses.
            curved = [each.column for each in self.forms.added if isinstance(each, Curve)]
            scores[np.isin(self.bendable, curved)] += LEAST_MINUS_LOG_P
            yield from self._of_columns("shape", self.bendable, scores, done)
        if self._incomplete and "gap" in self.kinds:
            is_missing = np.array([self.pool.is_missing[j] for j in self._incomplete])
            scores = rough.missing_scores(is_missing, test)
            yield from self._of_columns("gap", self._incomplete, scores, done)
        for kind in ("threshold", "bands"):
            if kind in self.kinds:
                yield from self._steps(kind, test)
        if "cycle" in self.kinds:
            yield from self._cycles(done)
        yield from self.pairs(test, done)

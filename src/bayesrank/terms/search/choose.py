"""Add the surest candidate to a quick model, and look again, until none stands out from chance."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from bayesrank._support.arrays import Array
from bayesrank.quickfit.model import QuickModel
from bayesrank.quickfit.residuals import Gain, Residuals
from bayesrank.terms.added import PERIODS, Added, Curve, Gap, Levels
from bayesrank.terms.search import rough
from bayesrank.terms.search.forms import Form, Forms
from bayesrank.terms.search.pool import Pool

#: The chance that a search of straight, additive data finds any term of a kind, among candidates
#: with no, one or two members that clearly matter. The last are few, and do no harm if false.
CHANCES = {
    "shape": (0.008, 0.03),
    "pair": (0.006, 0.005, 0.012),
    "gap": (0.007, 0.007),
    "cycle": (0.01, 0.01),
}
CHANCE_WHEN_ASKED = 0.1  # of pairs, in three equal shares
# Each term that the data show makes others likelier, so their chances grow by this much.
EASING = {"shape": (6.0, 8.0), "pair": (0.0, 0.0, 3.0), "gap": (0.0, 1.0), "cycle": (1.0, 1.0)}
MOST_CHANCES = {
    "shape": (0.03, 0.15),
    "pair": (0.001, 0.001, 0.01),
    "gap": (0.005, 0.01),
    "cycle": (0.01, 0.01),
}  # for one candidate
SURE = 0.01  # the chance below which a term shows that its columns matter
LEAST_SHARE = 0.001  # of the variance of the fit. With very many rows, smaller terms are sure too
TESTED = {"shape": 8, "pair": 12, "gap": 8}  # in a round
LEAST_SURPRISE = {"shape": 1.0, "pair": 2.0, "gap": 1.0}  # for a careful test
MOST_ROUNDS, MOST_TERMS, ROWS_A_TERM, LEAST_GAPS = 6, 160, 4, 5
PRICES = {
    "shape": 3.0,
    "pair": 2.0,
    "gap": 0.0,
    "cycle": 3.0,
}  # in χ², for each term of a larger form
# Another candidate within this much χ² of the best is added too, if only one of them is needed.
INDISTINGUISHABLE, MOST_RIVAL_TERMS = 4.0, 16
LEFT_OVER = 0.2
CONFOUNDED = 0.01  # the chance below which a feature is curved in an adjusted column


@dataclass
class Finding:
    added: Added
    members: list[int]  # of the pool
    searched: float  # how many candidates it had to stand out from
    chance: float  # that any of so many would fit as well by luck


class _Candidate(NamedTuple):
    kind: str
    key: tuple[int, ...]  # a column, or two members
    members: list[int]
    tier: int
    searched: float
    forms: list[Form]
    form: Form | None = None  # the best of them, once tested
    gain: Gain = Gain()


def _searched(tiers: Array, left_out: int = 0) -> Array:
    """For each candidate, how many are in its tier."""
    counts = np.bincount(tiers, minlength=1).astype(float)
    counts[0] += left_out
    return counts[tiers]


def _best(scores: Array, kind: str, surprises: Array) -> Array:
    hopeful = np.flatnonzero(surprises > LEAST_SURPRISE[kind])
    return hopeful[np.argsort(-scores[hopeful], kind="stable")[: TESTED[kind]]]


class Search:
    """`kinds` are those that may be added. Shapes compete even if they may not, so that the curve
    of one column is not taken for its product with a correlated one."""

    def __init__(
        self,
        pool: Pool,
        residuals: Residuals,
        asked: list[Added],
        kinds: set[str],
        ranks_pairs: bool,
    ) -> None:
        self.pool, self.residuals, self.kinds, self.ranks_pairs = (
            pool,
            residuals,
            kinds,
            ranks_pairs,
        )
        self.found: list[Finding] = []
        model = residuals.model
        self.forms = Forms(pool, model.weights, residuals.curvatures, list(asked))
        self._sides = [
            rough.standardised(self.forms.side(member, False)) for member in pool.members
        ]
        self._bendable = [j for j, each in pool.expansions.items() if each.levels is None]
        lines = np.array([pool.own_terms(j)[:, 0] for j in self._bendable]).reshape(
            -1, len(model.rows)
        )
        is_inside = (lines > lines.min(axis=1, keepdims=True)) & (
            lines < lines.max(axis=1, keepdims=True)
        )
        can_bend = is_inside.any(axis=1)
        self._bendable = np.array(self._bendable, int)[can_bend].tolist()
        self._polynomials = rough.polynomials(
            lines[can_bend] / lines[can_bend].std(axis=1, keepdims=True)
        )
        gaps = {j: np.isnan(values) @ residuals.copies for j, values in pool.given.items()}
        most = residuals.copies.sum() - LEAST_GAPS
        self._gappy = [
            j for j, count in gaps.items() if LEAST_GAPS <= count <= most and "gap" in kinds
        ]
        widths, is_ranked = (
            np.array(list(map(len, self._sides))),
            np.array([m.is_ranked for m in pool.members], bool),
        )
        self.is_allowed = np.triu(np.outer(widths, widths) <= self.forms.widest, 1) & (
            "pair" in kinds
        )
        if ranks_pairs:
            self.is_allowed &= np.outer(is_ranked, is_ranked)
        self._done: set[tuple[str, tuple[int, ...]]] = {
            ("gap", (each.column,)) for each in asked if isinstance(each, Gap)
        }
        self._room = min(MOST_TERMS, model.weights.sum() / ROWS_A_TERM)
        self._new_terms: list[Array] = []
        self._n_taken = 0  # without rivals

    def _of_columns(self, kind: str, columns: list[int], surprises: Array) -> Iterator[_Candidate]:
        members = [self.pool.member_of[j] for j in columns]
        tiers = np.array([self.pool.members[at].is_clear for at in members], int)
        searched = _searched(tiers, self.pool.n_left_out)
        surprises = surprises * [(kind, (j,)) not in self._done for j in columns]
        for at in _best(surprises - np.log(searched), kind, surprises):
            forms = (self.forms.shapes if kind == "shape" else self.forms.gap)(columns[at])
            yield _Candidate(kind, (columns[at],), [members[at]], tiers[at], searched[at], forms)

    def _candidates(self) -> Iterator[_Candidate]:
        residuals = self.residuals
        if self._bendable:
            yield from self._of_columns(
                "shape", self._bendable, rough.bend_scores(self._polynomials, residuals)
            )
        if self._gappy:
            gaps = np.isnan([self.pool.given[j] for j in self._gappy])
            yield from self._of_columns("gap", self._gappy, rough.gap_scores(gaps, residuals))
        dates = [j for j, each in self.pool.expansions.items() if each.origin]
        for j, (at, name) in product(dates * ("cycle" in self.kinds), enumerate(PERIODS)):
            if ("cycle", (j, at)) not in self._done:
                members, count = [self.pool.member_of[j]], len(dates) * len(PERIODS)
                yield _Candidate("cycle", (j, at), members, 0, count, self.forms.cycles(j, name))
        firsts, seconds = np.nonzero(self.is_allowed)
        if len(firsts):
            is_clear = np.array([member.is_clear for member in self.pool.members], int)
            searched = _searched(tiers := is_clear[firsts] + is_clear[seconds])
            surprises = rough.pair_scores(self._sides, residuals)
            if any(isinstance(each, Curve | Levels) for each in self.forms.added):
                clear = np.flatnonzero(is_clear)  # two curves can act together where lines do not
                shaped = [
                    rough.standardised(self.forms.side(self.pool.members[at], True)) for at in clear
                ]
                among = np.ix_(clear, clear)
                surprises[among] = np.maximum(
                    surprises[among], rough.pair_scores(shaped, residuals) if shaped else 0
                )
            for done in (key for kind, key in self._done if kind == "pair"):
                surprises[done] = 0
            surprises = surprises[firsts, seconds]
            for at in _best(surprises - np.log(searched), "pair", surprises):
                key = int(firsts[at]), int(seconds[at])
                yield _Candidate(
                    "pair", key, list(key), tiers[at], searched[at], self.forms.pairs(*key)
                )

    def _tested(self, candidate: _Candidate) -> _Candidate:
        """With its best form, and the chance of the surest of its forms."""
        forms = [form for form in candidate.forms if 0 < len(form.terms) <= self._room]
        if not forms:
            return candidate._replace(gain=Gain())
        gains = [self.residuals.gain(form.terms) for form in forms]
        best = int(
            np.argmax(
                [
                    g.square - PRICES[candidate.kind] * g.degrees if g.degrees else -np.inf
                    for g in gains
                ]
            )
        )
        # The forms overlap, so they count as fewer tests than they are.
        chance = min(gain.chance for gain in gains) * len(forms) ** 0.5
        return candidate._replace(form=forms[best], gain=gains[best]._replace(chance=chance))

    def _passes(self, candidate: _Candidate, least_importance: float) -> bool:
        kind, tier = candidate.kind, candidate.tier
        chance = CHANCES[kind][tier] * (1 + EASING[kind][tier] * self._n_taken)
        chance = min(chance / candidate.searched, MOST_CHANCES[kind][tier])
        if kind == "pair" and self.ranks_pairs:
            chance = CHANCE_WHEN_ASKED / 3 / candidate.searched
        return candidate.gain.chance < chance and candidate.gain.importance > least_importance

    def _add(self, candidate: _Candidate) -> None:
        if candidate.kind == "pair":  # now that it is in, its shape costs no further search
            forms = self.forms.pairs(
                candidate.key[0],
                candidate.key[1],
                may_bend="shape" in self.kinds and not self.ranks_pairs,
            )
            best = self._tested(candidate._replace(forms=forms)).form
            candidate = candidate._replace(form=best or candidate.form)
        assert candidate.form is not None
        for curve in candidate.form.curves:
            member, form = self.pool.member_of[curve.column], self.forms.of_shape(curve)
            self._add(
                candidate._replace(kind="shape", key=(curve.column,), members=[member], form=form)
            )
        added, terms = replace(candidate.form.added, is_chosen=True), candidate.form.terms
        self._new_terms.append(terms)
        self._room -= len(terms)
        if candidate.kind != "shape" or "shape" not in self.kinds:
            self._done.add((candidate.kind, candidate.key))
        if candidate.kind in self.kinds:
            chance = candidate.gain.chance * candidate.searched
            self.found.append(Finding(added, candidate.members, candidate.searched, chance))
            self.forms.added.append(added)
            for at in candidate.members if chance < SURE else ():
                self.pool.members[at].is_clear = True

    def _curve_confounders(self) -> None:
        """A feature that tracks the curve of an adjusted column can hide that curve from the test.

        So such a column gets a curve if a feature that seems to matter is curved in it.
        """
        model = self.residuals.model
        adjusted = [
            j for j in self._bendable if not self.pool.members[self.pool.member_of[j]].is_ranked
        ]
        if not adjusted or "shape" not in self.kinds:
            return
        variances = np.linalg.inv(model.hessians(self.residuals.curvatures)).diagonal(0, 1, 2)
        seems_to_matter = (model.coefs**2 > 2 * variances).any(axis=0) & (model.origins >= 0)
        roots, fixed = np.sqrt(model.weights), model.columns[model.origins < 0]
        for j in adjusted if seems_to_matter.any() else ():
            for form in self.forms.shapes(j)[:1]:
                axes = np.linalg.qr((np.vstack([fixed, form.terms]) * roots).T)[0]
                features = model.columns[seems_to_matter] * roots
                features -= (features @ axes[:, : len(fixed)]) @ axes[:, : len(fixed)].T
                squares = (features**2).sum(axis=1)
                shares = ((features @ axes[:, len(fixed) :]) ** 2).sum(axis=1) / np.maximum(
                    squares, 1e-300
                )
                count = min(model.weights.sum(), self.residuals.copies.sum(), 1000)
                bar = chdtri(len(form.terms), CONFOUNDED / len(features) / len(adjusted))
                if shares.max() * count > bar:
                    self._add(_Candidate("shape", (j,), [self.pool.member_of[j]], 1, 1, [], form))
                    self.residuals = self.residuals.after(form.terms)

    def _shape_before(self, pair: _Candidate, others: list[_Candidate]) -> _Candidate | None:
        """Curves of correlated columns look like their product, and are the simpler account.

        So a shape goes first, unless the pair would leave nothing of it and not the reverse.
        """
        for shape in others if pair.kind == "pair" else ():
            if shape.kind == "shape" and shape.members[0] in pair.members:
                assert pair.form is not None
                assert shape.form is not None
                if self.residuals.after(pair.form.terms).gain(shape.form.terms).chance < LEFT_OVER:
                    return shape
        return None

    def _take_best(self, waiting: list[_Candidate]) -> list[_Candidate]:
        """Gives the others, tested again."""
        best, *others = sorted(waiting, key=lambda c: (c.gain.chance * c.searched, -c.gain.square))
        if (shape := self._shape_before(best, others)) is not None:
            best, others = shape, [best, *(each for each in others if each is not shape)]
        assert best.form is not None
        rivals, n_before, room = [], len(self._new_terms), MOST_RIVAL_TERMS
        n_found = len(self.found)
        beside = self.residuals.after(best.form.terms)
        for before in others:
            size = before.gain.degrees
            is_close = before.gain.square > best.gain.square - INDISTINGUISHABLE
            is_rival = before.kind == best.kind and size == best.gain.degrees and is_close
            if (
                is_rival
                and before.form
                and beside.gain(before.form.terms).square < before.gain.square / 4
                and size <= max(room, best.gain.degrees * (room == MOST_RIVAL_TERMS))
            ):
                rivals.append(before)
                room -= size
        for each in (best, *rivals):
            self._add(each)
        self._n_taken += 1
        self.residuals = self.residuals.after(np.vstack(self._new_terms[n_before:]))
        # A column that has just gained a shape has other forms now, which the next round finds.
        shaped = {
            each.added.columns[0]
            for each in self.found[n_found:]
            if isinstance(each.added, Curve | Levels)
        }
        others = [c for c in others if not any(c is rival for rival in rivals)]
        return [self._tested(c) for c in others if c.kind != "shape" or c.key[0] not in shaped]

    def run(self) -> list[Finding]:
        self._curve_confounders()
        for _ in range(MOST_ROUNDS):
            model: QuickModel = self.residuals.model
            least = LEAST_SHARE * model.importance(model.coefs @ model.columns)
            waiting = list(map(self._tested, self._candidates()))
            while waiting := [each for each in waiting if self._passes(each, least)]:
                waiting = self._take_best(waiting)
            if not self._new_terms:
                break
            model = model.with_columns(model.centred(np.vstack(self._new_terms))).settled()
            self.residuals, self._new_terms = Residuals(model), []
        return self.found

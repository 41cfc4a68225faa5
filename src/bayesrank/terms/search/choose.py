"""Add the surest candidate to a quick model, and look again, until none stands out from chance."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from bayesrank._support.arrays import Array
from bayesrank.quickfit.model import QuickModel
from bayesrank.quickfit.score_test import Gain, ScoreTest
from bayesrank.quickfit.whitened import WhitenedFit
from bayesrank.study import Whitening
from bayesrank.terms.search import experiment, rough
from bayesrank.terms.search.forms import Form, Forms
from bayesrank.terms.search.pool import Pool
from bayesrank.terms.term import PERIODS, Curve, Cycle, Levels, Missing, Term

#: Significance levels: how often a search of straight, additive data finds any term of a kind,
#: among candidates with no, one or two members that matter. The last are few, and do little harm.
ALPHAS = {
    "shape": (0.008, 0.03),
    "pair": (0.006, 0.005, 0.012),
    "gap": (0.007, 0.007),
    "cycle": (0.01, 0.01),
}
ALPHA_WHEN_ASKED = 0.1  # of pairs, in three equal shares
# Each term that the data show makes others likelier, so their levels grow by this much.
EASING = {"shape": (6.0, 8.0), "pair": (0.0, 0.0, 3.0), "gap": (0.0, 1.0), "cycle": (1.0, 1.0)}
MOST_ALPHAS = {
    "shape": (0.03, 0.15),
    "pair": (0.001, 0.001, 0.01),
    "gap": (0.005, 0.01),
    "cycle": (0.01, 0.01),
}  # for one candidate
SURE = 0.01  # the p-value below which a term shows that its columns matter
LEAST_SHARE = 0.001  # of the variance of the fit. With very many rows, smaller terms are sure too
TESTED = {"shape": 8, "pair": 12, "gap": 8}  # in a round
LEAST_MINUS_LOG_P = {"shape": 1.0, "pair": 2.0, "gap": 1.0}  # for a careful test
MOST_ROUNDS, MOST_TERMS, ROWS_A_TERM, LEAST_MISSING = 6, 160, 4, 5
PRICES = {
    "shape": 3.0,
    "pair": 2.0,
    "gap": 0.0,
    "cycle": 3.0,
}  # in χ², for each term of a larger form
# Another candidate within this much χ² of the best is added too, if only one of them is needed.
INDISTINGUISHABLE, MOST_RIVAL_TERMS = 4.0, 16
LEFT_OVER = 0.2
CONFOUNDED = 0.01  # the p-value below which a feature is curved in an adjusted column


@dataclass(frozen=True)
class Finding:
    added: Term
    members: list[int]  # of the pool
    searched: float  # how many candidates it had to stand out from
    p_value: float  # adjusted for so many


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


def _best(scores: Array, kind: str, minus_log_p: Array) -> Array:
    hopeful = np.flatnonzero(minus_log_p > LEAST_MINUS_LOG_P[kind])
    return hopeful[np.argsort(-scores[hopeful], kind="stable")[: TESTED[kind]]]


class Search:
    """`kinds` are those that may be added. Shapes compete even if they may not, so that the curve
    of one column is not taken for its product with a correlated one."""

    def __init__(
        self,
        pool: Pool,
        test: ScoreTest,
        asked: list[Term],
        kinds: set[str],
        ranks_pairs: bool,
        is_experiment: bool,
    ) -> None:
        self.pool = pool
        self.test = test
        self.kinds = kinds
        self.ranks_pairs = ranks_pairs
        self.is_experiment = is_experiment
        self.found: list[Finding] = []
        model = test.model
        self.forms = Forms(pool, model.weights, test.curvatures, list(asked))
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
        n_missing = {j: each @ test.copies for j, each in pool.is_missing.items()}
        most = test.copies.sum() - LEAST_MISSING
        self._incomplete = [
            j for j, count in n_missing.items() if LEAST_MISSING <= count <= most and "gap" in kinds
        ]
        widths = np.array(list(map(len, self._sides)))
        is_ranked = np.array([member.is_ranked for member in pool.members], bool)
        widest = self.forms.widest if "pair" in kinds else 0
        self.is_allowed = np.triu(np.outer(widths, widths) <= widest, 1)
        if ranks_pairs:
            self.is_allowed &= np.outer(is_ranked, is_ranked)
        self._done: set[tuple[str, tuple[int, ...]]] = {
            ("gap", (each.column,)) for each in asked if isinstance(each, Missing)
        }
        for each in asked:
            if isinstance(each, Cycle):
                self._done.add(("cycle", (each.column, list(PERIODS).index(each.name))))
        self._room = min(MOST_TERMS, model.weights.sum() / ROWS_A_TERM)
        self._new_terms: list[Array] = []
        self._n_taken = 0  # without rivals

    def _of_columns(
        self, kind: str, columns: list[int], minus_log_p: Array
    ) -> Iterator[_Candidate]:
        members = [self.pool.member_of[j] for j in columns]
        tiers = np.array([self.pool.members[at].is_significant for at in members], int)
        searched = _searched(tiers, self.pool.n_left_out)
        minus_log_p = minus_log_p * [(kind, (j,)) not in self._done for j in columns]
        for at in _best(minus_log_p - np.log(searched), kind, minus_log_p):
            forms = (self.forms.shapes if kind == "shape" else self.forms.gap)(columns[at])
            yield _Candidate(kind, (columns[at],), [members[at]], tiers[at], searched[at], forms)

    def _candidates(self) -> Iterator[_Candidate]:
        test = self.test
        if self._bendable:
            yield from self._of_columns(
                "shape", self._bendable, rough.bend_scores(self._polynomials, test)
            )
        if self._incomplete:
            is_missing = np.array([self.pool.is_missing[j] for j in self._incomplete])
            yield from self._of_columns(
                "gap", self._incomplete, rough.missing_scores(is_missing, test)
            )
        dates = []
        if "cycle" in self.kinds:
            dates = [j for j, each in self.pool.expansions.items() if each.origin]
        for j, (at, name) in product(dates, enumerate(PERIODS)):
            if ("cycle", (j, at)) not in self._done:
                members, count = [self.pool.member_of[j]], len(dates) * len(PERIODS)
                yield _Candidate("cycle", (j, at), members, 0, count, self.forms.cycles(j, name))
        firsts, seconds = np.nonzero(self.is_allowed)
        if len(firsts):
            is_significant = np.array([member.is_significant for member in self.pool.members], int)
            tiers = is_significant[firsts] + is_significant[seconds]
            searched = _searched(tiers)
            minus_log_p = rough.pair_scores(self._sides, test)
            if any(isinstance(each, Curve | Levels) for each in self.forms.added):
                significant = np.flatnonzero(
                    is_significant
                )  # two curves can act together where lines do not
                shaped = [
                    rough.standardised(self.forms.side(self.pool.members[at], True))
                    for at in significant
                ]
                among = np.ix_(significant, significant)
                minus_log_p[among] = np.maximum(
                    minus_log_p[among], rough.pair_scores(shaped, test) if shaped else 0
                )
            for done in (key for kind, key in self._done if kind == "pair"):
                minus_log_p[done] = 0
            minus_log_p = minus_log_p[firsts, seconds]
            for at in _best(minus_log_p - np.log(searched), "pair", minus_log_p):
                key = int(firsts[at]), int(seconds[at])
                yield _Candidate(
                    "pair", key, list(key), tiers[at], searched[at], self.forms.pairs(*key)
                )

    def _tested(self, candidate: _Candidate) -> _Candidate:
        """With its best form, and the p-value of the surest of its forms."""
        forms = [form for form in candidate.forms if 0 < len(form.terms) <= self._room]
        if not forms:
            return candidate._replace(gain=Gain())
        gains = [self.test.gain(form.terms) for form in forms]
        price = PRICES[candidate.kind]
        net = [g.chi_square - price * g.degrees if g.degrees else -np.inf for g in gains]
        best = int(np.argmax(net))
        # The forms overlap, so they count as fewer tests than they are.
        p_value = min(gain.p_value for gain in gains) * len(forms) ** 0.5
        return candidate._replace(form=forms[best], gain=gains[best]._replace(p_value=p_value))

    def _passes(self, candidate: _Candidate, least_importance: float) -> bool:
        kind, tier = candidate.kind, candidate.tier
        alpha = ALPHAS[kind][tier] * (1 + EASING[kind][tier] * self._n_taken)
        alpha = min(alpha / candidate.searched, MOST_ALPHAS[kind][tier])
        if kind == "pair" and self.ranks_pairs:
            alpha = ALPHA_WHEN_ASKED / 3 / candidate.searched
        return candidate.gain.p_value < alpha and candidate.gain.importance > least_importance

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
            p_value = candidate.gain.p_value * candidate.searched
            self.found.append(Finding(added, candidate.members, candidate.searched, p_value))
            self.forms.added.append(added)
            if p_value < SURE:
                for at in candidate.members:
                    self.pool.members[at].is_significant = True

    def _curve_confounders(self) -> None:
        """A feature that tracks the curve of an adjusted column can hide that curve from the test.

        So such a column gets a curve if a feature that seems to matter is curved in it.
        """
        model = self.test.model
        adjusted = [
            j for j in self._bendable if not self.pool.members[self.pool.member_of[j]].is_ranked
        ]
        if not adjusted or "shape" not in self.kinds:
            return
        variances = np.array([fit.covariance.diagonal() for fit in model.whitened])
        seems_to_matter = (model.coefs**2 > 2 * variances).any(axis=0) & (model.origins >= 0)
        if not seems_to_matter.any():
            return
        features = WhitenedFit.least_squares(
            Whitening(model.weights),
            model.columns[model.origins < 0],
            model.columns[seems_to_matter],
        )
        squares = np.maximum((features.errors**2).sum(axis=1), 1e-300)
        count = min(model.weights.sum(), self.test.copies.sum(), 1000)
        for j in adjusted:
            if not (forms := self.forms.shapes(j)):
                continue
            form = forms[0]
            curved = ((features.errors @ features.new_directions(form.terms).T) ** 2).sum(axis=1)
            critical = chdtri(len(form.terms), CONFOUNDED / len(squares) / len(adjusted))
            if (curved / squares).max() * count > critical:
                self._add(_Candidate("shape", (j,), [self.pool.member_of[j]], 1, 1, [], form))
                self.test = self.test.after(form.terms)

    def _shape_before(self, pair: _Candidate, others: list[_Candidate]) -> _Candidate | None:
        """Curves of correlated columns look like their product, and are the simpler account.

        So a shape goes first, unless the pair would leave nothing of it and not the reverse.
        """
        if pair.kind != "pair":
            return None
        for shape in others:
            if shape.kind == "shape" and shape.members[0] in pair.members:
                assert pair.form is not None
                assert shape.form is not None
                if self.test.after(pair.form.terms).gain(shape.form.terms).p_value < LEFT_OVER:
                    return shape
        return None

    def _take_best(self, waiting: list[_Candidate]) -> list[_Candidate]:
        """Gives the others, tested again."""
        best, *others = sorted(
            waiting, key=lambda c: (c.gain.p_value * c.searched, -c.gain.chi_square)
        )
        if (shape := self._shape_before(best, others)) is not None:
            best, others = shape, [best, *(each for each in others if each is not shape)]
        assert best.form is not None
        rivals: list[_Candidate] = []
        n_before, room = len(self._new_terms), MOST_RIVAL_TERMS
        n_found = len(self.found)
        beside = self.test.after(best.form.terms)
        for before in others:
            size = before.gain.degrees
            is_close = before.gain.chi_square > best.gain.chi_square - INDISTINGUISHABLE
            is_rival = before.kind == best.kind and size == best.gain.degrees and is_close
            if (
                is_rival
                and before.form
                and beside.gain(before.form.terms).chi_square < before.gain.chi_square / 4
                and (size <= room or not rivals)
            ):
                rivals.append(before)
                room -= size
        for each in (best, *rivals):
            self._add(each)
        self._n_taken += 1
        self.test = self.test.after(np.vstack(self._new_terms[n_before:]))
        # A column that has just gained a shape has other forms now, which the next round finds.
        shaped = {
            each.added.columns[0]
            for each in self.found[n_found:]
            if isinstance(each.added, Curve | Levels)
        }
        others = [c for c in others if not any(c is rival for rival in rivals)]
        return [self._tested(c) for c in others if c.kind != "shape" or c.key[0] not in shaped]

    def _take_hidden_pair(self, least_importance: float) -> None:
        """In an experiment, the best pair may pass only together with others."""
        keys = [(int(a), int(b)) for a, b in np.argwhere(self.is_allowed)]
        scores = rough.pair_scores(self._sides, self.test)
        waiting = sorted(
            (key for key in keys if ("pair", key) not in self._done), key=lambda key: -scores[key]
        )
        tested = (
            self._tested(_Candidate("pair", key, list(key), 0, len(keys), self.forms.pairs(*key)))
            for key in waiting[: TESTED["pair"]]
        )
        pairs = [(c, c.form.terms) for c in tested if c.form and c.gain.degrees]
        if not pairs:
            return
        at, p_value = experiment.leading_pair(self.test, [terms for _, terms in pairs], len(keys))
        best = pairs[at][0]
        if p_value < experiment.ALPHA and best.gain.importance > least_importance:
            self._add(best._replace(gain=best.gain._replace(p_value=p_value / best.searched)))

    def run(self) -> list[Finding]:
        self._curve_confounders()
        for _ in range(MOST_ROUNDS):
            model: QuickModel = self.test.model
            least = LEAST_SHARE * model.importance(model.coefs @ model.columns)
            waiting = list(map(self._tested, self._candidates()))
            while waiting := [each for each in waiting if self._passes(each, least)]:
                waiting = self._take_best(waiting)
            if self.is_experiment and not self._new_terms:
                self._take_hidden_pair(least)
            if not self._new_terms:
                break
            model = model.with_columns(model.centred(np.vstack(self._new_terms))).settled()
            self.test, self._new_terms = ScoreTest.of(model), []
        return self.found

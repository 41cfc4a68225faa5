"""Add the likeliest candidate to a quick model, and look again, until none is likelier than not.

Candidates that came close at any step are kept too. They join the model with their low prior odds,
so that the posterior holds the doubt about them.
"""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import SERIAL, Workers
from bayesrank.quickfit.score_test import Gain, ScoreTest
from bayesrank.terms.search import experiment, odds
from bayesrank.terms.search.candidates import Candidate, Candidates, Key
from bayesrank.terms.search.confounders import hidden_curves
from bayesrank.terms.search.forms import Form, Forms
from bayesrank.terms.search.pool import Pool
from bayesrank.terms.term import PERIODS, Cycle, Missing, Term

WHEN_ASKED = 4.0  # times the prior odds of a pair, if the user wants pairs ranked
SHOWS_COLUMNS = 0.01  # the p-value below which a term shows that its columns matter
LEAST_SHARE = 0.001  # of the variance of the fit. With very many rows, smaller terms are sure too
REFINABLE = {"shape", "threshold", "bands"}
MOST_ROUNDS, MOST_TERMS, ROWS_A_TERM = 6, 160, 4
MOST_DOUBTFUL_TERMS = 48
SHARED_CELLS = 300_000  # of a quick model. With fewer, threads only fight over the interpreter
LEFT_OVER = 0.2  # the p-value of a shape beside a pair, above which the pair leaves nothing of it


@dataclass(frozen=True)
class Finding:
    added: Term
    members: list[int]  # of the pool
    prior_odds: float
    p_value: float  # adjusted for the candidates of its group


class Tested(NamedTuple):
    candidate: Candidate
    form: Form  # the likeliest
    gain: Gain  # of that
    log_factor: float  # of Bayes, over all the forms

    @property
    def key(self) -> Key:
        return self.candidate.key

    @property
    def p_value(self) -> float:
        """Adjusted. The forms overlap, so they count as fewer tests than they are."""
        count = self.candidate.searched * self.form.choices * len(self.candidate.forms) ** 0.5
        return self.gain.p_value * count


def _keys_of(asked: list[Term]) -> set[Key]:
    gaps = {Key("gap", (each.column,)) for each in asked if isinstance(each, Missing)}
    cycles = (each for each in asked if isinstance(each, Cycle))
    return gaps | {Key("cycle", (each.column, list(PERIODS).index(each.name))) for each in cycles}


class Search:
    """`kinds` are those that may be added."""

    def __init__(
        self,
        pool: Pool,
        test: ScoreTest,
        asked: list[Term],
        kinds: set[str],
        ranks_pairs: bool,
        is_experiment: bool,
        workers: Workers,
    ) -> None:
        self.pool, self.test, self.kinds = pool, test, kinds
        self.ranks_pairs, self.is_experiment = ranks_pairs, is_experiment
        is_dear = test.model.columns.size * len(test.fits) > SHARED_CELLS
        self._workers = workers if is_dear else SERIAL
        self.found: list[Finding] = []
        self.forms = Forms(pool, test.model.weights, test.curvatures, list(asked))
        self.candidates = Candidates(pool, self.forms, test, kinds, ranks_pairs)
        self._done = _keys_of(asked)
        self._room = min(MOST_TERMS, test.model.weights.sum() / ROWS_A_TERM)
        self._least_importance = 0.0
        self._new_terms: list[Array] = []
        self._is_band = [False] * len(test.model.columns)  # by column of the quick model
        self._taken = Counter[tuple[str, int]]()  # by group
        #: Each candidate's best log odds against the step that the search took instead.
        self._close: dict[Key, tuple[float, Tested]] = {}

    def _tested(self, candidate: Candidate) -> Tested | None:
        forms = [form for form in candidate.forms if 0 < len(form.terms) <= self._room]
        gains = [self.test.gain(form.terms) for form in forms]
        factors = np.array(list(map(odds.log_bayes_factor, gains)))
        factors -= np.log([form.choices for form in forms])
        if not np.isfinite(factors).any():
            return None
        best, mean = int(factors.argmax()), np.logaddexp.reduce(factors) - math.log(len(forms))
        return Tested(candidate, forms[best], gains[best], float(mean))

    def _all_tested(self, candidates: Iterable[Candidate]) -> list[Tested]:
        """Those that are large enough to matter."""
        tested = filter(None, self._workers.map(self._tested, list(candidates)))
        return [each for each in tested if each.gain.importance > self._least_importance]

    def _prior_odds(self, candidate: Candidate) -> float:
        prior = odds.prior_odds(
            candidate.searched, self._taken[candidate.group], self._taken.total()
        )
        is_asked = self.ranks_pairs and candidate.key.kind == "pair"
        return min(prior * WHEN_ASKED, 1) if is_asked else prior

    def _log_odds(self, tested: Tested) -> float:
        return math.log(self._prior_odds(tested.candidate)) + tested.log_factor

    def _add(self, candidate: Candidate, form: Form, p_value: float) -> None:
        for curve in form.curves:
            key, members = Key("shape", (curve.column,)), [self.pool.member_of[curve.column]]
            side = candidate._replace(key=key, members=members, searched=1)
            self._add(side, self.forms.of_shape(curve), p_value)
        self._new_terms.append(form.terms)
        self._is_band += [candidate.key.kind == "bands"] * len(form.terms)
        self._room -= len(form.terms)
        self._close.pop(candidate.key, None)
        kind = candidate.key.kind
        if kind not in REFINABLE & self.kinds:
            self._done.add(candidate.key)
        if kind not in self.kinds:
            return
        added = replace(form.added, is_chosen=True)
        self.found.append(Finding(added, candidate.members, self._prior_odds(candidate), p_value))
        self.forms.added.append(added)
        if p_value < SHOWS_COLUMNS:
            for at in candidate.members:
                self.pool.members[at].is_significant = True

    def _take(self, best: Tested, p_value: float) -> set[Key]:
        """Gives the candidates whose forms are out of date now."""
        form, n_before = best.form, len(self._new_terms)
        if best.key.kind == "pair" and "shape" in self.kinds and not self.ranks_pairs:
            # Now that the pair is in, its shape costs no further search.
            forms = self.forms.pairs(best.candidate.members, may_bend=True)
            form = (self._tested(best.candidate._replace(forms=forms)) or best).form
        self._add(best.candidate, form, p_value)
        self._taken[best.candidate.group] += 1
        self.test = self.test.after(np.vstack(self._new_terms[n_before:]))
        outdated = {best.key, *(Key("shape", (curve.column,)) for curve in form.curves)}
        if best.key.kind == "shape":  # its steps wait until a finer curve can compete
            outdated |= {Key(kind, best.key.place) for kind in REFINABLE}
        return outdated

    def _best(self, passing: list[Tested]) -> Tested:
        """Curves of correlated columns look like their product, and are the simpler account.

        So a shape goes before its pair, unless the pair would leave nothing of it.
        """
        best, *others = sorted(passing, key=self._log_odds, reverse=True)
        if best.key.kind == "pair":
            for shape in others:
                is_side = shape.candidate.members[0] in best.candidate.members
                if shape.key.kind == "shape" and is_side:
                    beside = self.test.after(best.form.terms)
                    if beside.gain(shape.form.terms).p_value < LEFT_OVER:
                        return shape
        return best

    def _note_close(self, waiting: list[Tested], taken_odds: float) -> list[Tested]:
        """Gives those that are worth another test."""
        hopeful = [each for each in waiting if self._log_odds(each) > math.log(odds.DOUBTFUL)]
        for each in hopeful:
            against = self._log_odds(each) - odds.TEMPERING * taken_odds
            if against > self._close.get(each.key, (math.log(odds.DOUBTFUL), each))[0]:
                self._close[each.key] = against, each
        return hopeful

    def _round(self) -> None:
        waiting = self._all_tested(self.candidates.promising(self.test, self._done))
        while passing := [each for each in waiting if self._log_odds(each) > math.log(odds.SURE)]:
            best = self._best(passing)
            self._note_close(waiting, self._log_odds(best))
            outdated = self._take(best, best.p_value)
            waiting = self._all_tested([e.candidate for e in passing if e.key not in outdated])
        if not self._new_terms:
            self._note_close(waiting, 0.0)

    def _take_hidden_pair(self) -> None:
        """In an experiment, the best pair may pass only together with others."""
        count = int(self.candidates.is_allowed.sum())
        candidates = self.candidates.pairs(self.test, self._done, least=-1)
        if pairs := list(filter(None, map(self._tested, candidates))):
            at, p_value = experiment.leading_pair(self.test, [e.form.terms for e in pairs], count)
            if p_value < experiment.ALPHA and pairs[at].gain.importance > self._least_importance:
                self._take(pairs[at], p_value)

    def _curve_confounders(self) -> None:
        pool = self.pool
        adjusted = [
            j for j in self.candidates.bendable if not pool.members[pool.member_of[j]].is_ranked
        ]
        for form in list(hidden_curves(self.test, self.forms, adjusted)):
            (j,) = form.added.columns
            self._add(Candidate(Key("shape", (j,)), [pool.member_of[j]], 1, 1, [form]), form, 1.0)
            self.test = self.test.after(form.terms)

    def doubtful(self) -> list[Finding]:
        """The closest first, while there is room. Pairs come before the curves that they lack."""
        room, found = min(self._room, MOST_DOUBTFUL_TERMS), []
        for log_odds, tested in sorted(self._close.values(), key=lambda each: -each[0]):
            candidate, form, kind = tested.candidate, tested.form, tested.key.kind
            if kind not in self.kinds or (kind == "pair" and self.ranks_pairs):
                continue
            if kind == "pair":  # its sides may have gained shapes since
                forms = self.forms.pairs(candidate.members)
                form = next((each for each in forms if each.added == form.added), forms[0])
            # Each term slows the chains, so a large form must have come closer.
            is_worth = log_odds > math.log(odds.DOUBTFUL * max(len(form.terms), 1) ** 0.5)
            if is_worth and len(form.terms) <= room:
                room -= len(form.terms)
                support = odds.support(log_odds, candidate.tier == len(candidate.members))
                added = replace(form.added, is_chosen=True, support=support)
                found.append(Finding(added, candidate.members, self._prior_odds(candidate), 1.0))
        return sorted(found, key=lambda each: each.added.kind != "pair")

    def run(self) -> list[Finding]:
        if "shape" in self.kinds:
            self._curve_confounders()
        for _ in range(MOST_ROUNDS):
            model = self.test.model
            self._least_importance = LEAST_SHARE * model.importance(model.coefs @ model.columns)
            self._round()
            if self.is_experiment and not self._new_terms:
                self._take_hidden_pair()
            if not self._new_terms:
                break
            model = model.with_columns(model.centred(np.vstack(self._new_terms))).settled()
            self.test, self._new_terms = ScoreTest.of(model), []
        return self.found

    def without_bands(self) -> ScoreTest:
        """They could fit a series or the levels of units, and so hide how the rows are related."""
        if not any(self._is_band):
            return self.test
        return ScoreTest.of(self.test.model.without(np.array(self._is_band)).settled())

"""The forms that a candidate can take, each with its terms on the pool's rows."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank.quickfit.whitened import WhitenedFit
from bayesrank.study import Whitening
from bayesrank.terms.asked import LEAST_DISTINCT, levels_of, tally
from bayesrank.terms.encoding import supported
from bayesrank.terms.search.pool import Member, Pool
from bayesrank.terms.splines import TAIL, even_knots, pole_of
from bayesrank.terms.term import (
    PERIODS,
    Curve,
    Cycle,
    Levels,
    Logarithm,
    Missing,
    OfCells,
    OfColumn,
    Pair,
    Steps,
    Term,
    added_of,
    products,
)

KNOTS = (2, 3, 5, 9)  # two are a logarithm alone
HARMONICS = (1, 2, 5)
SIDE_KNOTS = 5  # for a side of a pair that bends
FEWEST_ADJUSTED_KNOTS = 5  # what a coarse curve misses of a confounder is credited to its proxies
MOST_CODES, MOST_CURVES = 30, 2  # for one column
MOST_TERMS, ROWS_A_TERM = 100, 5  # of a pair or a column's levels
ROWS_A_KNOT = 10
FAR_TAIL = TAIL / 10
REMEMBERED = 36  # candidates


class Form(NamedTuple):
    added: Term
    terms: Array  # (term, row), without what the columns' own terms can fit
    curves: tuple[Curve, ...] = ()  # that a pair's sides need, and that the model lacks
    choices: float = 1.0  # how many it was picked from


class Forms:
    """`added` is the list of the model's terms so far, which the search extends."""

    def __init__(self, pool: Pool, weights: Array, curvatures: Array, added: list[Term]) -> None:
        self.pool, self.weights, self.added = pool, weights, added
        self._whitening = Whitening(curvatures.mean(axis=0))
        self.widest = max(min(MOST_TERMS, round(weights.sum()) // ROWS_A_TERM), 1)
        self._recent = OrderedDict[Hashable, list[Form]]()

    def _remembered(
        self, key: Hashable, columns: list[int], make: Callable[[], list[Form]]
    ) -> list[Form]:
        """Most candidates come up in every round, and change only when a column gains a shape."""
        key = key, sum(len(self._shape(j)) for j in columns)
        self._recent[key] = forms = self._recent.pop(key, None) or make()
        if len(self._recent) > REMEMBERED:
            self._recent.popitem(last=False)
        return forms

    def _form(self, added: Term, terms: Array, beside: list[Array], sides: list[Array]) -> Form:
        """Imputed values are no evidence of a shape, so the terms are zero where it is missing."""
        is_present = self.pool.is_present(added.columns)[:, None]
        known = np.hstack([np.ones((len(terms), 1)), *beside]) * is_present
        terms = np.where(is_present, terms, 0)
        fit = WhitenedFit.least_squares(self._whitening, known.T, terms.T)
        left = (fit.errors / self._whitening.roots).T
        if sides:
            left = left @ supported(left, sides, self.weights)
        varies = np.abs(left).max(axis=0) > 1e-7 * np.abs(terms).max(axis=0)
        return Form(added, left[:, varies].T)

    def _shape(self, j: int) -> list[OfColumn]:
        return [each for each in added_of(j, self.added) if not isinstance(each, OfCells | Steps)]

    def _shapes(self, j: int) -> Iterator[OfColumn]:
        distinct, counts = tally(self.pool.given[j], self.weights)
        own = [each for each in self._shape(j) if not isinstance(each, Cycle)]
        curves = [each for each in own if isinstance(each, Curve)]
        n_found = sum(not isinstance(each, Logarithm) for each in curves)
        if len(distinct) < 3 or len(own) > len(curves) or n_found == MOST_CURVES:
            return
        is_few, are_codes = len(distinct) < LEAST_DISTINCT, not (distinct % 1).any()
        if not own and len(distinct) <= min(
            self.widest + 2, MOST_CODES if are_codes else LEAST_DISTINCT - 1
        ):
            yield levels_of(j, distinct, counts)
        if is_few or (are_codes and len(distinct) == LEAST_DISTINCT):
            return
        pole, has_log = pole_of(distinct, counts), any(each.pole is not None for each in curves)
        so_far = max((len(each.knots) for each in curves), default=2)
        is_ranked = self.pool.members[self.pool.member_of[j]].is_ranked
        fewest = 2 if is_ranked or own else FEWEST_ADJUSTED_KNOTS
        tail = TAIL if is_ranked else 0.0
        most = max(min(len(distinct) - 2, counts.sum() / ROWS_A_KNOT), 3)
        for count in KNOTS:
            has_news = count > so_far or (count == 2 and pole is not None and not has_log)
            if has_news and min(fewest, most - 1) <= count <= most:
                knots = even_knots(distinct, counts, count, pole, tail).tolist()
                yield Curve(j, knots, None if has_log else pole, so_far - 1)
        if n_found and tail and 3 <= so_far <= most - 2:  # or steps would mend the straight tails
            inner = even_knots(distinct, counts, so_far, pole, tail)
            low, high = even_knots(distinct, counts, 2, pole, FAR_TAIL)
            if len(knots := np.unique([low, *inner, high]).tolist()) > so_far:
                yield Curve(j, knots, None if has_log else pole, so_far - 1)

    def of_shape(self, shape: OfColumn) -> Form:
        return self._form(
            shape,
            shape.at(self.pool.given[shape.column], {}),
            [self.pool.own_terms(shape.column)],
            [],
        )

    def shapes(self, j: int) -> list[Form]:
        return self._remembered(j, [j], lambda: list(map(self.of_shape, self._shapes(j))))

    def cycles(self, j: int, name: str) -> list[Form]:
        """For dates that go round at least once, in enough steps."""
        days, first = self.pool.given[j], pd.Timestamp(self.pool.expansions[j].origin or "")
        phase = (first - first.normalize()) / pd.Timedelta(days=1)
        phase += {"season": first.day_of_year - 1, "weekday": first.day_of_week}.get(name, 0)
        steps = np.unique(np.floor((days[~np.isnan(days)] + phase) / PERIODS[name] % 1 * 24 + 1e-6))
        if np.nanmax(days) - np.nanmin(days) < 1.2 * PERIODS[name] or len(steps) < 4:
            return []
        counts = [0] if name == "weekday" else [k for k in HARMONICS if 2 * k < len(steps)]
        return [self.of_shape(Cycle(j, name, phase, count)) for count in counts]

    def gap(self, j: int) -> list[Form]:
        return [Form(Missing(j), self.pool.is_missing[j][None] * 1.0)]

    def _side(self, columns: list[int], shapes: list[OfColumn]) -> Array:
        coded = [each.column for each in shapes if isinstance(each, Levels)]
        parts = [self.pool.own_terms(j) for j in columns if j not in coded]
        parts += [
            self.pool.centred(each.at(self.pool.given[each.column], {}), each.column)
            for each in shapes
        ]
        return np.hstack(parts)

    def side(self, member: Member, is_shaped: bool) -> Array:
        """Centred (row, term)."""
        shapes = [each for j in member.columns for each in self._shape(j)] if is_shaped else []
        return self._side(member.columns, shapes)

    def _finer(self, j: int) -> list[Curve]:
        if self.pool.expansions[j].levels is not None:
            return []
        curves = [each for each in self._shapes(j) if isinstance(each, Curve)]
        return [each for each in curves if len(each.knots) == SIDE_KNOTS]

    def pairs(self, two: list[int], may_bend: bool = False) -> list[Form]:
        """Each side is straight, or has its shape. If it `may_bend`, it can gain a finer curve."""
        columns = [j for at in two for j in self.pool.members[at].columns]
        return self._remembered((*two, may_bend), columns, lambda: self._pairs(two, may_bend))

    def _pairs(self, two: list[int], may_bend: bool) -> list[Form]:
        members = [self.pool.members[at] for at in two]
        choices: list[list[tuple[list[OfColumn], list[Curve]]]] = []
        for member in members:
            shapes = [each for j in member.columns for each in self._shape(j)]
            finer = self._finer(member.columns[0]) if may_bend and len(member.columns) == 1 else []
            choices.append([([], [])])
            if shapes:
                choices[-1].append((shapes, []))
            if finer:
                choices[-1].append(([*shapes, *finer], finer))
        forms = []
        shaped = [self.side(member, True) for member in members]
        for (one, needs), (other, more) in product(*choices):
            sides = self._side(members[0].columns, one), self._side(members[1].columns, other)
            if sides[0].shape[1] * sides[1].shape[1] <= self.widest:
                pair = Pair(
                    "", [each.columns for each in members], [], is_shaped=[bool(one), bool(other)]
                )
                form = self._form(pair, products(*sides), [*shaped, *sides], list(sides))
                forms.append(form._replace(curves=(*needs, *more)))
        return forms

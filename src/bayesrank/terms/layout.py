"""Number and name the terms.

Those that were asked for stand beside their column, pairs come next, and those that the data chose
come last. So a term's place depends only on the arguments of `rank`.
"""

from dataclasses import replace
from itertools import chain

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.terms.dataset import TermTable
from bayesrank.terms.encoder import Encoder
from bayesrank.terms.filling import Filler
from bayesrank.terms.term import Levels, OfCells, OfColumn, Pair, Steps, Term, added_of
from bayesrank.terms.variables import Variables


class Layout:
    """`columns` has each term's column, or -1 for a pair's. Chosen terms are last in `added`."""

    def __init__(self, variables: Variables, added: list[Term]) -> None:
        self.variables = variables
        rows, used = variables.table.rows, variables.table.profile.numbers
        held = variables.with_siblings([j for each in added for j in each.columns])
        expansions = {j: variables.expansion(j) for j in sorted({*variables.dense.tolist(), *held})}
        names = {j: each.term_names for j, each in expansions.items()}
        beside: dict[int, range] = {}  # by place in `added`: its numbers among its column's terms
        for at, each in enumerate(added):
            if isinstance(each, OfColumn) and not each.is_unasked:
                own = names[each.column]
                beside[at] = range(len(own), len(own) + len(each.labels))
                own += [f"{variables.names[each.column]}[{label}]" for label in each.labels]
        counts = np.ones(len(variables.names), int)
        unread = [*rows.outcome_columns, *rows.roles.unused.intersection(rows.source.annotations)]
        counts[unread] = 0  # the target, say, gets no place among the terms
        counts[list(names)] = list(map(len, names.values()))
        firsts = np.full(len(variables.names), -1)
        firsts[used] = (np.cumsum(counts) - counts)[used]
        self.columns = np.repeat(np.arange(len(counts)), counts)
        self.names = variables.names[self.columns]
        self.names[np.isin(self.columns, list(names))] = list(chain(*names.values()))
        self.encoder = Encoder(
            variables.names, rows.source.n_in_x, firsts, expansions, np.empty(0), Filler.none()
        )
        placed: list[Term] = []
        for at, each in enumerate(added):
            if at in beside:
                first = int(firsts[each.columns[0]])
                placed.append(replace(each, terms=[first + k for k in beside[at]]))
            else:
                placed.append(self._appended(each, placed))
        self.encoder = replace(
            self.encoder, centres=np.zeros(len(self.names)), added=placed, depth=rows.depth
        )
        self.cell_terms = [each.terms[0] for each in placed if isinstance(each, OfCells)]
        self._by_column: dict[int, list[Term]] = {}
        for each in placed:
            if isinstance(each, OfColumn):
                self._by_column.setdefault(each.column, []).append(each)

    def _side(self, columns: list[int], earlier: list[Term]) -> list[int]:
        terms = []
        for j in columns:
            shape = [
                each
                for each in added_of(j, earlier)
                if not (each.is_unasked and isinstance(each, OfCells | Steps))
            ]
            has_levels = any(isinstance(each, Levels) for each in shape)  # which include the slope
            terms += self.encoder.terms_of([] if has_levels else [j])
            terms += [term for each in shape for term in each.terms]
        return terms

    def _appended(self, added: Term, earlier: list[Term]) -> Term:
        """Gives it the next numbers."""
        if isinstance(added, OfColumn):
            column = added.column
            names = [f"{self.variables.names[column]}[{label}]" for label in added.labels]
        else:
            assert isinstance(added, Pair)
            side_terms = [
                self._side(side, earlier if is_shaped else [])
                for side, is_shaped in zip(added.sides, added.is_shaped, strict=True)
            ]
            added, column = replace(added, side_terms=side_terms), -1
            first, second = (self.names[side] for side in side_terms)
            names = [f"{one} × {other}" for one in first for other in second]
            if len(names) == 1 and added.name.startswith(names[0]):
                names = [added.name]
        numbers = list(range(len(self.names), len(self.names) + len(names)))
        self.names = np.append(self.names, np.array(names, object))
        self.columns = np.append(self.columns, np.full(len(names), column))
        return replace(added, terms=numbers)

    def terms_before(self, added: Term) -> list[int]:
        """Those of its columns' features, but for pairs, that come before it in `added`."""
        columns = self.variables.with_siblings(added.columns)
        others = [each for j in columns for each in self._by_column.get(j, ())]
        earlier = [
            each
            for each in others
            if (each.is_unasked, each.terms[0]) < (added.is_unasked, added.terms[0])
        ]
        return self.encoder.terms_of(columns) + [term for each in earlier for term in each.terms]

    def terms(self, ranked_pairs: list[Pair], units: Array) -> TermTable:
        """`units` are those of the held terms, which are recorded as extra coefficients."""
        variables, encoder, profile = self.variables, self.encoder, self.variables.table.profile
        count, n_own = len(self.names), len(variables.feature_names)
        feature = np.append(variables.owners, -1)[self.columns]
        is_yes_no = np.isin(self.columns, profile.numbers[profile.is_yes_no])
        places = np.searchsorted(profile.numbers, self.columns[is_yes_no])
        lows = profile.stats.low[places]
        terms = TermTable(
            self.names,
            np.full(count, -1),
            np.zeros(count),
            feature,
            is_yes_no,
            np.zeros(count, bool),
            np.where(profile.stats.high[places] - lows == 1, lows, np.nan),
        )
        if variables.in_place is not None:
            direct = encoder.first_terms[variables.plain]
            terms.source[direct] = np.arange(len(direct))
            terms.unit[direct] = variables.in_place.scale
        terms.source[encoder.held] = n_own + len(ranked_pairs) + np.arange(len(encoder.held))
        terms.unit[encoder.held] = units
        for each in encoder.added:
            terms.is_added[each.terms] = each.is_unasked
            terms.feature[each.terms] = next(
                (f for f in variables.owners[each.columns] if f >= 0), -1
            )
        for number, pair in enumerate(ranked_pairs, n_own):
            terms.is_added[pair.terms], terms.feature[pair.terms] = False, number
        return terms

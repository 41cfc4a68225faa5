"""Which terms a model has, and how columns' values become them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.design.depth import Depth
from bayesrank.terms.encoding import Expansion, combined
from bayesrank.terms.filling import Filler
from bayesrank.terms.term import OfCells, OfColumn, Pair, Term, products

Values = Mapping[int, Array]  # by column. A category's are codes


@dataclass(frozen=True)
class Encoder:
    """Terms are counted as if there were one linear predictor."""

    columns: Array  # the names of X's columns, then of adjusters that were given as values
    n_in_x: int
    first_terms: Array  # of each column, or -1 if the model does not read it
    expansions: dict[int, Expansion]  # by column, ascending. Any other column is one term, as it is
    centres: Array  # each term's mean
    filler: Filler
    added: list[Term] = field(default_factory=list)  # only of columns that have an expansion
    depth: Depth | None = None  # if some columns are counts, whose terms are relative to it

    @property
    def pairs(self) -> list[Pair]:
        return [each for each in self.added if isinstance(each, Pair)]

    def terms_of(self, columns: Iterable[int]) -> list[int]:
        """Their own terms, without any that were added."""
        counts = {
            j: len(self.expansions[j].term_names) if j in self.expansions else 1 for j in columns
        }
        return [int(self.first_terms[j]) + k for j, count in counts.items() for k in range(count)]

    @cached_property
    def held(self) -> Array:
        """The terms that are computed, ascending. The others are read from X as they are."""
        added = [term for each in self.added for term in each.terms]
        return np.sort(np.array(self.terms_of(self.expansions) + added, int))

    def places(self, terms: Iterable[int]) -> Array:
        """Among those that are held."""
        return np.searchsorted(self.held, np.fromiter(terms, int))

    def of_columns(self, columns: set[int]) -> "Encoder":
        """One that holds only the terms that are made from these."""
        expansions = {j: self.expansions[j] for j in sorted(columns)}
        added = [each for each in self.added if columns.issuperset(each.columns)]
        return replace(self, expansions=expansions, added=added)

    def column_terms(self, values: Values, given: Values, n_rows: int) -> Array:
        """(row, held term), not centred, with NaN where missing and with zero for pairs.

        `given` are the `values` from before any imputation.
        """
        terms, values = np.zeros((n_rows, len(self.held)), order="F"), dict(values)

        def put(first: int, j: int, part: Array) -> None:
            span = slice(start := int(self.held.searchsorted(first)), start + part.shape[1])
            terms[:, span] = part
            terms[np.isnan(values[j]), span] = np.nan

        for j, expansion in self.expansions.items():
            values[j] = expansion.filled(values[j])
            put(self.first_terms[j], j, expansion.terms(values[j]))
        for each in self.added:
            if isinstance(each, OfCells):
                terms[:, self.places(each.terms)] = each.at(values[each.column], given)
            elif isinstance(each, OfColumn):
                put(each.terms[0], each.column, each.at(values[each.column], given))
        return terms

    def product_of(self, pair: Pair, centred: Array) -> Array:
        return products(*(centred[:, self.places(side)] for side in pair.side_terms))

    def completed(self, centred: Array) -> Array:
        """Every held term, from the centred `column_terms` without NaN, which it overwrites."""
        for pair in self.pairs:
            centred[:, self.places(pair.terms)] = (
                self.product_of(pair, centred) - self.centres[pair.terms]
            )
        return self.projected(centred)

    def projected(self, centred: Array) -> Array:
        """The last step of `completed`, for terms that have their products."""
        for each in reversed(self.added):  # each is projected on earlier terms as they were
            if (is_held := np.isin(each.beside, self.held)).any():  # any other is at its mean
                beside = centred[:, self.places(each.beside)[is_held]]
                projection = np.array(each.projection)[is_held]
                centred[:, self.places(each.terms)] -= combined(beside, projection)
        return centred

    def terms_at(self, values: Values, given: Values, n_rows: int) -> Array:
        """(row, held term), centred. A NaN that is left counts as the mean."""
        terms = self.column_terms(values, given, n_rows)
        terms -= self.centres[self.held]
        terms[np.isnan(terms)] = 0
        return self.completed(terms)

"""Replay a fit's encoding on new rows. No row's terms depend on another row, or on the target."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bayesrank._arrays import Array
from bayesrank._errors import InputError, counted, listing
from bayesrank._notes import Notes, warning
from bayesrank.design import DenseMatrix, Matrix
from bayesrank.design.blocks import Block, DenseBlock, as_dense, standardise
from bayesrank.features.cleaning import check_finite
from bayesrank.features.columns import matrix_of_frame
from bayesrank.features.encoding import Expansion
from bayesrank.features.filling import Filler
from bayesrank.features.levels import UNSEEN, level_codes
from bayesrank.features.pair_terms import Pair, products
from bayesrank.features.source import Source
from bayesrank.features.variable import Variable, days_from_dates, read_variable
from bayesrank.tables.missing import AMONG_LABELS
from bayesrank.tables.options import folded


def read_numbers(column: pd.Series, source: Source, origin: str | None = None) -> Array:
    """A column that held numbers in the fit, or dates if they have an `origin`."""
    if column.isna().all():
        return np.full(len(column), np.nan)
    variable = read_variable(column, origin is not None, source.place, Notes())
    if origin is not None:
        variable = days_from_dates(variable, Notes(), origin)
    elif variable.levels and variable.levels != ["False", "True"]:
        raise InputError(
            f"Column {variable.name!r} held numbers when the model was fitted, but here it has "
            f"{listing(variable.levels, 3)}. Correct it, or make it missing."
        )
    check_finite(variable, source.place)
    return variable.values


def _read_codes(column: pd.Series, levels: list[str], notes: Notes) -> Array:
    cell_of_row, distinct = pd.factorize(column)
    cells = list(distinct)
    codes = np.array([*level_codes(cells, levels), np.nan])
    codes[[k for k in np.flatnonzero(codes == UNSEEN) if str(cells[k]).strip() in AMONG_LABELS]] = (
        np.nan
    )
    if unseen := [cells[k] for k in np.flatnonzero(codes == UNSEEN)]:
        rows = counted(int((codes[cell_of_row] == UNSEEN).sum()), "row")
        text = (
            f"Column {column.name!r} has levels that the model never saw, in {rows}: "
            f"{listing(unseen)}. They got the column's average effect."
        )
        notes.extend([warning("unseen_level", text, [str(column.name)])])
    return codes[cell_of_row]


def _note_gaps(name: str, notes: Notes) -> None:
    after = ", from the row's other values or the column's mean."
    notes.about("imputed", name, "Filled in missing values of", after)


@dataclass
class _Plain:
    """Columns of numbers that are one term each, and stay where they are."""

    matrix: Matrix
    slots: Array
    terms: Array
    names: Array


@dataclass
class Encoder:
    """Terms are counted as if there were one linear predictor."""

    columns: Array  # the names of X's columns, then of adjusters that were given as values
    n_in_x: int
    first_terms: Array  # of each column, or -1 if the model does not read it
    expansions: dict[int, Expansion]  # by column, ascending. Any other column is one term, as it is
    centres: Array  # each term's mean
    filler: Filler
    pairs: list[Pair] = field(default_factory=list)  # their terms come after all the columns'

    @property
    def n_terms(self) -> Array:
        """Of each column."""
        counts = (self.first_terms >= 0).astype(int)
        counts[list(self.expansions)] = [len(e.term_names) for e in self.expansions.values()]
        return counts

    def terms_of(self, columns: Array) -> Array:
        counts = self.n_terms[columns]
        firsts = np.repeat(self.first_terms[columns] - (np.cumsum(counts) - counts), counts)
        return firsts + np.arange(len(firsts))

    def gap_terms(self) -> Array:
        """Those that mark where a column is missing."""
        marked = [j for j, each in self.expansions.items() if each.fill is not None]
        return self.first_terms[marked] + self.n_terms[marked] - 1

    def side_terms(self) -> list[list[Array]]:
        """For each pair, the terms of its two sides."""
        return [[self.terms_of(np.array(side)) for side in pair.sides] for pair in self.pairs]

    def pair_terms(self) -> list[Array]:
        counts = [len(first) * len(second) for first, second in self.side_terms()]
        starts = len(self.centres) - sum(counts) + np.cumsum([0, *counts])
        return [np.arange(*ends) for ends in pairwise(starts)]

    def _find(self, source: Source) -> Array:
        """Where each column that the model reads is in `source`."""
        used = self.first_terms >= 0
        if np.array_equal(source.names, self.columns):
            return np.arange(len(used))
        places = pd.Index(source.names).get_indexer(pd.Index(self.columns))
        if (used & (places < 0)).any():  # as in `rank`, case and spaces need not match
            spare = np.setdiff1d(np.arange(len(source.names)), places)
            alike = pd.Series(spare, [folded(name) for name in source.names[spare]])
            alike = alike[~alike.index.duplicated(keep=False)]
            for j in np.flatnonzero(used & (places < 0)):
                places[j] = alike.get(folded(self.columns[j]), -1)
        if len(absent := np.flatnonzero(used & (places < 0))):
            beside = " Values that were given in adjust can be given in predict's adjust."
            raise InputError(
                f"The new rows lack {counted(len(absent), 'column')} that the model needs: "
                f"{listing(list(self.columns[absent]))}.{beside * int(absent[-1] >= self.n_in_x)}"
            )
        return places

    def _expanded(self, source: Source, places: Array, terms: Array, notes: Notes) -> Array:
        """(row, term) for the expansions, centred and with gaps filled."""
        centred, centres, first = np.empty((source.n_rows, len(terms))), self.centres[terms], 0
        for j, expansion in self.expansions.items():
            column = source.series(places[j])
            if expansion.levels is None:
                values = read_numbers(column, source, expansion.origin)
            else:
                values = _read_codes(column, expansion.levels, notes)
            span = slice(first, first := first + len(expansion.term_names))
            centred[:, span] = expansion.terms(values) - centres[span]
            if expansion.levels is not None:
                centred[values == UNSEEN, span] = 0
            if expansion.fill is None and (gaps := np.isnan(values)).any():
                centred[gaps, span] = np.nan
                _note_gaps(expansion.name, notes)
        return self.filler.fill(centred)

    def _plain(self, source: Source, places: Array) -> Iterator[_Plain]:
        columns = np.flatnonzero(self.first_terms >= 0)
        columns = columns[~np.isin(columns, list(self.expansions))]
        is_numeric = np.zeros(len(source.names), bool)
        kinds = [getattr(dtype, "kind", "O") in "iuf" for dtype in source.frame.dtypes]
        is_numeric[source.n_in_matrix : source.n_in_x] = kinds

        def part(matrix: Matrix, chosen: Array, slots: Array | None = None) -> _Plain:
            slots = np.arange(len(chosen)) if slots is None else slots
            return _Plain(matrix, slots, self.first_terms[chosen], self.columns[chosen])

        in_matrix = places[columns] < source.n_in_matrix
        if source.matrix is not None and in_matrix.any():
            yield part(source.matrix, columns[in_matrix], places[columns[in_matrix]])
        if len(numeric := columns[is_numeric[places[columns]]]):
            frame = source.frame.iloc[:, places[numeric] - source.n_in_matrix]
            yield part(matrix_of_frame(frame), numeric)
        if len(others := columns[~in_matrix & ~is_numeric[places[columns]]]):
            values = [read_numbers(source.series(j), source) for j in places[others]]
            yield part(DenseMatrix(np.column_stack(values)), others)

    def transform(self, source: Source, notes: Notes) -> "NewRows":
        places = self._find(source)
        terms = self.terms_of(np.array(list(self.expansions), int))
        expanded = self._expanded(source, places, terms, notes)
        plain = list(self._plain(source, places))
        pairs = list(zip(self.pair_terms(), self.side_terms(), strict=True))
        return NewRows(source, self.centres, terms, expanded, plain, pairs, notes)


@dataclass
class NewRows:
    source: Source
    centres: Array
    expanded_terms: Array
    expanded: Array
    plain: list[_Plain]
    pairs: list[tuple[Array, list[Array]]]  # the terms of each, and those of its sides
    notes: Notes

    def _checked(self, cells: Any, names: Array) -> Any:
        if np.isfinite(cells.data if sparse.issparse(cells) else cells).all():
            return cells
        cells = as_dense(cells)
        for name in names[np.isinf(cells).any(axis=0)][:1]:
            column = self.source.series(self.source.find(name, "predict"))
            check_finite(Variable(name, column.to_numpy(float, na_value=np.nan)), self.source.place)
        for name in names[np.isnan(cells).any(axis=0)]:
            _note_gaps(name, self.notes)
        return cells

    def blocks(self, rows: slice) -> Iterator[tuple[Array, Block]]:
        """Some terms' numbers and their centred values, until all that the model uses are given."""
        wanted = [term for _, sides in self.pairs for side in sides for term in side]
        values: dict[int, Array] = {}
        for terms, block in self._column_blocks(rows):
            yield terms, block
            if len(at := np.flatnonzero(np.isin(terms, wanted))):
                values.update(zip(terms[at], block.dense()[:, at].T, strict=True))
        for own, sides in self.pairs:
            first, second = (np.column_stack([values[t] for t in side]) for side in sides)
            yield own, DenseBlock(products(first, second) - self.centres[own])

    def _column_blocks(self, rows: slice) -> Iterator[tuple[Array, Block]]:
        yield self.expanded_terms, DenseBlock(self.expanded[rows])
        for part in self.plain:
            for span in part.matrix.column_spans(part.slots):
                cells = self._checked(part.matrix.read(rows, part.slots[span]), part.names[span])
                centres = self.centres[part.terms[span]]
                block = standardise(cells, centres, np.ones(len(centres)), np.float64, gaps=True)
                yield part.terms[span], block
